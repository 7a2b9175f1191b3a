"""skep runs examples/shop. Spark runs the same SQL over the same ODS files, and every table must come out the same."""

import os
import re
import subprocess
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

import pyspark
import pytest
from harness.mariadb import MariaDb

from kit.skep import Skep
from kit.spark import Spark

ROOT = Path(__file__).parents[2]
SHOP = ROOT / "examples/shop"
ZONE = "Asia/Shanghai"
NIGHTS = [str(date(2024, 2, 20) + timedelta(days=n)) for n in range(int(os.environ.get("SHOP_NIGHTS", "30")))]
LAYERS = ["ods_to_dim", "ods_to_dwd", "dwd_to_dws", "dws_to_ads"]
TABLES = re.findall(r"table if not exists (\w+)", "".join(map(Path.read_text, sorted(SHOP.glob("tables/*.hql")))))
SMALL = {"spark.sql.shuffle.partitions": "1", "spark.sql.adaptive.enabled": "false"}


def run(*command, env=None, stdin=None):
    done = subprocess.run(command, env=env, input=stdin, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def skep(tmp_path_factory):
    home = tmp_path_factory.mktemp("skep")
    (home / "config.toml").write_text((ROOT / "examples/config.toml").read_text())
    run(os.environ["SKEP"], "shims", home / "bin")
    with MariaDb.start(home / "mariadb", home, cache_bytes=0) as server:
        login = server.login
        env = os.environ | {
            "PATH": f"{home}/bin:{os.environ['PATH']}",
            "TZ": ZONE,
            "SKEP_HOME": str(home),
            "SHOP_LOGS": str(home / "logs"),
            "MYSQL_HOST": login["host"],
            "MYSQL_TCP_PORT": str(login["port"]),
            "MYSQL_USER": login["user"],
            "MYSQL_PWD": login["password"],
            "MYSQL_DATABASE": login["database"],
        }
        client = ["mariadb", "--no-defaults", "--protocol=tcp", "--user", login["user"], login["database"]]
        run(*client, env=env, stdin=(SHOP / "mysql.sql").read_text())
        for night in NIGHTS:
            run(*client, env=env, stdin=run(SHOP / "generate.py", night, "--logs", home / "logs"))
            run(SHOP / "run.sh", night, env=env)
    return Skep(home, ZONE)


@pytest.fixture(scope="module")
def spark(skep, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("spark")
    jars = Path(pyspark.__file__).with_name("jars")
    run("javac", "-proc:none", "-cp", f"{jars}/*", "-d", scratch / "java", ROOT / "interop/shop/ExplodeJsonArray.java")

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_JARS", f"{os.environ['SPARK_JARS']}:{scratch}/java")
        with Spark.start(scratch, ZONE) as spark:

            def run_script(script):
                spark.run([statement for statement in script.split(";") if statement.strip()], SMALL, None)

            ods = next(skep.home.rglob("warehouse/shop/ods"))
            for file in SHOP.glob("tables/*.hql"):
                script = file.read_text().replace("'/warehouse/shop/ods", f"'file://{ods}")
                run_script(script.replace("'/warehouse/shop", f"'file://{scratch}/shop"))
            run_script("".join(f"msck repair table {table};" for table in TABLES if table.startswith("ods_")))
            for night in NIGHTS:
                before = str(date.fromisoformat(night) - timedelta(days=1))
                for layer in LAYERS:
                    script = (SHOP / f"sql/{layer}.hql").read_text()
                    run_script(script.replace("${date}", night).replace("${date-1}", before))
                run_script("drop temporary function json_items")
            yield spark


@pytest.mark.parametrize("table", TABLES)
def test_both_have_the_same_rows(skep, spark, table):
    types = {row["col_name"]: row["data_type"] for row in spark.run([], {}, f"describe shop.{table}")}
    # Each spells a time in its own way in JSON.
    shown = (
        f"cast({name} as string) as {name}" if kind == "timestamp" else name
        for name, kind in types.items()
        if not name.startswith("#")
    )
    query = f"select {', '.join(shown)} from shop.{table}"
    ours, theirs = (Counter(map(repr, engine.run([], {}, query))) for engine in (skep, spark))
    assert theirs
    assert (list(ours - theirs)[:5], list(theirs - ours)[:5]) == ([], [])
