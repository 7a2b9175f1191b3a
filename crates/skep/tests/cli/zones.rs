//! Tables that name the zone of the Spark that shares them.

use crate::home::{Home, assert_mentions};

#[test]
fn times_read_back_the_same_whatever_zone_the_table_had_when_they_were_written() {
    for format in ["parquet", "avro"] {
        let home = Home::new();
        let insert =
            |time: &str| format!("insert into t select t, array(t), '1988-04-17' from (select timestamp '{time}' t) s");
        let zone = |name: &str| format!("alter table t set tblproperties ('skep.time.zone'='{name}')");
        home.sql(&format!("create table t (at timestamp, ats array<timestamp>, day date) stored as {format}"));
        let times = ["0001-01-01 00:00:00", "2024-03-10 02:30:00", "2024-11-03 01:30:00.5", "9999-12-31 23:59:59"];
        for (time, name) in times.iter().zip(["Asia/Shanghai", "UTC", "America/Los_Angeles", "America/Los_Angeles"]) {
            home.sql(&format!("{}; {}", zone(name), insert(time)));
        }
        assert_eq!(home.sql("select at from t where at = ats[0] and day = '1988-04-17' order by at"), times);
        assert_mentions(&home.fails(&format!("sql -e \"{}\"", insert(times[1]))), &["2024-03-10 02:30:00", "skipped"]);
        assert_mentions(&home.fails(&format!("sql -e \"{}\"", zone("Atlantis"))), &["Atlantis"]);
    }
}
