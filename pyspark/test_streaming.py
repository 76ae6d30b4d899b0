"""What streaming queries compute: sources, event time, state, joins, sinks, restarts."""

import socket

from pyspark.sql import functions as F

from support import WAIT_SECONDS, ConnectTest, at, unique

EVENTS = "k string, ts timestamp, v int"


def event(k: str, clock: str, v: int = 1) -> object:
    return {"k": k, "ts": at(clock), "v": v}


class SourcesAndSinksTest(ConnectTest):
    def test_file_stream_into_memory_sink_queried_with_sql(self) -> None:
        feed = self.feed()
        stream = self.json_stream(feed, EVENTS).filter("v > 0").select("k", (F.col("v") * 2).alias("twice"))
        self.assertTrue(stream.isStreaming)
        query = self.to_memory(stream)
        totals = f"SELECT k, sum(twice) FROM {query.name} GROUP BY k"
        self.assertFalse(self.sink(query).isStreaming)
        self.assertRows(self.spark.sql(totals), [])
        self.push(query, feed, event("a", "10:00", 1), event("b", "10:00", -1))
        self.assertRows(self.spark.sql(totals), [("a", 2)])
        self.push(query, feed, event("a", "10:01", 2), event("b", "10:01", 5))
        self.assertRows(self.spark.sql(totals), [("a", 6), ("b", 10)])

    def test_rate_micro_batch_source(self) -> None:
        stream = (
            self.spark.readStream.format("rate-micro-batch")
            .options(rowsPerBatch=3, startTimestamp=0, advanceMillisPerBatch=60_000).load()
        )
        self.assertEqual(stream.dtypes, [("timestamp", "timestamp"), ("value", "bigint")])
        query = self.to_memory(stream.filter("value < 6"), processingTime="200 milliseconds")
        self.eventually(lambda: self.sink(query).count(), 6)
        query.stop()
        self.assertRows(
            self.sink(query).select("value", F.unix_seconds("timestamp")),
            [(0, 0), (1, 0), (2, 0), (3, 60), (4, 60), (5, 60)],
        )

    def test_socket_source(self) -> None:
        server = socket.create_server(("127.0.0.1", 0))
        self.addCleanup(server.close)
        server.settimeout(WAIT_SECONDS)
        lines = self.spark.readStream.format("socket").options(host="127.0.0.1", port=server.getsockname()[1]).load()
        query = self.to_memory(lines.groupBy("value").count(), "complete")
        peer, _ = server.accept()
        self.addCleanup(peer.close)
        peer.sendall(b"red\ngreen\nred\nbl")
        self.eventually(lambda: dict(self.sink(query).collect()), {"red": 2, "green": 1})
        peer.sendall(b"ue\nred\n")
        self.eventually(lambda: dict(self.sink(query).collect()), {"red": 3, "green": 1, "blue": 1})
        query.stop()

    def test_sql_over_a_streaming_view(self) -> None:
        feed, view = self.feed(), unique("events")
        self.json_stream(feed, EVENTS).createOrReplaceTempView(view)
        top = self.spark.sql(f"SELECT k, sum(v) AS total FROM {view} GROUP BY k ORDER BY total DESC LIMIT 2")
        self.assertTrue(top.isStreaming)
        query = self.to_memory(top, "complete")
        self.push(query, feed, event("a", "10:00", 5), event("b", "10:00", 3), event("c", "10:00", 1))
        self.assertRows(self.sink(query), [("a", 5), ("b", 3)])
        self.push(query, feed, event("c", "10:01", 9))
        self.assertRows(self.sink(query), [("c", 10), ("a", 5)])

    def test_parquet_sink_restart_writes_each_row_once(self) -> None:
        feed, out = self.feed(), self.path("out")
        writer = self.json_stream(feed, EVENTS).writeStream.format("parquet").partitionBy("k").option("path", out)
        first = self.start(writer, "checkpoint")
        self.push(first, feed, event("a", "10:00", 1), event("b", "10:01", 2))
        first.stop()
        feed.put(event("a", "10:02", 3))
        second = self.start(writer, "checkpoint")
        second.processAllAvailable()
        self.assertEqual(second.id, first.id)
        self.assertNotEqual(second.runId, first.runId)
        self.assertEqual([(p.batchId, p.numInputRows) for p in second.recentProgress if p.numInputRows], [(1, 1)])
        self.assertRows(
            self.spark.read.parquet(out).select("k", "ts", "v"),
            [("a", at("10:00"), 1), ("b", at("10:01"), 2), ("a", at("10:02"), 3)],
        )

    def test_restart_keeps_aggregation_state(self) -> None:
        feed = self.feed()
        totals = self.json_stream(feed, EVENTS).groupBy("k").sum("v")
        feed.put(event("a", "10:00", 1), event("b", "10:00", 2))
        self.finish(self.to_memory(totals, "complete", "checkpoint", availableNow=True))
        feed.put(event("a", "10:01", 10))
        query = self.to_memory(totals, "complete", "checkpoint", availableNow=True)
        self.finish(query)
        self.assertRows(self.sink(query), [("a", 11), ("b", 2)])
        self.assertEqual(sum(p.numInputRows for p in query.recentProgress), 1)


