//! Which cluster a configuration chooses, and how its files are read.

#![cfg(test)]

use std::fs;

use skep_config::{Config, Origin};
use skep_error::Result;
use tempfile::TempDir;

const STORE: (&str, &str) = ("fs.defaultFS", "hdfs://127.0.0.1:1/");
const METASTORE: (&str, &str) = ("hive.metastore.uris", "thrift://127.0.0.1:1,\n thrift://127.0.0.1");
const WAREHOUSE: (&str, &str) = ("hive.metastore.warehouse.dir", "/仓库");

struct Machine(TempDir);

impl Machine {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn on_a_cluster() -> Self {
        Self::new().with("conf/core-site.xml", site(&[STORE])).with("conf/hive-site.xml", site(&[METASTORE, WAREHOUSE]))
    }

    fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    fn load_with(&self, variables: &[(&str, &str)]) -> Result<Config> {
        Config::load_with(self.0.path(), |name| {
            let (_, folder) = variables.iter().find(|(variable, _)| *variable == name)?;
            Some(self.0.path().join(folder).display().to_string())
        })
    }

    fn load(&self) -> Result<Config> {
        self.load_with(&[("HADOOP_CONF_DIR", "conf")])
    }
}

fn site(properties: &[(&str, &str)]) -> String {
    let each = properties
        .iter()
        .map(|(key, value)| format!("<property><name>{key}</name><value>{value}</value></property>\n"));
    format!("<configuration>\n{}</configuration>\n", each.collect::<String>())
}

fn in_force(config: &Config) -> [&str; 3] {
    [&config.storage.default, &config.storage.warehouse, &config.catalog.uri].map(|it| it.as_deref().unwrap_or("-"))
}

#[test]
fn the_files_choose_what_config_toml_leaves_open() {
    let cluster = ["hdfs://127.0.0.1:1", "/仓库", "thrift://127.0.0.1:1,thrift://127.0.0.1:9083"];
    for (toml, expected) in [
        ("", cluster),
        ("[storage]\ndefault = 'S3://bucket/'\nwarehouse = '/w'", ["s3://bucket", "/w", cluster[2]]),
        ("[catalog]\nuri = 'embedded'", [cluster[0], cluster[1], "-"]),
        ("[storage]\ndefault = 'embedded'\n[catalog]\nuri = 'embedded'", ["-"; 3]),
        ("[storage]\nlocal_aliases = ['hdfs://127.0.0.1:1']", ["-"; 3]),
        ("[cluster]\nconf_dirs = []", ["-"; 3]),
        (
            "[hadoop]\nfs.default.name = '127.0.0.1:2'\ndfs.replication = 2",
            ["hdfs://127.0.0.1:2", cluster[1], cluster[2]],
        ),
    ] {
        assert_eq!(in_force(&Machine::on_a_cluster().with("config.toml", toml).load().unwrap()), expected, "{toml}");
    }
}

#[test]
fn only_a_cluster_that_the_environment_alone_points_at_is_ambient() {
    let machine = Machine::on_a_cluster();
    let origins = machine.load().unwrap().origins;
    assert_eq!(origins.warehouse, Origin::File { path: machine.0.path().join("conf/hive-site.xml"), line: 4 });
    assert!(origins.is_ambient(&origins.store));
    assert_eq!(in_force(&Config::load_from(machine.0.path()).unwrap()), ["-"; 3]);
    let config = machine.with("config.toml", "[cluster]\nconf_dirs = ['conf']").load_with(&[]).unwrap();
    assert!(config.storage.default.is_some() && !config.origins.is_ambient(&config.origins.store));
}

#[test]
fn each_program_has_the_first_word_on_its_own_file() {
    let machine =
        Machine::on_a_cluster().with("hive/conf/hive-site.xml", site(&[("metastore.thrift.uris", "thrift://[::1]:1")]));
    let config = machine.load_with(&[("HADOOP_CONF_DIR", "conf"), ("HIVE_HOME", "hive"), ("SPARK_HOME", "none")]);
    assert_eq!(in_force(&config.unwrap()), ["hdfs://127.0.0.1:1", "-", "thrift://[::1]:1"]);
    assert!(machine.load_with(&[("HIVE_CONF_DIR", "typo")]).unwrap_err().to_string().contains("$HIVE_CONF_DIR"));
}

