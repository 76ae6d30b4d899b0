"""The wider DataFrame, catalog and writer API."""

import datetime
import os
from decimal import Decimal
from functools import reduce

from pyspark.errors import AnalysisException, DateTimeException, ParseException
from pyspark.sql import DataFrame, Observation, Row, Window
from pyspark.sql import functions as F
from pyspark.sql import types as T

from support import ConnectTest, at, printed, rows, unique


class ColumnsTest(ConnectTest):
    def pairs(self) -> DataFrame:
        return self.spark.createDataFrame([(1, "a"), (2, "b"), (3, "b")], "n int, k string")

    def test_a_column_that_was_replaced_or_dropped_still_filters_and_sorts(self) -> None:
        df = self.pairs()
        self.assertRows(df.withColumn("n", df.n * 10).filter(df.n > 2), [(30, "b")])
        self.assertEqual(rows(df.drop("n").withColumnRenamed("k", "j").orderBy(df.n.desc())), [("b",), ("b",), ("a",)])

    def test_columns_of_both_sides_after_joins_and_aggregates(self) -> None:
        df, other = self.pairs(), self.spark.createDataFrame([("b", 7), ("c", 8)], "k string, n int")
        self.assertRows(df.join(other, "k", "full").select(df.k, other.k), [("a", None), ("b", "b"), ("b", "b"), (None, "c")])
        self.assertEqual(df.join(other, df.k == other.k).select(other["*"], df.n).columns, ["k", "n", "n"])
        totals = df.groupBy("k").agg(F.sum("n").alias("n"))
        self.assertRows(df.join(totals, df.k == totals.k).select(df.n, totals.n), [(1, 1), (2, 5), (3, 5)])
        with self.assertCondition(AnalysisException, "CANNOT_RESOLVE_DATAFRAME_COLUMN"):
            df.select(other.n).collect()
        with self.assertCondition(AnalysisException, "AMBIGUOUS_COLUMN_REFERENCE"):
            df.join(df, df.n == df.n).collect()

    def test_aggregates_in_a_later_filter_or_sort(self) -> None:
        counts = self.pairs().groupBy("k").agg(F.max("n"))
        self.assertRows(counts.filter(F.count("*") > 1), [("b", 3)])
        self.assertEqual(rows(counts.orderBy(F.sum("n").desc())), [("b", 3), ("a", 1)])
        self.assertEqual(self.pairs().groupBy(F.upper("k").alias("u"), F.col("n") % 2).sum("n").columns, ["u", "(n % 2)", "sum(n)"])

    def test_odd_names(self) -> None:
        df = self.spark.createDataFrame([(1, 2, None)], "`a.b` int, `c d` int, `e``f` int")
        self.assertRows(df.select("`a.b`", "c d", df["`e``f`"]), [(1, 2, None)])
        self.assertEqual(df.withColumnRenamed("a.b", "x").drop("c d").fillna(0).collect()[0].asDict(), {"x": 1, "e`f": 0})
        self.assertEqual(df.dropDuplicates(["a.b"]).count(), 1)
        self.assertEqual(df.select(F.col("c d").cast("long")).columns, ["c d"])

    def test_literals_and_declared_schemas(self) -> None:
        values = [Decimal("1.50"), datetime.date(2024, 1, 2), at("10:00"), datetime.timedelta(hours=1), b"\x01", [1, 2], None, 2**40]
        self.assertRows(self.spark.range(1).select(*map(F.lit, values)), [tuple(values)])
        inner = T.StructType([T.StructField("x", T.IntegerType(), False), T.StructField("y", T.ArrayType(T.StringType(), False))])
        schema = T.StructType([T.StructField("id", T.LongType(), False, {"unit": "m"}), T.StructField("s", inner)])
        df = self.spark.createDataFrame([(1, (2, ["a"]))], schema)
        self.assertEqual(df.filter("id > 0").schema, schema)
        self.assertEqual(self.spark.createDataFrame([], schema).schema, schema)
        self.assertEqual(df.toArrow().to_pylist(), [{"id": 1, "s": {"x": 2, "y": ["a"]}}])
        self.assertRows(self.spark.range(1).select(F.from_json(F.lit('{"y": ["b"]}'), inner)), [(Row(x=None, y=["b"]),)])
        self.assertEqual(df.select(F.col("id").alias("a", metadata={"k": 1})).schema["a"].metadata, {"k": 1})

    def test_union_by_name_reaches_into_structs(self) -> None:
        first = self.spark.sql("SELECT named_struct('a', 1, 'b', 2) AS s")
        self.assertRows(first.unionByName(self.spark.sql("SELECT named_struct('b', 4, 'a', 3) AS s")).select("s.*"), [(1, 2), (3, 4)])
        wider = first.unionByName(self.spark.sql("SELECT named_struct('c', 5) AS s"), allowMissingColumns=True)
        self.assertRows(wider.select("s.*"), [(1, 2, None), (None, None, 5)])

    def test_frames_of_windows(self) -> None:
        order = Window.orderBy("n")
        frames = order.rowsBetween(-1, 0), order.rangeBetween(1, 5), order.rowsBetween(0, Window.unboundedFollowing)
        self.assertRows(self.pairs().select(*map(F.sum("n").over, frames)), [(1, 5, 6), (3, 3, 5), (5, None, 3)])

    def test_long_chains(self) -> None:
        df = reduce(lambda d, i: d.withColumn("n", F.col("n") + 1).filter(F.col("n") > i), range(20), self.pairs())
        self.assertRows(reduce(DataFrame.union, [df] * 5).select("n").distinct(), [(21,), (22,), (23,)])

    def test_samples_split_and_repeat(self) -> None:
        df = self.spark.range(2000)
        parts = [{r.id for r in part.collect()} for part in df.repartition(3, "id").randomSplit([1.0, 3.0], seed=1)]
        self.assertEqual((len(parts[0]) + len(parts[1]), len(parts[0] | parts[1])), (2000, 2000))
        self.assertAlmostEqual(len(parts[0]), 500, delta=100)
        self.assertAlmostEqual(df.sample(True, 2.0, 7).count(), 4000, delta=300)

    def test_cache_keeps_rows_until_their_files_are_written(self) -> None:
        out = self.path("out")
        self.spark.range(2).write.parquet(out)
        df = self.spark.read.parquet(out).withColumn("token", F.expr("uuid()")).cache()
        self.addCleanup(df.unpersist)
        view = unique("v")
        df.createTempView(view)
        self.assertRows(df, rows(df))
        self.assertRows(self.spark.table(view), rows(df))
        self.spark.range(2, 3).write.mode("append").parquet(out)
        self.assertEqual(df.count(), 3)

    def test_errors(self) -> None:
        df = self.pairs()
        with self.assertCondition(ParseException, "PARSE_SYNTAX_ERROR"):
            df.filter("n >").collect()
        with self.assertCondition(ParseException, "UNSUPPORTED_DATATYPE"):
            df.select(df.n.cast("nope")).collect()
        with self.assertCondition(DateTimeException, "CAST_INVALID_INPUT"):
            df.select(df.k.cast("date")).collect()
        with self.assertCondition(AnalysisException, "NUM_COLUMNS_MISMATCH"):
            df.union(df.select("n")).collect()
        with self.assertCondition(AnalysisException, "MISSING_GROUP_BY"):
            df.withColumn("total", F.sum("n")).collect()
        with self.assertCondition(AnalysisException, "AMBIGUOUS_REFERENCE"):
            df.crossJoin(self.pairs()).drop(F.col("n")).collect()

    def test_show_variants(self) -> None:
        df = self.spark.sql("SELECT map('k', array(1, NULL)) AS m, X'0A' AS b, 'a\\nb' AS s, '日本' AS w")
        self.assertEqual(printed(lambda: df.show(truncate=False)).splitlines()[3], "|{k -> [1, NULL]}|[0A]|a\\nb|日本|")
        self.assertEqual(printed(lambda: df.select("b").show(vertical=True)).splitlines()[:2], ["-RECORD 0---", " b   | [0A] "])


