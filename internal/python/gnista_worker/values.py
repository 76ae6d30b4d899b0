"""Single values, between the form that users see and the plain form that Arrow reads and writes quickly.

In the plain form times are numbers, a struct is a dict and a map is a list of pairs. Both directions copy what is mutable.
"""

import datetime
import decimal
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import types as T
from pyspark.sql.pandas.types import _dedup_names, _deduplicate_field_names, to_arrow_type

Convert = Callable[[Any], Any]

TIMES = (T.DateType, T.TimestampType, T.TimestampNTZType, T.DayTimeIntervalType)
INTEGER_BITS = {T.ByteType: 8, T.ShortType: 16, T.IntegerType: 32, T.LongType: 64}


@functools.lru_cache(maxsize=1024)
def arrow_type(spark_type: Any) -> Any:
    return to_arrow_type(_deduplicate_field_names(spark_type))


def _untimed(t: Any) -> Any:
    if pa.types.is_timestamp(t) or pa.types.is_duration(t):
        return pa.int64()
    if pa.types.is_date32(t):
        return pa.int32()
    if pa.types.is_map(t):
        return pa.map_(_untimed(t.key_type), _untimed(t.item_type))
    if pa.types.is_list(t):
        return pa.list_(t.value_field.with_type(_untimed(t.value_type)))
    if pa.types.is_struct(t):
        return pa.struct([field.with_type(_untimed(field.type)) for field in t])
    return t


def plain(array: Any) -> list[Any]:
    untimed = _untimed(array.type)
    if untimed != array.type:
        array = array.cast(untimed)
    flat = pa.types.is_integer(untimed) or pa.types.is_floating(untimed) or pa.types.is_boolean(untimed)
    if pa.types.is_string(untimed) or flat and not array.null_count:
        return list(array.to_numpy(zero_copy_only=False).tolist())  # many times quicker than to_pylist
    return list(array.to_pylist())


def _same(value: Any) -> Any:
    return value


def _unless_null(convert: Convert) -> Convert:
    return lambda value: None if value is None else convert(value)


def reader(t: Any) -> Convert:
    """Converts from the plain form."""
    if isinstance(t, T.StructType):
        fields = list(zip(_dedup_names(t.names), (reader(f.dataType) for f in t), strict=True))
        return _unless_null(lambda v: T._create_row(t.names, [read(v[name]) for name, read in fields]))
    if isinstance(t, T.ArrayType):
        element = reader(t.elementType)
        return _unless_null(lambda v: [element(e) for e in v])
    if isinstance(t, T.MapType):
        key, value = reader(t.keyType), reader(t.valueType)
        return _unless_null(lambda v: {key(k): value(e) for k, e in v})
    if isinstance(t, T.VariantType):
        return _unless_null(lambda v: T.VariantVal(v["value"], v["metadata"]))
    return _unless_null(t.fromInternal) if isinstance(t, TIMES) else _same


def python_values(array: Any, t: Any) -> list[Any]:
    read = reader(t)
    return plain(array) if read is _same else [read(value) for value in plain(array)]


class Misfits:
    """Counts the values that become null because they are not of the declared type, as they silently do in Spark."""

    def __init__(self) -> None:
        self.count, self.first = 0, ""

    def add(self, value: Any, t: Any) -> None:
        self.count += 1
        self.first = self.first or f"of {type(value).__name__} for {t.simpleString()}"

    def describe(self, name: str) -> str:
        return self.first and f"Values of {name} do not fit their type and became null: {self.count}, the first {self.first}."


def _java_text(value: Any) -> str:
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if isinstance(value, float) and value and not 1e-3 <= abs(value) < 1e7:
        return str(np.format_float_scientific(value, trim="0", exp_digits=1)).replace("e+", "E").replace("e", "E")
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_java_text, value)) + "]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_java_text(k)}={_java_text(v)}" for k, v in value.items()) + "}"
    return str(value)