#[test]
fn a_job_outranks_every_file() {
    let mut config = Machine::on_a_cluster().with("config.toml", "[storage]\ndefault = 'embedded'").load().unwrap();
    config.set("fs.default.name", "hdfs://127.0.0.1:2", "-D").unwrap();
    assert_eq!((in_force(&config)[0], config.origins.store.to_string().as_str()), ("hdfs://127.0.0.1:2", "-D"));
    assert!(config.set("fs.defaultFS", "file:///", "-fs").is_err());
    config.set("hive.metastore.warehouse.dir", "hdfs://127.0.0.1:2/user/hive/warehouse/", "-D").unwrap();
    config.set("hive.metastore.uris", "thrift://127.0.0.1:1", "-D").unwrap();
    assert!(config.origins.is_ambient(&config.origins.catalog), "it only repeats what is in force");
}

#[test]
fn variables_final_values_and_includes_act_as_in_hadoop() {
    let core = r#"<configuration xmlns:xi="http://www.w3.org/2001/XInclude">
        <xi:include href="more/hosts.xml"/><xi:include href="absent.xml"><xi:fallback/></xi:include>
        <property name="fs.defaultFS" value="hdfs://${host.${which}}:${env.SKEP_NO_SUCH_PORT:-1}" final="true"/>
        </configuration>"#;
    let machine = Machine::new()
        .with("conf/core-site.xml", core)
        .with("conf/more/hosts.xml", site(&[("host.b", "127.0.0.1"), ("which", "a"), ("loop", "${loop}${loop}")]))
        .with("conf/hdfs-site.xml", site(&[("fs.default.name", "hdfs://127.0.0.1:2"), ("which", "b"), ("host.b", "")]));
    assert_eq!(in_force(&machine.load().unwrap())[0], "hdfs://127.0.0.1:1");
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let text = site(&[STORE, (" hive.metastore.warehouse.dir\n", "\n  /仓<!-- 注释 --><![CDATA[库]]> ")]);
    let gbk = format!("<?xml version='1.0' encoding='GBK'?>\n<!DOCTYPE configuration>{text}");
    for bytes in [
        format!("\u{feff}\n <?xml version=\"1.0\"?>\n{text}").replace('\n', "\r\n").into_bytes(),
        encoding_rs::GBK.encode(&gbk).0.into_owned(),
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        let config = Machine::new().with("conf/core-site.xml", bytes).load().unwrap();
        assert_eq!(in_force(&config), ["hdfs://127.0.0.1:1", "/仓库", "-"]);
    }
}

#[test]
fn a_fault_is_placed_without_showing_secrets() {
    let itself =
        "<configuration><include xmlns='http://www.w3.org/2001/XInclude' href='core-site.xml'/></configuration>";
    for (file, text, expected) in [
        ("conf/core-site.xml", site(&[("password", "a&hunter2;")]), "core-site.xml: line 2: an `&`"),
        ("conf/core-site.xml", site(&[("password", "a<hunter2>")]), "core-site.xml: line 2: a closing tag"),
        ("conf/core-site.xml", site(&[("fs.defaultFS", "s3a://id:hunter2@b")]), "line 2: an address cannot hold"),
        ("conf/core-site.xml", site(&[("fs.defaultFS", "hdfs://${nn}")]), "${nn} has no value"),
        ("conf/core-site.xml", "<configuration>".repeat(100_000), "nested more than"),
        ("conf/core-site.xml", itself.to_owned(), "more than 32 files"),
        ("config.toml", "[storage]\ndefault = 's3://bucket/team'".to_owned(), "it holds a path"),
        ("config.toml", "[catalog]\nuri = 'jdbc:mysql://a:hunter2@127.0.0.1'".to_owned(), "`uri` under [catalog]"),
    ] {
        let error = Machine::on_a_cluster().with(file, text).load().unwrap_err();
        assert!(error.to_string().contains(expected) && !format!("{error:?}").contains("hunter2"), "{error:?}");
    }
}

#[test]
fn a_configured_login_is_not_mixed_with_the_callers() {
    let (machine, variables) = (Machine::new(), [("KRB5CCNAME", "cache")]);
    assert!(machine.load_with(&variables).unwrap().kerberos.cache.is_some());
    let machine = machine.with("config.toml", "[kerberos]\nkeytab = 'etl.keytab'");
    let login = machine.load_with(&variables).unwrap().kerberos;
    assert_eq!((login.keytab, login.cache), (Some(machine.0.path().join("etl.keytab")), None));
}
