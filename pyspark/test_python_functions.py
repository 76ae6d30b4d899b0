"""UDFs of every kind, and functions of partitions and groups."""

import datetime
import os
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.errors import PythonException, UnsupportedOperationException
from pyspark.sql import Row, Window
from pyspark.sql import functions as F

from support import ConnectTest, at, connect, rows, unique


class UdfTest(ConnectTest):
    def result(self, value: Any, returns: str, **options: Any) -> Any:
        return self.spark.range(1).select(F.udf(lambda: value, returns, **options)()).head()[0]

    def test_values_come_back_as_they_went(self) -> None:
        values = {
            "boolean": True, "tinyint": -3, "bigint": 2**62 + 1, "double": 0.1, "string": "år", "binary": b"\0a",
            "decimal(10,2)": Decimal("1.25"), "date": datetime.date(1960, 2, 29), "timestamp": at("10:00:01.000002"),
            "timestamp_ntz": at("10:00"), "interval day to second": datetime.timedelta(1, 2, 3), "array<timestamp>": [at("10:00"), None],
            "map<string,array<date>>": {"a": [datetime.date(2024, 1, 1)]}, "struct<a:int,b:map<int,string>>": Row(a=None, b={1: "x"}),
        }  # fmt: skip
        schema = ", ".join(f"c{i} {t}" for i, t in enumerate(values))
        expected = [tuple(values.values()), (None,) * len(values)]
        df = self.spark.createDataFrame(expected, schema)
        for arrow in False, True:
            self.assertRows(df.select(*(F.udf(lambda v: v, t, useArrow=arrow)(f"c{i}") for i, t in enumerate(values))), expected)
        self.assertRows(df.select(*(F.udf(repr)(c) for c in df.columns)), [tuple(map(repr, row)) for row in expected])

    def test_a_plain_udf_does_not_cast(self) -> None:
        cases: list[tuple[Any, str, Any]] = [
            ("1", "int", None), (1, "double", None), (1.5, "int", None), (True, "int", None), (300, "tinyint", 44), (1, "string", "1"),
            (True, "string", "true"), (1e10, "string", "1.0E10"), ([1, None], "string", "[1, null]"), ({"a": 1}, "string", "{a=1}"),
            (Decimal("1.255"), "decimal(3,2)", Decimal("1.26")), (1, "decimal(3,2)", None), ("a", "binary", b"a"),
            ((1, 2), "array<int>", [1, 2]), ({"b": 2}, "struct<a:int,b:int>", (None, 2)), (["a", 1], "array<int>", [None, 1]),
        ]  # fmt: skip

        def constant(value: Any, returns: str) -> Any:
            return F.udf(lambda: value, returns)()

        self.assertEqual(rows(self.spark.range(1).select(*(constant(v, t) for v, t, _ in cases))), [tuple(want for *_, want in cases)])
        self.assertEqual(self.result("12", "int", useArrow=True), 12)

    def test_nested_and_in_filters_keys_and_joins(self) -> None:
        twice, parity = F.udf(lambda n: 2 * n, "long"), F.udf(lambda n: "odd" if n % 2 else "even")
        df = self.spark.range(5)
        self.assertEqual(df.select(twice(twice("id") + 1)).columns, ["<lambda>((<lambda>(id) + 1))"])
        self.assertRows(df.filter(twice("id") > 4).select(twice(twice("id") + 1)), [(14,), (18,)])
        self.assertRows(df.groupBy(parity("id")).agg(F.sum(twice("id")), twice(F.count("*"))), [("even", 12, 6), ("odd", 8, 4)])
        self.assertRows(df.alias("a").join(df.alias("b"), twice("a.id") == F.col("b.id")), [(0, 0), (1, 2), (2, 4)])
        near = F.udf(lambda a, b: a - b == 3, "boolean")
        self.assertRows(df.alias("a").join(df.alias("b"), near("a.id", "b.id")), [(3, 0), (4, 1)])

    def test_keyword_arguments(self) -> None:
        minus = F.udf(lambda a, b: a - b, "long")
        self.assertRows(self.spark.range(5, 6).select(minus(b=F.lit(1), a=F.col("id"))), [(4,)])
        name = unique("minus")
        self.spark.udf.register(name, minus)
        self.assertRows(self.spark.sql(f"SELECT {name}(b => 1, a => 10)"), [(9,)])

    def test_a_nondeterministic_udf_runs_once_for_each_row(self) -> None:
        token = F.udf(lambda: os.urandom(8).hex()).asNondeterministic()
        df = self.spark.range(50).select(token().alias("t")).filter("t > '8'").select("t", F.upper("t"))
        found = rows(df)
        self.assertTrue(found and all(t > "8" and t.upper() == upper for t, upper in found))
        self.assertEqual(len({t for t, _ in found}), len(found))

    def test_printing_does_no_harm(self) -> None:
        noisy = F.udf(lambda n: os.write(1, b"\n") + n, "long")
        self.assertRows(self.spark.range(2).select(noisy("id")), [(1,), (2,)])

    def test_a_table_function_gives_rows_for_each_row(self) -> None:
        class Count:
            def eval(self, end: int, label: str = "-") -> Iterator[tuple[int, str]]:
                yield from ((n, label) for n in range(end))

        count = F.udtf(Count, returnType="n int, label string")
        self.assertRows(count(F.lit(2)), [(0, "-"), (1, "-")])
        self.spark.udtf.register("upto", count)
        self.assertRows(self.spark.sql("SELECT * FROM range(3), LATERAL upto(id, label => 'x')"), [(1, 0, "x"), (2, 0, "x"), (2, 1, "x")])
        with self.assertRaisesRegex(PythonException, "UDTF_RETURN_SCHEMA_MISMATCH"):
            F.udtf(Count, returnType="n int")(F.lit(1)).collect()

    def test_what_is_not_served_is_named(self) -> None:
        class Numbers:
            def eval(self) -> Iterator[tuple[int]]:
                yield (1,)

            def terminate(self) -> Iterator[tuple[int]]:
                yield (2,)

        with self.assertRaisesRegex(PythonException, "does not support terminate"):
            F.udtf(Numbers, returnType="n int")().collect()
        with self.assertRaisesRegex(UnsupportedOperationException, "Java UDFs"):
            self.spark.udf.registerJavaFunction("f", "example.F")
        with self.assertRaisesRegex(UnsupportedOperationException, "barrier"):
            self.spark.range(1).mapInArrow(lambda batches: batches, "id long", barrier=True).collect()
        with self.assertRaisesRegex(UnsupportedOperationException, "INTERVAL YEAR"):
            self.spark.range(1).select(F.udf(repr)(F.expr("INTERVAL 1 YEAR"))).collect()

    def test_a_traceback_names_the_function(self) -> None:
        def divide(n: int) -> float:
            return 1 / n

        with self.assertRaisesRegex(PythonException, r"(?s)in divide.*ZeroDivisionError"):
            self.spark.range(1).select(F.udf(divide)("id")).collect()

    def test_modules_reach_workers_of_their_session_only(self) -> None:
        module, package = unique("module"), unique("package")
        with zipfile.ZipFile(self.path("deps.zip"), "w") as archive:
            archive.writestr(f"{package}/__init__.py", "MARK = '!'")
        greet = F.udf(lambda: __import__(module).WORD + __import__(package).MARK)
        for word in "hej", "hola":
            with open(self.path(module + ".py"), "w") as out:
                out.write(f"WORD = {word!r}")
            session = connect()
            self.addCleanup(session.stop)
            session.addArtifacts(self.path(module + ".py"), self.path("deps.zip"), pyfile=True)
            self.assertRows(session.range(0, 2, 1, 2).select(greet()), [(word + "!",)] * 2)
        with self.assertRaisesRegex(PythonException, "No module named"):
            self.spark.range(1).select(greet()).collect()


