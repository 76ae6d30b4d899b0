"""Batch reads and writes of JSON, CSV and Parquet."""

import datetime
import glob
import json
import os
from decimal import Decimal

import pyarrow.parquet as pq
from pyspark.errors import AnalysisException
from pyspark.sql import functions as F

from support import ConnectTest, at, connect


def lines_of(directory: str) -> list[str]:
    """The lines of all data files, which are those not named with a leading "." or "_"."""
    lines = []
    for name in glob.glob(os.path.join(directory, "[!._]*")):
        with open(name, encoding="utf-8") as source:
            lines += source.read().splitlines()
    return lines


class FilesTest(ConnectTest):
    def test_json_schema_inference_and_write(self) -> None:
        feed = self.feed()
        feed.put({"n": 1, "user": {"name": "ada"}, "tags": ["x"]}, {"n": 2.5, "ok": True, "user": {"age": 7}})
        df = self.spark.read.json(feed.path)
        self.assertEqual(
            df.schema.simpleString(),
            "struct<n:double,ok:boolean,tags:array<string>,user:struct<age:bigint,name:string>>",
        )
        self.assertRows(df.select("n", "user.name", "user.age"), [(1.0, "ada", None), (2.5, None, 7)])
        df.select("n", "ok").write.json(self.path("out"))
        written = [json.loads(line) for line in lines_of(self.path("out"))]
        self.assertCountEqual(written, [{"n": 1.0}, {"n": 2.5, "ok": True}])

    def test_csv_schema_inference_and_quoting(self) -> None:
        feed = self.feed()
        feed.put("id,name,price,day", '1,"Smith, J",2.5,2024-03-01', "2,,3,2024-03-02")
        self.assertEqual({t for _, t in self.spark.read.csv(feed.path, header=True).dtypes}, {"string"})
        df = self.spark.read.csv(feed.path, header=True, inferSchema=True)
        self.assertEqual(df.dtypes, [("id", "int"), ("name", "string"), ("price", "double"), ("day", "date")])
        self.assertRows(df, [(1, "Smith, J", 2.5, datetime.date(2024, 3, 1)), (2, None, 3.0, datetime.date(2024, 3, 2))])
        df.coalesce(1).write.option("header", True).csv(self.path("out"))
        self.assertCountEqual(
            lines_of(self.path("out")),
            ["id,name,price,day", '1,"Smith, J",2.5,2024-03-01', "2,,3.0,2024-03-02"],
        )

    def test_partitioned_parquet(self) -> None:
        data = [(1, Decimal("1.50"), at("10:00"), "eu", 2023), (2, None, at("11:00"), "us", 2024), (3, Decimal("7.00"), None, "eu", 2024)]
        out = self.path("out")
        df = self.spark.createDataFrame(data, "id int, price decimal(6,2), ts timestamp, region string, year int")
        df.write.partitionBy("region", "year").parquet(out)
        self.assertEqual(
            sorted(os.path.relpath(p, out) for p in glob.glob(out + "/region=*/year=*")),
            ["region=eu/year=2023", "region=eu/year=2024", "region=us/year=2024"],
        )
        back = self.spark.read.parquet(out)
        self.assertEqual(back.dtypes, df.dtypes)
        self.assertRows(back, data)
        self.assertRows(back.filter("region = 'eu' AND year = 2024").select("id"), [(3,)])
        self.assertEqual(pq.read_table(out + "/region=us/year=2024")["id"].to_pylist(), [2])

    def test_save_modes(self) -> None:
        out = self.path("out")

        def save(n: int, mode: str) -> list[int]:
            self.spark.range(n, n + 1).write.mode(mode).parquet(out)
            return sorted(row.id for row in self.spark.read.parquet(out).collect())

        self.assertEqual(save(1, "error"), [1])
        self.assertEqual(save(2, "append"), [1, 2])
        self.assertEqual(save(3, "ignore"), [1, 2])
        with self.assertCondition(AnalysisException, "PATH_ALREADY_EXISTS"):
            save(4, "error")
        self.assertEqual(save(5, "overwrite"), [5])

    def test_a_rows_file_is_known_after_other_steps(self) -> None:
        feed = self.feed()
        feed.put({"n": 1, "s": "a"})
        feed.put({"n": 2, "s": "b"})
        name = F.substring_index(F.input_file_name(), "-", -1)
        df = self.spark.read.json(feed.path).withColumnRenamed("n", "m").drop("s").filter("m > 1")
        self.assertRows(df.select("m", name, "_metadata.file_name"), [(2, "0002", "input-0002")])
        df.union(df).createOrReplaceTempView("doubled")
        self.assertRows(self.spark.table("doubled").withColumn("a", name).withColumn("b", name), [(2, "0002", "0002")] * 2)
        twice = "WITH t AS (SELECT m FROM doubled) SELECT * FROM t WHERE input_file_name() LIKE '%2' UNION SELECT * FROM t"
        self.assertRows(self.spark.sql(twice), [(2,)])
        self.assertRows(df.select("_metadata.*").select("file_name"), [("input-0002",)])
        query = self.to_memory(self.json_stream(feed, "n int, s string").select("n").withColumn("file", name), availableNow=True)
        self.finish(query)
        self.assertRows(self.sink(query), [(1, "0001"), (2, "0002")])

    def test_files_are_chosen_by_when_they_changed(self) -> None:
        feed = self.feed()
        feed.put("old")
        feed.put("new")
        os.utime(os.path.join(feed.path, "input-0001"), (at("10:00").timestamp(),) * 2)
        self.assertRows(self.spark.read.text(feed.path, modifiedAfter="2024-03-01T10:00:00"), [("new",)])
        self.assertRows(self.spark.read.text(feed.path, modifiedBefore="2024-03-01T10:00:01"), [("old",)])

    def test_options_of_other_formats_are_passed_over(self) -> None:
        self.spark.range(1).write.format("com.databricks.spark.csv").options(mergeSchema=True, overwriteSchema=True).save(self.path("out"))
        self.assertRows(self.spark.read.options(multiLine=True).text(self.path("out")), [("0",)])

    def test_the_legacy_policy_reads_dates_as_spark_2_did(self) -> None:
        feed = self.feed()
        feed.put("3/1/2024 9:05 sharp")
        spark, pattern = connect(), "MM/dd/yyyy HH:mm"
        spark.conf.set("spark.sql.legacy.timeParserPolicy", "LEGACY")
        self.assertRows(spark.read.csv(feed.path, "t timestamp", timestampFormat=pattern), [(at("09:05"),)])
        decoded = F.from_csv("value", "t timestamp", {"timestampFormat": pattern}).t
        self.assertRows(spark.read.text(feed.path).select(F.to_timestamp("value", pattern), decoded), [(at("09:05"), at("09:05"))])
