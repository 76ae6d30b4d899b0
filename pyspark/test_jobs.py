"""Five jobs of the kind that people run in production, end to end."""

import datetime
from decimal import Decimal

from pyspark.sql import functions as F

from support import ConnectTest, at, rows


class JobsTest(ConnectTest):
    def test_nested_json_log_etl(self) -> None:
        """Hourly run: unnest audit records, drop redeliveries, quarantine broken lines."""
        feed, table, rejects = self.feed(), self.path("table"), self.path("rejects")
        envelope = (
            "records array<struct<id:string, time:string, actor:struct<name:string, ip:string>, "
            "request:struct<path:string, status:int>, labels:map<string,string>>>"
        )
        parsed = self.spark.readStream.text(feed.path).withColumn("doc", F.from_json("value", envelope))
        good = (
            parsed.select(F.explode("doc.records").alias("r")).select("r.*")
            .select(
                "id", F.to_timestamp("time", "dd/MM/yyyy HH:mm:ss").alias("ts"),
                F.coalesce(F.lower("actor.name"), F.lit("anonymous")).alias("user"),
                F.regexp_replace("actor.ip", r"\.\d+$", ".0").alias("network"),
                F.regexp_extract("request.path", r"^/api/(\w+)", 1).alias("service"),
                (F.col("request.status") >= 500).alias("failed"), F.col("labels")["env"].alias("env"),
            )
            .withWatermark("ts", "1 day").dropDuplicates(["id", "ts"]).withColumn("day", F.to_date("ts"))
        )
        bad = parsed.filter(F.col("doc.records").isNull()).select("value")

        def run() -> None:
            for name, writer in [
                ("good", good.writeStream.format("parquet").partitionBy("day").option("path", table)),
                ("bad", bad.writeStream.format("json").option("path", rejects)),
            ]:
                self.finish(self.start(writer.trigger(availableNow=True), "checkpoint-" + name))

        def record(id: str, time: str, name: str | None, path: str, status: int, **labels: str) -> object:
            return {"id": id, "time": time, "actor": {"name": name, "ip": "192.0.2.17"},
                    "request": {"path": path, "status": status}, "labels": labels}

        redelivered = record("e2", "01/03/2024 23:59:59", None, "/api/cart/7", 503)
        feed.put({"records": [record("e1", "01/03/2024 10:00:00", "Ada", "/api/users", 200, env="prod"), redelivered]}, "<html>502")
        run()
        feed.put({"records": [redelivered, record("e3", "02/03/2024 00:00:01", "BO", "/health", 200, env="dev")]}, {"records": []})
        run()
        march = [datetime.date(2024, 3, day) for day in (1, 2)]
        self.assertRows(self.spark.read.parquet(table), [
            ("e1", at("10:00"), "ada", "192.0.2.0", "users", False, "prod", march[0]),
            ("e2", at("23:59:59"), "anonymous", "192.0.2.0", "cart", True, None, march[0]),
            ("e3", datetime.datetime(2024, 3, 2, 0, 0, 1), "bo", "192.0.2.0", "", False, "dev", march[1]),
        ])
        self.assertRows(self.spark.read.json(rejects), [("<html>502",)])

    def test_stock_windows(self) -> None:
        """One-minute candles from CSV trades, with a restart in the middle of a candle."""
        feed, out = self.feed(), self.path("candles")
        trades = self.spark.readStream.schema("symbol string, ts timestamp, price decimal(10,2), size int").csv(feed.path)
        candles = (
            trades.withWatermark("ts", "10 seconds").groupBy("symbol", F.window("ts", "1 minute"))
            .agg(
                F.min_by("price", "ts").alias("open"), F.max("price").alias("high"), F.min("price").alias("low"),
                F.max_by("price", "ts").alias("close"), F.sum("size").alias("volume"),
                F.round(F.sum(F.col("price") * F.col("size")) / F.sum("size"), 2).alias("vwap"),
            )
            .withColumn("minute", F.date_format("window.start", "HH:mm")).drop("window")
        )
        writer = candles.writeStream.format("parquet").option("path", out)
        query = self.start(writer, "checkpoint")
        self.push(query, feed, "ACME,2024-03-01 09:30:05,10.00,100", "ACME,2024-03-01 09:30:40,12.00,50",
                  "BOLT,2024-03-01 09:30:41,5.25,10")
        query.stop()
        query = self.start(writer, "checkpoint")
        self.push(query, feed, "ACME,2024-03-01 09:30:35,9.00,150", "ACME,2024-03-01 09:31:20,11.00,20")
        self.push(query, feed, "ACME,2024-03-01 09:30:59,99.00,1", "BOLT,2024-03-01 09:33:00,5.00,1")

        def candle(symbol: str, minute: str, prices: str, volume: int, vwap: str) -> object:
            return (symbol, *map(Decimal, prices.split()), volume, Decimal(vwap), minute)

        self.assertRows(self.spark.read.parquet(out), [
            candle("ACME", "09:30", "10 12 9 12", 300, "9.83"),
            candle("BOLT", "09:30", "5.25 5.25 5.25 5.25", 10, "5.25"),
            candle("ACME", "09:31", "11 11 11 11", 20, "11"),
        ])

    def test_ad_impressions_joined_to_clicks(self) -> None:
        """Clicks count for ten minutes; an unclicked impression appears once that is certain."""
        shown, clicked = self.feed("impressions"), self.feed("clicks")
        impressions = self.json_stream(shown, "ad string, campaign string, shown timestamp").withWatermark("shown", "1 minute")
        clicks = self.json_stream(clicked, "click_ad string, clicked timestamp").withWatermark("clicked", "2 minutes")
        attributed = impressions.join(
            clicks, F.expr("click_ad = ad AND clicked BETWEEN shown AND shown + INTERVAL 10 MINUTES"), "leftOuter"
        ).select("ad", "campaign", (F.unix_timestamp("clicked") - F.unix_timestamp("shown")).alias("delay"))
        query = self.to_memory(attributed)
        self.push(query, shown, *[
            {"ad": ad, "campaign": campaign, "shown": at("10:00")}
            for ad, campaign in [("a1", "shoes"), ("a2", "shoes"), ("a3", "hats")]
        ])
        self.push(query, clicked, {"click_ad": "a1", "clicked": at("10:00:45")}, {"click_ad": "a3", "clicked": at("10:11")})
        self.push(query, shown, {"ad": "a4", "campaign": "hats", "shown": at("11:00")})
        self.assertRows(self.sink(query), [("a1", "shoes", 45)])  # the click stream holds the watermark back
        self.push(query, clicked, {"click_ad": "a4", "clicked": at("11:00:05")})
        self.assertRows(self.sink(query), [("a1", "shoes", 45), ("a2", "shoes", None), ("a3", "hats", None), ("a4", "hats", 5)])
        click_rate = self.sink(query).groupBy("campaign").agg(F.count("delay") / F.count("*"))
        self.assertRows(click_rate, [("shoes", 0.5), ("hats", 0.5)])

    def test_word_count(self) -> None:
        feed = self.feed()
        words = (
            self.spark.readStream.text(feed.path)
            .select(F.explode(F.split(F.lower("value"), r"[^\p{L}']+")).alias("word"))
            .filter((F.length("word") > 0) & ~F.col("word").isin("a", "the"))
        )
        query = self.to_memory(words.groupBy("word").count(), "complete")

        def top(n: int) -> object:
            return rows(self.sink(query).orderBy(F.desc("count"), "word").limit(n))

        self.push(query, feed, "The river feeds the mill.", "", "A mill, a river -- a café!")
        self.assertEqual(top(3), [("mill", 2), ("river", 2), ("café", 1)])
        self.push(query, feed, "CAFÉ? Café. It's   the river's café")
        self.assertEqual(top(9), [("café", 4), ("mill", 2), ("river", 2), ("feeds", 1), ("it's", 1), ("river's", 1)])

    def test_device_signal(self) -> None:
        """Enrich readings from a registry, average per 5 minutes, roll up per site per 15."""
        registry, feed = self.feed("registry"), self.feed()
        registry.put("device,site", "d1,north", "d2,north", "d3,south")
        sites = self.spark.read.csv(registry.path, header=True)
        readings = self.json_stream(feed, "device string, ts timestamp, signal int").withWatermark("ts", "1 minute")
        per_device = (
            readings.filter(F.col("signal").between(-120, 0)).join(sites, "device")
            .groupBy("site", "device", F.window("ts", "5 minutes")).agg(F.avg("signal").alias("level"))
        )
        per_site = per_device.groupBy("site", F.window("window", "15 minutes")).agg(
            F.min("level").alias("worst"), F.count_if(F.col("level") < -80).alias("weak"), F.count("*").alias("slots")
        )
        query = self.to_memory(per_site.select("site", "window.start", "worst", "weak", "slots"))

        def reading(device: str, clock: str, signal: int) -> object:
            return {"device": device, "ts": at(clock), "signal": signal}

        self.push(query, feed, reading("d1", "10:01", -60), reading("d1", "10:02", -70), reading("d2", "10:03", -90),
                  reading("d3", "10:03", 999), reading("stranger", "10:04", -100))
        self.push(query, feed, reading("d2", "10:04", -95), reading("d1", "10:07", -85), reading("d3", "10:12", -50))
        self.assertRows(self.sink(query), [])
        self.push(query, feed, reading("d1", "10:20", -60))
        self.assertRows(self.sink(query), [("north", at("10:00"), -92.5, 2, 3), ("south", at("10:00"), -50.0, 0, 1)])
