"""The state of the keys of one request, and what has been changed of it."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any

import pyarrow as pa
from pyspark.sql.types import _parse_datatype_json_string

from .channel import Header
from .tables import read, write
from .values import Misfits, arrow_type, plain, reader, writer

LATEST = (1 << 63) - 1

# A key's entries of one variable. Each holds its own key and its value, in the plain form.
Entries = dict[Hashable, tuple[Any, Any]]


def frozen(value: Any) -> Hashable:
    """Equal for the plain values that are one key in the store."""
    if isinstance(value, dict):
        return tuple(map(frozen, value.values()))
    if isinstance(value, list | tuple):
        return tuple(map(frozen, value))
    return value if value == value else "NaN"


class Variable:
    """A value, a list or a map. The entries of the first two have positions for keys."""

    def __init__(self, spec: Header, misfits: Misfits) -> None:
        entry, value = _parse_datatype_json_string(spec["entry"]), _parse_datatype_json_string(spec["value"])
        self.value_schema = value
        self.types = pa.int32(), arrow_type(entry), arrow_type(value)
        self.read_entry, self.write_entry = reader(entry), writer(entry, misfits)
        self.read, self.write = reader(value), writer(value, misfits)

    def begin(self, data: bytes) -> None:
        self._data = data
        self._entries: dict[int, Entries] | None = None
        self._changes: dict[tuple[int, Hashable], tuple[int, Any, Any]] = {}

    def entries(self, key: int) -> Entries:
        """A list's are in order."""
        if self._entries is None:
            self._entries, batch = defaultdict(dict), read(self._data)
            if batch.schema[1].type == pa.int64():
                batch = batch.sort_by("entry")
            for owner, entry, value in zip(*map(plain, batch.columns), strict=True):
                self._entries[owner][frozen(entry)] = entry, value
        return self._entries[key]

    def get(self, key: int, entry: Any) -> Any:
        found = self.entries(key).get(frozen(entry))
        return None if found is None else self.read(found[1])

    def put(self, key: int, entry: Any, value: Any) -> None:
        if value is None:
            raise ValueError("[ILLEGAL_STATE_STORE_VALUE.NULL_VALUE] State cannot be None. Clear it instead.")
        name, value = frozen(entry), self.write(value)
        self.entries(key)[name] = entry, value
        self._changes[key, name] = key, entry, value

    def remove(self, key: int, entry: Any) -> None:
        name = frozen(entry)
        if self.entries(key).pop(name, None) is not None:
            self._changes[key, name] = key, entry, None

    def clear(self, key: int) -> None:
        for entry, _ in list(self.entries(key).values()):
            self.remove(key, entry)

    def changes(self) -> Any:
        return write([pa.array([change[i] for change in self._changes.values()], t) for i, t in enumerate(self.types)])


class Timers:
    def __init__(self, data: bytes) -> None:
        self.of: dict[int, set[int]] = defaultdict(set)
        self._changes: dict[tuple[int, int], bool] = {}
        for key, at, _ in zip(*map(plain, read(data).columns), strict=True):
            self.of[key].add(at)

    def add(self, key: int, at: int) -> None:
        at = min(int(at), LATEST)
        if at not in self.of[key]:
            self.of[key].add(at)
            self._changes[key, at] = True

    def remove(self, key: int, at: int) -> None:
        at = min(int(at), LATEST)
        if at in self.of[key]:
            self.of[key].remove(at)
            self._changes[key, at] = False

    def changes(self) -> Any:
        keys, times = ([change[i] for change in self._changes] for i in (0, 1))
        return write([pa.array(keys, pa.int32()), pa.array(times, pa.int64()), pa.array(list(self._changes.values()), pa.bool_())])
