"""Three releases of Hive's JDBC driver, over both transports."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from decimal import Decimal

import pytest
from py4j.java_gateway import JavaObject
from py4j.protocol import Py4JJavaError

from kit import jdbc
from kit.patience import SECONDS

TRANSPORTS = {"binary": "", "http": ";transportMode=http;httpPath=cliservice"}
ENDLESS = "select max(a.n + b.n + c.n) from numbers a, numbers b, numbers c"
MOST = Decimal("9999999999999999999999999999.9999999999")
# Each column of every_type: its name in java.sql.Types, and its usual, least and greatest value.
EVERY_TYPE = {
    "id": ("INTEGER", 1, 2, 3),
    "c_boolean": ("BOOLEAN", True, False, True),
    "c_tinyint": ("TINYINT", 1, -128, 127),
    "c_smallint": ("SMALLINT", 2, -32768, 32767),
    "c_int": ("INTEGER", 3, -(2**31), 2**31 - 1),
    "c_bigint": ("BIGINT", 4, -(2**63), 2**63 - 1),
    "c_float": ("FLOAT", 1.5, -3.4028235e38, 3.4028235e38),
    "c_double": ("DOUBLE", 0.1, -1.7976931348623157e308, 1.7976931348623157e308),
    "c_decimal": ("DECIMAL", Decimal("12.5"), MOST.copy_negate(), MOST),
    "c_string": ("VARCHAR", "北京 😀 𠮷", "", "a\tb\n\"c\" 'd' \\ NULL"),
    "c_varchar": ("VARCHAR", "上海", "", "一二三四五六七八九十"),
    "c_char": ("CHAR", "深圳  ", "    ", "一二三四"),
    "c_binary": ("BINARY", b"\x00\xff\x10", b"", "中".encode()),
    "c_date": ("DATE", "2024-02-29", "0001-01-01", "9999-12-31"),
    "c_timestamp": ("TIMESTAMP", "2024-02-29 12:34:56.789", "0001-01-01 00:00:00.0", "9999-12-31 23:59:59.999999"),
    "c_array": ("ARRAY", "[1,null,3]", "[0]", "[2147483647]"),
    "c_map": ("JAVA_OBJECT", '{"甲":1}', '{"":0}', '{"\\"":-1}'),
    "c_struct": ("STRUCT", '{"city":"杭州","zip":310000}', '{"city":"","zip":0}', '{"city":"a\\"b","zip":-1}'),
}


@pytest.fixture(scope="module", params=jdbc.DRIVERS)
def version(request):
    return request.param


@pytest.fixture(scope="module")
def jvm(version):
    with jdbc.driver(version) as jvm:
        yield jvm


@pytest.fixture(params=TRANSPORTS)
def connect(request, jvm):
    def connect(server, path="default", rest="", password=None):
        login = jvm.java.util.Properties()
        login.setProperty("user", "analyst")
        login.setProperty("password", password or server.password)
        url = f"jdbc:hive2://127.0.0.1:{server.hive_port}/{path}{TRANSPORTS[request.param]}{rest}"
        return connections.enter_context(closing(jvm.org.apache.hive.jdbc.HiveDriver().connect(url, login)))

    with ExitStack() as connections:
        yield connect


@pytest.fixture
def connection(connect, server):
    return connect(server)


def rows(result, *columns):
    """Those columns, or all. Dates and times are given as Java prints them."""
    columns = columns or range(1, result.getMetaData().getColumnCount() + 1)
    found = []
    with closing(result):
        while result.next():
            values = (result.getObject(column) for column in columns)
            found.append(tuple(value.toString() if isinstance(value, JavaObject) else value for value in values))
    return found


def query(connection, sql):
    with closing(connection.createStatement()) as statement:
        return rows(statement.executeQuery(sql))


def refusal(call, *arguments, **named):
    with pytest.raises(Py4JJavaError) as raised:
        call(*arguments, **named)
    return raised.value.java_exception


def test_every_type_keeps_its_values(connection):
    _, *expected = zip(*EVERY_TYPE.values(), strict=True)
    assert query(connection, "select * from every_type order by id") == [*expected, (4, *[None] * 17)]


def test_a_result_and_the_catalog_describe_every_type(connection, jvm):
    kinds = [getattr(jvm.java.sql.Types, kind) for kind, *_ in EVERY_TYPE.values()]
    described = connection.createStatement().executeQuery("select * from every_type where false").getMetaData()
    assert [described.getColumnType(place + 1) for place in range(len(kinds))] == kinds
    assert [described.getColumnName(place + 1).split(".")[-1] for place in range(len(kinds))] == list(EVERY_TYPE)
    assert (described.getPrecision(9), described.getScale(9), described.getPrecision(11)) == (38, 10, 10)
    columns = connection.getMetaData().getColumns(None, "default", "every\\_type", "%")
    assert rows(columns, "COLUMN_NAME", "DATA_TYPE") == list(zip(EVERY_TYPE, kinds, strict=True))


def test_values_that_only_a_query_gives(connection):
    sql = """select null, cast('Infinity' as double), cast(0.1 as float), date '2024-03-02' - date '2024-03-01',
        interval '1-2' year to month, cast(0 as decimal(20,10))"""
    assert query(connection, sql) == [(None, float("inf"), 0.1, "1 00:00:00.000000000", "1-2", 0)]


def test_the_calls_with_which_a_sql_tool_fills_its_tree(connection, jvm, version):
    about = connection.getMetaData()
    assert about.getDatabaseProductName() and about.getDatabaseProductVersion()
    assert about.getDatabaseMajorVersion() >= 0
    if version == "4.0.1":
        assert "LATERAL" in about.getSQLKeywords().split(",")
    assert connection.getSchema() == "default" and connection.isValid(5)
    assert rows(about.getCatalogs()) == []
    assert rows(about.getSchemas(), "TABLE_SCHEM") == [("default",), ("shop",)]
    assert {("TABLE",), ("VIEW",)} <= set(rows(about.getTableTypes()))
    assert ("DECIMAL", jvm.java.sql.Types.DECIMAL) in rows(about.getTypeInfo(), "TYPE_NAME", "DATA_TYPE")
    assert rows(about.getTables(None, "shop", "%", None), "TABLE_NAME", "TABLE_TYPE", "REMARKS") == [
        ("city_sales", "VIEW", "各城市销售额"),
        ("customers", "TABLE", "客户"),
        ("orders", "TABLE", "订单"),
    ]
    columns = rows(about.getColumns(None, "shop", "orders", None), "COLUMN_NAME", "ORDINAL_POSITION", "REMARKS")
    assert columns[-2:] == [("amount", 4, "金额"), ("dt", 5, "日期")]
    assert rows(about.getPrimaryKeys(None, "shop", "customers"), "COLUMN_NAME", "PK_NAME") == [("id", "customers_key")]
    references = about.getCrossReference(None, "shop", "customers", None, "shop", "orders")
    assert rows(references, "PKCOLUMN_NAME", "FKCOLUMN_NAME") == [("id", "customer_id")]
    assert rows(about.getFunctions(None, None, "get_json%"), "FUNCTION_NAME") == [("get_json_object",)]
    connection.setSchema("shop")
    assert "客户编号" in "".join(line for (line,) in query(connection, "show create table orders"))


def test_a_url_sets_the_database_and_variables(connect, server):
    connection = connect(server, "shop", "?hive.resultset.use.unique.column.names=false#day=2024-03-03")
    result = connection.createStatement().executeQuery("select * from orders where dt = '${day}'")
    assert result.getMetaData().getColumnName(3) == "item"
    assert rows(result, "item") == [("毛笔",)]


def test_a_prepared_statement_runs_again_with_other_values(connection, jvm):
    statement = connection.prepareStatement("select id, ? from shop.orders where item = ? and amount > ? and dt >= ?")
    statement.setString(2, "龙井茶")
    statement.setBigDecimal(3, Decimal("100.5"))
    for note, day, ids in [("it's?", "2024-03-01", [1, 5]), ("好", "2024-03-02", [5])]:
        statement.setString(1, note)
        statement.setDate(4, jvm.java.sql.Date.valueOf(day))
        assert sorted(rows(statement.executeQuery())) == [(id, note) for id in ids]


@pytest.mark.parametrize(("fetch_size", "most", "count"), [(1, 0, 120), (7, 0, 120), (60, 0, 120), (50, 75, 75)])
def test_fetch_size_and_max_rows(connection, fetch_size, most, count):
    statement = connection.createStatement()
    statement.setFetchSize(fetch_size)
    statement.setMaxRows(most)
    assert rows(statement.executeQuery("select n from numbers where n < 120 order by n")) == [
        (n,) for n in range(count)
    ]


def test_a_scrollable_result_is_read_twice(connection, jvm):
    kinds = jvm.java.sql.ResultSet
    statement = connection.createStatement(kinds.TYPE_SCROLL_INSENSITIVE, kinds.CONCUR_READ_ONLY)
    result = statement.executeQuery("select id from shop.customers order by id")
    assert result.next() and result.next()
    result.beforeFirst()
    assert rows(result) == [(1,), (2,), (3,), (4,)]


def test_two_results_are_read_in_turn(connection):
    statements = [connection.createStatement() for _ in range(2)]
    for statement in statements:
        statement.setFetchSize(3)
    up = statements[0].executeQuery("select n from numbers order by n")
    down = statements[1].executeQuery("select n from numbers order by n desc")
    for n in range(20):
        assert up.next() and down.next() and (up.getInt(1), down.getInt(1)) == (n, 9999 - n)


def test_another_thread_cancels_a_query(connection):
    statement = connection.createStatement()
    # The driver loses a cancel that comes before it has the statement's handle, and has no call that tells.
    handle = statement.getClass().getDeclaredField("stmtHandle")
    handle.setAccessible(True)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(statement.executeQuery, ENDLESS)
        while "TOperationHandle" not in str(handle.get(statement)) and not running.done():
            time.sleep(0.02)
        statement.cancel()
        assert "cancel" in refusal(running.result, SECONDS).getMessage()
    assert query(connection, "select 1") == [(1,)]


def test_a_query_times_out(connection):
    statement = connection.createStatement()
    statement.setQueryTimeout(1)
    assert refusal(statement.executeQuery, ENDLESS).getClass().getSimpleName() == "SQLTimeoutException"
    assert query(connection, "select 1") == [(1,)]


@pytest.mark.parametrize(
    ("sql", "state", "words"),
    [
        ("select from where", "42", "line 1"),
        ("select * from shop.ordres", "42", "ordres"),
        ("select `金额` from shop.orders", "42", "金额"),
        ("drop table numbers", "", "--allow-writes"),
    ],
)
def test_an_error_says_why_and_the_session_goes_on(connection, sql, state, words):
    error = refusal(connection.createStatement().execute, sql)
    assert words in error.getMessage() and error.getSQLState().startswith(state)
    assert query(connection, "select count(*) from numbers") == [(10_000,)]


def test_a_wrong_password_or_database_is_refused(connect, server):
    message = refusal(connect, server, password="mistaken").getMessage()
    assert "password" in message or "401" in message
    assert "nowhere" in refusal(connect, server, "nowhere").getMessage()


def test_writes_give_their_counts_and_logs(start_server, connect, version):
    server = start_server("--allow-writes")
    statement = connect(server).createStatement()
    assert statement.execute("create table notes (id int, note string)") is False
    assert statement.execute("insert into notes values (1, '甲'), (2, null)") is False
    # Earlier drivers do not read the count.
    assert statement.getUpdateCount() == (2 if version == "4.0.1" else -1)
    assert any("Wrote 2 rows" in line for line in statement.getQueryLog())
    assert list(statement.getQueryLog()) == []
    assert server.skep.run([], {}, "select note from notes order by id") == [{"note": "甲"}, {"note": None}]


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    for command in [
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=127.0.0.1"
        " -addext subjectAltName=IP:127.0.0.1,DNS:localhost",
        "keytool -importcert -noprompt -file cert.pem -keystore trust.jks -storetype JKS -storepass changeit",
    ]:
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


def test_tls(start_server, connect, keys):
    server = start_server("--tls-cert", str(keys / "cert.pem"), "--tls-key", str(keys / "key.pem"))
    connection = connect(server, rest=f";ssl=true;sslTrustStore={keys / 'trust.jks'};trustStorePassword=changeit")
    assert query(connection, "select name from shop.customers where id = 1") == [("张伟",)]
    refusal(connect, server)
