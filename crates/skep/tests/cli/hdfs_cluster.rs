//! `hdfs` on a real cluster, beside Hadoop's own program.

use std::process::Command;

use crate::home::{Home, Run, assert_mentions};

pub(crate) fn variable(name: &str) -> String {
    std::env::var(name).map_err(|_| format!("{name} is not set: run scripts/interop cluster")).unwrap()
}

/// A home that uses the cluster, and a folder there that holds `d/a.txt` and `d/城市=北 京/100%.txt`.
struct Client {
    home: Home,
    folder: String,
}

impl Client {
    fn new() -> Self {
        let home = Home::new();
        let folder = format!("/tmp/shell{}", home.path("").file_name().unwrap().display());
        home.write("d/a.txt", "1\n");
        home.write("d/城市=北 京/100%.txt", "丙\n".repeat(1000));
        let client = Self { home, folder };
        client.skep("dfs -mkdir -p @").expect(0);
        client.skep("dfs -put d @").expect(0);
        client
    }

    /// `@` stands for the folder.
    fn command(&self, line: &str) -> Command {
        let mut command = self.home.command(&format!("hdfs {}", line.replace('@', &self.folder)));
        command.env("HADOOP_CONF_DIR", variable("SKEP_TEST_HADOOP_CONF"));
        command
    }

    fn skep(&self, line: &str) -> Run {
        Run::of(&mut self.command(line))
    }

    #[track_caller]
    fn assert_agrees(&self, line: &str) -> String {
        let mut hadoop = Command::new(variable("SKEP_TEST_HDFS_PROGRAM"));
        hadoop.args(shlex::split(&line.replace('@', &self.folder)).unwrap()).env("LC_ALL", "C.UTF-8");
        let (ours, theirs) = (self.skep(line), Run::of(hadoop.env_remove("HADOOP_USER_NAME")));
        // Java looks up a name for an address that is configured as a number.
        let expected = theirs.stdout.replace("localhost:", "127.0.0.1:");
        assert_eq!((ours.code, &ours.stdout), (theirs.code, &expected), "{line}: {}{}", ours.stderr, theirs.stderr);
        ours.stdout
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.skep("dfs -rm -r -f -skipTrash @");
    }
}

#[test]
#[ignore = "run by scripts/interop cluster"]
fn files_are_changed_and_shown_as_by_hadoop() {
    let client = Client::new();
    for line in ["-chown alice:etl @/d/a.txt", "-chgrp -R sales @/d/城*", "-setrep 2 @/d/a.txt", "-chmod 240 @/d/a.txt"]
    {
        client.skep(&format!("dfs {line}")).expect(0);
    }
    client.skep("dfs -D dfs.replication=1 -cp -p @/d/a.txt @/b").expect(0);
    client.skep("dfs -mv @/b @/c").expect(0);
    let facts = client.assert_agrees("dfs -stat '%u %g %r %a %o %b' @/d/a.txt @/c");
    assert_eq!(facts, "alice etl 2 240 134217728 2\nalice etl 1 240 134217728 2\n");
    let address = variable("SKEP_TEST_HDFS");
    for line in
        ["-ls -R @", &format!("-ls {address}@/d hdfs://@/c @/none"), "-du -h @/d", "-count -q -v @", "-cat @/d/*/*"]
    {
        client.assert_agrees(&format!("dfs {line}"));
    }
    assert_mentions(&client.skep("dfs -df").expect(0).stdout, &[&address]);
}

#[test]
#[ignore = "run by scripts/interop cluster"]
fn files_are_copied_between_stores() {
    let client = Client::new();
    client.home.write("home/config.toml", "[storage]\nlocal_aliases = ['hdfs://127.0.0.1:1']");
    client.skep("dfs -cp @/d hdfs://127.0.0.1:1/copy").expect(0);
    assert_mentions(&client.skep("dfs -mv hdfs://127.0.0.1:1/copy @").expect(1).stderr, &["-cp"]);
    client.skep("dfs -cp hdfs://127.0.0.1:1/copy @/back").expect(0);
    client.skep("dfs -appendToFile d/a.txt @/back/a.txt").expect(0);
    client.skep("dfs -get @/back .").expect(0);
    assert_eq!(std::fs::read_to_string(client.home.path("back/a.txt")).unwrap(), "1\n1\n");
    client.skep("dfs -rm -r @/d").expect(0);
    assert_eq!(client.assert_agrees("dfs -ls -C @"), format!("{}/back\n", client.folder));
}

#[test]
#[ignore = "run by scripts/interop cluster"]
fn another_user_may_read_and_is_told_why_not_change() {
    let client = Client::new();
    let guest = |line| Run::of(client.command(line).env("HADOOP_USER_NAME", "guest"));
    assert_eq!(guest("dfs -cat @/d/a.txt").expect(0).stdout, "1\n");
    guest("dfs -test -r @/d").expect(0);
    guest("dfs -test -w @/d").expect(1);
    for line in ["dfs -mkdir @/x", "dfs -put d/a.txt @", "dfs -rm @/d/a.txt", "dfs -mv @/d @/e"] {
        assert_mentions(&guest(line).expect(1).stderr, &["guest", "HADOOP_USER_NAME"]);
    }
    assert_eq!(client.skep("dfs -cat @/d/a.txt").expect(0).stdout, "1\n");
}

#[test]
#[ignore = "run by scripts/interop cluster"]
fn the_name_nodes_tell_their_own_state() {
    let client = Client::new();
    let states = client.assert_agrees("haadmin -getAllServiceState");
    let first = client.assert_agrees("haadmin -getServiceState nn1");
    let mut both = [first, client.skep("haadmin -getServiceState nn2").expect(0).stdout];
    both.sort();
    assert_eq!(both, ["active\n", "standby\n"]);
    assert_mentions(&client.skep("haadmin -getServiceState nn3").expect(255).stderr, &["nn1, nn2"]);
    let addresses = client.skep("getconf -nnRpcAddresses").expect(0).stdout;
    let safe_mode = client.skep("dfsadmin -safemode wait").expect(0).stdout;
    assert_eq!(addresses.lines().count(), 2);
    for address in addresses.lines() {
        assert!(safe_mode.contains(&format!("Safe mode is OFF in {address}")), "{safe_mode}");
        assert!(states.contains(address), "{states}");
        client.skep(&format!("dfs -fs hdfs://{address} -test -f @/d/a.txt")).expect(0);
    }
}
