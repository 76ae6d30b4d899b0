"""Programs that ship Python code to the server.

The functions are local and use nothing from `support`, so they are pickled by value.
"""

import os
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd
from pyspark.errors import PythonException, StreamingQueryException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.streaming.state import GroupState, GroupStateTimeout

from support import WAIT_SECONDS, ConnectTest, at, unique


class UdfTest(ConnectTest):
    def test_udf_with_closure_nulls_struct_result_and_sql_name(self) -> None:
        suffix = "!"
        shout = F.udf(lambda s: None if s is None else s.upper() + suffix, "string")

        @F.udf("struct<size:int,letters:array<string>>")
        def spell(s: Any) -> Any:
            return (len(s), sorted(s)) if s else None

        df = self.spark.createDataFrame([("ba",), (None,)], "s string")
        self.assertRows(df.select(shout("s"), spell("s")), [("BA!", (2, ["a", "b"])), (None, None)])
        name = unique("add")
        self.spark.udf.register(name, lambda a, b: a + b, "bigint")
        self.assertRows(self.spark.sql(f"SELECT {name}(id, 10) FROM range(3) WHERE {name}(id, id) > 0"), [(11,), (12,)])

    def test_udf_failure_is_a_python_exception(self) -> None:
        @F.udf("int")
        def picky(n: int) -> int:
            raise ValueError(f"cannot stand {n}")

        with self.assertRaisesRegex(PythonException, "ValueError: cannot stand 7"):
            self.spark.range(7, 8).select(picky("id")).collect()
        self.assertEqual(self.spark.range(3).count(), 3)

    def test_pandas_udf_on_a_stream(self) -> None:
        @F.pandas_udf("double")
        def fahrenheit(celsius: pd.Series) -> pd.Series:
            return celsius * 9 / 5 + 32

        feed = self.feed()
        query = self.to_memory(self.json_stream(feed, "c double").select("c", fahrenheit("c").alias("f")))
        self.push(query, feed, {"c": 0}, {"c": 100})
        self.push(query, feed, {"c": -40}, {"c": None})
        self.assertRows(self.sink(query), [(0.0, 32.0), (100.0, 212.0), (-40.0, -40.0), (None, None)])


class ForeachBatchTest(ConnectTest):
    def test_each_batch_is_a_dataframe_that_can_be_used_twice(self) -> None:
        feed, detail, summary = self.feed(), self.path("detail"), self.path("summary")

        def fan_out(batch: DataFrame, batch_id: int) -> None:
            batch.persist()
            batch.withColumn("batch", F.lit(batch_id)).write.mode("append").parquet(detail)
            batch.createOrReplaceTempView("changes")
            batch.sparkSession.sql(f"SELECT {batch_id} AS batch, sum(total) AS total FROM changes").write.mode("append").json(summary)
            batch.unpersist()

        totals = self.json_stream(feed, "k string, v int").groupBy("k").agg(F.sum("v").alias("total"))
        query = self.start(totals.writeStream.outputMode("update").foreachBatch(fan_out))
        self.push(query, feed, {"k": "a", "v": 1}, {"k": "b", "v": 2})
        self.push(query, feed, {"k": "a", "v": 5})
        self.assertRows(self.spark.read.parquet(detail), [("a", 1, 0), ("b", 2, 0), ("a", 6, 1)])
        self.assertRows(self.spark.read.json(summary).select("batch", "total"), [(0, 3), (1, 6)])

    def test_a_failed_batch_is_replayed_with_the_same_id_and_rows(self) -> None:
        feed, log, outage = self.feed(), self.path("log"), self.path("outage")

        def deliver(batch: DataFrame, batch_id: int) -> None:
            numbers = sorted(row.n for row in batch.collect())
            if batch_id == 1 and os.path.exists(outage):
                raise RuntimeError("the warehouse is down")
            with open(log, "a") as out:
                print(batch_id, numbers, file=out)

        os.mkdir(outage)
        writer = self.json_stream(feed, "n int").writeStream.foreachBatch(deliver)
        query = self.start(writer, "checkpoint")
        self.push(query, feed, {"n": 1})
        feed.put({"n": 2}, {"n": 3})
        with self.assertRaisesRegex(StreamingQueryException, "the warehouse is down"):
            query.awaitTermination(WAIT_SECONDS)
        os.rmdir(outage)
        feed.put({"n": 4})
        self.start(writer, "checkpoint").processAllAvailable()
        with open(log) as written:
            self.assertEqual(written.read().splitlines(), ["0 [1]", "1 [2, 3]", "2 [4]"])


