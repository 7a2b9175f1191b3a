"""The dialects of PyHive and impyla. Superset goes through the first."""

from decimal import Decimal

import pytest
from sqlalchemy import MetaData, Table, create_engine, func, inspect, select

URLS = [
    "hive://{}/shop?auth=CUSTOM",
    "hive+http://{}/?database=shop",
    "impala://{}/shop?auth_mechanism=PLAIN",
    "impala://{}/shop?auth_mechanism=PLAIN&use_http_transport=true&http_path=cliservice",
]


@pytest.fixture(params=URLS)
def engine(request, server):
    engine = create_engine(request.param.format(f"analyst:{server.password}@127.0.0.1:{server.hive_port}"))
    yield engine
    engine.dispose()


def test_the_inspector_finds_tables_and_columns(engine):
    inspector = inspect(engine)
    assert inspector.get_schema_names() == ["default", "shop"]
    assert inspector.get_table_names() == ["city_sales", "customers", "orders"]
    assert inspector.get_table_names("default") == ["every_type", "numbers"]
    columns = inspector.get_columns("orders", "shop")
    assert [column["name"] for column in columns] == ["id", "customer_id", "item", "amount", "dt"]


def test_a_missing_table_is_told_from_an_error(engine):
    inspector = inspect(engine)
    assert inspector.has_table("orders") and inspector.has_table("numbers", "default")
    assert not inspector.has_table("numbers") and not inspector.has_table("gone", "shop")


@pytest.mark.parametrize("engine", URLS[:1], indirect=True)
def test_partition_keys_are_shown_as_an_index(engine):
    assert [index["column_names"] for index in inspect(engine).get_indexes("orders")] == [["dt"]]
    assert inspect(engine).get_indexes("customers") == []


def test_reflected_tables_can_be_queried(engine):
    orders, customers = (Table(name, MetaData(), autoload_with=engine) for name in ["orders", "customers"])
    total = func.sum(orders.c.amount).label("total")
    query = (
        select(customers.c.name, total)
        .join_from(orders, customers, orders.c.customer_id == customers.c.id)
        .where(orders.c.item == "龙井茶")
        .group_by(customers.c.name)
        .order_by(total.desc())
        .limit(5)
    )
    with engine.connect() as connection:
        assert connection.execute(query).all() == [("王芳", Decimal(256)), ("张伟", Decimal(128))]
