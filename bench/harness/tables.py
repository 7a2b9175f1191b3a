"""The benchmark's tables. Every value is a function of the row's number, `seq`, so the data is the same each time."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    value: str


@dataclass(frozen=True)
class Table:
    kind: str
    columns: tuple[Column, ...]
    rows: int
    stored_row_bytes: int
    """A generous guess at what a row takes in the server's cache."""
    key_at: Callable[[int, int], str] = lambda row, _: str(row)
    """The `id` of about this row of so many, in the order of the key."""

    def key_ranges(self, count: int) -> list[str]:
        """Conditions that split the rows evenly. Peers and limits are given them, where skep has to find its own."""
        bounds = [self.key_at(self.rows * part // count, self.rows) for part in range(1, count)]
        after, up_to = ["1 = 1", *(f"id > {it}" for it in bounds)], [*(f"id <= {it}" for it in bounds), "1 = 1"]
        return [f"{lower} AND {upper}" for lower, upper in zip(after, up_to, strict=True)]

    @property
    def name(self) -> str:
        return f"{self.kind}_{self.rows}"

    @property
    def recipe(self) -> str:
        return hashlib.sha256(repr(self.columns).encode()).hexdigest()


def _random(stream: int, below: int) -> str:
    """A number from 0 up to `below`. Different streams are unrelated."""
    return f"(CRC32(seq * {1_000_003 + 7_918 * stream}) % {below})"


def _pick(stream: int, words: str) -> str:
    choices = [f"'{word}'" for word in words.split()]
    return f"ELT(1 + {_random(stream, len(choices))}, {', '.join(choices)})"


def _sometimes(stream: int, percent: int, value: str) -> str:
    return f"IF({_random(stream, 100)} < {percent}, {value}, NULL)"


def _concat(*parts: str) -> str:
    return f"CONCAT({', '.join(parts)})"


_PLACED = f"TIMESTAMP '2024-01-01 00:00:00' + INTERVAL seq * 7 + {_random(1, 7)} SECOND"
_PRICE = f"(50 + {_random(2, 500_000)} / 100)"
_DISCOUNT = f"IF({_random(3, 100)} < 40, {_random(4, 5_000)} / 100, 0)"
_SHIPPING = f"({_random(5, 5)} * 4.5)"
_RECIPIENT = _concat(
    _pick(6, "王 李 张 刘 陈 杨 黄 赵 吴 周 徐 孙 马 朱 胡 郭 何 林 高"),
    _pick(7, "伟 芳 娜 敏 静 强 磊 洋 艳 勇 杰 涛 明 超 霞 平 刚"),
    f"IFNULL({_sometimes(8, 70, _pick(9, '华 文 玉 海 宇 欣 怡 轩 婷 博 琳'))}, '')",
)
_ADDRESS = _concat(
    _pick(10, "北京市 上海市 广州市 深圳市 杭州市 成都市 武汉市 南京市 西安市 重庆市 长沙市"),
    _pick(11, "东城区 西湖区 高新区 江北区 新华区 滨海区 南山区"),
    _pick(12, "人民路 解放路 中山路 建设路 和平街 文化路 长江路 学府街 朝阳路 花园路 青年路 迎宾道 光明街"),
    f"1 + {_random(13, 999)}, '号', 101 + {_random(14, 2_900)}, '室'",
)
_REMARK = _pick(15, "请尽快发货 放在快递柜即可 工作日送货 送货前请电话联系 需要开具发票 易碎品请轻放 周末家里有人")
_SUMMARY = _concat(
    _pick(16, "新款 经典 轻薄 家用 便携 加厚 智能"),
    _pick(17, "蓝牙耳机 运动鞋 保温杯 羽绒服 电饭煲 双肩包 机械键盘 台灯 洗衣液 笔记本电脑 绿茶礼盒"),
    f"'等', 1 + {_random(18, 9)}, '件商品'",
)

_ORDERS = (
    Column("id", "BIGINT", "seq"),
    Column("customer_id", "BIGINT", f"1 + {_random(19, 400_000)}"),
    Column("recipient", "VARCHAR(100)", _RECIPIENT),
    Column("phone", "VARCHAR(20)", f"13000000000 + {_random(20, 999_999_937)}"),
    Column("status", "VARCHAR(20)", _pick(21, "new paid paid shipped shipped done done done done done refunded")),
    Column("region_id", "INT", f"1 + {_random(22, 34)}"),
    Column("address", "VARCHAR(1000)", _ADDRESS),
    Column("remark", "VARCHAR(200)", _sometimes(23, 35, _REMARK)),
    Column("payment_ref", "VARCHAR(50)", "LEFT(MD5(seq), 28)"),
    Column("summary", "VARCHAR(200)", _SUMMARY),
    Column("list_amount", "DECIMAL(16,2)", _PRICE),
    Column("discount", "DECIMAL(16,2)", _DISCOUNT),
    Column("shipping_fee", "DECIMAL(16,2)", _SHIPPING),
    Column("paid_amount", "DECIMAL(16,2)", f"{_PRICE} - {_DISCOUNT} + {_SHIPPING}"),
    Column("placed_at", "DATETIME", _PLACED),
    Column("updated_at", "DATETIME", _sometimes(24, 90, f"{_PLACED} + INTERVAL {_random(25, 259_200)} SECOND")),
    Column("expires_at", "DATETIME", f"{_PLACED} + INTERVAL 30 MINUTE"),
    Column("tracking_code", "VARCHAR(100)", _sometimes(26, 80, "CONCAT('YD', 700000000000 + CRC32(seq))")),
    Column("parent_id", "BIGINT", _sometimes(27, 10, f"1 + {_random(28, 999_999_937)} % seq")),
    Column("image_url", "VARCHAR(200)", f"CONCAT('https://img.example.com/items/', {_random(29, 50_000)}, '.jpg')"),
)

_READINGS = (
    Column("id", "BIGINT", "seq"),
    Column("sensor_id", "INT", _random(1, 10_000)),
    Column("counter", "BIGINT", f"seq * 1000 + {_random(2, 1_000)}"),
    Column("reading", "DOUBLE", f"{_random(3, 10_000_019)} / 1e3"),
)


def orders(rows: int) -> Table:
    return Table("orders", _ORDERS, max(rows, 1), stored_row_bytes=400)


def narrow(rows: int) -> Table:
    return Table("narrow", _READINGS, max(rows, 1), stored_row_bytes=64)


def wide(rows: int) -> Table:
    """300 columns: those of the orders, over and over, with other rows' values."""
    copies = (
        Column(f"{column.name}_{copy}", column.type, column.value.replace("seq", f"(seq + {copy})"))
        for copy in range(15)
        for column in _ORDERS
    )
    # A row's VARCHARs may declare 65,535 bytes in all.
    columns = [replace(column, type=re.sub(r"\(\d{3,}\)", "(60)", column.type)) for column in copies]
    return Table("wide", (_ORDERS[0], *columns[1:]), max(rows, 1), stored_row_bytes=6_000)


def long_text(rows: int) -> Table:
    """About 20 KB a row, of sentences in no order."""
    sentences = f"(SELECT GROUP_CONCAT({_ADDRESS}, {_SUMMARY}, {_REMARK}) FROM seq_1_to_200 AS line)"
    body = sentences.replace("seq *", "(line.seq + 200 * numbers.seq) *")
    return Table("long_text", (_ORDERS[0], Column("body", "MEDIUMTEXT", body)), max(rows, 1), stored_row_bytes=40_000)


def blobs(rows: int) -> Table:
    """64 KB a row that do not compress."""
    noise = (
        "(SELECT GROUP_CONCAT(UNHEX(SHA2(line.seq + 1024 * numbers.seq, 512)) SEPARATOR '') FROM seq_1_to_1024 AS line)"
    )
    return Table("blobs", (_ORDERS[0], Column("picture", "MEDIUMBLOB", noise)), max(rows, 1), stored_row_bytes=90_000)


def text_keys(rows: int) -> Table:
    columns = (Column("id", "VARCHAR(32)", "MD5(seq)"), *_ORDERS[1:])
    return Table("text_keys", columns, max(rows, 1), 500, lambda row, rows: f"'{row * 0x10000 // rows:04x}'")


def skewed(rows: int) -> Table:
    """The last hundred keys lie so far off that an even cut of their range leaves all the other rows in one part."""
    columns = (Column("id", "BIGINT", f"IF(seq > {rows - 100}, seq * 1000003, seq)"), *_ORDERS[1:])
    return Table("skewed", columns, max(rows, 1), stored_row_bytes=400)
