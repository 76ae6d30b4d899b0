"""What all kinds of function share."""

import json
import pickle
from collections.abc import Iterator
from typing import Any

from pyspark.sql.types import _parse_datatype_json_string

from .channel import Channel, Header
from .tables import Arrow, Output, Pandas, Rows, Style, read
from .values import Misfits

Reply = tuple[Header, list[Any]]

ARROW_KINDS = {207, 209, 210, 215, 250, 251, 252}
ROW_KINDS = {-1, 100, 101, 213, 214, 300, 301}


class Call:
    """One use of a function by a task, which has its own copy of the function."""

    def __init__(self, channel: Channel, spec: Header, code: bytes) -> None:
        self.channel, self.spec = channel, spec
        self.misfits = Misfits()
        kind = Arrow if spec["eval"] in ARROW_KINDS else Rows if spec["eval"] in ROW_KINDS else Pandas
        self.style: Style = kind(spec["settings"], self.misfits)
        self.function, self.returns = self.load(code)
        self.input = self.schema("input")
        self.prepare()

    def load(self, code: bytes) -> tuple[Any, Any]:
        function, returns, *_ = pickle.loads(code)
        return function, returns

    def schema(self, name: str) -> Any:
        return _parse_datatype_json_string(self.spec.get(name) or json.dumps({"type": "struct", "fields": []}))

    def prepare(self) -> None:
        """Runs before the first request."""

    def run(self, header: Header, parts: list[bytes]) -> Reply:
        raise NotImplementedError

    def finish(self) -> None:
        """Runs at the end of a task that has succeeded so far."""

    def warning(self) -> str:
        return self.misfits.describe(self.spec["name"])

    def output(self) -> Output:
        return Output(self.channel, self.style, self.returns)

    def pull(self) -> Iterator[Any]:
        """The batches of the task's partition. Asking for one ends the turn, and the next request brings it."""
        while True:
            self.channel.send({})
            header, parts = self.channel.receive()
            if header["op"] == "fail":
                raise RuntimeError(header["error"])
            if not parts:
                return
            yield read(parts[0])
