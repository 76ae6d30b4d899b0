"""Functions of each key's rows. One request holds the calls for many keys; groups.go describes it."""

import inspect
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.sql.streaming.state import GroupState, GroupStateTimeout

from .call import Call, Reply
from .channel import Header
from .store import Timers, Variable
from .tables import Arrow, Cut, Output, read
from .values import plain

TIMEOUTS = {
    "none": GroupStateTimeout.NoTimeout,
    "processing": GroupStateTimeout.ProcessingTimeTimeout,
    "event": GroupStateTimeout.EventTimeTimeout,
}


class Span(NamedTuple):
    """A key's rows of one input."""

    cut: Cut
    start: int
    rows: int


class Group(NamedTuple):
    number: int
    key: tuple[Any, ...]
    own: Span
    other: Span
    timer: int | None


class Grouped(Call):
    def prepare(self) -> None:
        self.keys, self.other = self.schema("keys"), self.schema("other")

    def run(self, header: Header, parts: list[bytes]) -> Reply:
        output = self.output()
        for group in self.groups(*map(read, parts[:4])):
            self.apply(group, output)
        output.flush()
        return {}, []

    def groups(self, calls: Any, keys: Any, own: Any, other: Any) -> Iterator[Group]:
        columns = [self.style.key_values(array, field.dataType) for array, field in zip(keys.columns, self.keys, strict=True)]
        cut_own = self.style.cutter(own, self.input)
        cut_other = self.style.cutter(other, self.other) if len(self.other) else cut_own
        own_at = other_at = 0
        for number, rows, others, timer in zip(*map(plain, calls.columns), strict=True):
            key = tuple(column[number] for column in columns)
            yield Group(number, key, Span(cut_own, own_at, rows), Span(cut_other, other_at, others), timer)
            own_at, other_at = own_at + rows, other_at + others

    def apply(self, group: Group, output: Output) -> None:
        raise NotImplementedError

    def table(self, span: Span) -> Any:
        rows = span.cut(span.start, span.rows)
        return pa.table(rows) if isinstance(self.style, Arrow) else rows


class Apply(Grouped):
    inputs = 1

    def prepare(self) -> None:
        super().prepare()
        self.takes_key = len(inspect.getfullargspec(self.function).args) > self.inputs

    def invoke(self, group: Group, *inputs: Any) -> Any:
        return self.function(group.key, *inputs) if self.takes_key else self.function(*inputs)

    def apply(self, group: Group, output: Output) -> None:
        if self.spec["eval"] in (215, 216):
            output.add_all(self.invoke(group, self.style.pieces(*group.own)))
        else:
            output.add(self.invoke(group, self.table(group.own)))


class Cogroup(Apply):
    inputs = 2

    def apply(self, group: Group, output: Output) -> None:
        output.add(self.invoke(group, self.table(group.own), self.table(group.other)))


class Stateful(Grouped):
    def prepare(self) -> None:
        super().prepare()
        self.variables = {spec["name"]: Variable(spec, self.misfits) for spec in self.spec["variables"]}

    def run(self, header: Header, parts: list[bytes]) -> Reply:
        self.now, self.watermark, self.timers = header["now"], header["watermark"], Timers(parts[4])
        for variable, data in zip(self.variables.values(), parts[5:], strict=True):
            variable.begin(data)
        super().run(header, parts)
        return {}, [self.timers.changes(), *(variable.changes() for variable in self.variables.values())]


class ApplyWithState(Stateful):
    """A timeout is a timer for one millisecond later, because the clock must be past it."""

    def apply(self, group: Group, output: Output) -> None:
        (variable,) = self.variables.values()
        value, timed_out, watermarked = variable.get(group.number, 0), group.timer is not None, self.spec["watermarked"]
        state = GroupState(
            optionalValue=value,
            batchProcessingTimeMs=self.now,
            eventTimeWatermarkMs=self.watermark if watermarked else GroupState.NO_TIMESTAMP,
            timeoutConf=TIMEOUTS[self.spec["time"]],
            hasTimedOut=timed_out,
            watermarkPresent=watermarked,
            defined=value is not None,
            updated=False,
            removed=False,
            timeoutTimestamp=GroupState.NO_TIMESTAMP,
            keyAsUnsafe=b"",
            valueSchema=variable.value_schema,
        )
        frames = iter([self.table(group.own)]) if timed_out else self.style.pieces(*group.own)
        output.add_all(self.function(group.key, frames, state))
        if state._updated:
            variable.put(group.number, 0, state._value)
        elif state._removed:
            variable.clear(group.number)
        timer = None if state._timeout_timestamp == GroupState.NO_TIMESTAMP else int(state._timeout_timestamp) + 1
        for at in self.timers.of[group.number] - {timer}:
            self.timers.remove(group.number, at)
        if timer is not None:
            self.timers.add(group.number, timer)
