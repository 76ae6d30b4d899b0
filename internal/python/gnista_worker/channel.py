"""The frames that pass between a worker and its executor; frame.go describes them."""

import json
import os
import struct
from typing import Any

REQUESTS, REPLIES = 4, 5

Header = dict[str, Any]


class Refusal(Exception):
    """A failure that has its own condition, and whose traceback would tell nothing."""

    def __init__(self, condition: str, message: str) -> None:
        super().__init__(message)
        self.condition = condition


class Channel:
    def __init__(self) -> None:
        for file in REQUESTS, REPLIES:
            os.set_inheritable(file, False)
        self._requests = os.fdopen(REQUESTS, "rb")
        self._replies = os.fdopen(REPLIES, "wb")

    def _read(self, size: int) -> bytes:
        data = self._requests.read(size)
        if len(data) < size:
            raise BrokenPipeError("the executor is gone")
        return data

    def receive(self) -> tuple[Header, list[bytes]]:
        (count,) = struct.unpack("<I", self._read(4))
        parts = [self._read(size) for size in struct.unpack(f"<{count}I", self._read(4 * count))]
        return json.loads(parts[0]), parts[1:]

    def send(self, header: Header, *parts: Any) -> None:
        parts = (json.dumps(header).encode(), *parts)
        self._replies.write(struct.pack(f"<{len(parts) + 1}I", len(parts), *map(len, parts)))
        for part in parts:
            self._replies.write(part)
        self._replies.flush()
