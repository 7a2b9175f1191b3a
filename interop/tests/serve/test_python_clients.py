"""PyHive and impyla, over the binary protocol and HTTP."""

import math
import time
from contextlib import closing, contextmanager
from datetime import date, datetime
from decimal import Decimal

import pytest
from impala import dbapi
from impala.error import Error as ImpylaError
from pyhive import hive
from TCLIService.ttypes import TOperationState
from thrift.Thrift import TException

from kit.patience import SECONDS

ERRORS = (hive.Error, ImpylaError, TException)
ENDLESS = "SELECT max(a.n + b.n + c.n) FROM numbers a, numbers b, numbers c"
MOST_FLOAT, MOST_DOUBLE, MOST_DECIMAL = 3.4028235e38, 1.7976931348623157e308, "9" * 28 + "." + "9" * 10

EVERY_TYPE = {
    "boolean": [True, False, True],
    "tinyint": [1, -(2**7), 2**7 - 1],
    "smallint": [2, -(2**15), 2**15 - 1],
    "int": [3, -(2**31), 2**31 - 1],
    "bigint": [4, -(2**63), 2**63 - 1],
    "float": [1.5, -MOST_FLOAT, MOST_FLOAT],
    "double": [0.1, -MOST_DOUBLE, MOST_DOUBLE],
    "decimal": [Decimal("12.5"), Decimal(f"-{MOST_DECIMAL}"), Decimal(MOST_DECIMAL)],
    "string": ["北京 😀 𠮷", "", "a\tb\n\"c\" 'd' \\ NULL"],
    "varchar": ["上海", "", "一二三四五六七八九十"],
    "char": ["深圳  ", "    ", "一二三四"],
    "binary": [b"\x00\xff\x10", b"", "中".encode()],
    "date": [date(2024, 2, 29), date.min, date.max],
    "timestamp": [datetime(2024, 2, 29, 12, 34, 56, 789000), datetime.min, datetime.max],
    "array": ["[1,null,3]", "[0]", "[2147483647]"],
    "map": ['{"甲":1}', '{"":0}', '{"\\"":-1}'],
    "struct": ['{"city":"杭州","zip":310000}', '{"city":"","zip":0}', '{"city":"a\\"b","zip":-1}'],
}


@contextmanager
def open_cursor(client, server, password=None, database="default"):
    library, transport = client.split("-")
    login = {"host": "127.0.0.1", "port": server.hive_port, "password": password or server.password}
    if library == "pyhive":
        way = {"scheme": "http"} if transport == "http" else {"auth": "CUSTOM"}
        connection = hive.connect(**login, **way, username="analyst", database=database)
    else:
        way = {"use_http_transport": transport == "http", "http_path": "cliservice", "auth_mechanism": "PLAIN"}
        connection = dbapi.connect(**login, **way, user="analyst", database=database, retries=1)
    with closing(connection), closing(connection.cursor()) as cursor:
        yield cursor


@pytest.fixture(params=["pyhive-binary", "pyhive-http", "impyla-binary", "impyla-http"])
def client(request):
    return request.param


@pytest.fixture
def cursor(client, server):
    with open_cursor(client, server) as cursor:
        yield cursor


def rows(cursor, sql, parameters=None):
    cursor.execute(sql, parameters)
    return cursor.fetchall()


def only(library):
    return pytest.mark.parametrize("client", [f"{library}-binary", f"{library}-http"])


def wait_while(is_running):
    deadline = time.monotonic() + SECONDS
    while is_running():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_tables_are_listed_in_the_database_of_the_connection(client, server):
    with open_cursor(client, server, database="shop") as cursor:
        assert rows(cursor, "SHOW TABLES") == [("city_sales",), ("customers",), ("orders",)]


def test_every_type_arrives_with_its_extremes_and_null(client, cursor):
    _, *columns = zip(*rows(cursor, "SELECT * FROM every_type ORDER BY id"), strict=True)
    expected = {kind: (*values, None) for kind, values in EVERY_TYPE.items()}
    if client.startswith("pyhive"):
        expected["date"] = (*map(str, EVERY_TYPE["date"]), None)
    else:
        expected["array"] = (*map(str.encode, EVERY_TYPE["array"]), None)
    assert dict(zip(EVERY_TYPE, columns, strict=True)) == expected
    described = [(name, kind.removesuffix("_TYPE").lower()) for name, kind, *_ in cursor.description[1:]]
    assert described == [(f"every_type.c_{kind}", kind) for kind in EVERY_TYPE]


def test_values_that_only_queries_give_arrive(cursor):
    [(nan, *others)] = rows(cursor, "SELECT double('NaN'), double('-Infinity'), float(0.1), NULL")
    assert math.isnan(nan) and others == [-math.inf, 0.1, None]


@only("pyhive")
def test_intervals_arrive_as_text(cursor):
    assert rows(cursor, "SELECT INTERVAL '1-2' YEAR TO MONTH, INTERVAL 1 DAY") == [("1-2", "1 00:00:00.000000000")]


def test_nulls_keep_their_places_across_pages(cursor):
    cursor.arraysize = 333
    cursor.execute("SELECT if(n % 7 = 0, NULL, n), if(n % 5 = 0, NULL, concat('第', n)) FROM numbers ORDER BY n")
    pages = list(iter(lambda: cursor.fetchmany(3000), []))
    assert [len(page) for page in pages] == [3000, 3000, 3000, 1000]
    expected = [(n if n % 7 else None, f"第{n}" if n % 5 else None) for n in range(10000)]
    assert [row for page in pages for row in page] == expected