def _integer(bits: int) -> Convert:
    half = 1 << (bits - 1)
    return lambda v: (v + half) % (2 * half) - half if isinstance(v, int) and not isinstance(v, bool) and v.bit_length() <= 64 else None


def _decimal(t: Any) -> Convert:
    context, unit = decimal.Context(prec=t.precision, rounding=decimal.ROUND_HALF_UP, traps=[]), decimal.Decimal(1).scaleb(-t.scale)

    def write(value: Any) -> Any:
        rounded = context.quantize(value, unit) if isinstance(value, decimal.Decimal) else None
        return rounded if rounded is not None and rounded.is_finite() else None

    return write


def _time(t: Any) -> Convert:
    wanted = {T.DayTimeIntervalType: datetime.timedelta, T.DateType: datetime.date}.get(type(t), datetime.datetime)
    return lambda v: t.toInternal(v) if isinstance(v, wanted) else None


def _struct(t: Any, misfits: Misfits) -> Convert:
    names, writers = _dedup_names(t.names), [writer(f.dataType, misfits) for f in t]

    def write(value: Any) -> Any:
        if not isinstance(value, tuple | list):
            fields = value if isinstance(value, dict) else getattr(value, "__dict__", None)
            if fields is None:
                raise ValueError(f"[UNEXPECTED_TUPLE_WITH_STRUCT] {t.simpleString()} needs a tuple, a dict or an object, not {value!r}.")
            value = [fields.get(name) for name in t.names]
        if len(value) != len(names):
            raise ValueError(f"[STRUCT_ARRAY_LENGTH_MISMATCH] {t.simpleString()} has {len(names)} fields, not {len(value)}.")
        return {name: write(field) for name, write, field in zip(names, writers, value, strict=True)}

    return write


def _fitter(t: Any, misfits: Misfits) -> Convert:
    """Converts a value that is not null, and gives None if it does not fit."""
    if type(t) in INTEGER_BITS:
        return _integer(INTEGER_BITS[type(t)])
    if isinstance(t, T.FloatType | T.DoubleType):
        return lambda v: v if isinstance(v, float) else None
    if isinstance(t, T.BooleanType):
        return lambda v: v if isinstance(v, bool) else None
    if isinstance(t, T.StringType | T.CharType | T.VarcharType):
        return lambda v: v if type(v) is str else _java_text(v)
    if isinstance(t, T.BinaryType):
        return lambda v: v.encode() if isinstance(v, str) else bytes(v) if isinstance(v, bytes | bytearray) else None
    if isinstance(t, T.DecimalType):
        return _decimal(t)
    if isinstance(t, TIMES):
        return _time(t)
    if isinstance(t, T.StructType):
        return _struct(t, misfits)
    if isinstance(t, T.ArrayType):
        element = writer(t.elementType, misfits)
        return lambda v: [element(e) for e in v] if isinstance(v, list | tuple) else None
    if isinstance(t, T.MapType):
        key, value = writer(t.keyType, misfits), writer(t.valueType, misfits)
        return lambda v: [(key(k), value(e)) for k, e in v.items()] if isinstance(v, dict) else None
    if isinstance(t, T.VariantType):
        return lambda v: {"value": v.value, "metadata": v.metadata} if isinstance(v, T.VariantVal) else None
    if isinstance(t, T.UserDefinedType):
        stored = writer(t.sqlType(), misfits)
        return lambda v: stored(t.serialize(v))
    return lambda v: None


def writer(t: Any, misfits: Misfits) -> Convert:
    """Converts to the plain form without casting, as Spark takes the result of a plain UDF."""
    fit = _fitter(t, misfits)

    def write(value: Any) -> Any:
        if value is None or value is pd.NaT or value is pd.NA:
            return None
        if isinstance(value, (np.generic, np.ndarray)):  # noqa: UP038 - a union would be built for each value
            value = value.tolist()
        fitted = fit(value)
        if fitted is None:
            misfits.add(value, t)
        return fitted

    return write
