"""Operating queries: triggers, progress, the query manager, listeners, observed metrics."""

import json
import uuid
from typing import Any

from pyspark.errors import IllegalArgumentException, StreamingQueryException
from pyspark.sql import Observation
from pyspark.sql import functions as F
from pyspark.sql.streaming import StreamingQueryListener

from support import WAIT_SECONDS, ConnectTest, at, printed


def batches(query: Any) -> list[tuple[int, int]]:
    return [(p.batchId, p.numInputRows) for p in query.recentProgress if p.numInputRows]


class Recorder(StreamingQueryListener):
    def __init__(self) -> None:
        self.started: list[Any] = []
        self.progress: list[Any] = []
        self.terminated: list[Any] = []

    def onQueryStarted(self, event: Any) -> None:
        self.started.append(event)

    def onQueryProgress(self, event: Any) -> None:
        self.progress.append(event.progress)

    def onQueryTerminated(self, event: Any) -> None:
        self.terminated.append(event)


class QueriesTest(ConnectTest):
    def setUp(self) -> None:
        super().setUp()
        self.numbers = self.feed()
        self.stream = self.json_stream(self.numbers, "n int")

    def test_available_now_honours_the_file_limit_and_once_does_not(self) -> None:
        self.numbers.put({"n": 1}, {"n": 2})
        self.numbers.put({"n": 3})
        self.numbers.put({"n": 4}, {"n": 5}, {"n": 6})
        stream = self.json_stream(self.numbers, "n int", maxFilesPerTrigger=1)
        for trigger, expected in ("availableNow", [(0, 2), (1, 1), (2, 3)]), ("once", [(0, 6)]):
            query = self.to_memory(stream, "append", None, **{trigger: True})
            self.finish(query)
            self.assertEqual((query.isActive, query.exception(), batches(query)), (False, None, expected))
            self.assertEqual(self.sink(query).count(), 6)

    def test_status_and_await_termination_follow_the_lifecycle(self) -> None:
        query = self.to_memory(self.stream, processingTime="500 milliseconds")
        self.push(query, self.numbers, {"n": 1})
        self.assertTrue(query.isActive)
        self.assertIs(query.awaitTermination(0.2), False)
        self.eventually(lambda: query.status["isDataAvailable"], False)
        query.stop()
        query.stop()
        self.assertFalse(query.isActive)
        self.assertEqual(query.status, {"message": "Stopped", "isDataAvailable": False, "isTriggerActive": False})
        self.finish(query)
        self.assertIsNone(query.exception())

    def test_progress_reports_rows_state_and_event_time(self) -> None:
        feed = self.feed("events")
        stream = self.json_stream(feed, "ts timestamp").withWatermark("ts", "1 minute")
        query = self.to_memory(stream.groupBy(F.window("ts", "10 minutes")).count(), "update")
        self.push(query, feed, {"ts": at("10:01")}, {"ts": at("10:03")}, {"ts": at("10:05")})
        self.push(query, feed, {"ts": at("10:21")})
        first, second = [p for p in query.recentProgress if p.numInputRows]
        self.assertEqual((first.id, first.runId, first.name), (uuid.UUID(query.id), uuid.UUID(query.runId), query.name))
        self.assertEqual((first.batchId, first.numInputRows, first.sources[0].numInputRows), (0, 3, 3))
        self.assertEqual(first.sink.numOutputRows, 1)
        self.assertEqual(first.eventTime, {
            "min": "2024-03-01T10:01:00.000Z", "avg": "2024-03-01T10:03:00.000Z",
            "max": "2024-03-01T10:05:00.000Z", "watermark": "1970-01-01T00:00:00.000Z",
        })
        self.assertEqual([(s.numRowsTotal, s.numRowsUpdated) for s in first.stateOperators], [(1, 1)])
        self.assertGreaterEqual(first.durationMs["triggerExecution"], 0)
        self.assertEqual(second["eventTime"]["watermark"], "2024-03-01T10:04:00.000Z")
        self.assertEqual(second["stateOperators"][0]["numRowsTotal"], 2)
        last = json.loads(query.lastProgress.json)
        self.assertEqual(last["eventTime"]["watermark"], "2024-03-01T10:20:00.000Z")
        self.assertEqual(last["stateOperators"][0]["numRowsTotal"], 1)

    def test_explain_prints_something_and_leaves_the_query_alone(self) -> None:
        query = self.to_memory(self.stream.filter("n > 1"))
        self.push(query, self.numbers, {"n": 1}, {"n": 2})
        for explain in query.explain, lambda: query.explain(True), self.stream.explain, self.spark.range(3).explain:
            self.assertNotEqual(printed(explain).strip(), "")
        self.push(query, self.numbers, {"n": 3})
        self.assertRows(self.sink(query), [(2,), (3,)])

    def test_a_failed_query_reports_its_exception(self) -> None:
        query = self.to_memory(self.stream.select((F.lit(10) / F.col("n")).alias("ratio")))
        self.push(query, self.numbers, {"n": 4})
        self.numbers.put({"n": 0})
        with self.assertCondition(StreamingQueryException, "STREAM_FAILED") as caught:
            query.awaitTermination(WAIT_SECONDS)
        self.assertIn("DIVIDE_BY_ZERO", str(caught.exception))
        self.assertFalse(query.isActive)
        self.assertIsInstance(query.exception(), StreamingQueryException)
        self.assertIn("DIVIDE_BY_ZERO", str(query.exception()))
        self.assertRows(self.sink(query), [(2.5,)])

    def test_manager_lists_finds_and_awaits_queries(self) -> None:
        streams = self.spark.streams
        streams.resetTerminated()
        one, two = self.to_memory(self.stream), self.to_memory(self.stream)
        self.assertCountEqual([q.name for q in streams.active], [one.name, two.name])
        self.assertEqual(streams.get(one.id).runId, one.runId)
        self.assertIs(streams.awaitAnyTermination(1), False)
        streams.get(one.id).stop()
        self.assertIs(streams.awaitAnyTermination(int(WAIT_SECONDS)), True)
        self.assertEqual([q.id for q in streams.active], [two.id])
        self.assertIsNone(streams.get(one.id))
        streams.resetTerminated()
        self.assertIs(streams.awaitAnyTermination(1), False)

    def test_a_name_is_refused_while_its_query_runs(self) -> None:
        first = self.to_memory(self.stream)
        twin = self.stream.writeStream.format("noop").queryName(first.name)
        with self.assertRaisesRegex(IllegalArgumentException, first.name):
            self.start(twin)
        self.assertTrue(first.isActive)
        first.stop()
        self.assertEqual(self.start(twin).name, first.name)

    def test_listener_sees_start_progress_metrics_and_termination(self) -> None:
        heard = Recorder()
        self.spark.streams.addListener(heard)
        self.addCleanup(self.spark.streams.removeListener, heard)
        query = self.to_memory(self.stream.observe("quality", F.count("n").alias("present"), F.sum("n").alias("total")))
        self.push(query, self.numbers, {"n": 1}, {"n": None}, {"n": 4})
        self.push(query, self.numbers, {"n": 10})
        query.stop()
        self.eventually(lambda: [e.exception for e in heard.terminated if str(e.runId) == query.runId], [None])
        self.assertEqual([(str(e.id), e.name) for e in heard.started], [(query.id, query.name)])
        mine = [p for p in heard.progress if str(p.runId) == query.runId and p.numInputRows]
        self.assertEqual([(p.batchId, p.numInputRows) for p in mine], [(0, 3), (1, 1)])
        metrics = [p.observedMetrics["quality"] for p in mine]
        self.assertEqual([(m["present"], m["total"]) for m in metrics], [(2, 5), (1, 10)])

    def test_observation_on_a_batch(self) -> None:
        seen = Observation("sizes")
        df = self.spark.range(10).observe(seen, F.count(F.lit(1)).alias("rows"), F.max("id").alias("top"))
        self.assertRows(df.filter("id < 2"), [(0,), (1,)])
        self.assertEqual(seen.get, {"rows": 10, "top": 9})
