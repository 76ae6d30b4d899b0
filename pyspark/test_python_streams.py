"""Python code in streams: foreach, and functions that keep state."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from pyspark.errors import StreamingQueryException
from pyspark.sql import Row
from pyspark.sql import functions as F
from pyspark.sql.streaming.stateful_processor import StatefulProcessor

from support import WAIT_SECONDS, ConnectTest, at, rows


def ms(clock: str) -> int:
    return int(at(clock).timestamp() * 1000)


class StreamTest(ConnectTest):
    def setUp(self) -> None:
        super().setUp()
        self.addCleanup(self.spark.conf.set, "spark.sql.shuffle.partitions", "1")
        # Spark's transformWithState needs this store. Gnista has but one.
        provider = "spark.sql.streaming.stateStore.providerClass"
        self.spark.conf.set(provider, "org.apache.spark.sql.execution.streaming.state.RocksDBStateStoreProvider")
        self.addCleanup(self.spark.conf.unset, provider)

    def lines(self, name: str) -> list[str]:
        with open(self.path(name)) as log:
            return log.read().splitlines()


class ForeachTest(StreamTest):
    def test_a_writer_is_opened_and_closed_for_each_partition_and_batch(self) -> None:
        log = self.path("log")

        class Writer:
            def open(self, partition: int, batch: int) -> bool:
                self.out = open(log, "a")
                print("open", partition, batch, file=self.out)
                return batch != 1

            def process(self, row: Row) -> None:
                print(row, 1 // row.n, file=self.out)

            def close(self, error: Exception | None) -> None:
                print("close", type(error).__name__, file=self.out)
                self.out.close()

        feed = self.feed()
        query = self.start(self.json_stream(feed, "n int").writeStream.foreach(Writer()))
        self.push(query, feed, {"n": 1}, {"n": 2})
        self.push(query, feed, {"n": 3})
        feed.put({"n": 0})
        with self.assertRaisesRegex(StreamingQueryException, "ZeroDivisionError"):
            query.awaitTermination(WAIT_SECONDS)
        batches = [
            "open 0 0",
            "Row(n=1) 1",
            "Row(n=2) 0",
            "close NoneType",
            "open 0 1",
            "close NoneType",
            "open 0 2",
            "close ZeroDivisionError",
        ]
        self.assertEqual(self.lines("log"), batches)

    def test_a_function_takes_the_updates_of_an_aggregate(self) -> None:
        feed, log = self.feed(), self.path("log")

        def note(row: Row) -> None:
            with open(log, "a") as out:
                print(*row, file=out)

        query = self.start(self.json_stream(feed, "k string").groupBy("k").count().writeStream.outputMode("update").foreach(note))
        self.push(query, feed, {"k": "a"})
        self.push(query, feed, {"k": "a"})
        self.assertEqual(self.lines("log"), ["a 1", "a 2"])

    def test_foreach_batch_keeps_its_variables_and_can_use_captured_frames_and_udfs(self) -> None:
        feed, log = self.feed(), self.path("log")
        seen: list[str] = []
        names = self.spark.createDataFrame([(1, "one"), (2, "two")], "n int, name string")

        def note(batch: Any, batch_id: int) -> None:
            seen.extend(row[0] for row in batch.join(names, "n").select(F.udf(str.upper)("name")).collect())
            with open(log, "a") as out:
                print(*seen, file=out)

        query = self.start(self.json_stream(feed, "n int").writeStream.foreachBatch(note))
        self.push(query, feed, {"n": 1})
        self.push(query, feed, {"n": 2})
        self.assertEqual(self.lines("log"), ["ONE", "ONE TWO"])


class StateTest(StreamTest):
    def run_once(self, df: Any) -> list[tuple[Any, ...]]:
        """Runs over the new input, and returns all output so far."""
        self.finish(self.start(df.writeStream.format("json").option("path", self.path("out")).trigger(once=True), "checkpoint"))
        return rows(self.spark.read.schema(df.schema).json(self.path("out")))

    def test_apply_in_pandas_sees_one_batch_at_a_time(self) -> None:
        feed = self.feed()
        query = self.to_memory(self.json_stream(feed, "k int").groupBy("k").applyInPandas(lambda frame: frame.head(1), "k int"))
        self.push(query, feed, {"k": 1}, {"k": 1})
        self.push(query, feed, {"k": 1})
        self.assertRows(self.sink(query), [(1,), (1,)])

    def test_group_state_survives_a_restart_with_more_partitions(self) -> None:
        def collect(key: Any, frames: Any, state: Any) -> Iterator[pd.DataFrame]:
            (seen,) = state.getOption or ([],)
            seen = seen + [int(v) for frame in frames for v in frame.v]
            state.update((seen,))
            yield pd.DataFrame({"k": key, "seen": [str(seen)]})

        feed = self.feed()
        groups = self.json_stream(feed, "k int, v int").groupBy("k")
        df = groups.applyInPandasWithState(collect, "k int, seen string", "seen array<int>", "append", "NoTimeout")
        feed.put(*({"k": k, "v": k} for k in range(20)))
        self.run_once(df)
        self.spark.conf.set("spark.sql.shuffle.partitions", "3")
        feed.put(*({"k": k, "v": -1} for k in range(20)))
        self.assertCountEqual(self.run_once(df), [(k, str(seen)) for k in range(20) for seen in ([k], [k, -1])])

    def test_value_list_and_map_state_survive_a_failure_and_a_restart(self) -> None:
        class Basket(StatefulProcessor):  # type: ignore[misc]
            def __init__(self, broken: bool) -> None:
                self.broken = broken

            def init(self, handle: Any) -> None:
                self.last = handle.getValueState("last", "ts timestamp")
                self.items = handle.getListState("items", "item string")
                self.counts = handle.getMapState("counts", "item string", "n int")

            def handleInputRows(self, key: Any, frames: Any, timers: Any) -> Iterator[pd.DataFrame]:
                before = self.last.get()
                for row in pd.concat(frames).sort_values("ts").itertuples():
                    self.last.update((row.ts,))
                    if row.item == "undo":
                        *rest, last = self.items.get()
                        self.items.put(rest)
                        self.counts.removeKey(last)
                    else:
                        self.items.appendValue((row.item,))
                        self.counts.updateValue((row.item,), ((self.counts.getValue((row.item,)) or (0,))[0] + 1,))
                if self.broken:
                    raise RuntimeError("the basket broke")
                counts = sorted((k[0], v[0]) for k, v in self.counts.iterator())
                text = f"{before and before[0].time()} {[item for (item,) in self.items.get()]} {counts} {timers.getCurrentWatermarkInMs()}"
                yield pd.DataFrame({"user": key, "text": [text]})

        feed = self.feed()

        def baskets(broken: bool = False) -> Any:
            groups = self.json_stream(feed, "user string, item string, ts timestamp").groupBy("user")
            return groups.transformWithStateInPandas(Basket(broken), "user string, text string", "append", "none")

        def put(*items: str) -> None:
            feed.put(*({"user": "ada", "item": item, "ts": at(f"10:0{i}")} for i, item in enumerate(items)))

        put("tea", "egg")
        self.run_once(baskets())
        put("undo", "tea", "ale")
        with self.assertRaisesRegex(StreamingQueryException, "the basket broke"):
            self.run_once(baskets(broken=True))
        self.spark.conf.set("spark.sql.shuffle.partitions", "2")
        self.run_once(baskets())
        put("undo")
        self.assertCountEqual([text for _, text in self.run_once(baskets())], [
            "None ['tea', 'egg'] [('egg', 1), ('tea', 1)] -1",
            "10:01:00 ['tea', 'tea', 'ale'] [('ale', 1), ('tea', 2)] -1",
            "10:02:00 ['tea', 'tea'] [('tea', 2)] -1",
        ])  # fmt: skip

    def test_event_timers_fire_when_the_watermark_reaches_them(self) -> None:
        class Silence(StatefulProcessor):  # type: ignore[misc]
            def init(self, handle: Any) -> None:
                self.handle = handle

            def handleInputRows(self, key: Any, rows: Any, timers: Any) -> Iterator[Row]:
                for timer in list(self.handle.listTimers()):
                    self.handle.deleteTimer(timer)
                self.handle.registerTimer(int(max(row.ts for row in rows).timestamp() * 1000) + 60_000)
                return iter([])

            def handleExpiredTimer(self, key: Any, timerValues: Any, expiredTimerInfo: Any) -> Iterator[Row]:
                listed = list(self.handle.listTimers())
                yield Row(
                    k=key[0], due=expiredTimerInfo.getExpiryTimeInMs(), mark=timerValues.getCurrentWatermarkInMs(), listed=len(listed)
                )

        feed = self.feed()
        groups = self.json_stream(feed, "k string, ts timestamp").withWatermark("ts", "0 seconds").groupBy("k")
        query = self.to_memory(groups.transformWithState(Silence(), "k string, due long, mark long, listed int", "append", "eventtime"))
        self.push(query, feed, {"k": "a", "ts": at("10:00")}, {"k": "b", "ts": at("10:00")})
        self.push(query, feed, {"k": "b", "ts": at("10:00:30")})
        self.push(query, feed, {"k": "c", "ts": at("10:01")})
        self.assertRows(self.sink(query), [("a", ms("10:01"), ms("10:01"), 1)])
        self.push(query, feed, {"k": "late", "ts": at("09:00")}, {"k": "c", "ts": at("10:05")})
        self.assertRows(self.sink(query).select("k", "due"), [("a", ms("10:01")), ("b", ms("10:01:30"))])
        (operator,) = query.lastProgress.stateOperators
        self.assertEqual((operator.operatorName, operator.numRowsTotal), ("transformWithStateInPySparkExec", 0))

    def test_processing_timers_and_ttl(self) -> None:
        class Forgetful(StatefulProcessor):  # type: ignore[misc]
            def init(self, handle: Any) -> None:
                self.handle = handle
                self.brief, self.lasting = handle.getValueState("brief", "n int", 100), handle.getListState("lasting", "n int", 3_600_000)

            def handleInputRows(self, key: Any, frames: Any, timers: Any) -> Iterator[pd.DataFrame]:
                self.brief.update((1,))
                self.lasting.appendList([(1,), (2,)])
                self.handle.registerTimer(timers.getCurrentProcessingTimeInMs() + 200)
                yield pd.DataFrame({"brief": [self.brief.exists()], "lasting": [0], "mark": [timers.getCurrentWatermarkInMs()]})

            def handleExpiredTimer(self, key: Any, timerValues: Any, expiredTimerInfo: Any) -> Iterator[pd.DataFrame]:
                yield pd.DataFrame({"brief": [self.brief.exists()], "lasting": [len(list(self.lasting.get()))], "mark": [None]})

        feed = self.feed()
        feed.put({"k": 1})
        groups = self.json_stream(feed, "k int").groupBy("k")
        df = groups.transformWithStateInPandas(Forgetful(), "brief boolean, lasting int, mark long", "update", "processingTime")
        query = self.to_memory(df, "update", processingTime="200 milliseconds")
        self.eventually(lambda: sorted(rows(self.sink(query))), [(False, 2, None), (True, 0, 0)])

    def test_initial_state_counts_once_and_output_can_be_windowed(self) -> None:
        class Balance(StatefulProcessor):  # type: ignore[misc]
            def init(self, handle: Any) -> None:
                self.total = handle.getValueState("total", "n long")

            def handleInitialState(self, key: Any, initialState: Any, timerValues: Any) -> None:
                self.total.update((initialState.opening.sum(),))

            def handleInputRows(self, key: Any, frames: Any, timers: Any) -> Iterator[pd.DataFrame]:
                frame = pd.concat(frames)
                self.total.update(((self.total.get() or (0,))[0] + frame.n.sum(),))
                yield pd.DataFrame({"k": key, "total": self.total.get(), "time": [frame.ts.max()]})

        feed = self.feed()
        opening = self.spark.createDataFrame([("a", 100), ("b", 200)], "k string, opening long").groupBy("k")
        groups = self.json_stream(feed, "k string, n long, ts timestamp").withWatermark("ts", "0 seconds").groupBy("k")
        totals = groups.transformWithStateInPandas(
            Balance(), "k string, total long, time timestamp", "append", "eventtime", opening, "time"
        )
        query = self.to_memory(totals.groupBy("k", F.window("time", "1 hour")).agg(F.max("total")).drop("window"))
        self.push(query, feed, {"k": "a", "n": 1, "ts": at("10:00")})
        self.push(query, feed, *({"k": k, "n": 2, "ts": at("10:01")} for k in "abc"))
        self.push(query, feed, {"k": "z", "n": 0, "ts": at("12:00")})
        self.assertRows(self.sink(query), [("a", 103), ("b", 202), ("c", 2)])
