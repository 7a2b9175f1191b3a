//! A damaged file gives a plan or a fault, and never a panic, a hang or its password.

use fastrand::Rng;
use skep_error::Kind;

use crate::planning::{DAY, Desk};

const SOUND: &str = r#"time_zone = "Asia/Shanghai"
jobs = 2
on_failure = "tell ${date}"
[connections]
shop = { url = "mysql://etl:hunter2@127.0.0.1:1/shop", max_steps = 1 }
[vars]
area = "north_${date-1M:yyyyMM}"
[[import]]
connection = "shop"
tables = ["orders", "shop.users"]
into = "ods"
where = "day = '${date+1}' -- ${area}"
partition = { dt = "${date}" }
[[sql]]
name = "sum"
query = "set n=2; insert into dw.t partition (dt='${date}') select ${hiveconf:n} from ods.orders"
[[shell]]
command = "send '${area}' \"$(echo ${area}!)\""
reads = "dw.t"
after = ["sum"]
[[check]]
table = "dw.t"
min_rows = 1
source = { connection = "shop", table = "orders" }
[[export]]
connection = "shop"
table = "totals"
from = "dw.t"
upsert = true"#;

/// Parted by spaces.
const MARKS: &str = r#"" ' ` \\ $ ${ $${ } [ ] . , : ; - -- << 0 中 99999999999999999999 ${date} ${area}"#;

/// Most slips in TOML's own marks end at its parser, so whole lines and values are moved too.
fn mutant(random: &mut Rng) -> String {
    let marks: Vec<_> = MARKS.split(' ').collect();
    let mut lines: Vec<_> = SOUND.lines().map(str::to_owned).collect();
    for _ in 0..random.usize(1..3) {
        let [one, other] = [(); 2].map(|()| random.usize(..lines.len()));
        match (random.u8(..6), lines[one].split_once(" = "), lines[other].split_once(" = ")) {
            (0, ..) => lines[one].clear(),
            (1, ..) => lines.swap(one, other),
            (2, Some((key, _)), Some((_, value))) => lines[one] = format!("{key} = {value}"),
            _ => {
                let at = lines[one].floor_char_boundary(random.usize(lines[one].len() / 3..=lines[one].len()));
                lines[one].insert_str(at, marks[random.usize(..marks.len())]);
            }
        }
    }
    lines.join("\n")
}

#[test]
fn a_damaged_file_gives_a_plan_or_a_fault() {
    let (desk, mut random) = (Desk::new(), Rng::with_seed(1));
    assert_eq!(desk.plan(SOUND).tasks.len(), 5);
    for _ in 0..400 {
        let text = mutant(&mut random);
        let planned = desk.load(&text, &[]).and_then(|pipeline| pipeline.plan(DAY, &desk.warehouse));
        let Err(error) = planned else { continue };
        assert!(error.kind() != Kind::Internal && !format!("{error:?}").contains("hunter2"), "{text}\n{error}");
    }
}