class VectorizedTest(ConnectTest):
    def test_structs_are_frames_and_times_are_in_the_sessions_zone(self) -> None:
        def split(s: pd.DataFrame) -> pd.DataFrame:
            return pd.DataFrame({"later": s.ts + pd.Timedelta(hours=1), "hour": s.ts.dt.hour})

        self.spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
        self.addCleanup(self.spark.conf.set, "spark.sql.session.timeZone", "UTC")
        df = self.spark.createDataFrame([(at("10:00"),)], "ts timestamp")
        self.assertRows(df.select(F.pandas_udf(split, "hour int, later timestamp")(F.struct("ts"))), [((19, at("11:00")),)])

    def test_iterators_may_keep_state_or_read_ahead(self) -> None:
        def add(batches: Iterator[tuple[pd.Series, pd.Series]]) -> Iterator[pd.Series]:
            for a, b in batches:
                yield a + b

        def greedy(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
            yield pd.concat(list(batches)) + 1

        total = self.spark.range(0, 20_000, 1, 1).select(
            F.sum(F.pandas_udf(add, "long")("id", "id")), F.sum(F.pandas_udf(greedy, "long")("id"))
        )
        self.assertRows(total, [(19_999 * 20_000, 20_000 * 20_001 // 2)])

    def test_a_result_of_another_length_is_refused(self) -> None:
        def first(s: pd.Series) -> pd.Series:
            return s[:1]

        with self.assertRaisesRegex(PythonException, "expected 3, got 1"):
            self.spark.range(0, 3, 1, 1).select(F.pandas_udf(first, "long")("id")).collect()

    def test_aggregates_over_groups_and_windows(self) -> None:
        def weighted(v: pd.Series, w: pd.Series) -> float:
            return float((v * w).sum() / w.sum())

        mean = F.pandas_udf(weighted, "double")("v", "w")
        df = self.spark.createDataFrame([("a", 1.0, 1), ("a", 5.0, 3), ("b", 2.0, 1)], "k string, v double, w int")
        self.assertRows(df.groupBy("k").agg(mean), [("a", 4.0), ("b", 2.0)])
        self.assertRows(df.select("v", mean.over(Window.partitionBy("k").orderBy("v"))), [(1.0, 1.0), (5.0, 4.0), (2.0, 2.0)])

    def test_arrow_udfs(self) -> None:
        def negate(v: pa.Array) -> pa.Array:
            return pc.negate(v)

        def total(v: pa.Array) -> int:
            return int(pc.sum(v).as_py())

        self.assertRows(
            self.spark.range(4).select(F.arrow_udf(negate, "long")("id").alias("n")).agg(F.arrow_udf(total, "long")("n")), [(-6,)]
        )

    def test_maps_can_be_chained_and_cut_short(self) -> None:
        def even(frames: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
            return (frame[frame.id % 2 == 0] for frame in frames)

        def count(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            yield pa.record_batch({"n": [sum(batch.num_rows for batch in batches)]})

        evens = self.spark.range(0, 20_000, 1, 2).mapInPandas(even, "id long")
        self.assertRows(evens.mapInArrow(count, "n long"), [(5000,), (5000,)])
        self.assertEqual(len(evens.limit(3).collect()), 3)

    def test_groups_keep_their_own_dtypes(self) -> None:
        def describe(key: Any, frame: Any) -> Any:
            return pd.DataFrame({"about": [f"{frame.v.dtype} {frame.index.tolist()} {frame.columns.tolist()}"], "k": [key[0]]})

        df = self.spark.createDataFrame([("a", 1), ("b", None), ("a", 2), (None, 3)], "k string, v long")
        expected = [("a", "int64 [0, 1] ['k', 'v']"), ("b", "float64 [0] ['k', 'v']"), (None, "int64 [0] ['k', 'v']")]
        self.assertRows(df.groupBy("k").applyInPandas(describe, "k string, about string"), expected)
        with self.assertRaisesRegex(PythonException, "Missing: size"):
            df.groupBy("k").applyInPandas(describe, "k string, size int").collect()

    def test_many_groups_and_arrow_groups(self) -> None:
        groups = self.spark.range(600).groupBy(F.col("id") % 200)
        self.assertRows(groups.applyInPandas(lambda frame: frame.head(2), "id long").agg(F.count("*")), [(400,)])
        sizes = groups.applyInArrow(lambda key, table: pa.table({"k": [key[0].as_py()], "n": [table.num_rows]}), "k long, n long")
        self.assertRows(sizes, [(k, 3) for k in range(200)])

    def test_cogroups(self) -> None:
        left = self.spark.createDataFrame([(1, "a"), (1, "b"), (2, "c")], "k long, s string").groupBy("k")
        right = self.spark.createDataFrame([(1, 0.5), (3, 1.5)], "k long, v double").groupBy("k")
        both = left.cogroup(right)
        merged = both.applyInPandas(lambda a, b: pd.merge(a, b, on="k", how="outer"), "k long, s string, v double")
        self.assertRows(merged, [(1, "a", 0.5), (1, "b", 0.5), (2, "c", None), (3, None, 1.5)])
        sizes = both.applyInArrow(
            lambda key, a, b: pa.table({"k": [key[0].as_py()], "a": [len(a)], "b": [len(b)]}), "k long, a long, b long"
        )
        self.assertRows(sizes, [(1, 2, 1), (2, 1, 0), (3, 0, 1)])

    def test_batch_foreach(self) -> None:
        folder = self.tmp
        self.spark.range(3).foreach(lambda row: os.mkdir(os.path.join(folder, str(row.id))))
        self.assertCountEqual(os.listdir(folder), ["0", "1", "2"])
