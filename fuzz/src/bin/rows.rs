//! The rows that MySQL and PostgreSQL send.
//!
//! An input is a byte that chooses the server, and for each of two columns one for the type that is sent and one for
//! the type that it is read as. Then come the messages, each after a byte with its length.
#![no_main]

use libfuzzer_sys::fuzz_target;
use skep_databases::replay;
use skep_fuzz::sample::COLUMNS;
use skep_fuzz::{pick, printed, start_from};

/// A source has no maps and no structs.
const SOURCE_COLUMNS: usize = 16;
const UNSIGNED: u16 = 32;

/// Each type's number in the protocol, the column of the sample that suits it, and a value.
const MYSQL: [((u8, u16), u8, &[u8]); 10] = [
    ((1, 0), 8, b"\x07"),
    ((2, UNSIGNED), 7, b"\x07\xff"),
    ((3, 0), 7, b"\x07\0\0\0"),
    ((8, UNSIGNED), 11, b"\x07\0\0\0\0\0\0\xff"),
    ((4, 0), 10, b"\0\0\x80\x3f"),
    ((5, 0), 4, b"\0\0\0\0\0\0\xf8\x3f"),
    ((10, 0), 5, b"\x04\xe8\x07\x03\x01"),
    ((12, 0), 3, b"\x0b\xe8\x07\x03\x01\x08\x1e\0\x01\0\0\0"),
    ((246, 0), 2, b"\x05-1.50"),
    ((253, 0), 0, b"\xfc\x03\0abc"),
];
const POSTGRES: [(u32, u8, &[u8]); 10] = [
    (16, 6, b"\x01"),
    (21, 9, b"\0\x07"),
    (20, 1, b"\0\0\0\0\0\0\0\x07"),
    (700, 10, b"\x3f\x80\0\0"),
    (701, 4, b"\x3f\xf8\0\0\0\0\0\0"),
    (1700, 2, b"\0\x02\0\0\x40\0\0\x02\0\x01\x13\x88"),
    (1082, 5, b"\0\0\x20\0"),
    (1114, 3, b"\0\x02\0\0\0\0\0\0"),
    (25, 0, b"abc"),
    (1007, 15, b"\0\0\0\x01\0\0\0\0\0\0\0\x17\0\0\0\x02\0\0\0\x01\0\0\0\x04\0\0\0\x07\xff\xff\xff\xff"),
];

fuzz_target!(init: start_from(valid), |input: &[u8]| {
    let &[server, first_sent, first_read, second_sent, second_read, ref rest @ ..] = input else { return };
    let (mut rest, sent) = (rest, [first_sent, second_sent]);
    let columns = [first_read, second_read].map(|choice| pick(&COLUMNS[..SOURCE_COLUMNS], choice).clone()).to_vec();
    let messages = std::iter::from_fn(|| {
        let length = usize::from(*rest.split_off_first()?);
        rest.split_off(..length)
    });
    let pieces = if server % 2 == 0 {
        let packets = messages.flat_map(|payload| [&[payload.len() as u8, 0, 0, 0], payload].concat());
        replay::mysql(&Vec::from_iter(packets), &sent.map(|choice| pick(&MYSQL, choice).0), columns)
    } else {
        replay::postgres(&Vec::from_iter(messages), &sent.map(|choice| pick(&POSTGRES, choice).0), columns)
    };
    pieces.into_iter().flatten().for_each(|piece| drop(printed(&piece.batch)));
});

fn valid() -> Vec<Vec<u8>> {
    let input = |server: u8, sent: u8, read: u8, messages: &[&[u8]]| {
        let counted = messages.iter().flat_map(|message| [&[message.len() as u8], *message].concat());
        [server, sent, read, sent, read].into_iter().chain(counted).collect()
    };
    let mysql = (0..).zip(MYSQL).map(|(sent, (_, read, value))| {
        let (row, end) = ([b"\0\0", value, value].concat(), b"\xfe\0\0\0\0");
        input(0, sent, read, &[b"\x02\0", end, &row, &row, end])
    });
    let postgres = (0..).zip(POSTGRES).map(|(sent, (_, read, value))| {
        let row = [&[0, 2, 0, 0, 0, value.len() as u8], value, b"\xff\xff\xff\xff"].concat();
        input(1, sent, read, &[b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0", &row, &row, b"\xff\xff"])
    });
    mysql.chain(postgres).collect()
}
