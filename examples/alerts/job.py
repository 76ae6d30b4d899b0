"""Reports each device whose signal falls to a new low, from the made-up readings of examples/signals.

Run it from the top folder: driver run examples/alerts/job.py
"""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from pyspark.sql.streaming.stateful_processor import StatefulProcessor


class NewLows(StatefulProcessor):  # type: ignore[misc]
    def init(self, handle: Any) -> None:
        self.lowest = handle.getValueState("lowest", "dbm int")

    def handleInputRows(self, key: Any, rows: Iterator[pd.DataFrame], timerValues: Any) -> Iterator[pd.DataFrame]:
        weakest = pd.concat(rows).nsmallest(1, "dbm")
        dbm = weakest["dbm"].item()
        if not self.lowest.exists() or dbm < self.lowest.get()[0]:
            self.lowest.update((dbm,))
            yield weakest


spark = SparkSession.builder.appName("alerts").master("local[2]").config("spark.sql.session.timeZone", "UTC").getOrCreate()
schema = "device string, dbm int, ts timestamp"
quality = F.udf(lambda dbm: "poor" if dbm < -85 else "fair" if dbm < -60 else "good")

readings = spark.readStream.schema(schema).option("maxFilesPerTrigger", 1).json("examples/signals/in")
lows = readings.groupBy("device").transformWithStateInPandas(NewLows(), schema, "append", "none")
lows.withColumn("quality", quality("dbm")).writeStream.format("console").trigger(availableNow=True).start().awaitTermination()
