//! Values in Thrift's binary protocol, and the macro that declares structs of them.

use std::collections::BTreeMap;
use std::io::{Read, Take};

use thrift::protocol::{
    TBinaryInputProtocol, TBinaryOutputProtocol, TFieldIdentifier, TInputProtocol, TListIdentifier, TMapIdentifier,
    TOutputProtocol, TType,
};
use thrift::{ProtocolErrorKind, Result, TConfiguration, new_protocol_error};

/// The most that one message may take, in its bytes and in the memory of its collections together.
const MAX_MESSAGE_BYTES: usize = 256 << 20;
const MAX_DEPTH: usize = 32;
const MAX_METHOD_NAME: usize = 256;

pub type Writer = TBinaryOutputProtocol<Vec<u8>>;

/// Reads one message. It believes no length: memory is taken only as bytes arrive.
pub struct Reader<'a> {
    pub(crate) protocol: TBinaryInputProtocol<Take<&'a mut dyn Read>>,
    limit: usize,
    depth: usize,
}

impl<'a> Reader<'a> {
    pub fn new(source: &'a mut dyn Read) -> Result<Self> {
        Self::with_limit(source, MAX_MESSAGE_BYTES)
    }

    pub(crate) fn with_limit(source: &'a mut dyn Read, limit: usize) -> Result<Self> {
        // The method's name is the only string that the protocol reads by itself.
        let limits = TConfiguration::builder().max_string_size(Some(MAX_METHOD_NAME)).build()?;
        Ok(Self {
            protocol: TBinaryInputProtocol::with_config(source.take(limit as u64), true, limits),
            limit,
            depth: 0,
        })
    }

    /// Calls `field` with the id and the type of each field of a struct. It must read the value.
    pub fn fields(&mut self, mut field: impl FnMut(&mut Self, i16, TType) -> Result<()>) -> Result<()> {
        self.nested(|reader| {
            while let TFieldIdentifier { id: Some(id), field_type, .. } = reader.protocol.read_field_begin()?
                && field_type != TType::Stop
            {
                field(reader, id, field_type)?;
            }
            Ok(())
        })
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            let message = format!("a value nests more than {MAX_DEPTH} levels deep");
            return Err(new_protocol_error(ProtocolErrorKind::DepthLimit, message));
        }
        self.depth += 1;
        let value = read(self)?;
        self.depth -= 1;
        Ok(value)
    }

    pub(crate) fn check_room(&self, bytes: u64) -> Result<u64> {
        self.protocol.transport.limit().checked_sub(bytes).ok_or_else(|| {
            let limit = match self.limit {
                bytes if bytes % (1 << 20) == 0 => format!("{} MiB", bytes >> 20),
                bytes => format!("{bytes} bytes"),
            };
            new_protocol_error(ProtocolErrorKind::SizeLimit, format!("the message is larger than {limit}"))
        })
    }

    /// An empty struct is one byte long, and may fill hundreds in memory.
    fn items<T, C: FromIterator<T>>(&mut self, count: i32, read: impl Fn(&mut Self) -> Result<T>) -> Result<C> {
        let left = self.check_room(u64::from(count.unsigned_abs()) * size_of::<T>() as u64)?;
        self.protocol.transport.set_limit(left);
        self.nested(|reader| (0..count).map(|_| read(reader)).collect())
    }

    fn bytes(&mut self) -> Result<Vec<u8>> {
        let length = u64::from(self.protocol.read_i32()?.cast_unsigned());
        self.check_room(length)?;
        let mut bytes = Vec::with_capacity(length.min(4096) as usize);
        if (&mut self.protocol.transport).take(length).read_to_end(&mut bytes)? as u64 != length {
            return Err(std::io::Error::from(std::io::ErrorKind::UnexpectedEof).into());
        }
        Ok(bytes)
    }

    fn copy(&mut self, kind: TType, to: &mut Writer) -> Result<()> {
        match kind {
            TType::Bool | TType::I08 => i8::read(self)?.write(to),
            TType::I16 => i16::read(self)?.write(to),
            TType::I32 => i32::read(self)?.write(to),
            TType::I64 | TType::Double => i64::read(self)?.write(to),
            TType::Uuid => to.write_uuid(&self.protocol.read_uuid()?),
            TType::String => to.write_bytes(&self.bytes()?),
            TType::Struct => {
                self.fields(|reader, id, kind| reader.copy_field(id, kind, to))?;
                to.write_field_stop()
            }
            TType::List | TType::Set => {
                let list = self.protocol.read_list_begin()?;
                to.write_list_begin(&list)?;
                self.nested(|reader| (0..list.size).try_for_each(|_| reader.copy(list.element_type, to)))
            }
            TType::Map => {
                let map = self.protocol.read_map_begin()?;
                to.write_map_begin(&map)?;
                let mut kinds = (0..map.size).flat_map(|_| map.key_type.into_iter().chain(map.value_type));
                self.nested(|reader| kinds.try_for_each(|kind| reader.copy(kind, to)))
            }
            _ => Err(invalid(format!("no value has the type {kind}"))),
        }
    }

    fn copy_field(&mut self, id: i16, kind: TType, to: &mut Writer) -> Result<()> {
        begin_field(to, id, kind)?;
        self.copy(kind, to)
    }
}

