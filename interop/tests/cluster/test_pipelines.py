"""`skep run` and `skep history` on HDFS and the metastore, from two homes."""

import json
import os
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace

from kit.patience import SECONDS

PIPELINE = """
connections = { shop = "sqlite://${env:SHOP_FILE}" }

[[import]]
name = "orders"
connection = "shop"
table = "orders"
into = "${db}.orders"
where = "day = '${date}'"
partition = { dt = "${date}" }

[[sql]]
name = "sales"
query = '''
create table if not exists ${db}.sales (city string, total bigint) partitioned by (dt string);
insert into ${db}.sales partition (dt = '${date}')
select city, sum(amount) from ${db}.orders where dt = '${date}' group by city
'''

[[check]]
name = "positive"
query = "select * from ${db}.sales where dt = '${date}' and total < 0"

[[export]]
name = "report"
connection = "shop"
table = "report"
query = "select dt, city, total from ${db}.sales where dt = '${date}'"
replace = true
where = "dt = '${date}'"
"""
ORDERS = """
CREATE TABLE orders (id integer PRIMARY KEY, day text, city text, amount integer);
INSERT INTO orders VALUES (1, '2024-03-01', '杭州', 1), (2, '2024-03-01', '杭州', 2), (3, '2024-03-02', '成都', 4)
"""
DAYS = ["2024-03-01", "2024-03-02"]


def test_a_pipeline_is_run_rerun_and_restated_from_two_homes(skep, hive, database, tmp_path):
    first, second = skep.engine, replace(skep.engine, home=tmp_path / "second")
    # The file's name is the history's, which must be new to the cluster.
    file, shop_file = tmp_path / f"{database}.toml", tmp_path / "shop.db"
    file.write_text(f"vars = {{ db = '{database}' }}{PIPELINE}")

    def summary(home, *arguments):
        command = [os.environ["SKEP"], *arguments, "--json"]
        environment = home.environment | {"SHOP_FILE": str(shop_file)}
        done = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8", timeout=SECONDS)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    with closing(sqlite3.connect(shop_file, isolation_level=None)) as shop:

        def assert_sales(*lines):
            assert hive.lines(f"{database}.sales", "dt", "city", "total") == [*lines]
            assert ["|".join(map(str, row)) for row in shop.execute("SELECT * FROM report ORDER BY dt")] == [*lines]

        shop.executescript(ORDERS)
        both_days = ["--start", DAYS[0], "--end", DAYS[1]]
        assert summary(first, "run", file, *both_days)["steps"] == 8
        shop.execute("UPDATE orders SET amount = amount * 10")
        for home in first, second:
            assert summary(home, "run", file, *both_days)["steps"] == 0
        assert_sales("2024-03-01|杭州|3", "2024-03-02|成都|4")

        assert summary(first, "run", file, "--date", DAYS[0], "--restate")["steps"] == 4
        assert_sales("2024-03-01|杭州|30", "2024-03-02|成都|4")

    assert hive.partitions(f"{database}.orders") == [f"dt={day}" for day in DAYS]
    history = summary(second, "history", database, *both_days)
    assert history == summary(first, "history", database, *both_days)
    steps = [{step["name"]: step["state"] for step in day["steps"]} for day in history["pipelines"][0]["days"]]
    assert steps == [dict.fromkeys(["orders", "sales", "positive", "report"], "done")] * len(DAYS)
