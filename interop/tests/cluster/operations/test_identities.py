"""Who skep is to the cluster: HADOOP_USER_NAME, or a Kerberos principal."""

import os

import pytest
from harness.process import output_of


def owners(table, *hdfs):
    """As Hadoop's own client sees them."""
    listing = output_of(*hdfs, "dfs", "-ls", "-R", folder_of(table))
    return {line.split()[2] for line in listing.splitlines()}


def kinit(file):
    output_of("kinit", "-c", file, "-kt", os.environ["SKEP_TEST_KEYTAB"], os.environ["SKEP_TEST_PRINCIPAL"])
    return f"FILE:{file}"


def folder_of(table):
    return "/user/hive/warehouse/{}.db/{}".format(*table.split("."))


def test_files_belong_to_hadoop_user_name(member, orders):
    etl, rows = member(HADOOP_USER_NAME="etl"), orders.add(10)
    etl.run(*orders.load("--partition", "dt=1")).succeeded()
    assert owners(orders.copy, os.environ["SKEP_TEST_HDFS_PROGRAM"]) == {"etl"}
    assert member(HADOOP_USER_NAME="analyst").fingerprint(orders.copy) == rows


def test_a_user_who_may_not_write_changes_nothing(member, orders):
    etl, analyst, old = member(HADOOP_USER_NAME="etl"), member(HADOOP_USER_NAME="analyst"), orders.add(10)
    etl.run(*orders.load()).succeeded()
    etl.run("hdfs", "dfs", "-chmod", "755", folder_of(orders.copy)).succeeded()
    new = orders.add(10)
    assert "analyst" in analyst.run(*orders.load()).failed_cleanly()
    assert etl.fingerprint(orders.copy) == old
    etl.run(*orders.load()).succeeded()
    assert analyst.fingerprint(orders.copy) == new


def test_a_table_that_may_not_be_read_does_not_seem_empty(member, orders):
    etl, analyst = member(HADOOP_USER_NAME="etl"), member(HADOOP_USER_NAME="analyst")
    orders.add(10)
    etl.run(*orders.load()).succeeded()
    etl.run("hdfs", "dfs", "-chmod", "700", folder_of(orders.copy)).succeeded()
    assert "analyst" in analyst.run("sql", "-e", f"SELECT count(*) FROM {orders.copy}").failed_cleanly()


@pytest.fixture(params=["ticket cache", "keytab in config.toml", "keytab in the environment"])
def login(request, tmp_path):
    principal, keytab = os.environ["SKEP_TEST_PRINCIPAL"], os.environ["SKEP_TEST_KEYTAB"]
    if request.param == "ticket cache":
        return {"KRB5CCNAME": kinit(tmp_path / "tickets")}
    if request.param == "keytab in the environment":
        return {"KRB5CCNAME": f"FILE:{tmp_path}/tickets", "KRB5_CLIENT_KTNAME": keytab}
    return {"config": f'[kerberos]\nprincipal = "{principal}"\nkeytab = "{keytab}"'}


@pytest.fixture
def secured():
    return {f"{name}_CONF_DIR": os.environ[f"SKEP_TEST_SECURE_{name}_CONF"] for name in ["HADOOP", "HIVE"]}


def test_a_principal_loads_a_secured_warehouse(machine, login, secured, orders, tmp_path):
    skep, rows = machine(**login, **secured, HADOOP_USER_NAME="ignored"), orders.add(2_000)
    skep.run(*orders.load("--partition-by", "part=id % 2")).succeeded()
    assert machine(**login, **secured).fingerprint(orders.copy) == rows
    hdfs = ["env", f"KRB5CCNAME={kinit(tmp_path / 'own')}", os.environ["SKEP_TEST_SECURE_HDFS_PROGRAM"]]
    assert owners(orders.copy, *hdfs) == {"etl"}


@pytest.mark.parametrize("command", [("hdfs", "dfs", "-ls", "/"), ("sql", "-e", "SHOW DATABASES")])
def test_without_a_ticket_the_way_out_is_named(machine, secured, command, tmp_path):
    skep = machine(**secured, KRB5CCNAME=f"FILE:{tmp_path}/empty")
    assert "kinit" in skep.run(*command).failed_cleanly()
