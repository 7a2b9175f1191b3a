//! Stores that refuse, fail or differ from S3.

use std::collections::HashMap;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use skep_config::Config;
use skep_error::{Kind, Result};
use skep_warehouse::{Location, Storage, Warehouse};
use tempfile::TempDir;

use crate::http::{Call, refuse, reply, serve};

fn with_file<T>(endpoint: &str, path: &str, work: impl FnOnce(&dyn Storage, &Location) -> Result<T>) -> Result<T> {
    let home = TempDir::new().unwrap();
    let keys = "access_key_id = 'id'\nsecret_access_key = 'hunter2'\nregion = 'us-east-1'";
    std::fs::write(home.path().join("config.toml"), format!("[s3.buckets.b]\nendpoint = '{endpoint}'\n{keys}"))
        .unwrap();
    let warehouse = Warehouse::open(&Config::load_from(home.path())?)?;
    work(&**warehouse.storage(), &warehouse.locate(path)?)
}

/// Keeps each key's writer, and gives the refusal that `guard` chooses for a name that is taken.
fn store(guard: fn(&Call) -> Option<Vec<u8>>) -> impl Fn(&Call) -> Vec<u8> {
    let writers = Mutex::new(HashMap::new());
    move |call| {
        let (mut writers, key) = (writers.lock(), call.target().to_owned());
        match (call.method(), guard(call).filter(|_| writers.contains_key(&key))) {
            ("PUT", Some(refusal)) => return refusal,
            ("PUT", None) => writers.insert(key, call.header("x-amz-meta-skep-writer").unwrap().to_owned()),
            ("HEAD", _) => return reply(200, &format!("x-amz-meta-skep-writer: {}\r\n", writers[&key]), ""),
            _ => writers.remove(&key),
        };
        reply(200, "", "")
    }
}

fn put_twice(endpoint: &str, path: &str) -> Result<[bool; 2]> {
    with_file(endpoint, path, |storage, file| Ok([storage.put_new(file, b"1")?, storage.put_new(file, b"2")?]))
}

#[test]
fn oss_is_asked_in_its_own_way_not_to_overwrite() {
    let oss =
        store(|call| (call.header("x-oss-forbid-overwrite")? == "true").then(|| refuse(409, "FileAlreadyExists")));
    let endpoint = serve(move |call| call.header("if-none-match").map_or_else(|| oss(call), |_| refuse(501, "")));
    assert_eq!(put_twice(&endpoint, "oss://b/lock").unwrap(), [true, false]);
    assert_eq!(put_twice(&endpoint, "s3://b/other").unwrap_err().kind(), Kind::Unsupported);
}

#[test]
fn a_store_that_ignores_the_condition_is_found_out_before_it_is_trusted() {
    let (careless, seen) = (store(|_| None), Arc::new(Mutex::new(Vec::new())));
    let targets = Arc::clone(&seen);
    let endpoint = serve(move |call| {
        targets.lock().push(call.target().to_owned());
        careless(call)
    });
    assert_eq!(put_twice(&endpoint, "s3://b/lock").unwrap_err().kind(), Kind::Unsupported);
    assert!(seen.lock().iter().all(|target| target.ends_with(".partial")));
}

#[test]
fn a_put_whose_answer_is_lost_still_wins() {
    let (s3, puts) = (store(|call| call.header("if-none-match").map(|_| refuse(412, ""))), AtomicUsize::new(0));
    let endpoint = serve(move |call| {
        let answer = s3(call);
        if call.target() == "/b/lock" && puts.fetch_add(1, Ordering::SeqCst) == 0 { Vec::new() } else { answer }
    });
    assert_eq!(put_twice(&endpoint, "s3://b/lock").unwrap(), [true, false]);
}

#[test]
fn failures_name_their_cause_and_no_key() {
    for (answer, expected) in [
        (refuse(404, "NoSuchBucket"), "bucket does not exist"),
        (refuse(403, "AccessDenied"), "denied"),
        (refuse(403, "RequestTimeTooSkewed"), "clock"),
        (refuse(403, "SignatureDoesNotMatch"), "secret key is wrong"),
        (reply(301, "x-amz-bucket-region: eu-west-1\r\n", ""), "region eu-west-1"),
        (reply(200, "", "<html/>"), "no ListBucketResult"),
    ] {
        let error = with_file(&serve(move |_| answer.clone()), "s3://b/t", |it, folder| it.list(folder)).unwrap_err();
        assert!(error.to_string().contains(expected) && !error.hints().is_empty(), "{error}");
        assert!(!format!("{error:?}").contains("hunter2"));
    }
    let error = with_file("http://127.0.0.1:1", "s3://b/t", |storage, folder| storage.list(folder)).unwrap_err();
    assert!(error.to_string().starts_with("cannot list s3://b/t: no answer from http://127.0.0.1:1/b/"), "{error}");
}

#[test]
fn an_upload_that_fails_is_aborted_and_never_completed() {
    let calls = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&calls);
    let endpoint = serve(move |call| {
        seen.lock().push(format!("{} {}", call.method(), call.target()));
        let started = "<InitiateMultipartUploadResult><UploadId>7</UploadId></InitiateMultipartUploadResult>";
        match call.method() {
            "HEAD" => reply(404, "", ""),
            "PUT" if call.target().ends_with("=1") => refuse(403, "AccessDenied"),
            _ => reply(200, "etag: e\r\n", started),
        }
    });
    let written = with_file(&endpoint, "s3://b/城 a=%3A", |storage, file| {
        let mut sink = storage.create(file)?;
        let _ = sink.write_all(&vec![0; 9 << 20]);
        sink.close()
    });
    assert!(written.unwrap_err().to_string().contains("denied"));
    let (calls, upload) = (calls.lock(), "/b/%E5%9F%8E%20a%3D%253A?uploadId=7");
    assert!(calls.contains(&format!("DELETE {upload}")) && !calls.contains(&format!("POST {upload}")), "{calls:?}");
}