pub(crate) fn invalid(message: impl Into<String>) -> thrift::Error {
    new_protocol_error(ProtocolErrorKind::InvalidData, message)
}

/// For a value that is written by hand, as [`begin_list`] is.
pub fn begin_field(writer: &mut Writer, id: i16, field_type: TType) -> Result<()> {
    writer.write_field_begin(&TFieldIdentifier { name: None, field_type, id: Some(id) })
}

pub fn begin_list(writer: &mut Writer, item_type: TType, length: usize) -> Result<()> {
    writer.write_list_begin(&TListIdentifier::new(item_type, count(length)?))
}

pub fn end_struct(writer: &mut Writer) -> Result<()> {
    writer.write_field_stop()
}

fn count(length: usize) -> Result<i32> {
    i32::try_from(length).map_err(|_| invalid("a collection is too long"))
}

pub trait Value: Sized {
    const TYPE: TType;
    fn read(reader: &mut Reader) -> Result<Self>;
    fn write(&self, writer: &mut Writer) -> Result<()>;

    fn write_field(&self, id: i16, writer: &mut Writer) -> Result<()> {
        begin_field(writer, id, Self::TYPE)?;
        self.write(writer)
    }
}

/// The fields that a struct does not declare, as they were sent. Newer servers would erase any that did not come back.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Unknown(Vec<u8>);

impl Unknown {
    pub fn keep(&mut self, reader: &mut Reader, id: i16, kind: TType) -> Result<()> {
        let mut writer = Writer::new(std::mem::take(&mut self.0), true);
        reader.copy_field(id, kind, &mut writer)?;
        self.0 = writer.transport;
        Ok(())
    }

    /// Writes the fields, and the end of their struct.
    pub fn finish(&self, writer: &mut Writer) -> Result<()> {
        writer.transport.extend(&self.0);
        writer.write_field_stop()
    }
}

