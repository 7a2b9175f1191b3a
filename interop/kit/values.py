"""A Python value as SQL, and back from the JSON that an engine prints. Arrow's types describe both."""

import json
import struct
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import pyarrow as pa
from pyarrow import types

_SCALARS = {
    pa.bool_(): "boolean",
    pa.int8(): "tinyint",
    pa.int16(): "smallint",
    pa.int32(): "int",
    pa.int64(): "bigint",
    pa.float32(): "float",
    pa.float64(): "double",
    pa.string(): "string",
    pa.binary(): "binary",
    pa.date32(): "date",
    pa.timestamp("us"): "timestamp",
}


def hive_type(kind: pa.DataType) -> str:
    if types.is_decimal(kind):
        return f"decimal({kind.precision},{kind.scale})"
    if types.is_map(kind):
        return f"map<{hive_type(kind.key_type)},{hive_type(kind.item_type)}>"
    if types.is_list(kind):
        return f"array<{hive_type(kind.value_type)}>"
    if types.is_struct(kind):
        return f"struct<{','.join(f'{member.name}:{hive_type(member.type)}' for member in kind)}>"
    return _SCALARS[kind]


def literal(value: Any, kind: pa.DataType) -> str:
    """An expression that means the same to skep and to Spark."""
    return f"CAST({_expression(value, kind)} AS {hive_type(kind)})"


def _expression(value: Any, kind: pa.DataType) -> str:
    match value:
        case None:
            return "NULL"
        case bool():
            return str(value)
        case bytes():
            return f"unhex('{value.hex()}')"
        case str():
            return f"decode(unhex('{value.encode().hex()}'), 'UTF-8')"
        case list():
            return f"array({', '.join(literal(item, kind.value_type) for item in value)})"
        case dict() if types.is_map(kind):
            pairs = (f"{literal(key, kind.key_type)}, {literal(item, kind.item_type)}" for key, item in value.items())
            return f"map({', '.join(pairs)})"
        case dict():
            members = (f"'{member.name}', {literal(value[member.name], member.type)}" for member in kind)
            return f"named_struct({', '.join(members)})"
        case float():
            return f"'{json.dumps(value)}'"
        case Decimal():
            return f"'{value:f}'"
    return f"'{value}'"


def parse_json(text: str) -> Any:
    """Numbers stay text, so that no digit is lost before their type is known."""
    return json.loads(text, parse_int=str, parse_float=str)


def comparable(value: Any, kind: pa.DataType) -> Any:
    """One form for a value and for its JSON, in which NaN equals itself and -0.0 differs from 0.0."""
    if value is None:
        return None
    if types.is_map(kind):
        return {comparable(key, kind.key_type): comparable(item, kind.item_type) for key, item in dict(value).items()}
    if types.is_list(kind):
        return [comparable(item, kind.value_type) for item in value]
    if types.is_struct(kind):
        return {member.name: comparable(value[member.name], member.type) for member in kind}
    if types.is_float32(kind):
        return repr(struct.unpack("f", struct.pack("f", float(value)))[0])
    if types.is_float64(kind):
        return repr(float(value))
    if types.is_integer(kind):
        return int(value)
    if types.is_decimal(kind):
        return Decimal(value)
    if types.is_binary(kind):
        return value if isinstance(value, bytes) else bytes.fromhex(value)
    if types.is_date(kind):
        return str(date.fromisoformat(str(value)))
    if types.is_timestamp(kind):
        return str(datetime.fromisoformat(str(value)))
    return value
