"""Tables, views, partitions and statistics that pass between skep, Hive and Spark."""

import pytest

COLUMNS = "id int, Name string, paid timestamp"
FIRST = "1, '甲', timestamp '1988-07-01 08:30:00'"
SECOND = "2, '乙', timestamp '2024-03-01 00:00:00.5'"
FIRST_LINE, SECOND_LINE = "1|甲|1988-07-01 08:30:00", "2|乙|2024-03-01 00:00:00.5"


def columns_for(stored):
    """In Spark's ORC files, Hive does not find a column whose name has capitals."""
    return COLUMNS.lower() if "orc" in stored.lower() else COLUMNS


def properties(hive, table):
    return dict(line.split("\t", 1) for line in hive.hive.run(f"SHOW TBLPROPERTIES {table}") if "\t" in line)


@pytest.mark.parametrize("stored", ["USING parquet", "USING orc", "STORED AS PARQUET", "STORED AS ORC", "USING hive"])
def test_sparks_table_takes_rows_and_a_column(skep, spark, agreed, table, stored):
    spark.run(f"CREATE TABLE {table} ({columns_for(stored)}) {stored}", f"INSERT INTO {table} SELECT {FIRST}")
    skep.run(f"INSERT INTO {table} SELECT {SECOND}")
    assert agreed(table, "id", "name", "paid") == [FIRST_LINE, SECOND_LINE]

    skep.run(f"ALTER TABLE {table} ADD COLUMNS (note string)", f"INSERT INTO {table} SELECT 3, '丙', NULL, '新'")
    spark.run(f"REFRESH TABLE {table}", f"INSERT INTO {table} SELECT 4, '丁', NULL, '又'")
    assert agreed(table, "id", "name", "note") == ["1|甲|NULL", "2|乙|NULL", "3|丙|新", "4|丁|又"]
    assert list(spark.query(table, f"SELECT * FROM {table}")[0]) == [*columns_for(stored).split()[::2], "note"]


@pytest.mark.parametrize("stored", ["USING parquet", "USING orc"])
def test_sparks_partitioned_table_takes_partitions_and_a_column(skep, spark, agreed, agreed_partitions, table, stored):
    spark.run(
        f"CREATE TABLE {table} ({columns_for(stored)}, day date) {stored} PARTITIONED BY (day)",
        f"INSERT INTO {table} SELECT {FIRST}, date '2024-03-01'",
    )
    skep.run(
        f"INSERT INTO {table} PARTITION (day = '2024-03-02') SELECT {SECOND}",
        f"ALTER TABLE {table} ADD COLUMNS (note string)",
        f"INSERT INTO {table} PARTITION (day = '2024-03-03') SELECT 3, '丙', NULL, '新'",
    )
    assert agreed(table, "id", "name", "paid", "note", "day") == [
        f"{FIRST_LINE}|NULL|2024-03-01",
        f"{SECOND_LINE}|NULL|2024-03-02",
        "3|丙|NULL|新|2024-03-03",
    ]
    assert agreed_partitions(table) == ["day=2024-03-01", "day=2024-03-02", "day=2024-03-03"]


def test_a_saved_data_frame_is_overwritten_and_renamed(skep, spark, agreed, table):
    spark.engine.frame("SELECT 1 AS Id, array('甲') AS Tags, named_struct('X', 2) AS Point").write.saveAsTable(table)
    assert agreed(table, "id", "tags[0]", "point.x") == ["1|甲|2"]
    skep.run(f"INSERT OVERWRITE TABLE {table} SELECT 3, array('乙'), named_struct('x', 4)")
    assert agreed(table, "id", "tags[0]", "point.x") == ["3|乙|4"]
    skep.run(f"ALTER TABLE {table} RENAME TO {table}_renamed")
    assert agreed(f"{table}_renamed", "id", "tags[0]", "point.x") == ["3|乙|4"]


def test_a_table_like_sparks_has_its_own_rows(skep, spark, agreed, table):
    spark.run(f"CREATE TABLE {table} ({COLUMNS}) USING parquet", f"INSERT INTO {table} SELECT {FIRST}")
    skep.run(f"CREATE TABLE {table}_like LIKE {table}", f"INSERT INTO {table}_like SELECT {SECOND}")
    assert agreed(f"{table}_like", "id", "name", "paid") == [SECOND_LINE]


def test_spark_joins_its_bucketed_table_rightly_or_skep_refuses_to_write_it(skep, spark, table):
    spark.run(
        f"CREATE TABLE {table} (id int) USING parquet CLUSTERED BY (id) INTO 4 BUCKETS",
        f"INSERT INTO {table} VALUES (1), (2)",
    )
    assert skep.lines(table, "id") == ["1", "2"]
    with pytest.raises(AssertionError, match=r"(?i)bucket"):
        skep.run(f"INSERT INTO {table} VALUES (3)")
    assert spark.lines(table, "id") == ["1", "2"]


