"""What happens around a job's rows: deaths, stops, restarts, progress and the classes of errors."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from pyspark.errors import AnalysisException, IllegalArgumentException, UnknownException
from pyspark.errors.exceptions.connect import SparkException
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from support import ConnectTest, at, kept

EVENTS = "k string, t timestamp, v long"


def event(key: str, clock: str, value: int = 1) -> dict[str, Any]:
    return {"k": key, "t": at(clock), "v": value}


class DeathsTest(ConnectTest):
    def test_a_dead_worker_is_a_retry_that_counts_each_row_once(self) -> None:
        feed, mark = self.feed(), self.path("died")

        def die_once(key: Any, frames: Any, state: Any) -> Iterator[Any]:
            total = (state.get[0] if state.exists else 0) + sum(int(frame.v.sum()) for frame in frames)
            state.update((total,))
            yield pd.DataFrame({"total": [total]})
            if total > 1 and not os.path.exists(mark):
                os.mkdir(mark)
                os.kill(os.getpid(), 9)

        groups = self.json_stream(feed, EVENTS).groupBy("k")
        query = self.to_memory(groups.applyInPandasWithState(die_once, "total long", "total long", "append", "NoTimeout"))
        self.push(query, feed, event("a", "10:00"))
        self.push(query, feed, event("a", "10:01", 5))
        self.assertRows(self.sink(query), [(1,), (6,)])
        self.assertTrue(os.path.exists(mark))
        self.assertEqual(query.lastProgress.stateOperators[0].numRowsTotal, 1)

    def test_a_query_outlives_its_client(self) -> None:
        feed, out = self.feed(), self.path("out")
        client = f"""import os, pyspark.sql
spark = pyspark.sql.SparkSession.builder.getOrCreate()
spark.readStream.text({feed.path!r}).writeStream.foreachBatch(lambda batch, _: batch.write.text({out!r})).start()
print(spark.session_id, end="", flush=True)
os._exit(0)"""
        session = subprocess.check_output([sys.executable, "-c", client], text=True)
        again = kept(SparkSession.builder.remote(f"{os.environ['SPARK_REMOTE']}/;session_id={session}").create())
        (query,) = again.streams.active
        self.addCleanup(query.stop)
        self.push(query, feed, "a line")
        self.assertRows(self.spark.read.text(out), [("a line",)])

    def test_a_stop_does_not_wait_for_a_batch_function(self) -> None:
        feed, mark = self.feed(), self.path("begun")

        def hang(batch: Any, number: int) -> None:
            os.mkdir(mark)
            time.sleep(86_400)

        feed.put(event("a", "10:00"))
        query = self.start(self.json_stream(feed, EVENTS).writeStream.foreachBatch(hang))
        self.eventually(lambda: os.path.exists(mark), True)
        query.stop()
        self.assertIsNone(query.exception())


class ProgressTest(ConnectTest):
    def test_rows_of_state_are_those_that_count(self) -> None:
        feed = self.feed()
        events = self.json_stream(feed, EVENTS).withWatermark("t", "1 minute")
        query = self.to_memory(events.groupBy(F.window("t", "10 minutes"), "k").count(), "update")
        self.push(query, feed, event("a", "10:00"), event("b", "10:00"))
        self.push(query, feed, event("a", "10:01"), event("a", "10:10"))
        self.assertEqual(query.lastProgress.stateOperators[0].numRowsTotal, 3)
        self.push(query, feed, event("a", "10:15"))
        self.eventually(lambda: query.lastProgress.stateOperators[0].numRowsTotal, 1)
        self.assertEqual(sum(p.stateOperators[0].numRowsRemoved for p in query.recentProgress), 2)
        phases = {"addBatch", "commitOffsets", "getBatch", "latestOffset", "queryPlanning", "triggerExecution", "walCommit"}
        self.assertEqual(set(query.recentProgress[0].durationMs), phases)

    def test_each_way_to_drop_duplicates_has_its_name(self) -> None:
        feed = self.feed()
        feed.put(event("a", "10:00"))
        events = self.json_stream(feed, EVENTS).withWatermark("t", "1 minute")
        for name, drop in ("dedupe", events.dropDuplicates), ("dedupeWithinWatermark", events.dropDuplicatesWithinWatermark):
            query = self.to_memory(drop(["k"]), availableNow=True)
            self.finish(query)
            self.assertEqual(query.lastProgress.stateOperators[0].operatorName, name)


class EdgesTest(ConnectTest):
    def test_options_of_csv_that_other_formats_pass_over(self) -> None:
        for kind in "json", "parquet":
            self.spark.range(2).write.save(self.path(kind), kind, header=True)
            self.assertRows(self.spark.read.load(self.path(kind), kind, header=True, inferSchema=True), [(0,), (1,)])
        with self.assertCondition(IllegalArgumentException, "INVALID_OPTIONS"):
            self.spark.read.load(self.path("json"), "json", sep=";").collect()

    def test_a_write_of_no_rows_keeps_its_columns(self) -> None:
        nothing = self.spark.range(0)
        self.spark.range(2).write.parquet(self.path("p"))
        nothing.write.parquet(self.path("p"), mode="overwrite")
        nothing.write.parquet(self.path("p"), mode="append")
        nothing.write.csv(self.path("c"), header=True)
        for back in self.spark.read.parquet(self.path("p")), self.spark.read.csv(self.path("c"), header=True):
            self.assertEqual((back.columns, back.count()), (["id"], 0))

    def test_errors_have_sparks_classes(self) -> None:
        Path(self.path("bad")).write_text("x\n")
        stream = self.json_stream(self.feed(), EVENTS)
        for kind in "csv", "json":
            with self.assertCondition(SparkException, "FAILED_READ_FILE.NO_HINT"):
                self.spark.read.load(self.path("bad"), kind, "a int", mode="FAILFAST").collect()
        with self.assertCondition(SparkException, "MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION"):
            self.spark.range(1).select(F.from_json(F.lit("x"), "a int", {"mode": "FAILFAST"})).collect()
        with self.assertCondition(UnknownException, "DATA_SOURCE_NOT_FOUND"):
            self.spark.read.format("nope").load().collect()
        with self.assertCondition(AnalysisException, "CANNOT_PARSE_INTERVAL"):
            _ = stream.withWatermark("t", "x").schema
        with self.assertCondition(IllegalArgumentException, "STREAMING_OUTPUT_MODE.INVALID"):
            stream.writeStream.outputMode("x").format("noop").start()
        with self.assertRaisesRegex(AnalysisException, "queryName"):
            stream.writeStream.format("memory").start()