def test_a_page_that_wide_rows_cut_short_is_not_taken_for_the_last(cursor):
    cursor.arraysize = 100_000
    wide = "SELECT n, rpad(n, 2000, 'x') FROM numbers"
    found = rows(cursor, " UNION ALL ".join([wide] * 3))
    assert sorted(n for n, _ in found) == sorted([*range(10000)] * 3)
    assert all(text == str(n).ljust(2000, "x") for n, text in found)


def test_an_empty_result_has_its_columns(cursor):
    assert rows(cursor, "SELECT name AS `姓名` FROM shop.customers LIMIT 0") == []
    assert [column[0] for column in cursor.description] == ["姓名"]


def test_parameters_stay_values(cursor):
    text = '王\'s "茶"; -- 100% \\ \n /* '
    assert rows(cursor, "SELECT %(text)s, %(n)s, %(none)s", {"text": text, "n": -5, "none": None}) == [(text, -5, None)]


def test_an_error_names_its_cause_and_the_session_goes_on(cursor):
    for sql, cause in [
        ("SELECT nam FROM shop.customers", "nam"),
        ("SELEC 1", "SELEC"),
        ("SHOW TABLES IN gone", "gone"),
    ]:
        with pytest.raises(ERRORS, match=cause):
            rows(cursor, sql)
    with pytest.raises(ERRORS, match=r"(?i)assert"):
        rows(cursor, "SELECT assert_true(n < 9999) FROM numbers")
    assert rows(cursor, "SELECT 1") == [(1,)]


def test_a_wrong_password_is_refused(client, server):
    # Over HTTP, PyHive reads a 401 as Thrift, and impyla fails as it closes.
    cause = {"pyhive-http": "Length exceeded", "impyla-http": "401"}.get(client, "password")
    with pytest.raises((*ERRORS, AttributeError)) as refusal, open_cursor(client, server, password="wrong"):
        pass
    assert cause in f"{refusal.value} {refusal.value.__context__}"


def test_writes_need_the_flag(client, cursor, start_server):
    insert = "INSERT INTO shop.customers VALUES (5, '陈静', '成都')"
    with pytest.raises(ERRORS, match="--allow-writes"):
        cursor.execute(insert)
    with open_cursor(client, start_server("--allow-writes")) as writer:
        writer.execute(insert)
        assert rows(writer, "SELECT name FROM shop.customers WHERE id = 5") == [("陈静",)]
    assert rows(cursor, "SELECT count(*) FROM shop.customers") == [(4,)]


@only("pyhive")
def test_pyhive_polls_reads_logs_and_cancels(cursor):
    cursor.execute(ENDLESS, async_=True)
    assert cursor.poll().operationState == TOperationState.RUNNING_STATE
    cursor.cancel()
    wait_while(lambda: cursor.poll().operationState == TOperationState.RUNNING_STATE)
    assert cursor.poll().operationState == TOperationState.CANCELED_STATE
    cursor.execute("SELECT count(*) FROM numbers", async_=True)
    wait_while(lambda: cursor.poll().operationState == TOperationState.RUNNING_STATE)
    assert "Finished" in cursor.fetch_logs()[-1] and cursor.fetch_logs() == []
    assert cursor.fetchall() == [(10000,)]


@only("impyla")
def test_impyla_polls_reads_logs_and_cancels(cursor):
    cursor.execute_async(ENDLESS)
    assert cursor.is_executing() and cursor.ping()
    cursor.cancel_operation()
    cursor.execute_async("SELECT count(*) FROM numbers")
    wait_while(cursor.is_executing)
    assert "Finished" in cursor.get_log()
    assert cursor.fetchall() == [(10000,)]


@only("impyla")
def test_impyla_looks_around(cursor):
    cursor.get_databases()
    assert [row[0] for row in cursor.fetchall()] == ["default", "shop"]
    cursor.get_tables("shop")
    assert [row[2] for row in cursor.fetchall()] == ["city_sales", "customers", "orders"]
    assert cursor.table_exists("orders") and not cursor.table_exists("orders", "default")
    assert cursor.get_table_schema("city_sales") == [("city", "STRING"), ("amount", "DECIMAL")]


@pytest.mark.parametrize("client", ["pyhive-binary"])
@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SHOW SCHEMAS LIKE '*'", [("default",), ("shop",)]),
        ("SHOW TABLES IN `shop` LIKE 'orders'", [("orders",)]),
        ("SHOW VIEWS IN `shop`", [("city_sales",)]),
        ("SHOW PARTITIONS `shop`.`orders`", [(f"dt=2024-03-0{day}",) for day in (1, 2, 3)]),
        ("SET no.such.key", [("no.such.key is undefined",)]),
        ("SELECT current_database(), substr(version(), 1, 4)", [("default", "3.1.")]),
        ("SELECT `t`.`name` FROM `shop`.`customers` `t` WHERE `t`.`id` = 1", [("张伟",)]),
        ("SELECT name FROM `shop.customers` WHERE id = 1;", [("张伟",)]),
        ("SELECT * FROM (SELECT * FROM shop.city_sales ORDER BY city) T LIMIT 0", []),
        ("-- a tool's note\nSELECT * FROM (SELECT 1) `_` WHERE (0 = 1)", []),
    ],
)
def test_the_sql_that_bi_tools_write_runs(cursor, sql, expected):
    assert rows(cursor, sql) == expected


def test_settings_last_for_the_session(cursor):
    cursor.execute("SET hive.resultset.use.unique.column.names=false")
    assert ("hive.resultset.use.unique.column.names=false",) in rows(cursor, "SET -v")
    cursor.execute("SELECT * FROM numbers")
    assert cursor.description[0][0] == "n"
