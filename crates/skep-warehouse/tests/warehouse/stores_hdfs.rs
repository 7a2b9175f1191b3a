//! HDFS: the checks for every store, and what only it has.

use std::net::TcpListener;
use std::path::Path;
use std::time::{Duration, Instant};

use skep_config::Config;
use skep_error::Error;
use skep_warehouse::Warehouse;
use tempfile::TempDir;

use crate::stores::{Site, conformance, variable};

/// A warehouse in `fs/` that knows these properties.
fn knowing(properties: &[(&str, &str)]) -> (Warehouse, TempDir) {
    let home = TempDir::new().unwrap();
    let mut config = Config::load_from(home.path()).unwrap();
    properties.iter().for_each(|(key, value)| config.hadoop.set(key, value));
    (Warehouse::open(&config).unwrap(), home)
}

fn site(properties: &[(&str, &str)]) -> Site {
    Site::new(|config| {
        join(config, "SKEP_TEST_HADOOP_CONF", properties);
        variable("SKEP_TEST_HDFS")
    })
}

fn secure_site() -> Site {
    Site::new(|config| {
        join(config, "SKEP_TEST_SECURE_HADOOP_CONF", &[]);
        config.kerberos.principal = Some(variable("SKEP_TEST_PRINCIPAL"));
        config.kerberos.keytab = Some(variable("SKEP_TEST_KEYTAB").into());
        config.hadoop.get("fs.defaultFS").unwrap().to_owned()
    })
}

/// Takes the cluster's properties, and leaves the warehouse in `fs/`.
pub(crate) fn join(config: &mut Config, folder_variable: &str, properties: &[(&str, &str)]) {
    let mut cluster = config.clone();
    for file in ["core-site.xml", "hdfs-site.xml"] {
        cluster.add_file(&Path::new(&variable(folder_variable)).join(file), "the test").unwrap();
    }
    config.hadoop = cluster.hadoop;
    properties.iter().for_each(|(key, value)| config.hadoop.set(key, value));
}

#[track_caller]
fn assert_says(error: &Error, words: &[&str]) {
    let text = format!("{error} {}", error.hints().join(" "));
    assert!(words.iter().all(|word| text.contains(word)) && !text.contains("\tat "), "{text}");
}