class StatefulTest(ConnectTest):
    def test_event_time_timeout_closes_visits(self) -> None:
        def visit(key: Any, frames: Iterable[pd.DataFrame], state: GroupState) -> Iterator[pd.DataFrame]:
            if state.hasTimedOut:
                clicks, _ = state.get
                state.remove()
                yield pd.DataFrame({"user": [key[0]], "clicks": [clicks], "closed": [True]})
                return
            clicks, last_ms = state.get if state.exists else (0, 0)
            for frame in frames:
                clicks += len(frame)
                last_ms = max(last_ms, int(frame["ts"].max().timestamp() * 1000))
            state.update((clicks, last_ms))
            state.setTimeoutTimestamp(last_ms + 5 * 60_000)
            yield pd.DataFrame({"user": [key[0]], "clicks": [clicks], "closed": [False]})

        feed = self.feed()
        clicks = self.json_stream(feed, "user string, ts timestamp").withWatermark("ts", "1 minute")
        visits = clicks.groupBy("user").applyInPandasWithState(
            visit, "user string, clicks long, closed boolean", "clicks long, last_ms long",
            "update", GroupStateTimeout.EventTimeTimeout,
        )
        query = self.to_memory(visits, "update")
        self.push(query, feed, {"user": "ada", "ts": at("10:00")}, {"user": "ada", "ts": at("10:01")})
        self.push(query, feed, {"user": "ada", "ts": at("10:03")})
        self.assertRows(self.sink(query), [("ada", 2, False), ("ada", 3, False)])
        self.push(query, feed, {"user": "bo", "ts": at("10:20")})
        self.assertRows(self.sink(query).filter("closed"), [("ada", 3, True)])
        self.push(query, feed, {"user": "ada", "ts": at("10:21")})
        self.assertRows(self.sink(query).filter("NOT closed").select("user", "clicks"), [("ada", 2), ("ada", 3), ("bo", 1), ("ada", 1)])

    def test_processing_time_timeout_fires_without_new_input(self) -> None:
        def heartbeat(key: Any, frames: Iterable[pd.DataFrame], state: GroupState) -> Iterator[pd.DataFrame]:
            if state.hasTimedOut:
                (beats,) = state.get
                state.remove()
                yield pd.DataFrame({"host": [key[0]], "status": ["silent"], "beats": [beats]})
                return
            beats = sum(len(frame) for frame in frames)
            state.update((beats,))
            state.setTimeoutDuration(500 if key[0] == "flaky" else 3_600_000)
            yield pd.DataFrame({"host": [key[0]], "status": ["alive"], "beats": [beats]})

        feed = self.feed()
        feed.put({"host": "flaky"}, {"host": "flaky"}, {"host": "steady"})
        statuses = self.json_stream(feed, "host string").groupBy("host").applyInPandasWithState(
            heartbeat, "host string, status string, beats long", "beats long",
            "append", GroupStateTimeout.ProcessingTimeTimeout,
        )
        # No processAllAvailable here: with this kind of timeout Spark is never idle.
        query = self.to_memory(statuses, processingTime="500 milliseconds")
        self.eventually(lambda: self.sink(query).count(), 3)
        self.assertRows(self.sink(query), [("flaky", "alive", 2), ("steady", "alive", 1), ("flaky", "silent", 2)])
