"""Sessions, interruption, and the parts of streaming that other programs lean on."""

import os
import threading
from typing import Any

from pyspark.errors import AnalysisException, PySparkException, StreamingQueryException
from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from pyspark.sql.streaming import StreamingQueryListener

from support import WAIT_SECONDS, ConnectTest, at, connect, kept, unique


class Ends(StreamingQueryListener):
    def __init__(self) -> None:
        self.events: list[Any] = []

    def onQueryStarted(self, event: Any) -> None:
        pass

    def onQueryProgress(self, event: Any) -> None:
        pass

    def onQueryTerminated(self, event: Any) -> None:
        self.events.append(event)


class SessionsTest(ConnectTest):
    def test_a_builder_names_and_configures_its_session(self) -> None:
        builder = SparkSession.builder.remote(os.environ["SPARK_REMOTE"]).appName("mine").config("spark.sql.shuffle.partitions", 3)
        other = kept(builder.create())
        self.addCleanup(other.stop)
        self.assertEqual(other.conf.get("spark.sql.shuffle.partitions"), "3")
        self.assertEqual(other.conf.getAll["spark.sql.shuffle.partitions"], "3")
        self.assertTrue(other.conf.isModifiable("spark.sql.session.timeZone"))

    def test_a_tag_interrupts_its_query(self) -> None:
        other, failures = connect(), []
        self.addCleanup(other.stop)

        def work() -> None:
            other.addTag("slow")
            try:
                other.range(0, 10**15, 1, 1).select(F.max(F.hash("id"))).collect()
            except PySparkException as error:
                failures.append(str(error))

        worker = threading.Thread(target=work)
        worker.start()
        self.eventually(lambda: len(other.interruptTag("slow")), 1)
        worker.join()
        self.assertIn("OPERATION_CANCELED", failures[0])

    def test_an_iterator_can_be_left_early(self) -> None:
        self.assertEqual(next(self.spark.range(10**7).toLocalIterator()).id, 0)
        self.assertEqual(self.spark.range(10**6).tail(1)[0].id, 999_999)


class StreamsTest(ConnectTest):
    def setUp(self) -> None:
        super().setUp()
        self.numbers = self.feed()
        self.stream = self.json_stream(self.numbers, "n int, ts timestamp")

    def test_each_batch_draws_new_random_values(self) -> None:
        query = self.to_memory(self.stream.select(F.rand(), F.uuid()))
        for n in range(3):
            self.push(query, self.numbers, {"n": n})
        self.assertEqual([len(set(column)) for column in zip(*self.sink(query).collect(), strict=True)], [3, 3])

    def test_from_one_table_into_another(self) -> None:
        name = unique("t")
        self.addCleanup(self.spark.sql, f"DROP TABLE IF EXISTS {name}")
        first = self.stream.writeStream.toTable(name, checkpointLocation=self.path("checkpoint"))
        self.addCleanup(first.stop)
        self.push(first, self.numbers, {"n": 1})
        second = self.to_memory(self.spark.readStream.table(name).select("n"))
        self.push(first, self.numbers, {"n": 2})
        second.processAllAvailable()
        self.assertRows(self.sink(second), [(1,), (2,)])

    def test_a_failure_reaches_listeners_and_any_wait(self) -> None:
        other, heard = connect(), Ends()
        self.addCleanup(other.stop)
        other.streams.addListener(heard)
        self.addCleanup(other.streams.removeListener, heard)
        self.numbers.put({"n": 0})
        query = self.to_memory(other.readStream.schema("n int").json(self.numbers.path).select(1 / F.col("n")))
        with self.assertRaisesRegex(StreamingQueryException, "DIVIDE_BY_ZERO"):
            other.streams.awaitAnyTermination(int(WAIT_SECONDS))
        self.eventually(lambda: ["DIVIDE_BY_ZERO" in e.exception for e in heard.events], [True])
        self.assertIn("Terminated with exception", query.status["message"])

    def test_a_watermark_survives_edits_of_its_frame(self) -> None:
        marked = self.stream.withWatermark("ts", "1 minute").withColumnRenamed("ts", "at").fillna(0).toDF("m", "at").alias("e")
        query = self.to_memory(marked.groupBy(F.window("at", "10 minutes").alias("w")).sum("m").select("w.start", "sum(m)"))
        self.push(query, self.numbers, {"n": 2, "ts": at("10:01")}, {"ts": at("10:02")}, {"n": 1, "ts": at("10:30")})
        self.assertRows(self.sink(query), [(at("10:00"), 2)])

    def test_a_stream_joined_to_itself_and_to_a_cached_table(self) -> None:
        names = self.spark.createDataFrame([(1, "one")], "n int, name string").cache()
        query = self.to_memory(self.stream.select("n").union(self.stream.select(F.col("n") + 1)).join(names, "n"))
        self.push(query, self.numbers, {"n": 0})
        names.unpersist()
        self.push(query, self.numbers, {"n": 1})
        self.assertRows(self.sink(query), [(1, "one"), (1, "one")])

    def test_progress_before_and_after_the_first_data(self) -> None:
        query = self.to_memory(self.stream)
        query.processAllAvailable()
        self.assertEqual([p.numInputRows for p in query.recentProgress if p.numInputRows], [])
        self.push(query, self.numbers, {"n": 1})
        self.assertIn(self.numbers.path, query.lastProgress.sources[0].description)

    def test_what_a_stream_cannot_do(self) -> None:
        for action in self.stream.count, self.stream.show, lambda: self.stream.write.json(self.path("out")):
            self.assertRaises(AnalysisException, action)
        for frame in self.stream.orderBy("n"), self.stream.join(self.stream.selectExpr("n AS m"), F.expr("n = m"), "left"):
            self.assertRaises(AnalysisException, self.to_memory, frame)
        with self.assertRaises(AnalysisException):
            self.stream.writeStream.format("json").start(self.path("out"))
