//! Calls that are damaged or too large.

use std::io::{Cursor, Read, Write};
use std::net::Shutdown;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};
use skep_thrift::transport::frames::{Status, read_frame, read_step, write_frame, write_step};
use skep_thrift::{Argument, Failure, call};

use super::driver::{Driver, Fetch, Open, Reply, about, settings};
use crate::site::{PASSWORD, Site, connect};

fn encode(method: &str, request: &dyn Argument) -> Vec<u8> {
    let mut wire = Cursor::new(Vec::new());
    assert!(call::<Reply>(&mut wire, method, 1, &[request]).is_err());
    wire.into_inner()
}

#[test]
fn a_damaged_call_is_answered_and_its_connection_goes_on() {
    let site = Site::start();
    let mut driver = Driver::connect(&site);
    let operation = driver.run("select 1");
    let calls = vec![
        encode(
            "OpenSession",
            &Open { protocol: 9, settings: settings(&[("use:database", "default")]), ..Open::default() },
        ),
        encode("ExecuteStatement", &driver.request("set a")),
        encode("FetchResults", &Fetch { operation: operation.clone(), rows: 9, ..Fetch::default() }),
        encode("GetOperationStatus", &about(&operation)),
        encode("GetInfo", &about(&driver.session)),
        encode("GetTables", &about(&driver.session)),
    ];
    let stream = connect(site.server.hive_address());
    write_step(&mut &stream, Status::Start, b"PLAIN").unwrap();
    write_step(&mut &stream, Status::Complete, format!("\0a\0{PASSWORD}").as_bytes()).unwrap();
    assert_eq!(read_step(&mut &stream).unwrap().0, Status::Complete);
    let config =
        ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, failure_persistence: None, ..Default::default() };
    let damage = (select(calls), vec(any::<(Index, u8)>(), 1..4), any::<Option<Index>>());
    let survives = |(mut call, damage, cut): (Vec<u8>, Vec<(Index, u8)>, Option<Index>)| {
        // With no header there would be nothing to answer.
        let mut body = call.split_off(12 + usize::from(call[7]));
        damage.into_iter().for_each(|(at, byte)| *at.get_mut(&mut body) = byte);
        body.truncate(cut.map_or(body.len(), |cut| cut.index(body.len())));
        write_frame(&mut &stream, &[call, body].concat())?;
        prop_assert!(matches!(read_frame(&mut &stream)?[..], [0x80, 1, 0, 2 | 3, ..]));
        Ok(())
    };
    TestRunner::new(config).run(&damage, survives).unwrap();
    assert_eq!(Driver::connect(&site).texts("select '好'"), ["好"]);
}

#[test]
fn a_stranger_cannot_announce_much() {
    let site = Site::start();
    let header = &encode("OpenSession", &0)[..23];
    for start in [&b"\x01\0\x02\0\0"[..], &[header, b"\x0c\0\x01\x0b\0\x03\0\x02\0\0"].concat()] {
        let (mut stream, mut reply) = (connect(site.server.hive_address()), Vec::new());
        stream.write_all(start).unwrap();
        stream.shutdown(Shutdown::Write).unwrap();
        stream.read_to_end(&mut reply).unwrap();
        assert!(String::from_utf8_lossy(&reply).contains("65536"), "{reply:?}");
    }
}

#[test]
fn a_call_past_the_limit_is_refused_and_its_session_goes_on() {
    let site = Site::with(|options| options.limits.message_bytes = 1 << 20);
    let mut driver = Driver::connect(&site);
    let request = driver.request(&"好".repeat(1 << 20));
    let refused = call::<Reply>(&mut driver.stream, "ExecuteStatement", 1, &[&request]);
    assert!(matches!(refused, Err(Failure::Crashed(message)) if message.contains("larger than 1 MiB")));
    assert_eq!(driver.texts("select '好'"), ["好"]);
}
