use arrow::array::AsArray;
use arrow::datatypes::Int32Type;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use skep_types::{Column, HiveType};

use super::*;
use crate::Piece;

type Pair = (Option<i32>, Option<Vec<u8>>);

/// Gives its bytes in reads of the listed sizes, over and over.
struct Trickle<'a>(&'a [u8], std::iter::Cycle<std::slice::Iter<'a, usize>>);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let most = buffer.len().min(*self.1.next().unwrap());
        self.0.read(&mut buffer[..most])
    }
}

/// A result with these payloads as its rows.
fn stream(rows: impl Iterator<Item = Vec<u8>>) -> Vec<u8> {
    let end = || vec![END, 0, 0, 0, 0];
    let mut bytes = Vec::new();
    for payload in [vec![2, 0], end()].into_iter().chain(rows).chain([end()]) {
        for part in payload.chunks(FULL_PAYLOAD).chain(payload.len().is_multiple_of(FULL_PAYLOAD).then_some(&[][..])) {
            bytes.extend((part.len() as u32).to_le_bytes());
            bytes.extend_from_slice(part);
        }
    }
    bytes
}

fn encode((number, bytes): &Pair) -> Vec<u8> {
    let mut row = vec![ROW, u8::from(number.is_none()) << 2 | u8::from(bytes.is_none()) << 3];
    row.extend(number.iter().flat_map(|number| number.to_le_bytes()));
    if let Some(bytes) = bytes {
        let (mark, width) = match bytes.len() {
            0..=0xFA => (None, 1),
            0xFB..=0xFFFF => (Some(0xFC), 2),
            0x1_0000..=0xFF_FFFF => (Some(0xFD), 3),
            _ => (Some(0xFE), 8),
        };
        row.extend(mark.into_iter().chain((bytes.len() as u64).to_le_bytes().into_iter().take(width)));
        row.extend_from_slice(bytes);
    }
    row
}

/// `None` if the result is refused.
fn decode(bytes: &[u8], reads: &[usize], columns: &[(Layout, HiveType)]) -> Option<Vec<Piece>> {
    let layouts = columns.iter().map(|(layout, _)| *layout).collect();
    let columns = columns.iter().map(|(_, hive_type)| Column::new("c", hive_type.clone())).collect();
    let read = |batches: &mut Batches| {
        let mut pushed = Ok(());
        let take = |row: Row| {
            pushed = row.push_into(batches);
            if pushed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        read_result(&mut Packets::new(Trickle(bytes, reads.iter().cycle())), layouts, take).map_err(error)?;
        pushed.map(|()| batches.flush().unwrap())
    };
    crate::replay::pieces(columns, read).ok()
}

fn pairs(bytes: &[u8], reads: &[usize]) -> Option<Vec<Pair>> {
    let pieces = decode(bytes, reads, &[(Layout::I32, HiveType::Int), (Layout::Bytes, HiveType::Binary)])?;
    let rows = pieces.iter().flat_map(|Piece { batch, .. }| {
        let bytes = batch.column(1).as_binary::<i32>().iter().map(|bytes| bytes.map(<[u8]>::to_vec));
        batch.column(0).as_primitive::<Int32Type>().iter().zip(bytes)
    });
    Some(rows.collect())
}

fn any_column() -> impl Strategy<Value = (Layout, HiveType)> {
    use HiveType::{BigInt, Binary, Boolean, Date, Decimal, String, Timestamp, TinyInt};
    use Layout::{Bytes, Double, Duration, Float, I8, I64, Time, U16, U64};
    let types = vec![Boolean, TinyInt, BigInt, HiveType::Double, Decimal(38, 9), Date, Timestamp, String, Binary];
    (prop::sample::select(vec![I8, U16, I64, U64, Float, Double, Time, Duration, Bytes]), prop::sample::select(types))
}

/// Mostly bytes that mean something as a length or a mark.
fn noise(most: usize) -> impl Strategy<Value = Vec<u8>> {
    vec(prop_oneof![0..=1u8, 0..=12u8, 0xFB..=0xFFu8, any::<u8>()], 0..most)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_reads_give_the_same_rows_and_a_result_cut_short_fails(
        rows in vec((any::<Option<i32>>(), prop::option::of(noise(300))), 0..8),
        reads in vec(1..40usize, 1..5),
        cut: prop::sample::Index,
    ) {
        let bytes = stream(rows.iter().map(encode));
        prop_assert_eq!(pairs(&bytes, &reads), Some(rows));
        prop_assert_eq!(pairs(&bytes[..cut.index(bytes.len())], &reads), None);
    }

    #[test]
    fn any_bytes_give_a_row_for_each_packet_or_an_error(columns in vec(any_column(), 1..3), values in noise(40)) {
        prop_assert!(decode(&values, &[7], &columns).is_none_or(|pieces| pieces.is_empty()));
        for length in 0..=values.len() {
            let row = [&[ROW, 0], &values[..length]].concat();
            let pieces = decode(&stream([row].into_iter()), &[64], &columns);
            prop_assert!(pieces.is_none_or(|pieces| pieces.iter().map(|it| it.batch.num_rows()).eq([1])));
        }
    }
}

#[test]
fn a_row_may_fill_its_packets_exactly_or_run_over() {
    // A row has 10 bytes besides such a value, and 15 once the value is over 16 MB.
    for length in [FULL_PAYLOAD - 11, FULL_PAYLOAD - 10, FULL_PAYLOAD - 9, 2 * FULL_PAYLOAD - 15] {
        let mut value = [END, FAILURE, ROW, 1, 2, 3, 4].repeat(length / 7 + 1);
        value.truncate(length);
        let rows = vec![(Some(1), None), (Some(2), Some(value)), (None, Some(vec![3]))];
        assert!(pairs(&stream(rows.iter().map(encode)), &[1 << 20, 3]) == Some(rows), "{length}");
    }
}
