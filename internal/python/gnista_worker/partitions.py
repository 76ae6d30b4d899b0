"""Functions that take all rows of a partition, or of a batch."""

import os
import pickle
from collections.abc import Iterator
from typing import Any

from .call import Call, Reply
from .channel import Header


class Foreach(Call):
    def pieces(self) -> Iterator[Any]:
        for batch in self.pull():
            yield from self.style.pieces(self.style.cutter(batch, self.input), 0, batch.num_rows)

    def run(self, header: Header, parts: list[bytes]) -> Reply:
        for _ in self.function(self.spec["partition"], self.pieces()):
            pass
        return {"finished": True}, []


class Map(Foreach):
    def run(self, header: Header, parts: list[bytes]) -> Reply:
        self.style.allows_more_columns = True
        output = self.output()
        output.add_all(self.function(self.pieces()))
        output.flush()
        return {"finished": True}, []


class ForeachBatch(Call):
    def load(self, code: bytes) -> tuple[Any, Any]:
        from pyspark.sql.connect.plan import LogicalPlan
        from pyspark.sql.connect.session import SparkSession

        # Each process of a session numbers its DataFrames, and those of this one must not pass for the client's.
        LogicalPlan._nextPlanId = os.getpid() << 32
        # The session comes first, because the DataFrames in the pickle look it up.
        os.environ.update(SPARK_CONNECT_MODE_ENABLED="1", SPARK_REMOTE=self.spec["url"])
        self.session = SparkSession.builder.remote(self.spec["url"]).getOrCreate()
        self.session.release_session_on_close = False
        return pickle.loads(code), None

    def run(self, header: Header, parts: list[bytes]) -> Reply:
        self.function(self.session._create_remote_dataframe(header["relation"]), header["batch"])
        return {}, []
