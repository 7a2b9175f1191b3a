"""The five jobs in examples/, on HDFS and the metastore."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness.mariadb import MariaDb

from kit.patience import SECONDS

EXAMPLES = Path(__file__).parents[3] / "examples"
DATABASES = ["library", "apiary", "post", "tea", "box_office"]


@pytest.fixture(scope="module")
def mysql(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mariadb")
    with MariaDb.start(folder / "data", folder, cache_bytes=0) as server:
        yield server


@pytest.fixture(scope="module")
def job(skep, hive, mysql, tmp_path_factory):
    """Creates the source tables of an example, and gives a function that runs it."""
    folder = tmp_path_factory.mktemp("jobs")
    shutil.copytree(EXAMPLES, folder / "examples")
    for file in folder.glob("examples/*/*.json"):
        file.write_text(file.read_text().replace("hdfs://namenode:8020", os.environ["SKEP_TEST_HDFS"]))
    login = mysql.login
    environment = skep.engine.environment | {
        "PATH": f"{folder}/bin:{os.environ['PATH']}",
        "MYSQL_HOST": login["host"],
        "MYSQL_TCP_PORT": str(login["port"]),
        "MYSQL_USER": login["user"],
        "MYSQL_PWD": login["password"],
        "MYSQL_DATABASE": login["database"],
    }

    def run(*command):
        done = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8", timeout=SECONDS)
        assert done.returncode == 0, done.stderr

    def job(name):
        mysql.query((EXAMPLES / name / "mysql.sql").read_text())
        return lambda *arguments: run(folder / "examples" / name / "run.sh", *arguments)

    run(os.environ["SKEP"], "shims", folder / "bin")
    yield job
    hive.run(*(f"DROP DATABASE IF EXISTS {name} CASCADE" for name in DATABASES))


def lines(mysql, query):
    return sorted(mysql.query(query).replace("\t", "|").splitlines())


def test_incremental(job, mysql, agreed, agreed_partitions):
    run = job("incremental")
    run("20240301")
    first = lines(mysql, "SELECT *, 20240301 FROM members")
    mysql.query("UPDATE members SET name = '读者丙', changed_at = '2024-03-02 08:00:00' WHERE id = 1")
    mysql.query("INSERT INTO loans VALUES (3, 1, NULL, 5.5)")
    run("20240302")
    run("20240302")
    members = agreed("library.members", "id", "name", "changed_at", "etl_date")
    assert members == sorted([*first, "1|读者丙|2024-03-02 08:00:00|20240302"])
    loans = agreed("library.loans", "id", "member_id", "title", "cast(deposit AS double)", "etl_date")
    assert loans == [
        "1|1|养蜂入门|20.0|20240301",
        "2|2|Bees, and how to keep them|NULL|20240301",
        "3|1|NULL|5.5|20240302",
    ]
    for table in "members", "loans":
        assert agreed_partitions(f"library.{table}") == ["etl_date=20240301", "etl_date=20240302"]


def test_dynamic_partitions(job, mysql, agreed, agreed_partitions):
    run = job("dynamic-partitions")
    run()
    run()
    assert agreed(
        "apiary.harvests", "id", "flower", "cast(kilograms * 10 AS int)", "taken_on", "year", "month"
    ) == lines(
        mysql, "SELECT id, flower, round(kilograms * 10), taken_on, year(taken_on), month(taken_on) FROM harvests"
    )
    assert agreed_partitions("apiary.harvests") == ["year=2023/month=12", "year=2024/month=3", "year=2024/month=5"]


def test_daily_tables(job, mysql, agreed, agreed_partitions):
    run = job("daily-tables")
    run("20240301")
    run("20240301", "20240302")
    assert agreed("post.scans", "id", "parcel", "step", "scanned_at", "day") == lines(
        mysql, "SELECT *, 20240301 FROM scans_20240301 UNION SELECT *, 20240302 FROM scans_20240302"
    )
    assert agreed_partitions("post.scans") == ["day=20240301", "day=20240302"]
    assert lines(mysql, "SELECT * FROM scan_counts") == ["20240301|3|2", "20240302|1|1"]


def test_daily_summary(job, mysql, agreed):
    run = job("daily-summary")
    run()
    mysql.query("INSERT INTO sales VALUES (6, 2, 10, '2024-03-02 20:00:00')")
    run()
    assert agreed("tea.sales", "id", "city", "cast(amount * 100 AS int)") == lines(
        mysql, "SELECT s.id, city, round(amount * 100) FROM sales s JOIN shops p ON p.id = s.shop_id"
    )
    sums = ["2024-03-01|成都|1500|NULL", "2024-03-01|杭州|4450|NULL", "2024-03-02|杭州|4225|4450"]
    cents = [f"cast({name} * 100 AS int)" for name in ["amount", "day_before"]]
    assert agreed("tea.sales_by_day", "day", "city", *cents) == sums
    assert lines(mysql, f"SELECT day, city, {', '.join(cents)} FROM sales_by_day") == sums


def test_top_n(job, mysql, agreed):
    run = job("top-n")
    for day in "2024-03-01", "2024-03-02", "2024-03-01":
        run(day)
    for table, columns in {
        "cinemas": ["id", "district"],
        "films": ["id", "title"],
        "bookings": ["id", "cinema_id", "film_id", "seats", "substr(shown_at, 1, 19)"],
    }.items():
        assert agreed(f"box_office.{table}", *columns) == lines(mysql, f"SELECT {', '.join(columns)} FROM {table}")
    assert lines(mysql, "SELECT * FROM top_films") == [
        "2024-03-01|东区|1|蜂巢|5",
        "2024-03-01|东区|2|夜班|4",
        "2024-03-01|西区|1|长河|6",
        "2024-03-02|西区|1|夜班|2",
    ]
