//! A build without the feature `cluster`.

use crate::home::{Home, Run, assert_mentions};

#[test]
fn it_says_how_to_get_the_feature_and_runs_nothing() {
    let home = Home::new();
    for line in ["cluster scheduler", "cluster executor --scheduler localhost", "sql --cluster localhost -e 'select 1'"]
    {
        assert_mentions(&home.fails(line), &["--features cluster"]);
    }
    home.write("home/config.toml", "[cluster]\nscheduler = 'localhost'");
    assert_mentions(&home.fails("sql -e 'select 1'"), &["--features cluster"]);
    assert_mentions(&Run::of(&mut home.command("doctor")).expect(1).stdout, &["--features cluster"]);
    home.ok("sql --cluster local -e 'select 1'");
}
