"""Hive's command-line client."""

import pytest

from kit import jdbc


@pytest.fixture(params=jdbc.BEELINES)
def beeline(request, server, tmp_path):
    def beeline(script, *flags, rest="", password=server.password):
        (tmp_path / "script.sql").write_text(script)
        login = ["-u", f"jdbc:hive2://127.0.0.1:{server.hive_port}/shop{rest}", "-n", "analyst", "-p", password]
        return jdbc.beeline(request.param, tmp_path, *login, *flags, "-f", str(tmp_path / "script.sql"))

    return beeline


@pytest.mark.parametrize("rest", ["", ";transportMode=http;httpPath=cliservice"], ids=["binary", "http"])
def test_a_script_lists_tables_and_prints_every_type(beeline, rest):
    script = """
!tables
!describe customers
-- A comment; and a variable.
select item, amount from orders where dt = '${day}';
select * from default.every_type where id in (1, 4) order by id;
"""
    done = beeline(script, "--outputformat=tsv2", "--hivevar", "day=2024-03-03", rest=rest)
    assert done.returncode == 0 and "Error" not in done.stderr, done.stderr
    for expected in [
        "shop\tcity_sales\tVIEW\t各城市销售额",
        "姓名",
        "毛笔\t18.80",
        "1\ttrue\t1\t2\t3\t4\t1.5\t0.1\t12.5000000000\t北京 😀 𠮷\t上海\t深圳  \t",
        '\t2024-02-29\t2024-02-29 12:34:56.789\t[1,null,3]\t{"甲":1}\t{"city":"杭州","zip":310000}',
        "4" + "\tNULL" * 17,
    ]:
        assert expected in done.stdout
    assert "Finished in" in done.stderr


def test_an_error_stops_a_script(beeline):
    done = beeline("select * from ordres;\nselect concat('not ', 'reached');\n")
    assert done.returncode != 0 and "Error: " in done.stderr and "not reached" not in done.stdout


def test_a_wrong_password_is_refused(beeline):
    done = beeline("select name from customers;\n", password="mistaken")
    # Beeline 3.1 exits with 0 when it cannot connect.
    assert "password" in done.stderr and "张伟" not in done.stdout
