"""Which class runs each kind of function. The numbers are those of pycode.Eval."""

from pyspark.taskcontext import TaskContext

from . import grouped, partitions, processor, scalar
from .call import Call
from .channel import Channel, Header

KINDS: dict[int, type[Call]] = {
    -2: partitions.ForeachBatch,
    -1: partitions.Foreach,
    100: scalar.ByRow,
    101: scalar.ByRowWithCasts,
    **dict.fromkeys((200, 250), scalar.ByColumn),
    **dict.fromkeys((204, 251), scalar.ByIterator),
    **dict.fromkeys((202, 252), scalar.Aggregate),
    **dict.fromkeys((205, 207), partitions.Map),
    **dict.fromkeys((201, 209, 215, 216), grouped.Apply),
    **dict.fromkeys((206, 210), grouped.Cogroup),
    208: grouped.ApplyWithState,
    **dict.fromkeys((211, 212, 213, 214), processor.Transform),
    300: scalar.Table,
    301: scalar.TableWithCasts,
}


def start(channel: Channel, spec: Header, pickle: bytes) -> Call:
    context = TaskContext._getOrCreate()
    context._stageId, context._partitionId = spec["stage"], spec["partition"]
    context._taskAttemptId, context._attemptNumber = spec["attempt"], 0
    context._cpus, context._resources = 1, {}
    context._localProperties = {"streaming.sql.batchId": str(spec["batch"])}
    kind = processor.Declare if spec.get("declare") else KINDS[spec["eval"]]
    return kind(channel, spec, pickle)
