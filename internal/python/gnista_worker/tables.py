"""Batches, between Arrow and the three styles in which functions take them: pandas, Arrow and rows."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import types as T
from pyspark.sql.pandas.serializers import ArrowStreamPandasUDFSerializer

from .channel import Channel
from .values import Convert, Misfits, arrow_type, python_values, writer

# Output is gathered until it has this many rows, or came in this many pieces.
OUTPUT_ROWS, OUTPUT_PIECES = 4096, 1024

# From pandas 3 on, frames that share data copy it when one of them is changed.
MUST_COPY = int(pd.__version__.split(".")[0]) < 3

Cut = Callable[[int, int], Any]


def read(data: bytes) -> Any:
    return pa.ipc.open_stream(data).read_next_batch()


def write(columns: list[Any]) -> Any:
    batch = pa.RecordBatch.from_arrays([whole(column) for column in columns], [str(i) for i in range(len(columns))])
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as stream:
        stream.write_batch(batch)
    return sink.getvalue()


def whole(column: Any) -> Any:
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def expect(result: Any, kind: Any, name: str) -> None:
    if not isinstance(result, kind):
        raise TypeError(f"[UDF_RETURN_TYPE] Return type of the user-defined function should be {name}, but is {type(result).__name__}.")


def check_names(names: Iterable[str], schema: Any) -> None:
    missing, extra = sorted(set(schema.names) - set(names)), sorted(set(names) - set(schema.names))
    if missing or extra:
        detail = (f" Missing: {', '.join(missing)}." if missing else "") + (f" Unexpected: {', '.join(extra)}." if extra else "")
        raise ValueError(f"[RESULT_COLUMN_NAMES_MISMATCH] Column names of the returned data do not match specified schema.{detail}")


class Style:
    """How a function sees rows, and gives them back."""

    def __init__(self, settings: dict[str, str], misfits: Misfits) -> None:
        self.settings, self.misfits = settings, misfits
        limit = int(settings.get("spark.sql.execution.arrow.maxRecordsPerBatch", 10_000))
        self.max_rows = limit if limit > 0 else 1 << 31
        self.by_name = self.flag("spark.sql.legacy.execution.pandas.groupedMap.assignColumnsByName", True)
        self.safe = self.flag("spark.sql.execution.pandas.convertToArrowArraySafely", True)
        self.allows_more_columns = False

    def flag(self, key: str, default: bool) -> bool:
        return self.settings.get(key, str(default)).strip().lower() == "true"

    def cutter(self, batch: Any, schema: Any) -> Cut:
        """Returns what gives some rows of a batch, by their start and count, as one table."""
        raise NotImplementedError

    def pieces(self, cut: Cut, start: int, count: int) -> Iterator[Any]:
        """Those rows, as a function that takes an iterator gets them."""
        return (cut(at, min(self.max_rows, start + count - at)) for at in range(start, start + count, self.max_rows))

    def key_values(self, array: Any, t: Any) -> list[Any]:
        return python_values(array, t)

    def argument(self, array: Any, t: Any) -> Any:
        raise NotImplementedError

    def result(self, column: Any, t: Any) -> Any:
        raise NotImplementedError

    def accept(self, piece: Any, schema: Any) -> tuple[Any, int]:
        """Checks a piece of output, and returns it safe from later changes, with its number of rows."""
        raise NotImplementedError

    def convert(self, pieces: list[Any], schema: Any) -> Iterator[list[Any]]:
        """Gives the columns of accepted pieces, for one or more batches."""
        raise NotImplementedError


def _changes_dtype(array: Any) -> bool:
    """Whether nulls make pandas pick another dtype for the array than it would for a slice without them."""
    if pa.types.is_struct(array.type):
        return any(map(_changes_dtype, array.flatten()))
    if pa.types.is_nested(array.type):
        return _changes_dtype(array.values)
    return bool(array.null_count) and (pa.types.is_integer(array.type) or pa.types.is_boolean(array.type))


class Pandas(Style):
    def __init__(self, settings: dict[str, str], misfits: Misfits) -> None:
        super().__init__(settings, misfits)
        zone = settings.get("spark.sql.session.timeZone", "UTC")
        decimals = self.flag("spark.sql.execution.pythonUDF.pandas.intToDecimalCoercionEnabled", False)
        self.spark = ArrowStreamPandasUDFSerializer(
            zone, self.safe, self.by_name, arrow_cast=True, int_to_decimal_coercion_enabled=decimals
        )

    def series(self, array: Any) -> Any:
        return self.spark.arrow_to_pandas(array, 0)

    def frame(self, arrays: list[Any], names: list[str], rows: int) -> Any:
        frame = pd.DataFrame({i: self.series(array) for i, array in enumerate(arrays)}, index=pd.RangeIndex(rows))
        frame.columns = names
        return frame.copy()  # which also joins the columns of each dtype, so that slices are cheap

    def cutter(self, batch: Any, schema: Any) -> Cut:
        if any(map(_changes_dtype, batch.columns)):
            return lambda start, count: self.frame(batch.slice(start, count).columns, schema.names, count)
        frame = self.frame(batch.columns, schema.names, batch.num_rows)

        def cut(start: int, count: int) -> Any:
            piece = frame.iloc[start : start + count]
            piece = piece.copy() if MUST_COPY else piece
            piece.index = pd.RangeIndex(count)
            return piece

        return cut

    def key_values(self, array: Any, t: Any) -> list[Any]:
        if pa.types.is_nested(array.type) or pa.types.is_temporal(array.type):
            return list(self.series(array))
        return python_values(array, t)

    def argument(self, array: Any, t: Any) -> Any:
        return self.frame(array.flatten(), t.names, len(array)) if isinstance(t, T.StructType) else self.series(array)

    def result(self, column: Any, t: Any) -> Any:
        if isinstance(t, T.StructType):
            expect(column, pd.DataFrame, "pandas.DataFrame")
            named = self.by_name and set(t.names) <= set(column.columns)
            return pa.StructArray.from_arrays(self.arrays(column[t.names] if named else column, t), fields=list(arrow_type(t)))
        expect(column, pd.Series, "pandas.Series")
        return self.array(column, t)

    def array(self, series: Any, t: Any) -> Any:
        return whole(self.spark._create_array(series, arrow_type(t), t, arrow_cast=True))

    def accept(self, piece: Any, schema: Any) -> tuple[Any, int]:
        expect(piece, pd.DataFrame, "pandas.DataFrame")
        return piece.copy(deep=MUST_COPY), len(piece)

    def convert(self, pieces: list[Any], schema: Any) -> Iterator[list[Any]]:
        # Converting costs by the frame, so alike ones are joined first. Joining others would change their values.
        for _, alike in groupby(pieces, key=lambda frame: (frame.columns.tolist(), frame._mgr.get_dtypes().tolist())):
            yield self.arrays(pd.concat(alike, ignore_index=True), schema)

    def arrays(self, frame: Any, schema: Any) -> list[Any]:
        return [self.array(series, field.dataType) for series, field in zip(self.columns(frame, schema), schema, strict=True)]

    def columns(self, frame: Any, schema: Any) -> list[Any]:
        if self.by_name and any(isinstance(name, str) for name in frame.columns):
            check_names(map(str, frame.columns[: len(schema)] if self.allows_more_columns else frame.columns), schema)
            return [frame[name] for name in schema.names]
        if len(frame.columns) < len(schema) or len(frame.columns) > len(schema) and not self.allows_more_columns:
            raise ValueError(
                "[RESULT_COLUMN_SCHEMA_MISMATCH] Number of columns of the returned data doesn't match specified schema. "
                f"Expected: {len(schema)} Actual: {len(frame.columns)}"
            )
        return [frame.iloc[:, i].rename(name) for i, name in enumerate(schema.names)]


class Arrow(Style):
    def cutter(self, batch: Any, schema: Any) -> Cut:
        return lambda start, count: batch.slice(start, count)

    def key_values(self, array: Any, t: Any) -> list[Any]:
        return list(array)

    def argument(self, array: Any, t: Any) -> Any:
        return array

    def result(self, column: Any, t: Any) -> Any:
        expect(column, (pa.Array, pa.ChunkedArray), "pyarrow.Array")
        return column.cast(arrow_type(t), safe=self.safe)

    def accept(self, piece: Any, schema: Any) -> tuple[Any, int]:
        expect(piece, (pa.RecordBatch, pa.Table), "pyarrow.RecordBatch or pyarrow.Table")
        return piece, piece.num_rows

    def convert(self, pieces: list[Any], schema: Any) -> Iterator[list[Any]]:
        for _, alike in groupby(pieces, key=lambda piece: piece.schema):
            table = pa.concat_tables(map(pa.table, alike))
            if self.by_name and not self.allows_more_columns:
                check_names(table.column_names, schema)
                table = table.select(schema.names)
            yield table.columns[: len(schema)]  # the executor checks their types


class Rows(Style):
    write: Convert | None = None  # for the one schema of the function's output

    def cutter(self, batch: Any, schema: Any) -> Cut:
        columns = [python_values(array, field.dataType) for array, field in zip(batch.columns, schema, strict=True)]
        rows = [T._create_row(schema.names, values) for values in (zip(*columns, strict=True) if columns else [()] * batch.num_rows)]
        return lambda start, count: rows[start : start + count]

    def pieces(self, cut: Cut, start: int, count: int) -> Iterator[Any]:
        return iter(cut(start, count))

    def accept(self, piece: Any, schema: Any) -> tuple[Any, int]:
        expect(piece, tuple, "Row")
        if self.write is None:
            self.write = writer(schema, self.misfits)
        if getattr(piece, "__fields__", schema.names) != schema.names and set(piece.__fields__) >= set(schema.names):
            piece = piece.asDict()
        return self.write(piece), 1

    def convert(self, pieces: list[Any], schema: Any) -> Iterator[list[Any]]:
        yield pa.array(pieces, arrow_type(schema)).flatten()


class Output:
    """Sends the rows that a function makes."""

    def __init__(self, channel: Channel, style: Style, schema: Any) -> None:
        self.channel, self.style, self.schema = channel, style, schema
        self.pieces: list[Any] = []
        self.rows = 0

    def add(self, piece: Any) -> None:
        piece, rows = self.style.accept(piece, self.schema)
        if rows:
            self.pieces.append(piece)
            self.rows += rows
        if self.rows >= OUTPUT_ROWS or len(self.pieces) >= OUTPUT_PIECES:
            self.flush()

    def add_all(self, pieces: Any) -> None:
        if not isinstance(pieces, Iterable) or isinstance(pieces, pd.DataFrame | pa.Table | pa.RecordBatch | T.Row):
            expect(pieces, Iterator, "an iterator")
        for piece in pieces:
            self.add(piece)

    def flush(self) -> None:
        pieces, self.pieces, self.rows = self.pieces, [], 0
        for columns in self.style.convert(pieces, self.schema) if pieces else ():
            self.channel.send({"rows": True}, write(columns))
