//! S3: the checks for every store, and publishes that are cut off or paused at each request.

use skep_config::Config;

use crate::stores::{Site, conformance, variable};

/// Returns the bucket's address.
fn join(config: &mut Config, endpoint: &str) -> String {
    let bucket = variable("SKEP_TEST_S3_BUCKET");
    let (id, secret) = (variable("SKEP_TEST_S3_KEY_ID"), variable("SKEP_TEST_S3_SECRET"));
    for (name, value) in [("endpoint", endpoint), ("access.key", &id), ("secret.key", &secret)] {
        config.hadoop.set(&format!("fs.s3a.bucket.{bucket}.{name}"), value);
    }
    format!("s3a://{bucket}")
}

fn endpoint() -> String {
    variable("SKEP_TEST_S3_ENDPOINT")
}

fn site() -> Site {
    Site::new(|config| join(config, &endpoint()))
}

conformance!(cluster, super::site(), #[ignore = "run by scripts/interop cluster"]);

#[test]
#[ignore = "run by scripts/interop cluster"]
fn cluster_large_files_are_copied_in_parts() {
    let (site, contents) = (site(), crate::stores::numbered(1_000_003).repeat(140));
    let moved = site.folder.join("moved");
    site.storage.rename(&site.write("large", &contents), &moved).unwrap();
    assert!(site.read(&moved) == contents);
}

mod cluster_publishes {
    use std::io::Write;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use skep_error::Result;
    use skep_warehouse::{Access, Fill, Location, NewFile, Subject, Warehouse};

    use super::*;
    use crate::http::{Call, refuse, serve};

    /// Another process on the site's machine, whose requests go to `answer`.
    fn through(site: &Site, answer: impl Fn(&Call) -> Vec<u8> + Send + Sync + 'static) -> Arc<Warehouse> {
        let mut config = site.warehouse.config().clone();
        join(&mut config, &serve(answer));
        Arc::new(Warehouse::open(&config).unwrap())
    }

    fn direct(site: &Site) -> Arc<Warehouse> {
        Arc::new(Warehouse::open(site.warehouse.config()).unwrap())
    }

    fn overwrite(warehouse: &Arc<Warehouse>, folder: &Location, names: &[&str], version: &str) -> Result<()> {
        let mut writer = warehouse.write([Subject::Folder(folder.clone())], Access::Exclusive)?;
        let (staging, mut files) = (writer.stage(folder)?, Vec::new());
        for name in names {
            let (location, mut sink) = staging.create()?;
            sink.write_all(version.as_bytes())?;
            drop(sink);
            staging.seal(std::slice::from_ref(&location))?;
            files.push(NewFile::named(location, name));
        }
        writer.publish(|change| change.fill_folder(folder, files, Fill::Overwrite))
    }

    fn seen(site: &Site) -> Vec<String> {
        let show = |file: skep_warehouse::Entry| {
            let text = String::from_utf8(site.read(&file.location)).unwrap();
            format!("{} {text}", site.folder.path_to(&file.location).unwrap())
        };
        site.warehouse.data_files(&site.folder).unwrap().into_iter().map(show).collect()
    }

    fn filled() -> Site {
        let site = site();
        for path in ["t/same", "t/gone", "t/深/x"] {
            site.write(path, b"old");
        }
        site
    }

    /// To the store, a process whose later requests all fail is one that was killed. The last to pass is not answered.
    fn cut_off_at_every_change(write: impl Fn(&Arc<Warehouse>, &Site) -> Result<()>, new: &[&str]) {
        let mut outcomes = Vec::new();
        for allowed in 1.. {
            let (site, changes) = (filled(), AtomicUsize::new(0));
            let victim = through(&site, move |call| {
                let is_change = !matches!(call.method(), "GET" | "HEAD");
                let before = changes.fetch_add(usize::from(is_change), Ordering::SeqCst);
                let answer = (before < allowed).then(|| call.forward(&endpoint()));
                answer.filter(|_| before + usize::from(is_change) < allowed).unwrap_or_else(|| refuse(403, ""))
            });
            let is_done = write(&victim, &site).is_ok();
            direct(&site);
            let now = seen(&site);
            assert!(now == new || now == ["t/gone old", "t/same old", "t/深/x old"], "after {allowed}: {now:?}");
            outcomes.push(now == new);
            if is_done {
                break;
            }
        }
        assert!(outcomes.is_sorted() && outcomes.ends_with(&[true; 3]), "{outcomes:?}");
    }

    #[test]
    #[ignore = "run by scripts/interop cluster"]
    fn an_overwrite_survives_a_cut_at_every_change() {
        let write = |warehouse: &_, site: &Site| overwrite(warehouse, &site.folder.join("t"), &["same", "新"], "new");
        cut_off_at_every_change(write, &["t/same new", "t/新 new"]);
    }

    #[test]
    #[ignore = "run by scripts/interop cluster"]
    fn a_folders_move_survives_a_cut_at_every_change() {
        let write = |warehouse: &Arc<Warehouse>, site: &Site| {
            let (from, to) = (site.folder.join("t"), site.folder.join("u"));
            warehouse
                .write([Subject::Folder(from.clone())], Access::Exclusive)?
                .publish(|it| it.move_folder(&from, &to))
        };
        cut_off_at_every_change(write, &["u/gone old", "u/same old", "u/深/x old"]);
    }

    #[test]
    #[ignore = "run by scripts/interop cluster"]
    fn a_move_from_another_store_survives_a_cut_at_every_change() {
        let write = |warehouse: &Arc<Warehouse>, site: &Site| {
            let (path, folder) = (warehouse.config().home.join("same"), site.folder.join("t"));
            std::fs::write(&path, "new")?;
            let files = vec![NewFile::named(Location::local(&path)?, "same")];
            let writer = warehouse.write([Subject::Folder(folder.clone())], Access::Exclusive)?;
            writer.publish(|change| change.fill_folder(&folder, files, Fill::Overwrite))?;
            assert!(!path.exists());
            Ok(())
        };
        cut_off_at_every_change(write, &["t/same new"]);
    }

    /// A paused process may send any of its requests long after another has finished its write, and written again.
    #[test]
    #[ignore = "run by scripts/interop cluster"]
    fn no_request_of_a_publish_harms_newer_files_when_it_comes_late() {
        let (site, sent) = (filled(), Arc::new(parking_lot::Mutex::new(Vec::new())));
        let (folder, record) = (site.folder.join("t"), Arc::clone(&sent));
        let first = through(&site, move |call| {
            record.lock().push(call.clone());
            call.forward(&endpoint())
        });
        overwrite(&first, &folder, &["same", "新"], "new").unwrap();
        overwrite(&direct(&site), &folder, &["gone", "same", "新"], "newer").unwrap();
        for call in sent.lock().iter() {
            call.forward(&endpoint());
            assert_eq!(seen(&site), ["t/gone newer", "t/same newer", "t/新 newer"], "{}", call.target());
        }
    }

    #[test]
    #[ignore = "run by scripts/interop cluster"]
    fn published_files_can_be_moved_and_replaced_in_turn() {
        let site = site();
        let (warehouse, folder) = (direct(&site), site.folder.join("t"));
        overwrite(&warehouse, &folder, &["a", "b"], "old").unwrap();
        site.storage.rename(&folder.join("b"), &site.folder.join("b")).unwrap();
        overwrite(&warehouse, &folder, &["c"], "new").unwrap();
        assert_eq!(seen(&site), ["b old", "t/c new"]);
    }

    #[test]
    #[ignore = "run by scripts/interop cluster"]
    fn what_another_program_writes_before_a_replay_is_kept() {
        let site = filled();
        let victim = through(&site, |call| match call.target().contains("?delete") {
            true => refuse(403, ""),
            false => call.forward(&endpoint()),
        });
        assert!(overwrite(&victim, &site.folder.join("t"), &["same"], "new").is_err());
        site.storage.remove(&site.folder.join("t/gone")).unwrap();
        site.write("t/gone", b"theirs");
        site.write("t/深/y", b"theirs");
        direct(&site);
        assert_eq!(seen(&site), ["t/gone theirs", "t/same new", "t/深/y theirs"]);
    }
}
