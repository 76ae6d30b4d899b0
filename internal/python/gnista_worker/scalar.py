"""Functions that give one value for each row that they are sent."""

import contextlib
import pickle
from collections.abc import Iterator, Sequence
from itertools import starmap
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import types as T
from pyspark.sql.conversion import LocalDataToArrowConversion

from .call import Call, Reply
from .channel import Header
from .tables import Pandas, read, whole, write
from .values import arrow_type, python_values, writer

# The values that need no conversion, unless they overflow.
EXACT = {T.StringType: str, T.IntegerType: int, T.LongType: int, T.DoubleType: float, T.BooleanType: bool}


class Scalar(Call):
    def prepare(self) -> None:
        function, keywords = self.function, self.spec["keywords"]
        if keywords:
            self.function = lambda *args: function(*args[: -len(keywords)], **dict(zip(keywords, args[-len(keywords) :], strict=True)))

    def run(self, header: Header, parts: list[bytes]) -> Reply:
        batch = read(parts[0])
        result = self.compute(batch)
        self.check_length(len(result), batch.num_rows)
        return {}, [write([result])]

    def compute(self, batch: Any) -> Any:
        raise NotImplementedError

    def check_length(self, actual: int, expected: int) -> None:
        if actual != expected:
            raise ValueError(
                f"[SCHEMA_MISMATCH_FOR_PANDAS_UDF] Result vector from {self.spec['name']} was not the required length: "
                f"expected {expected}, got {actual}."
            )

    def arguments(self, arrays: Sequence[Any], schema: Any) -> list[Any]:
        return [self.style.argument(array, field.dataType) for array, field in zip(arrays, schema, strict=True)]

    def slices(self, batch: Any) -> list[Any]:
        return list(self.style.pieces(batch.slice, 0, batch.num_rows))


class ByRow(Scalar):
    def results(self, batch: Any) -> list[Any]:
        columns = [python_values(array, field.dataType) for array, field in zip(batch.columns, self.input, strict=True)]
        results = list(starmap(self.function, zip(*columns, strict=True) if columns else [()] * batch.num_rows))
        if len(results) < batch.num_rows:
            raise RuntimeError("[STOP_ITERATION_OCCURRED] The function raised StopIteration.")
        return results

    def compute(self, batch: Any) -> Any:
        results = self.results(batch)
        if set(map(type, results)) <= {type(None), EXACT.get(type(self.returns))}:
            with contextlib.suppress(OverflowError, pa.ArrowInvalid):
                return pa.array(results, arrow_type(self.returns))
        return pa.array(list(map(writer(self.returns, self.misfits), results)), arrow_type(self.returns))


class ByRowWithCasts(ByRow):
    def compute(self, batch: Any) -> Any:
        values = list(map(LocalDataToArrowConversion._create_converter(self.returns), self.results(batch)))
        try:
            return pa.array(values, arrow_type(self.returns))
        except pa.ArrowInvalid:
            return pa.array(values).cast(arrow_type(self.returns), safe=self.style.safe)


class Table(ByRow):
    """A table function, whose rows for one input row are one value."""

    def load(self, code: bytes) -> tuple[Any, Any]:
        name, returns = self.spec["name"], self.schema("returns")[0].dataType
        self.handler = pickle.loads(code)()
        if hasattr(self.handler, "terminate"):
            raise NotImplementedError(f"Gnista does not support terminate, which the table function {name} has. Use mapInPandas.")

        def rows(*args: Any, **keywords: Any) -> list[Any]:
            found = [row for row in self.handler.eval(*args, **keywords) or () if row is not None]
            for row in found:
                if not isinstance(row, tuple | list | dict):
                    raise TypeError(f"[UDTF_INVALID_OUTPUT_ROW_TYPE] {name} must yield tuples, not {type(row).__name__}.")
                if len(row) != len(returns.elementType):
                    raise ValueError(f"[UDTF_RETURN_SCHEMA_MISMATCH] {name} yields {len(row)} columns, not {len(returns.elementType)}.")
            return found

        return rows, returns

    def finish(self) -> None:
        if hasattr(self.handler, "cleanup"):
            self.handler.cleanup()


class TableWithCasts(Table, ByRowWithCasts):
    pass


class ByColumn(Scalar):
    def compute(self, batch: Any) -> Any:
        results = [self.function(*self.arguments(piece.columns, self.input)) for piece in self.slices(batch)]
        return pa.concat_arrays([whole(self.style.result(result, self.returns)) for result in results])


class ByIterator(Scalar):
    """A function from an iterator to an iterator, which stays suspended between the task's batches.

    The executor waits for each batch's results. So a function that reads ahead finds its input at an end,
    and is called anew for the next batch.
    """

    def prepare(self) -> None:
        super().prepare()
        self.waiting: list[Any] = []
        self.results: Iterator[Any] | None = None

    def inputs(self) -> Iterator[Any]:
        while self.waiting:
            arguments = self.arguments(self.waiting.pop(0).columns, self.input)
            yield arguments[0] if len(arguments) == 1 else tuple(arguments)
        self.input_ended = True

    def compute(self, batch: Any) -> Any:
        self.waiting = self.slices(batch)
        if self.results is None:
            self.input_ended = False
            self.results = iter(self.function(self.inputs()))
        arrays, rows = [], 0
        for result in self.results:
            arrays.append(whole(self.style.result(result, self.returns)))
            rows += len(result)
            if rows >= batch.num_rows:
                break
        self.check_length(rows, batch.num_rows)
        if self.input_ended:
            self.finish()
        return pa.concat_arrays(arrays)

    def finish(self) -> None:
        results, self.results = self.results, None
        for result in results or ():
            self.check_length(len(result), 0)


class Aggregate(Scalar):
    """Its one argument is the list of a group's rows."""

    def compute(self, batch: Any) -> Any:
        schema, groups = self.input[0].dataType.elementType, batch.column(0)
        results = [self.function(*self.arguments(group.values.flatten(), schema)) if group.is_valid else None for group in groups]
        if isinstance(self.style, Pandas):
            return self.style.array(pd.Series(results), self.returns)
        return pa.array([value.as_py() if isinstance(value, pa.Scalar) else value for value in results], arrow_type(self.returns))
