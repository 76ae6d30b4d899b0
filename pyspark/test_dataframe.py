"""Batch DataFrame work: what one does before, around and after a stream."""

import datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, Row, Window
from pyspark.sql import functions as F

from support import ConnectTest, at, connect, printed, rows, unique


class DataFrameTest(ConnectTest):
    def staff(self) -> DataFrame:
        return self.spark.createDataFrame(
            [
                (1, "ada", "eng", 120, None),
                (2, "bo", "eng", 100, 1),
                (3, "cy", "ops", 80, 1),
                (4, "di", "ops", 80, 3),
                (5, "ed", None, 50, 3),
            ],
            "id int, name string, dept string, pay int, boss int",
        )

    def test_rows_of_every_common_type_round_trip(self) -> None:
        schema = (
            "b boolean, i int, l bigint, d double, m decimal(8,2), s string, raw binary, "
            "day date, ts timestamp, a array<int>, kv map<string,int>, p struct<x:int,y:string>"
        )
        full = (
            True, -7, 2**40, 1.5, Decimal("12.30"), "żółw", b"\x00\xff", datetime.date(2024, 2, 29),
            at("10:00:00.123456"), [1, None], {"k": 1}, Row(x=1, y="z"),
        )
        df = self.spark.createDataFrame([full, (None,) * 12], schema)
        self.assertEqual(rows(df), [full, (None,) * 12])
        self.assertEqual(df.first().p.y, "z")
        inferred = self.spark.createDataFrame([Row(n=1, tags=["a"], score=0.5)])
        self.assertEqual(inferred.dtypes, [("n", "bigint"), ("tags", "array<string>"), ("score", "double")])

    def test_pandas_in_pandas_and_arrow_out(self) -> None:
        source = pd.DataFrame({"k": ["a", "b"], "n": [1, 2], "ts": [at("10:00"), at("11:30")]})
        df = self.spark.createDataFrame(source).withColumn("half", F.col("n") / 2).orderBy("k")
        self.assertEqual(df.dtypes, [("k", "string"), ("n", "bigint"), ("ts", "timestamp"), ("half", "double")])
        frame = df.toPandas()
        self.assertEqual(
            frame.to_dict("list"),
            {"k": ["a", "b"], "n": [1, 2], "ts": [at("10:00"), at("11:30")], "half": [0.5, 1.0]},
        )
        self.assertEqual(str(frame["n"].dtype), "int64")
        table = df.toArrow()
        self.assertEqual(table.schema.types, [pa.string(), pa.int64(), pa.timestamp("us", "UTC"), pa.float64()])
        self.assertEqual(table["half"].to_pylist(), [0.5, 1.0])
        empty = df.filter("n > 9").toPandas()
        self.assertEqual((list(empty.columns), len(empty)), (["k", "n", "ts", "half"], 0))

    def test_select_filter_and_column_edits(self) -> None:
        df = (
            self.staff()
            .filter((F.col("pay") >= 80) & F.col("dept").isin("eng", "ops"))
            .where("name <> 'di'")
            .withColumn("pay", F.col("pay") + 5)
            .withColumns({"band": F.when(F.col("pay") > 100, "high").otherwise("low"), "name": F.upper("name")})
            .withColumnRenamed("name", "who")
            .withColumnsRenamed({"pay": "salary"})
            .drop("boss", "no_such_column")
        )
        self.assertEqual(df.columns, ["id", "who", "dept", "salary", "band"])
        self.assertRows(df, [(1, "ADA", "eng", 125, "high"), (2, "BO", "eng", 105, "high"), (3, "CY", "ops", 85, "low")])
        picked = df.selectExpr("id * 10 AS ten", "who").select(F.col("ten").cast("string"), F.col("who").substr(1, 1))
        self.assertRows(picked, [("10", "A"), ("20", "B"), ("30", "C")])

    def test_group_by_agg_and_default_column_names(self) -> None:
        df = self.staff().groupBy("dept").agg(
            F.count("*"), F.sum("pay"), F.avg("pay"), F.countDistinct("pay").alias("rates"),
            F.sort_array(F.collect_list("name")).alias("names"),
        )
        self.assertEqual(df.columns, ["dept", "count(1)", "sum(pay)", "avg(pay)", "rates", "names"])
        self.assertRows(df, [
            ("eng", 2, 220, 110.0, 2, ["ada", "bo"]),
            ("ops", 2, 160, 80.0, 1, ["cy", "di"]),
            (None, 1, 50, 50.0, 1, ["ed"]),
        ])
        self.assertRows(self.staff().filter("pay < 0").agg(F.count("id"), F.max("pay")), [(0, None)])

    def test_join_types(self) -> None:
        staff = self.staff().select("name", "dept").filter("name IN ('ada', 'cy', 'ed')")
        floors = self.spark.createDataFrame([("eng", 3), ("law", 9)], "dept string, floor int")
        matched: list[object] = [("eng", "ada", 3)]
        unmatched: list[object] = [("ops", "cy", None), (None, "ed", None)]
        self.assertEqual(staff.join(floors, "dept").columns, ["dept", "name", "floor"])
        self.assertRows(staff.join(F.broadcast(floors), "dept"), matched)
        self.assertRows(staff.join(floors, "dept", "left"), matched + unmatched)
        self.assertRows(staff.join(floors, "dept", "full"), matched + unmatched + [("law", None, 9)])
        self.assertRows(staff.join(floors, "dept", "left_semi").select("name"), [("ada",)])
        self.assertRows(staff.join(floors, "dept", "left_anti").select("name"), [("cy",), ("ed",)])

    def test_columns_remember_their_dataframe_in_self_joins(self) -> None:
        staff = self.staff()
        bosses = staff.select("id", "name")
        joined = staff.join(bosses, staff["boss"] == bosses["id"])
        # Not staff["name"]: it reaches both sides of the join, and Spark calls that ambiguous.
        self.assertRows(joined.select(staff["pay"], bosses["name"]), [(100, "ada"), (80, "ada"), (80, "cy"), (50, "cy")])
        self.assertEqual(joined.drop(bosses["id"]).columns, ["id", "name", "dept", "pay", "boss", "name"])
        aliased = staff.alias("e").join(staff.alias("b"), F.col("e.boss") == F.col("b.id"))
        self.assertRows(aliased.select("e.name", "b.name"), [("bo", "ada"), ("cy", "ada"), ("di", "cy"), ("ed", "cy")])

    def test_union_by_position_and_by_name(self) -> None:
        first = self.spark.createDataFrame([(1, "a")], "n int, s string")
        wider = self.spark.createDataFrame([(2.5, "b")], "x double, y string")
        other = self.spark.createDataFrame([("c", 3, True)], "s string, n int, flag boolean")
        self.assertEqual(first.union(wider).dtypes, [("n", "double"), ("s", "string")])
        self.assertRows(first.union(wider).union(first), [(1.0, "a"), (2.5, "b"), (1.0, "a")])
        self.assertRows(first.union(first).distinct(), [(1, "a")])
        self.assertRows(first.unionByName(other, allowMissingColumns=True), [(1, "a", None), (3, "c", True)])

    def test_order_by_limit_and_null_placement(self) -> None:
        staff = self.staff()

        def names(df: DataFrame) -> list[str]:
            return [row.name for row in df.collect()]

        self.assertEqual(names(staff.orderBy("dept", F.desc("id"))), ["ed", "bo", "ada", "di", "cy"])
        self.assertEqual(names(staff.orderBy(F.col("dept").asc_nulls_last(), "id").limit(2)), ["ada", "bo"])
        self.assertEqual(names(staff.orderBy(F.desc("pay"), "name").offset(2).limit(2)), ["cy", "di"])

    def test_na_fill_and_drop(self) -> None:
        df = self.spark.createDataFrame(
            [(1, "a", 1.5), (None, "b", float("nan")), (None, None, None)], "n int, s string, x double"
        )
        self.assertRows(df.na.fill(0), [(1, "a", 1.5), (0, "b", 0.0), (0, None, 0.0)])
        self.assertRows(df.na.fill({"s": "?", "x": -1.0}), [(1, "a", 1.5), (None, "b", -1.0), (None, "?", -1.0)])
        self.assertRows(df.na.drop(), [(1, "a", 1.5)])
        self.assertRows(df.na.drop("all").select("s"), [("a",), ("b",)])
        self.assertRows(df.na.drop(subset=["x"]).select("s"), [("a",)])

    def test_window_functions(self) -> None:
        by_pay = Window.partitionBy("dept").orderBy(F.desc("pay"))
        by_id = Window.partitionBy("dept").orderBy("id")
        df = self.staff().select(
            "name", F.rank().over(by_pay), F.row_number().over(by_id), F.lag("pay").over(by_id),
            F.sum("pay").over(by_pay),  # the default frame includes ties
            F.sum("pay").over(by_id.rowsBetween(Window.unboundedPreceding, Window.currentRow)),
        )
        self.assertRows(df, [
            ("ada", 1, 1, None, 120, 120), ("bo", 2, 2, 120, 220, 220),
            ("cy", 1, 1, None, 160, 80), ("di", 1, 2, 80, 160, 160), ("ed", 1, 1, None, 50, 50),
        ])

    def test_show_count_schema_and_print_schema(self) -> None:
        df = self.spark.createDataFrame(
            [(1, "a rather long piece of text", [1, 2]), (22, None, []), (333, "z", None)],
            "id int not null, note string, xs array<int>",
        ).orderBy("id")
        self.assertEqual(df.count(), 3)
        self.assertEqual(df.schema.simpleString(), "struct<id:int,note:string,xs:array<int>>")
        self.assertEqual(printed(lambda: df.show(2)).rstrip().splitlines(), [
            "+---+--------------------+------+",
            "| id|                note|    xs|",
            "+---+--------------------+------+",
            "|  1|a rather long pie...|[1, 2]|",
            "| 22|                NULL|    []|",
            "+---+--------------------+------+",
            "only showing top 2 rows",
        ])
        self.assertEqual(printed(df.printSchema).rstrip().splitlines(), [
            "root",
            " |-- id: integer (nullable = false)",
            " |-- note: string (nullable = true)",
            " |-- xs: array (nullable = true)",
            " |    |-- element: integer (containsNull = true)",
        ])

    def test_large_upload_and_large_result(self) -> None:
        n = 200_000
        df = self.spark.createDataFrame(pd.DataFrame({"n": range(n)}))
        self.assertRows(df.agg(F.count("n"), F.sum("n")), [(n, n * (n - 1) // 2)])
        table = self.spark.range(n).select("id", F.lpad(F.col("id").cast("string"), 40, "0").alias("s")).toArrow()
        self.assertEqual(table["id"].to_pylist(), list(range(n)))
        self.assertEqual(table["s"][n - 1].as_py(), "199999".rjust(40, "0"))

    def test_sql_over_views_with_parameters(self) -> None:
        view = unique("staff")
        self.staff().createOrReplaceTempView(view)
        named = self.spark.sql(f"SELECT name FROM {view} WHERE dept = :d AND pay > :p", args={"d": "eng", "p": 100})
        self.assertRows(named, [("ada",)])
        positional = self.spark.sql(f"SELECT count(*), ? FROM {view} WHERE pay = ?", args=["it's", 80])
        self.assertRows(positional, [(2, "it's")])
        self.assertRows(self.spark.sql("SELECT max(pay) FROM {t}", t=self.staff()), [(120,)])

    def test_catalog_and_cache(self) -> None:
        catalog, view = self.spark.catalog, unique("staff")
        self.assertEqual(catalog.currentDatabase(), "default")
        self.assertFalse(catalog.tableExists(view))
        df = self.staff().select("id", "name").cache()
        df.createTempView(view)
        self.assertEqual([t.isTemporary for t in catalog.listTables() if t.name == view], [True])
        self.assertEqual([(c.name, c.dataType) for c in catalog.listColumns(view)], [("id", "int"), ("name", "string")])
        self.assertEqual((df.is_cached, catalog.isCached(view), self.spark.table(view).count()), (True, True, 5))
        self.assertFalse(df.unpersist().is_cached)
        self.assertEqual([catalog.dropTempView(view), catalog.dropTempView(view)], [True, False])

    def test_conf_and_views_belong_to_one_session(self) -> None:
        other, view = connect(), unique("private")
        self.addCleanup(other.stop)
        self.assertRegex(other.version, r"^4\.")
        other.conf.set("app.owner", "ada")
        other.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
        other.range(1).createTempView(view)
        self.assertEqual(other.conf.get("app.owner"), "ada")
        self.assertEqual(self.spark.conf.get("app.owner", "nobody"), "nobody")
        self.assertFalse(self.spark.catalog.tableExists(view))
        epoch = "SELECT CAST(timestamp_seconds(0) AS STRING)"
        self.assertRows(other.sql(epoch), [("1970-01-01 09:00:00",)])
        self.assertRows(self.spark.sql(epoch), [("1970-01-01 00:00:00",)])
        other.conf.unset("app.owner")
        self.assertIsNone(other.conf.get("app.owner", None))
