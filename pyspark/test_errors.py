"""Mistakes must arrive as the exception class and condition that PySpark code catches."""

from pyspark.errors import (
    AnalysisException,
    ArithmeticException,
    NumberFormatException,
    ParseException,
    SparkRuntimeException,
)
from pyspark.sql import functions as F

from support import ConnectTest


class ErrorsTest(ConnectTest):
    def test_unknown_and_ambiguous_columns(self) -> None:
        df = self.spark.createDataFrame([(1, "a")], "id int, name string")
        with self.assertCondition(AnalysisException, "UNRESOLVED_COLUMN.WITH_SUGGESTION") as caught:
            df.select("nmae").collect()
        self.assertEqual(caught.exception.getSqlState(), "42703")
        self.assertEqual(caught.exception.getMessageParameters()["objectName"], "`nmae`")
        self.assertIn("`name`", str(caught.exception))
        with self.assertCondition(AnalysisException, "AMBIGUOUS_REFERENCE"):
            _ = df.alias("l").join(df.alias("r"), "id").select("name").schema
        self.assertRows(df, [(1, "a")])

    def test_bad_sql_and_missing_things(self) -> None:
        with self.assertCondition(ParseException, "PARSE_SYNTAX_ERROR"):
            self.spark.sql("SELEC 1")
        with self.assertCondition(AnalysisException, "TABLE_OR_VIEW_NOT_FOUND"):
            self.spark.sql("SELECT * FROM no_such_table")
        with self.assertCondition(AnalysisException, "UNRESOLVED_ROUTINE"):
            self.spark.sql("SELECT no_such_function(1)")
        with self.assertCondition(AnalysisException, "PATH_NOT_FOUND"):
            self.spark.read.parquet(self.path("absent")).collect()

    def test_run_time_errors_under_ansi_rules(self) -> None:
        df = self.spark.createDataFrame([(0, "abc", 2147483647)], "zero int, text string, top int")
        with self.assertCondition(ArithmeticException, "DIVIDE_BY_ZERO"):
            df.select(F.col("top") / F.col("zero")).collect()
        with self.assertCondition(ArithmeticException, "ARITHMETIC_OVERFLOW"):
            df.select(F.col("top") + 1).collect()
        with self.assertCondition(NumberFormatException, "CAST_INVALID_INPUT"):
            df.select(F.col("text").cast("int")).collect()
        with self.assertCondition(SparkRuntimeException, "USER_RAISED_EXCEPTION"):
            df.select(F.raise_error("text")).collect()
        self.assertRows(df.select(F.try_divide("top", "zero"), F.col("text").try_cast("int")), [(None, None)])

    def test_impossible_streaming_queries_are_refused_at_start(self) -> None:
        stream = self.json_stream(self.feed(), "k string")
        with self.assertCondition(AnalysisException, "STREAMING_OUTPUT_MODE.UNSUPPORTED_OPERATION"):
            self.to_memory(stream.groupBy("k").count(), "append")
        with self.assertCondition(AnalysisException, "STREAMING_OUTPUT_MODE.UNSUPPORTED_OPERATION"):
            self.to_memory(stream, "complete")
        with self.assertCondition(AnalysisException, "EVENT_TIME_IS_NOT_ON_TIMESTAMP_TYPE"):
            self.to_memory(stream.withWatermark("k", "1 minute"))
        with self.assertCondition(AnalysisException, "WRITE_STREAM_NOT_ALLOWED"):
            self.to_memory(self.spark.range(1))
        with self.assertRaises(AnalysisException):
            stream.collect()
        self.assertEqual(self.spark.streams.active, [])
