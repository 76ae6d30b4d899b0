"""transformWithState: runs a StatefulProcessor with a handle whose state is already in this process."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pyspark.sql.streaming.stateful_processor import ExpiredTimerInfo, TimerValues

from .call import Call, Reply
from .channel import Header
from .grouped import Group, Stateful
from .store import Entries, Timers, Variable
from .tables import Output

WRONG_PHASE = "[STATEFUL_PROCESSOR_CANNOT_PERFORM_OPERATION_WITH_INVALID_HANDLE_STATE]"
MAX_VARIABLES = 1024
MAX_TTL_MS = 200 * 365 * 86_400_000


class State:
    def __init__(self, handle: "Handle", name: str) -> None:
        self._handle, self._name = handle, name

    @property
    def _key(self) -> int:
        if self._handle.key is None:
            raise RuntimeError(f"{WRONG_PHASE} {self._name} has no key in init or close.")
        return self._handle.key

    @property
    def _variable(self) -> Variable:
        _ = self._key
        return self._handle.variables[self._name]

    @property
    def _entries(self) -> Entries:
        return self._variable.entries(self._key)

    def _values(self) -> Iterator[Any]:
        return iter([tuple(self._variable.read(value)) for _, value in self._entries.values()])

    def exists(self) -> bool:
        return bool(self._entries)

    def clear(self) -> None:
        self._variable.clear(self._key)


class ValueState(State):
    def get(self) -> Any:
        return next(self._values(), None)

    def update(self, newValue: Any) -> None:
        self._variable.put(self._key, 0, newValue)


class ListState(State):
    def get(self) -> Iterator[Any]:
        return self._values()

    def put(self, newState: Iterable[Any]) -> None:
        values = list(newState)
        self.clear()
        self.appendList(values)

    def appendValue(self, newState: Any) -> None:
        last, _ = next(reversed(self._entries.values()), (-1, None))
        self._variable.put(self._key, last + 1, newState)

    def appendList(self, newState: Iterable[Any]) -> None:
        for value in newState:
            self.appendValue(value)


class MapState(State):
    def getValue(self, key: Any) -> Any:
        return self._variable.get(self._key, self._variable.write_entry(key))

    def containsKey(self, key: Any) -> bool:
        return self.getValue(key) is not None

    def updateValue(self, key: Any, value: Any) -> None:
        self._variable.put(self._key, self._variable.write_entry(key), value)

    def removeKey(self, key: Any) -> None:
        self._variable.remove(self._key, self._variable.write_entry(key))

    def keys(self) -> Iterator[Any]:
        return iter([tuple(self._variable.read_entry(entry)) for entry, _ in self._entries.values()])

    def values(self) -> Iterator[Any]:
        return self._values()

    def iterator(self) -> Iterator[tuple[Any, Any]]:
        return zip(self.keys(), self.values(), strict=True)


class Handle:
    """Stands in for PySpark's StatefulProcessorHandle, which would ask the server at every step."""

    def __init__(self, time_mode: str, variables: dict[str, Variable], timers: Callable[[], Timers] | None) -> None:
        self.time_mode, self.variables, self._timers = time_mode.lower(), variables, timers
        self.declared: dict[str, Header] = {}
        self.key: int | None = None

    def _declare(self, name: str, shape: str, key: Any, value: Any, ttl: int | None) -> None:
        if self.key is not None or self._timers is not None and name not in self.variables:
            raise RuntimeError(f"{WRONG_PHASE} Declare {name} in init, and in the same way each time.")
        if name in self.declared:
            raise ValueError(f"[STATEFUL_PROCESSOR_DUPLICATE_STATE_VARIABLE_DEFINED] The state {name} is declared twice.")
        if len(self.declared) == MAX_VARIABLES:
            raise ValueError(f"A processor may have {MAX_VARIABLES} state variables. Use a map state for more.")
        if ttl and self.time_mode != "processingtime":
            raise ValueError(f"[STATEFUL_PROCESSOR_INCORRECT_TIME_MODE_TO_ASSIGN_TTL] The TTL of {name} needs ProcessingTime.")
        if ttl and ttl < 0:
            raise ValueError(f"[STATEFUL_PROCESSOR_TTL_DURATION_MUST_BE_POSITIVE] The TTL of {name} is {ttl}.")
        key, value = (schema if isinstance(schema, str) else schema.json() for schema in (key, value))
        self.declared[name] = {"name": name, "shape": shape, "key": key, "value": value, "ttl": min(int(ttl or 0), MAX_TTL_MS)}

    def getValueState(self, stateName: str, schema: Any, ttlDurationMs: int | None = None) -> ValueState:
        self._declare(stateName, "value", "", schema, ttlDurationMs)
        return ValueState(self, stateName)

    def getListState(self, stateName: str, schema: Any, ttlDurationMs: int | None = None) -> ListState:
        self._declare(stateName, "list", "", schema, ttlDurationMs)
        return ListState(self, stateName)

    def getMapState(self, stateName: str, userKeySchema: Any, valueSchema: Any, ttlDurationMs: int | None = None) -> MapState:
        self._declare(stateName, "map", userKeySchema, valueSchema, ttlDurationMs)
        return MapState(self, stateName)

    def deleteIfExists(self, stateName: str) -> None:
        """The state that init does not declare is out of reach already."""

    def _timers_and_key(self) -> tuple[Timers, int]:
        if self.time_mode == "none":
            raise RuntimeError(
                "[STATEFUL_PROCESSOR_CANNOT_PERFORM_OPERATION_WITH_INVALID_TIME_MODE] Timers need ProcessingTime or EventTime."
            )
        if self._timers is None or self.key is None:
            raise RuntimeError(f"{WRONG_PHASE} Timers have no key in init or close.")
        return self._timers(), self.key

    def registerTimer(self, expiryTimestampMs: int) -> None:
        timers, key = self._timers_and_key()
        timers.add(key, expiryTimestampMs)

    def deleteTimer(self, expiryTimestampMs: int) -> None:
        timers, key = self._timers_and_key()
        timers.remove(key, expiryTimestampMs)

    def listTimers(self) -> Iterator[int]:
        timers, key = self._timers_and_key()
        return iter(sorted(timers.of[key]))


