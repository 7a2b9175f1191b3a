//! The end of a file, which says what the rest holds. It is checked here, so that others can rely on it.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{CalendarKind, Footer, PostScript, StripeInformation, Type};
use prost::Message;
use skep_error::{Error, Result};

use super::chunks::Chunks;
use super::damaged;
use crate::Content;
use crate::orc::MAGIC;
use crate::signature::appearance;

/// The postscript's length is the file's last byte.
const MAX_POSTSCRIPT_BYTES: u64 = u8::MAX as u64;
const MAX_STRIPE_ROWS: u64 = u32::MAX as u64;
const ACID_COLUMNS: [&str; 6] = ["operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"];

pub(super) struct Tail {
    pub(super) chunks: Chunks,
    /// Its types form a tree under a struct, and its stripes lie one after another within the file.
    pub(super) footer: Footer,
    /// Counts the faults that the writer's makers had fixed.
    pub(super) writer_version: u32,
    pub(super) stripe_statistics: Range<u64>,
}

impl Tail {
    pub(super) fn read(mut content: Box<dyn Content>, bytes: u64) -> Result<Self> {
        let Some((postscript, footer_end)) = read_postscript(&mut content, bytes)? else {
            return Err(not_orc(&mut content, bytes)?);
        };
        if let [major @ (1..), minor, ..] = postscript.version[..] {
            return Err(Error::unsupported(format!("version {major}.{minor} of the ORC format is not supported")));
        }
        let too_long = || damaged("its footer is longer than the file");
        let footer_start = footer_end.checked_sub(postscript.footer_length()).ok_or_else(too_long)?;
        let tail_start = footer_start.checked_sub(postscript.metadata_length()).ok_or_else(too_long)?;
        let chunks = Chunks::new(content, &postscript)?;
        let footer: Footer = chunks.message(footer_start..footer_end)?;
        if footer.encryption.as_ref().is_some_and(|encryption| !encryption.variants.is_empty()) {
            return Err(Error::unsupported("ORC files with encrypted columns are not supported"));
        }
        check_types(&footer.types)?;
        check_stripes(&footer, tail_start)?;
        let writer_version = postscript.writer_version();
        Ok(Self { chunks, footer, writer_version, stripe_statistics: tail_start..footer_start })
    }

    /// The struct whose members are the file's columns.
    pub(super) fn root(&self) -> &Type {
        &self.footer.types[0]
    }

    /// Whether the Java library wrote the file, as it does for Hive, Spark and DataX.
    pub(super) fn is_from_java(&self) -> bool {
        self.footer.writer() == 0
    }

    /// Whether days before 1582 are counted in the Julian calendar.
    pub(super) fn is_julian(&self) -> bool {
        match self.footer.calendar() {
            CalendarKind::JulianGregorian => true,
            CalendarKind::ProlepticGregorian => false,
            CalendarKind::UnknownCalendar => {
                self.footer.metadata.iter().any(|mark| mark.name() == "org.apache.spark.version")
            }
        }
    }
}

/// The postscript and where it starts, unless the file has none.
fn read_postscript(content: &mut Box<dyn Content>, bytes: u64) -> Result<Option<(PostScript, u64)>> {
    let mut end = vec![0; bytes.min(MAX_POSTSCRIPT_BYTES + 1) as usize];
    content.seek(SeekFrom::Start(bytes - end.len() as u64))?;
    content.read_exact(&mut end)?;
    let Some((&length, before)) = end.split_last() else { return Ok(None) };
    let postscript =
        before.len().checked_sub(length.into()).and_then(|start| PostScript::decode(&before[start..]).ok());
    let Some(postscript) = postscript.filter(|postscript| postscript.footer_length() > 0) else { return Ok(None) };
    // Hive 0.11 marked only the start of the file.
    let is_marked = postscript.magic() == MAGIC || starts_with_magic(content)?;
    Ok(is_marked.then(|| (postscript, bytes - 1 - u64::from(length))))
}

fn starts_with_magic(content: &mut Box<dyn Content>) -> Result<bool> {
    let mut start = Vec::new();
    content.rewind()?;
    content.take(MAGIC.len() as u64).read_to_end(&mut start)?;
    Ok(start == MAGIC.as_bytes())
}

fn not_orc(content: &mut Box<dyn Content>, bytes: u64) -> Result<Error> {
    if starts_with_magic(content)? {
        return Ok(damaged("it has no footer, so it was cut short or is still being written"));
    }
    let looks = appearance(content, bytes)?.map(|looks| format!(": it looks like {looks}")).unwrap_or_default();
    Ok(Error::invalid(format!("it is not an ORC file{looks}"))
        .hint("move the file out of the table's folder, or declare the table in the format of its files"))
}

fn check_types(types: &[Type]) -> Result<()> {
    let is_sound = |(id, node): (usize, &Type)| {
        let has_its_parts = match node.kind.map_or(Ok(Kind::Boolean), Kind::try_from) {
            Ok(Kind::Struct) => node.subtypes.len() == node.field_names.len(),
            Ok(Kind::List) => node.subtypes.len() == 1,
            Ok(Kind::Map) => node.subtypes.len() == 2,
            _ => true,
        };
        has_its_parts && node.subtypes.iter().all(|&child| child as usize > id)
    };
    let mut children: Vec<_> = types.iter().flat_map(|node| &node.subtypes).map(|&child| child as usize).collect();
    children.sort_unstable();
    let is_tree = types.iter().enumerate().all(is_sound) && children.into_iter().eq(1..types.len());
    let root = types.first().filter(|_| is_tree).ok_or_else(|| damaged("its types do not form a tree"))?;
    if root.kind() != Kind::Struct {
        return Err(Error::unsupported("an ORC file whose rows are not structs is not supported"));
    }
    let names = &root.field_names;
    if names.len() == ACID_COLUMNS.len() && names.iter().zip(ACID_COLUMNS).all(|(a, b)| a.eq_ignore_ascii_case(b)) {
        return Err(Error::unsupported("it belongs to a transactional (ACID) table, and those are not supported")
            .hint("in Hive, copy the rows into a table without 'transactional'='true'"));
    }
    Ok(())
}

/// A stripe that the footer leaves out, as when two files are joined with `cat`, would be rows lost in silence.
fn check_stripes(footer: &Footer, tail_start: u64) -> Result<()> {
    let (mut end, mut rows) = (MAGIC.len() as u64, 0);
    for stripe in &footer.stripes {
        if stripe.offset() < end || stripe.number_of_rows() > MAX_STRIPE_ROWS {
            return Err(damaged("its footer lists a stripe that cannot be"));
        }
        (end, rows) = (footer_of(stripe).end, rows + stripe.number_of_rows());
    }
    if end != tail_start.max(MAGIC.len() as u64) {
        return Err(damaged("its stripes do not end where its footer starts"));
    }
    if footer.number_of_rows.is_some_and(|total| total != rows) {
        return Err(damaged(format_args!("its stripes have {rows} rows, not {}", footer.number_of_rows())));
    }
    Ok(())
}

/// Where a stripe's own footer is, after its streams.
pub(super) fn footer_of(stripe: &StripeInformation) -> Range<u64> {
    let start = stripe.offset().saturating_add(stripe.index_length()).saturating_add(stripe.data_length());
    start..start.saturating_add(stripe.footer_length())
}