class StateTest(ConnectTest):
    def setUp(self) -> None:
        super().setUp()
        self.events = self.feed()
        self.stream = self.json_stream(self.events, EVENTS)

    def test_update_mode_emits_changes_and_complete_mode_everything(self) -> None:
        totals = self.stream.groupBy("k").agg(F.sum("v"))
        update, complete = self.to_memory(totals, "update"), self.to_memory(totals, "complete")
        for batch in [event("a", "10:00", 1), event("b", "10:00", 2)], [event("a", "10:01", 4)]:
            self.push(update, self.events, *batch)
            complete.processAllAvailable()
        self.assertRows(self.sink(update), [("a", 1), ("b", 2), ("a", 5)])
        self.assertRows(self.sink(complete), [("a", 5), ("b", 2)])

    def test_append_mode_window_closes_once_and_ignores_late_rows(self) -> None:
        counts = self.stream.withWatermark("ts", "5 minutes").groupBy(F.window("ts", "10 minutes")).count()
        query = self.to_memory(counts.select("window.start", "window.end", "count"))
        self.push(query, self.events, event("a", "10:01"), event("a", "10:12"))
        self.assertRows(self.sink(query), [])
        self.push(query, self.events, event("out of order", "10:08"), event("a", "10:16"))
        first = (at("10:00"), at("10:10"), 2)
        self.assertRows(self.sink(query), [first])
        self.push(query, self.events, event("too late", "10:02"), event("a", "10:30"))
        self.assertRows(self.sink(query), [first, (at("10:10"), at("10:20"), 2)])
        self.assertEqual(sum(s.numRowsDroppedByWatermark for p in query.recentProgress for s in p.stateOperators), 1)

    def test_sliding_windows(self) -> None:
        sums = self.stream.groupBy(F.window("ts", "10 minutes", "5 minutes")).agg(F.sum("v").alias("total"))
        query = self.to_memory(sums, "complete")
        self.push(query, self.events, event("a", "10:02", 1), event("a", "10:05", 10))
        self.assertRows(
            self.sink(query).select("window.start", "total"), [(at("09:55"), 1), (at("10:00"), 11), (at("10:05"), 10)]
        )

    def test_session_windows_merge_across_batches(self) -> None:
        sessions = self.stream.withWatermark("ts", "10 minutes").groupBy("k", F.session_window("ts", "5 minutes")).count()
        query = self.to_memory(sessions.select("k", "session_window.start", "session_window.end", "count"))
        self.push(query, self.events, event("a", "10:00"), event("a", "10:08"), event("b", "10:00"), event("b", "10:08"))
        self.push(query, self.events, event("a", "10:04"))
        self.assertRows(self.sink(query), [])
        self.push(query, self.events, event("c", "11:00"))
        self.assertRows(self.sink(query), [
            ("a", at("10:00"), at("10:13"), 3), ("b", at("10:00"), at("10:05"), 1), ("b", at("10:08"), at("10:13"), 1),
        ])

    def test_drop_duplicates_keeps_the_first_arrival(self) -> None:
        query = self.to_memory(self.stream.dropDuplicates(["k"]).select("k", "v"))
        self.push(query, self.events, event("a", "10:00", 1), event("a", "10:00", 1), event("b", "10:00", 2))
        self.push(query, self.events, event("a", "23:00", 9), event("c", "23:00", 3))
        self.assertRows(self.sink(query), [("a", 1), ("b", 2), ("c", 3)])
        self.assertEqual(query.lastProgress.stateOperators[0].numRowsTotal, 3)

    def test_drop_duplicates_within_watermark_forgets_old_keys(self) -> None:
        once = self.stream.withWatermark("ts", "10 minutes").dropDuplicatesWithinWatermark(["k"])
        query = self.to_memory(once.select("k", "v"))
        self.push(query, self.events, event("a", "10:00", 1))
        self.push(query, self.events, event("a", "10:03", 2))
        self.push(query, self.events, event("b", "11:00", 3))
        self.push(query, self.events, event("a", "11:01", 4))
        self.assertRows(self.sink(query), [("a", 1), ("b", 3), ("a", 4)])

    def test_stream_static_join(self) -> None:
        names = self.spark.createDataFrame([("a", "Alpha"), ("z", "Zulu")], "k string, label string")
        query = self.to_memory(self.stream.join(names, "k", "left").select("k", "v", "label"))
        self.push(query, self.events, event("a", "10:00", 1), event("b", "10:00", 2))
        self.push(query, self.events, event("a", "10:01", 3))
        self.assertRows(self.sink(query), [("a", 1, "Alpha"), ("b", 2, None), ("a", 3, "Alpha")])

    def test_stream_stream_inner_join_matches_in_either_order(self) -> None:
        replies = self.feed("replies")
        left, right = self.stream, self.json_stream(replies, EVENTS)
        query = self.to_memory(left.join(right, left["k"] == right["k"]).select(left["k"], left["v"], right["v"].alias("reply")))
        self.push(query, self.events, event("a", "10:00", 1))
        self.assertRows(self.sink(query), [])
        self.push(query, replies, event("a", "10:01", 10), event("b", "10:01", 20))
        self.push(query, self.events, event("b", "10:02", 2), event("a", "10:02", 3), event("c", "10:02", 4))
        self.assertRows(self.sink(query), [("a", 1, 10), ("b", 2, 20), ("a", 3, 10)])
