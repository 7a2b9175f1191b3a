use std::collections::BTreeMap;
use std::io::{self, Read, Write};

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{Failure, Reader, Value, WireResult, Writer, call, structs};

structs! {
    struct Inner { 1 flag: bool, 2 numbers: Vec<i16>, 3 bytes: Option<Box<[u8]>> }
    struct Newer { 1 name: String, 2 inner: Vec<Inner>, 7 map: BTreeMap<Vec<String>, i64>, 9 small: Option<i8> }
    struct Older { 1 name: String, 9 small: Option<String> }
}

fn encode(value: &impl Value) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new(), true);
    value.write(&mut writer).unwrap();
    writer.transport
}

fn decode<T: Value>(mut bytes: &[u8]) -> WireResult<T> {
    T::read(&mut Reader::new(&mut bytes)?)
}

fn newer() -> impl Strategy<Value = Newer> {
    let inner = any::<(bool, Vec<i16>, Option<Box<[u8]>>)>().prop_map(|(flag, numbers, bytes)| Inner {
        flag,
        numbers,
        bytes,
        ..Inner::default()
    });
    (".{0,8}", vec(inner, 0..3), btree_map(vec(".{0,3}", 0..3), any::<i64>(), 0..3), any::<Option<i8>>())
        .prop_map(|(name, inner, map, small)| Newer { name, inner, map, small, ..Newer::default() })
}

/// Answers any call with these bytes.
struct Canned<'a>(&'a [u8]);

impl Read for Canned<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Write for Canned<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn answer<T: Value>(kind: u8, body: &[u8]) -> Result<Option<T>, Failure> {
    call(&mut Canned(&[&[0x80, 1, 0, kind], &b"\0\0\0\x01m\0\0\0\x07"[..], body].concat()), "m", 7, &[&1])
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn fields_survive_a_reader_that_does_not_know_them(value in newer()) {
        prop_assert_eq!(&decode::<Newer>(&encode(&value)).unwrap(), &value);
        let older: Older = decode(&encode(&value)).unwrap();
        prop_assert_eq!(decode::<Newer>(&encode(&older)).unwrap(), value);
    }

    #[test]
    fn a_message_that_is_cut_short_fails(value in newer(), at: prop::sample::Index) {
        let bytes = encode(&value);
        let cut = &bytes[..at.index(bytes.len())];
        prop_assert!(decode::<Newer>(cut).is_err() && decode::<Older>(cut).is_err());
    }

    #[test]
    fn damage_never_makes_more_than_was_sent(value in newer(), damage in vec(any::<(prop::sample::Index, u8)>(), 1..4)) {
        let mut bytes = encode(&value);
        damage.into_iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = byte);
        if let Ok(value) = decode::<Older>(&bytes) {
            prop_assert!(encode(&value).len() <= bytes.len() + encode(&Older::default()).len());
        }
        let _ = answer::<Newer>(2, &[b"\x0c\0\0", &bytes[..], b"\0"].concat());
    }
}

#[test]
fn sizes_and_nesting_have_limits() {
    let message = |bytes: &[u8]| format!("{:?}", decode::<Newer>(bytes).unwrap_err());
    assert!(message(b"\x0b\0\x01\x7f\xff\xff\xff").contains("larger than 256 MiB"));
    assert!(message(b"\x0f\0\x02\x0c\x04\0\0\0").contains("larger than 256 MiB"));
    assert!(message(&b"\x0c\0\x63".repeat(100_000)).contains("32 levels"));
    assert!(message(&[&b"\x0f\0\x63"[..], &b"\x0f\0\0\0\x01".repeat(100_000)].concat()).contains("32 levels"));
}

#[test]
fn a_call_tells_answers_and_failures_apart() {
    assert_eq!(answer(2, b"\x08\0\0\0\0\0\x05\0"), Ok(Some(5)));
    assert_eq!(answer::<i32>(2, b"\0"), Ok(None));
    let thrown = Failure::Thrown { id: 2, message: "no".to_owned() };
    assert_eq!(answer::<i32>(2, b"\x0c\0\x02\x0b\0\x01\0\0\0\x02no\0\0"), Err(thrown));
    assert_eq!(answer::<i32>(3, b"\x08\0\x02\0\0\0\x01\0"), Err(Failure::UnknownMethod));
    assert!(matches!(answer::<i32>(2, b"\x08\0"), Err(Failure::Broken(_))));
}