@pytest.mark.parametrize("maker", ["skep", "hive", "spark"])
def test_a_view_works_for_all(everyone, skep, database, table, maker):
    name = table.partition(".")[2]
    skep.run(f"CREATE TABLE {table} ({COLUMNS})", f"INSERT INTO {table} SELECT {FIRST} UNION ALL SELECT {SECOND}")
    everyone[maker].run(
        f"USE {database}",
        f"CREATE VIEW {name}_all AS SELECT * FROM {name} WHERE name <> '乙'",
        f"CREATE VIEW {name}_named (n, label) AS SELECT id + 1 AS a, concat(name, '号') AS b FROM {name}_all",
        "USE default",
    )
    skep.run(f"ALTER TABLE {table} ADD COLUMNS (note string)")
    # Hive looks for the tables of Spark's views in the reader's database.
    for reader in ["skep", "spark"] if maker == "spark" else everyone:
        assert everyone[reader].lines(f"{table}_all", "id", "name", "paid") == [FIRST_LINE], reader
        assert everyone[reader].lines(f"{table}_named", "n", "label") == ["2|甲号"], reader


def test_a_view_of_sparks_that_skep_replaces_works_for_all(skep, spark, agreed, table):
    spark.run(f"CREATE VIEW {table} AS SELECT 1 AS a")
    skep.run(f"ALTER VIEW {table} AS SELECT 2 AS b, '乙' AS c")
    assert agreed(table, "b", "c") == ["2|乙"]


@pytest.mark.parametrize("maker", ["hive", "spark"])
def test_properties_survive_writes_and_changes(everyone, skep, hive, table, maker):
    everyone[maker].run(
        f"CREATE TABLE {table} (id int COMMENT '编号') COMMENT '订单' STORED AS ORC"
        " TBLPROPERTIES ('team'='数据部', 'orc.bloom.filter.columns'='id')"
    )
    changing = {"transient_lastDdlTime", "COLUMN_STATS_ACCURATE", "numFiles", "numRows", "rawDataSize", "totalSize"}
    before = {key: value for key, value in properties(hive, table).items() if key not in changing}
    skep.run(f"INSERT INTO {table} VALUES (1)", f"ALTER TABLE {table} SET TBLPROPERTIES ('mine'='是')")
    after = properties(hive, table)
    assert {key: after.get(key) for key in before} == before
    assert (after["team"], after["comment"], after["mine"]) == ("数据部", "订单", "是")
    assert "编号" in hive.hive.run(f"DESCRIBE {table}")[0]


@pytest.mark.parametrize("partition", ["", "PARTITION (day = 'a')"], ids=["whole", "partition"])
def test_hive_does_not_answer_from_stale_statistics(skep, hive, table, partition):
    def answers():
        return [hive.hive.run(f"SELECT {each} FROM {table}")[0] for each in ["count(*)", "max(id)"]]

    keys = "PARTITIONED BY (day string)" if partition else ""
    hive.run(f"CREATE TABLE {table} (id int) {keys} STORED AS ORC", f"INSERT INTO {table} {partition} VALUES (1), (2)")
    assert "Map Reduce" not in "".join(hive.hive.run(f"EXPLAIN SELECT count(*) FROM {table}"))
    skep.run(f"INSERT INTO {table} {partition} VALUES (7)")
    assert answers() == ["3", "7"]
    # Hive adds the figures of its own write to those that it takes for accurate.
    hive.run(f"INSERT INTO {table} {partition} VALUES (3)")
    assert answers() == ["4", "7"]


def test_hive_counts_the_rows_of_a_table_that_skep_made(skep, hive, table):
    skep.run(f"CREATE TABLE {table} (id int)", f"INSERT INTO {table} VALUES (1), (2)")
    assert hive.hive.run(f"SELECT count(*) FROM {table}") == ["2"]


def test_spark_does_not_plan_with_stale_statistics(skep, spark, hive, table):
    spark.run(f"CREATE TABLE {table} (id int) USING parquet", f"ANALYZE TABLE {table} COMPUTE STATISTICS")
    assert properties(hive, table)["spark.sql.statistics.numRows"] == "0"
    skep.run(f"INSERT INTO {table} VALUES (1)")
    assert not [key for key in properties(hive, table) if key.startswith("spark.sql.statistics")]


@pytest.mark.parametrize("writer", ["skep", "hive", "spark"])
def test_partitions_with_odd_values_agree(everyone, agreed, agreed_partitions, table, writer):
    cities = ["上海", "a/b=c:d", "100% #1 ?", "a b+c", "MiXed", "[x]{y}^*"]
    rows = ", ".join(f"({place}, '{city}', {place - 1})" for place, city in enumerate(cities))
    everyone[writer].run(
        f"CREATE TABLE {table} (id int) PARTITIONED BY (city string, shard int) STORED AS ORC",
        f"INSERT INTO {table} PARTITION (city, shard) VALUES {rows}, (9, '上海', NULL)",
    )
    expected = [f"{place}|{city}|{place - 1}" for place, city in enumerate(cities)]
    assert agreed(table, "id", "city", "shard") == [*expected, "9|上海|NULL"]
    assert len(agreed_partitions(table)) == len(cities) + 1
    assert agreed(table, "id", where="city IN ('上海', 'a/b=c:d', '100% #1 ?')") == ["0", "1", "2", "9"]
    assert agreed(table, "id", where="city = '上海' AND shard < 0") == ["0"]