class TablesAndFilesTest(ConnectTest):
    def table(self) -> str:
        name = unique("t")
        self.addCleanup(self.spark.sql, f"DROP TABLE IF EXISTS {name}")
        return name

    def test_save_as_table_in_each_mode(self) -> None:
        name, df = self.table(), self.spark.createDataFrame([(1, "a")], "n int, k string")
        df.write.format("csv").option("header", True).partitionBy("k").saveAsTable(name)
        with self.assertCondition(AnalysisException, "TABLE_OR_VIEW_ALREADY_EXISTS"):
            df.write.saveAsTable(name)
        df.write.mode("ignore").saveAsTable(name)
        df.select("k", "n").write.format("csv").partitionBy("k").mode("append").saveAsTable(name)
        self.spark.createDataFrame([(2, "b")], "x int, y string").write.insertInto(name)
        self.assertRows(self.spark.table(name), [(1, "a"), (1, "a"), (2, "b")])
        self.assertEqual([c.isPartition for c in self.spark.catalog.listColumns(name)], [False, True])
        self.assertEqual(self.spark.catalog.getTable(name).tableType, "MANAGED")
        df.write.mode("overwrite").saveAsTable(name)
        self.assertRows(self.spark.read.table(f"default.{name}"), [(1, "a")])

    def test_statements_run_once_and_take_parameters(self) -> None:
        name = self.table()
        self.spark.sql(f"CREATE TABLE {name} (n INT) USING parquet")
        done = self.spark.sql(f"INSERT INTO {name} VALUES (:n);", args={"n": 4})
        self.assertEqual((done.collect(), done.collect()), ([], []))
        self.assertRows(self.spark.table(name), [(4,)])
        self.assertRows(self.spark.sql("SET app.answer = 42"), [("app.answer", "42")])
        self.assertEqual(self.spark.sql(f"SHOW TABLES LIKE '{name}'").filter("NOT isTemporary").count(), 1)

    def test_create_table_over_files(self) -> None:
        name, out = self.table(), self.path("out")
        self.spark.range(2).write.json(out)
        self.assertRows(self.spark.catalog.createTable(name, out, "json"), [(0,), (1,)])

    def test_a_view_outlives_the_view_that_it_was_made_from(self) -> None:
        first, second = unique("v"), unique("v")
        self.spark.range(2).createTempView(first)
        self.spark.table(first).filter("id > 0").createTempView(second)
        self.spark.catalog.dropTempView(first)
        self.assertRows(self.spark.table(second), [(1,)])

    def test_a_list_of_paths(self) -> None:
        paths = [self.path("a", "x"), self.path("b")]
        for n, path in enumerate(paths):
            self.spark.range(n, n + 1, 1, 1).write.json(path)
        df = self.spark.read.json(paths)
        self.assertRows(df.select("id", F.input_file_name().contains("/b/")), [(0, False), (1, True)])
        self.assertEqual(len(df.inputFiles()), 2)
        with self.assertCondition(AnalysisException, "PATH_NOT_FOUND"):
            self.spark.read.json([*paths, self.path("absent")]).collect()

    def test_a_write_is_observed_and_coalesced(self) -> None:
        seen, out = Observation(), self.path("out")
        metrics = F.sum("id").alias("sum"), (F.avg("id") * 2).alias("twice"), F.min(F.lit(None).cast("date")).alias("none")
        df = self.spark.range(0, 10, 1, 4).observe(seen, *metrics)
        df.coalesce(1).write.csv(out)
        self.assertEqual(seen.get, {"sum": 45, "twice": 9.0, "none": None})
        self.assertEqual(len([name for name in os.listdir(out) if name.endswith(".csv")]), 1)
        self.assertEqual([r.id for r in self.spark.range(0, 9, 1, 3).coalesce(1).collect()], list(range(9)))
