//! `skep init`, judged by running what it writes.

use std::fs;

use skep_testkit::{MariaDb, Postgres};

use crate::home::{Home, Run, assert_mentions};

#[track_caller]
fn night(home: &Home, file: &str, day: &str) {
    Run::of(home.command(&format!("run {file} --date {day}")).env("SKEP_PASSWORD", MariaDb::PASSWORD)).expect(0);
}

#[test]
fn a_cursor_is_chosen_only_where_it_sees_every_change() {
    let (db, home) = (MariaDb::shared().database(), Home::new());
    let (key, day, later) = ("id int primary key,", "'2024-03-01' + interval seq minute", "'2024-04-01 08:00:00'");
    // Each table's columns after `note`, their values, and what else an update sets.
    let tables = [
        ("stamped", key, "at timestamp null on update current_timestamp", day, ""),
        (
            "named",
            key,
            "gmt_create datetime, gmt_modified datetime",
            &format!("{day}, if(seq = 9, {later}, null)"),
            ", gmt_modified = now()",
        ),
        ("unix", key, "gxsj bigint", "1700000000 + seq", ", gxsj = 1800000000"),
        ("unused", key, "create_time datetime, update_time datetime", &format!("{day}, {day}"), ""),
        ("zeroes", key, "update_time int", "if(seq < 9, 1700000000, 0)", ""),
        ("people", key, "modified varchar(20)", "'张三'", ""),
        ("serial", key, "created_at datetime, password_updated_at datetime", &format!("{day}, {later}"), ""),
        ("keyless", "id int,", "updated_at datetime", day, ""),
    ];
    for (name, key, columns, values, _) in tables {
        db.run(&format!(
            "create table {name} ({key} note char(3), {columns}) charset utf8mb4;
             insert into {name} select seq, 'old', {values} from seq_1_to_15000; analyze table {name}"
        ));
    }
    db.run("create table small (id int, note char(3)) comment 'two\nlines'; insert into small values (1, 'old')");

    let summary = home.ok(&format!("init {} --into ods --output shop.toml --json", db.url())).json();
    assert_eq!(summary["incremental"], serde_json::json!(["named", "stamped", "unix"]));
    let text = fs::read_to_string(home.path("shop.toml")).unwrap();
    assert!(!text.contains(&format!(":{}@", MariaDb::PASSWORD)), "{text}");
    assert_mentions(&text, &[r#"incremental = ["gmt_modified", "gmt_create"]"#, r#"# incremental = ["id"]"#]);

    night(&home, "shop.toml", "2024-05-01");
    let changes = tables.iter().map(|table| (table.0, table.4)).chain([("small", "")]);
    for (name, also) in changes.clone() {
        db.run(&format!(
            "update {name} set note = 'new'{also} where id = 1; insert into {name} (id, note) values (0, 'add')"
        ));
    }
    night(&home, "shop.toml", "2024-05-02");
    let counts = |database: &str| {
        let count =
            |(name, _)| format!("select '{name}', note, count(*) from {database}.{name} group by note order by 2;");
        changes.clone().map(count).collect::<String>()
    };
    assert_eq!(home.sql(&counts("ods")), db.lines(&counts(db.name())));
}

#[test]
fn awkward_names_stay_text() {
    let home = Home::new();
    let db = rusqlite::Connection::open(home.path("商店 ${x}.db")).unwrap();
    let names = ["订单", "a.b", "a_b", "it's \"x\" \\ `y`", "${date}", "$${env:HOME}", "two\nlines", "Select", "2024"];
    let quoted = names.map(|name| format!("\"{}\"", name.replace('"', "\"\"")));
    for (place, name) in quoted.iter().enumerate() {
        db.execute_batch(&format!("create table {name} (n int); insert into {name} values ({place})")).unwrap();
    }
    db.execute_batch(
        r#"create table "大.表" ("键,${date}" integer primary key, 更新时间 text);
           with recursive n (i) as (select 1 union all select i + 1 from n where i < 10000)
           insert into "大.表" select i, datetime('2024-03-01', i || ' minutes') from n"#,
    )
    .unwrap();

    assert_mentions(&home.ok("init 'sqlite://商店 ${x}.db'").stderr, &["商店_x.toml", "10 tables", "大.表"]);
    night(&home, "商店_x.toml", "2024-05-01");
    db.execute_batch(r#"update "大.表" set 更新时间 = '2024-05-02 08:00:00' where rowid = 1"#).unwrap();
    night(&home, "商店_x.toml", "2024-05-02");
    let targets = ["订单", "a_b_2", "a_b", "it_s_x_y", "date", "env_home", "two_lines", "select", "2024"];
    let script: String = targets.iter().map(|name| format!("select n from `ods_商店_x`.`{name}`;")).collect();
    assert_eq!(home.sql(&script), ["0", "1", "2", "3", "4", "5", "6", "7", "8"]);
    assert_eq!(home.sql("select count(*), max(`更新时间`) from `ods_商店_x`.`大_表`"), ["10000|2024-05-02 08:00:00"]);
}

#[test]
fn named_tables_of_a_configured_postgres() {
    let (db, home) = (Postgres::shared().database(), Home::new());
    db.run(
        r#"create schema app; create table other (id int);
           create table app.t (id int primary key, "createdAt" timestamptz, "updatedAt" timestamptz);
           insert into app.t select i, '2024-03-01', '2024-03-02' from generate_series(1, 12000) i; analyze app.t"#,
    );
    home.write("home/config.toml", format!("[connections]\napp = \"{}\"", db.url()));
    let text = home.ok("init app app.t --into ods --output -").stdout;
    assert_mentions(&text, &[r#"incremental = ["updatedAt", "createdAt"]"#]);
    assert!(!text.contains("[connections]"), "{text}");
    home.write("app.toml", text);
    night(&home, "app.toml", "2024-05-01");
    db.run(r#"update app.t set "updatedAt" = '2024-05-02' where id < 3"#);
    night(&home, "app.toml", "2024-05-02");
    assert_eq!(home.sql("show tables in ods"), ["app_t"]);
    assert_eq!(home.sql("select count(*), sum(if(month(updatedat) = 5, 1, 0)) from ods.app_t"), ["12000|2"]);
}

#[test]
fn a_failure_writes_nothing_and_no_file_is_replaced() {
    let home = Home::new();
    rusqlite::Connection::open(home.path("a.db")).unwrap().execute_batch("create table orders (n int)").unwrap();
    assert_mentions(&home.fails("init sqlite://a.db order"), &["did you mean `orders`"]);
    Run::of(&mut home.command("init sqlite://a.db --into ods.orders")).expect(2);
    assert!(!home.path("a.toml").exists());
    home.write("a.toml", "mine");
    assert_mentions(&home.fails("init sqlite://a.db"), &["a.toml", "exists", "--output"]);
    assert_eq!(fs::read_to_string(home.path("a.toml")).unwrap(), "mine");
}

#[test]
fn the_schema_names_each_kind_of_step() {
    let schema = Home::new().ok("init --schema").json();
    for kind in ["import", "sql", "shell", "check", "export"] {
        assert!(schema["properties"][kind].is_object(), "{kind}");
    }
}