conformance!(cluster_plain, super::site(&[("dfs.blocksize", "4m")]), #[ignore = "run by scripts/interop cluster"]);
conformance!(cluster_secure, super::secure_site(), #[ignore = "run by scripts/interop cluster"]);

#[test]
fn spellings_of_one_place_are_equal() {
    let (warehouse, _home) = knowing(&[
        ("dfs.ha.namenodes.Main", "a, b"),
        ("dfs.namenode.rpc-address.Main.a", "localhost:1"),
        ("dfs.namenode.rpc-address.Main.b", "127.0.0.2"),
        ("fs.viewfs.mounttable.all.link./数据", "hdfs://Main/my data"),
        ("fs.viewfs.mounttable.all.linkFallback", "hdfs://127.0.0.1:2/rest"),
    ]);
    let canonical = |path| warehouse.storage().canonical(&warehouse.locate(path).unwrap()).to_string();
    for (path, expected) in [
        ("HDFS://main/A", "hdfs://Main/A"),
        ("hdfs://LOCALHOST:1/a", "hdfs://Main/a"),
        ("hdfs://127.0.0.1:1/a", "hdfs://Main/a"),
        ("hdfs://127.0.0.2:8020/a", "hdfs://Main/a"),
        ("hdfs://127.0.0.3/a", "hdfs://127.0.0.3:8020/a"),
        ("viewfs://all/数据/a", "hdfs://Main/my data/a"),
        ("viewfs://all/数据库", "hdfs://127.0.0.1:2/rest/数据库"),
    ] {
        assert_eq!(canonical(path), expected);
    }
}

#[test]
fn an_address_where_nobody_listens_fails_at_once() {
    let ((warehouse, _home), start) = (knowing(&[("dfs.ha.namenodes.bare", "a")]), Instant::now());
    let failure = |path| warehouse.storage().stat(&warehouse.locate(path).unwrap()).unwrap_err();
    assert_says(&failure("hdfs://127.0.0.1:1/a"), &["hdfs://127.0.0.1:1/a", "HADOOP_CONF_DIR", "local_aliases"]);
    assert_says(&failure("hdfs://bare/a"), &["dfs.namenode.rpc-address.bare"]);
    assert_says(&failure("viewfs://bare/a"), &["fs.viewfs.mounttable.bare"]);
    assert!(start.elapsed() < Duration::from_secs(10));
}

#[test]
fn a_name_node_that_never_answers_is_given_up() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let (warehouse, _home) = knowing(&[("ipc.client.rpc-timeout.ms", "300")]);
    let place = warehouse.locate(&format!("hdfs://{}/a", silent.local_addr().unwrap())).unwrap();
    assert_says(&warehouse.storage().list(&place).unwrap_err(), &["no active NameNode", "Timed out"]);
}

mod cluster {
    use std::io::Write;
    use std::sync::Arc;

    use skep_warehouse::{Access, Location, NameNode, NameNodeState, Subject};

    use super::*;
    use crate::lossy_link::LossyLink;
    use crate::stores::numbered;

    fn name_node(config: &Config, state: NameNodeState) -> String {
        let nodes = NameNode::all(config, variable("SKEP_TEST_HDFS").trim_start_matches("hdfs://")).unwrap();
        nodes.into_iter().find(|node| node.state(config).unwrap() == state).unwrap().address
    }

    /// Makes `hdfs://pair` of a NameNode and a dead one.
    fn pair_with(config: &mut Config, address: &str) -> String {
        config.hadoop.set("dfs.ha.namenodes.pair", "dead,other");
        config.hadoop.set("dfs.namenode.rpc-address.pair.dead", "127.0.0.1:1");
        config.hadoop.set("dfs.namenode.rpc-address.pair.other", address);
        "hdfs://pair".to_owned()
    }

    fn lossy_site() -> (Site, LossyLink) {
        let mut link = None;
        let site = Site::new(|config| {
            join(config, "SKEP_TEST_HADOOP_CONF", &[("dfs.blocksize", "4m")]);
            let link = link.insert(LossyLink::to(name_node(config, NameNodeState::Active)));
            pair_with(config, &link.address)
        });
        (site, link.unwrap())
    }

    #[test]
    #[ignore = "run by scripts/interop cluster"]
    fn a_change_whose_answer_is_lost_ends_right() {
        let (site, link) = lossy_site();
        let (storage, at) = (&site.storage, |name| site.folder.join(name));
        assert!(link.losing("rename2", 0, || storage.put_new(&at("lock"), b"mine")).unwrap());
        assert!(!link.losing("rename2", 0, || storage.put_new(&at("lock"), b"mine")).unwrap());
        assert!(link.losing("create", 0, || storage.put_new(&at("second"), b"2")).unwrap());
        link.losing("rename2", 0, || storage.rename(&at("lock"), &at("moved"))).unwrap();
        link.losing("rename2", 0, || storage.rename(&at("moved"), &at("second"))).unwrap_err();
        link.losing("mkdirs", 0, || storage.create_folder(&at("empty"))).unwrap();
        assert!(link.losing("delete", 0, || storage.remove_if_empty(&at("empty"))).unwrap());
        link.losing("delete", 0, || storage.remove(&at("second"))).unwrap();
        assert_eq!((site.names(&site.folder), site.read(&at("moved"))), (vec!["moved".to_owned()], b"mine".to_vec()));
    }

    #[test]
    #[ignore = "run by scripts/interop cluster"]
    fn a_write_goes_on_after_an_answer_is_lost() {
        let ((site, link), contents) = (lossy_site(), numbered((26 << 20) + 5));
        for (number, (method, answered, length)) in [
            ("addBlock", 0, 9),
            ("fsync", 0, 9),
            ("complete", 0, 9),
            ("addBlock", 5, contents.len()),
            ("fsync", 6, contents.len()),
            ("complete", 0, contents.len()),
        ]
        .into_iter()
        .enumerate()
        {
            let file = link.losing(method, answered, || site.write(&number.to_string(), &contents[..length]));
            assert!(site.read(&file) == contents[..length], "{method} after {answered}");
        }
    }

    #[test]
    #[ignore = "run by scripts/interop cluster"]
    fn with_only_a_standby_the_first_call_fails_within_a_minute_and_the_next_at_once() {
        let mut config = site(&[]).warehouse.config().clone();
        let (standby, home) = (name_node(&config, NameNodeState::Standby), TempDir::new().unwrap());
        config.home = home.path().to_owned();
        let address = pair_with(&mut config, &standby);
        let (warehouse, start) = (Warehouse::open(&config).unwrap(), Instant::now());
        for _ in 0..3 {
            let error = warehouse.storage().stat(&warehouse.locate(&address).unwrap()).unwrap_err();
            assert_says(&error, &["no active NameNode", &standby, "standby", "haadmin"]);
        }
        assert!(start.elapsed() < Duration::from_secs(60));
    }

    #[test]
    #[ignore = "run by scripts/interop cluster"]
    fn new_files_follow_the_clients_properties() {
        let strict = [("fs.permissions.umask-mode", "027"), ("dfs.replication", "1"), ("dfs.blocksize", "2m")];
        for (site, modes) in [(site(&[]), (0o755, 0o644)), (site(&strict), (0o750, 0o640))] {
            let file = site.write("a/b", b"1");
            let entry = |place: &Location| site.storage.stat(place).unwrap().unwrap();
            assert_eq!((entry(&file.parent().unwrap()).mode, entry(&file).mode), modes);
            let attributes = entry(&file).attributes.unwrap();
            assert_eq!((attributes.replication, attributes.block_bytes) == (1, 2 << 20), modes.0 == 0o750);
            assert_says(&site.storage.create_folder(&site.folder.join("12:30")).unwrap_err(), &["no `:`"]);
            let space = site.storage.space(&file).unwrap();
            assert!(space.available > 0 && space.total > space.available);
        }
    }

    #[test]
    #[ignore = "run by scripts/interop cluster"]
    fn a_publish_that_would_be_denied_is_never_committed() {
        let (owner, home) = (site(&[]), TempDir::new().unwrap());
        let (closed, sticky) = (owner.write("closed/a", b"1"), owner.write("sticky/a", b"1"));
        owner.storage.set_mode(&sticky.parent().unwrap(), 0o1777).unwrap();
        let mut config = owner.warehouse.config().clone();
        config.home = home.path().to_owned();
        config.hadoop.set("HADOOP_USER_NAME", "guest");
        let guest = Arc::new(Warehouse::open(&config).unwrap());
        let own = owner.folder.join("sticky/own");
        let mut sink = guest.storage().create(&own).unwrap();
        sink.write_all(b"1").map_err(Error::from).and_then(|()| sink.close()).unwrap();
        let move_away = |file: &Location| {
            let writer = guest.write([Subject::Folder(owner.folder.clone())], Access::Exclusive)?;
            writer.publish(|change| change.move_folder(file, &owner.folder.join("sticky/moved")))
        };
        for file in [&closed, &sticky] {
            assert_says(&move_away(file).unwrap_err(), &["guest", owner.folder.path(), "HADOOP_USER_NAME"]);
        }
        move_away(&own).unwrap();
        assert_eq!(owner.names(&owner.folder.join("sticky")), ["a", "moved"]);
    }

    #[test]
    #[ignore = "run by scripts/interop cluster"]
    fn a_mount_table_shows_its_links_as_folders() {
        let real = site(&[]);
        real.write("a", b"1");
        let view = site(&[("fs.viewfs.mounttable.all.link./x/数据", &real.folder.to_string())]);
        let at = |path| view.warehouse.locate(&format!("viewfs://all/{path}")).unwrap();
        assert_eq!([at(""), at("x"), at("x/数据")].map(|folder| view.names(&folder)), [["x"], ["数据"], ["a"]]);
        assert_eq!(view.storage.stat(&at("y")).unwrap(), None);
        assert!(view.storage.remove(&at("x")).is_err() && view.storage.remove(&at("x/数据")).is_err());
        view.storage.rename(&at("x/数据/a"), &real.folder.join("b")).unwrap();
        assert_eq!(view.read(&at("x/数据/b")), b"1");
    }

    #[test]
    #[ignore = "run by scripts/interop cluster"]
    fn a_secured_cluster_says_what_the_login_lacks() {
        let secure = secure_site();
        let failure = |change: fn(&mut Config)| {
            let (mut config, home) = (secure.warehouse.config().clone(), TempDir::new().unwrap());
            config.home = home.path().to_owned();
            change(&mut config);
            Warehouse::open(&config).unwrap().storage().stat(&secure.folder).unwrap_err()
        };
        let without_ticket = failure(|config| {
            config.kerberos.keytab = None;
            config.kerberos.cache = Some(format!("FILE:{}/none", config.home.display()));
        });
        assert_says(&without_ticket, &["Kerberos", "kinit"]);
        assert_says(&failure(|config| config.kerberos.keytab = Some(config.home.join("none"))), &["keytab", "none"]);
        let simple = failure(|config| config.hadoop.set("hadoop.security.authentication", "SIMPLE"));
        assert_says(&simple, &["Kerberos", "HADOOP_CONF_DIR"]);
    }
}