/// Declares structs as `id name: Type`. An `Option` is sent only when set; any other field that is absent has its default.
#[macro_export]
macro_rules! structs {
    ($($(#[$meta:meta])* $visibility:vis struct $name:ident { $($id:literal $field:ident: $type:ty),* $(,)? })*) => {$(
        $(#[$meta])*
        #[derive(Debug, Clone, Default, PartialEq)]
        $visibility struct $name {
            $($visibility $field: $type,)*
            $visibility unknown: $crate::Unknown,
        }

        impl $crate::Value for $name {
            const TYPE: $crate::TType = $crate::TType::Struct;

            fn read(reader: &mut $crate::Reader) -> $crate::WireResult<Self> {
                let mut value = Self::default();
                reader.fields(|reader, id, kind| match id {
                    $($id if kind == <$type as $crate::Value>::TYPE => {
                        $crate::Value::read(reader).map(|field| value.$field = field)
                    })*
                    _ => value.unknown.keep(reader, id, kind),
                })?;
                Ok(value)
            }

            fn write(&self, writer: &mut $crate::Writer) -> $crate::WireResult<()> {
                $($crate::Value::write_field(&self.$field, $id, writer)?;)*
                self.unknown.finish(writer)
            }
        }
    )*};
}

macro_rules! scalars {
    ($($type:ty: $kind:ident, $read:ident, $write:ident;)*) => {$(
        impl Value for $type {
            const TYPE: TType = TType::$kind;

            fn read(reader: &mut Reader) -> Result<Self> {
                reader.protocol.$read()
            }

            fn write(&self, writer: &mut Writer) -> Result<()> {
                writer.$write(*self)
            }
        }
    )*};
}

scalars! {
    bool: Bool, read_bool, write_bool;
    i8: I08, read_i8, write_i8;
    i16: I16, read_i16, write_i16;
    i32: I32, read_i32, write_i32;
    i64: I64, read_i64, write_i64;
    f64: Double, read_double, write_double;
}

/// Thrift's `binary`.
impl Value for Box<[u8]> {
    const TYPE: TType = TType::String;

    fn read(reader: &mut Reader) -> Result<Self> {
        Ok(reader.bytes()?.into())
    }

    fn write(&self, writer: &mut Writer) -> Result<()> {
        writer.write_bytes(self)
    }
}

impl Value for String {
    const TYPE: TType = TType::String;

    fn read(reader: &mut Reader) -> Result<Self> {
        Self::from_utf8(reader.bytes()?).map_err(|_| invalid("a string is not UTF-8"))
    }

    fn write(&self, writer: &mut Writer) -> Result<()> {
        writer.write_string(self)
    }
}

impl<T: Value> Value for Option<T> {
    const TYPE: TType = T::TYPE;

    fn read(reader: &mut Reader) -> Result<Self> {
        T::read(reader).map(Some)
    }

    fn write(&self, writer: &mut Writer) -> Result<()> {
        self.as_ref().ok_or_else(|| invalid("only a field can be absent"))?.write(writer)
    }

    fn write_field(&self, id: i16, writer: &mut Writer) -> Result<()> {
        self.as_ref().map_or(Ok(()), |value| value.write_field(id, writer))
    }
}

impl<T: Value> Value for Vec<T> {
    const TYPE: TType = TType::List;

    fn read(reader: &mut Reader) -> Result<Self> {
        let list = reader.protocol.read_list_begin()?;
        if list.size > 0 && list.element_type != T::TYPE {
            return Err(invalid(format!("a list holds {}, and not {}", list.element_type, T::TYPE)));
        }
        reader.items(list.size, T::read)
    }

    fn write(&self, writer: &mut Writer) -> Result<()> {
        begin_list(writer, T::TYPE, self.len())?;
        self.iter().try_for_each(|item| item.write(writer))
    }
}

impl<K: Value + Ord, V: Value> Value for BTreeMap<K, V> {
    const TYPE: TType = TType::Map;

    fn read(reader: &mut Reader) -> Result<Self> {
        let map = reader.protocol.read_map_begin()?;
        if map.size > 0 && (map.key_type, map.value_type) != (Some(K::TYPE), Some(V::TYPE)) {
            return Err(invalid(format!("a map is not from {} to {}", K::TYPE, V::TYPE)));
        }
        reader.items(map.size, |reader| Ok((K::read(reader)?, V::read(reader)?)))
    }

    fn write(&self, writer: &mut Writer) -> Result<()> {
        writer.write_map_begin(&TMapIdentifier::new(K::TYPE, V::TYPE, count(self.len())?))?;
        self.iter().try_for_each(|(key, value)| key.write(writer).and_then(|()| value.write(writer)))
    }
}
