"""Machines with homes of their own run the same incremental import at once."""

import os
import signal

ROUNDS = 4


def race(machines, orders, *flags):
    for _ in range(ROUNDS):
        rows = orders.add(2_000)
        for running in [each.start(*orders.load(*flags)) for each in machines]:
            running.end().succeeded()
        assert [each.fingerprint(orders.copy) for each in machines] == [rows] * len(machines)


def test_each_row_lands_once_on_hdfs(member, orders):
    race([member(), member()], orders, "--partition-by", "part=id div 1500")


def test_each_row_lands_once_on_s3(machine, orders):
    conf = dict.fromkeys(["HADOOP_CONF_DIR", "HIVE_CONF_DIR"], os.environ["SKEP_TEST_S3_HIVE_CONF"])
    machines = [machine(**conf), machine(**conf)]
    race(machines, orders, "--partition-by", "part=id div 1500")
    assert "s3a://" in machines[0].sql(f"DESCRIBE FORMATTED {orders.copy}")


def test_a_machine_that_stalls_past_its_lease_adds_nothing(member, orders, mariadb, relay_to):
    stalled, other, source = member(), member(), relay_to(mariadb.login["port"])
    load = orders.load(port=source.port)
    orders.add(10)
    other.run(*load).succeeded()
    rows = orders.add(2_000)
    source.hold_after(200_000)
    running = stalled.start(*load)
    try:
        running.reach(lambda: source.is_holding)
        running.process.send_signal(signal.SIGSTOP)
        source.resume()
        other.run(*load).succeeded()
    finally:
        running.process.send_signal(signal.SIGCONT)
    running.end().failed_cleanly()
    assert [each.fingerprint(orders.copy) for each in (stalled, other)] == [rows, rows]
