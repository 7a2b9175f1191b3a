"""The metastore, or skep itself, is lost while an import adds its partitions."""

import os

import pytest

BY_PARTITION = ["--partition-by", "part=id div 20"]


@pytest.fixture
def metastore(relay_to):
    return relay_to(int(os.environ["SKEP_TEST_METASTORE_3"].rpartition(":")[2]))


@pytest.fixture
def skep(member, metastore):
    return member(f"thrift://127.0.0.1:{metastore.port}")


@pytest.fixture(params=["hold_request", "hold_reply"])
def held(request, skep, orders, metastore):
    """An import that adds to one partition and creates two, and the rows that it must end in."""
    orders.add(30)
    skep.run(*orders.load(*BY_PARTITION)).succeeded()
    rows = orders.add(40)
    getattr(metastore, request.param)(b"add_partitions")
    running = skep.start(*orders.load(*BY_PARTITION))
    running.reach(lambda: metastore.is_holding)
    yield running, rows
    running.process.kill()


def check_finished_by(machine, orders, rows):
    """The write was committed, so a reader finishes it, and its cursor has moved."""
    assert machine.fingerprint(orders.copy) == rows
    assert machine.sql(f"SHOW PARTITIONS {orders.copy}").split() == [f"part={part}" for part in range(4)]
    machine.run(*orders.load(*BY_PARTITION)).succeeded()
    assert machine.fingerprint(orders.copy) == rows


def test_an_import_outlives_a_dropped_connection(held, skep, orders, metastore):
    running, rows = held
    metastore.cut()
    metastore.resume()
    running.end().succeeded()
    check_finished_by(skep, orders, rows)


def test_the_next_command_settles_the_loss_of_the_metastore(held, skep, orders, metastore):
    running, rows = held
    metastore.cut()
    assert f"127.0.0.1:{metastore.port}" in running.end().failed_cleanly()
    metastore.resume()
    check_finished_by(skep, orders, rows)


@pytest.mark.parametrize("heir", ["the same machine", "another machine"])
def test_the_next_command_settles_a_kill(held, heir, skep, member, orders, metastore):
    running, rows = held
    running.kill()
    metastore.cut()
    metastore.resume()
    check_finished_by(skep if heir == "the same machine" else member(), orders, rows)


def test_the_second_address_serves_when_the_first_is_dead(member, orders):
    skep = member(f"thrift://127.0.0.1:1,{os.environ['SKEP_TEST_METASTORE_3']}")
    rows = orders.add(10)
    skep.run(*orders.load()).succeeded()
    assert skep.fingerprint(orders.copy) == rows