def unwrap(function: Any) -> tuple[Any, str]:
    """The processor and its time mode. What PySpark pickles is a method of an object that holds them."""
    return function.__self__._stateful_processor, function.__self__._time_mode


class Declare(Call):
    """Runs on the driver, to learn what state there is."""

    def run(self, header: Header, parts: list[bytes]) -> Reply:
        processor, time_mode = unwrap(self.function)
        handle = Handle(time_mode, {}, None)
        processor.init(handle)
        processor.close()
        return {"variables": list(handle.declared.values())}, []


class Transform(Stateful):
    def prepare(self) -> None:
        super().prepare()
        self.processor, time_mode = unwrap(self.function)
        self.handle = Handle(time_mode, self.variables, lambda: self.timers)
        self.processor.init(self.handle)

    def groups(self, calls: Any, keys: Any, own: Any, other: Any) -> Iterator[Group]:
        groups = list(super().groups(calls, keys, own, other))
        for group in groups:
            if group.timer is not None:
                self.timers.of[group.number].add(group.timer)  # the executor has already taken it out
        return iter(groups)

    def apply(self, group: Group, output: Output) -> None:
        self.handle.key = group.number
        clock = TimerValues(-1, -1) if self.spec["time"] == "none" else TimerValues(self.now, self.watermark)
        for initial in self.style.pieces(*group.other):
            self.processor.handleInitialState(group.key, initial, clock)
        if group.own.rows:
            output.add_all(self.processor.handleInputRows(group.key, self.style.pieces(*group.own), clock))
        if group.timer is not None and group.timer in self.timers.of[group.number]:
            timer = ExpiredTimerInfo(group.timer)
            output.add_all(self.processor.handleExpiredTimer(key=group.key, timerValues=clock, expiredTimerInfo=timer))
            self.timers.remove(group.number, group.timer)
        self.handle.key = None

    def finish(self) -> None:
        self.processor.close()
