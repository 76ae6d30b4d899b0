"""Spark's side of the latency benchmark: `start DIR` or `files DIR`."""

import sys

from pyspark.sql import SparkSession

task, folder = sys.argv[1:]
settings: dict[str, str | bool | int | float | None] = {
    "spark.driver.memory": "4g",
    "spark.ui.enabled": False,
    "spark.ui.showConsoleProgress": False,
    "spark.log.level": "ERROR",
    "spark.local.dir": folder,
    "spark.sql.shuffle.partitions": 2,
    "spark.sql.sources.parallelPartitionDiscovery.threshold": 1_000_000,  # or each batch starts a job to list its files
}
spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
if task == "start":
    counts = spark.readStream.schema("id BIGINT").json(f"{folder}/in").groupBy("id").count()
    writer = counts.writeStream.format("memory").queryName("counts").outputMode("complete").trigger(availableNow=True)
    writer.option("checkpointLocation", f"{folder}/checkpoint").start().awaitTermination()
    print(spark.sql("SELECT to_json(struct(id, count AS n)) FROM counts").collect()[0][0], flush=True)
else:
    events = spark.readStream.schema("id BIGINT, created TIMESTAMP").option("cleanSource", "delete").json(f"{folder}/in")
    firsts = events.withWatermark("created", "10 seconds").dropDuplicatesWithinWatermark(["id"])
    query = firsts.writeStream.format("json").option("checkpointLocation", f"{folder}/checkpoint").start(f"{folder}/out")
    print("started", flush=True)
    query.awaitTermination()
