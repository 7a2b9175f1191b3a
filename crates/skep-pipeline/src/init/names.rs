//! What people call the times at which a row was made and last changed.
//!
//! The whole name must match: `password_updated_at` follows one column, and a cursor on it would miss the others.

const CHANGED: &[&str] = &[
    "update",
    "updated",
    "upd",
    "modify",
    "modified",
    "modification",
    "mod",
    "change",
    "changed",
    "edit",
    "edited",
    "operate",
    "write",
    "gengxin",
    "xiugai",
    "gx",
    "xg",
    "更新",
    "修改",
    "变更",
    "m",
    "u",
];
const CREATED: &[&str] = &[
    "create",
    "created",
    "creation",
    "crt",
    "insert",
    "inserted",
    "add",
    "added",
    "chuangjian",
    "tianjia",
    "luru",
    "cj",
    "lr",
    "创建",
    "添加",
    "录入",
    "c",
];
const BEFORE: &[&str] = &[
    "", "gmt", "last", "gmtlast", "date", "datelast", "time", "row", "sys", "db", "f", "zuihou", "zh", "最后", "最近",
];
const AFTER: &[&str] = &[
    "",
    "time",
    "at",
    "on",
    "date",
    "datetime",
    "timestamp",
    "ts",
    "tm",
    "dt",
    "shijian",
    "riqi",
    "sj",
    "rq",
    "时间",
    "日期",
];

pub(super) fn is_update_time(name: &str) -> bool {
    is_time_of(name, CHANGED)
}

pub(super) fn is_create_time(name: &str) -> bool {
    is_time_of(name, CREATED)
}

fn is_time_of(name: &str, events: &[&str]) -> bool {
    let name = name.to_lowercase().replace(['_', ' ', '-'], "");
    BEFORE.iter().filter_map(|word| name.strip_prefix(word)).any(|rest| {
        // One letter stands for its word only in `mtime` and the like.
        let ends = |event: &str, end: &str| if event.len() == 1 { end == "time" } else { AFTER.contains(&end) };
        events.iter().any(|event| rest.strip_prefix(event).is_some_and(|end| ends(event, end)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_the_usual_names_and_no_others() {
        for name in ["gmt_modified", "updatedAt", "LAST_UPDATE", "mtime", "gxsj", "xiugai_shijian", "最后修改时间"]
        {
            assert!(is_update_time(name) && !is_create_time(name), "{name}");
        }
        for name in ["gmt_create", "created_at", "ctime", "add_time", "cjsj", "创建时间"] {
            assert!(is_create_time(name) && !is_update_time(name), "{name}");
        }
        for name in ["password_updated_at", "last_login_time", "updated_by", "pay_time", "mat", "birthday", "time"] {
            assert!(!is_create_time(name) && !is_update_time(name), "{name}");
        }
    }
}
