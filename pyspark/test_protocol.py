"""The server's .proto must agree with the descriptors inside the client."""

import re
import unittest
from pathlib import Path
from typing import Any, NamedTuple

from google.protobuf.descriptor import FieldDescriptor
from pyspark.sql.connect.proto import base_pb2

PROTO = Path(__file__).parent.parent / "internal/connect/pb/connect.proto"
SCALARS = {number: name.removeprefix("TYPE_").lower() for name, number in vars(FieldDescriptor).items() if name.startswith("TYPE_")}
RPC = re.compile(r"rpc (\w+)\((stream )?(\w+)\) returns \((stream )?(\w+)\)")
TOKEN = re.compile(r"(message|oneof|enum|service) (\w+) \{|(\})|(?:(optional|repeated) )?(?:(map<.*?>|[\w.]+) )?(\w+) = (\d+);")


class Field(NamedTuple):
    label: str  # "optional", "repeated", the name of its oneof, or nothing
    type: str
    name: str
    number: int


def read(text: str) -> dict[str, list[Field]]:
    """The fields of each message, and the values of each enum under Message.Enum."""
    found: dict[str, list[Field]] = {}
    scopes: list[tuple[str, str]] = []
    for kind, name, end, label, type_, field, number in TOKEN.findall(re.sub("//.*", "", text)):
        if kind:
            scopes.append((kind, name))
        path = ".".join(name for kind, name in scopes if kind != "oneof")
        found.setdefault(path, [])
        if end:
            scopes.pop()
        elif field:
            found[path].append(Field(scopes[-1][1] if scopes[-1][0] == "oneof" else label, type_, field, int(number)))
    return found


class ProtocolTest(unittest.TestCase):
    def setUp(self) -> None:
        self.ours = read(PROTO.read_text())
        self.compared: set[tuple[str, str]] = set()

    def test_every_field_is_the_clients(self) -> None:
        methods = base_pb2.DESCRIPTOR.services_by_name["SparkConnectService"].methods_by_name
        for name, streams_in, request, streams_out, response in RPC.findall(PROTO.read_text()):
            self.assertEqual((bool(streams_in), bool(streams_out)), (methods[name].client_streaming, methods[name].server_streaming))
            self.compare(request, methods[name].input_type)
            self.compare(response, methods[name].output_type)
        self.assertEqual(set(self.ours) - {ours for ours, _ in self.compared}, {"SparkConnectService"})

    def test_every_choice_of_a_plan_has_its_name(self) -> None:
        """So that one which is refused is refused by name, and not by number."""
        for name in "Relation", "Expression", "Command", "DataType", "Catalog":
            theirs = base_pb2.DESCRIPTOR.pool.FindMessageTypeByName("spark.connect." + name)
            self.assertCountEqual([f.name for f in self.ours[name]], theirs.fields_by_name)

    def compare(self, message: str, theirs: Any) -> None:
        if (message, theirs.full_name) in self.compared:
            return
        self.compared.add((message, theirs.full_name))
        for field in self.ours[message]:
            where, other = f"{message}.{field.name}", theirs.fields_by_name[field.name]
            self.assertEqual(field.number, other.number, where)
            if field.type.startswith("map<"):
                self.assertTrue(other.message_type.GetOptions().map_entry, where)
                for part, entry in zip(field.type[4:-1].split(", "), other.message_type.fields, strict=True):
                    self.compare_types(message, part, entry, where)
                continue
            oneof = other.containing_oneof.name if other.containing_oneof else ""
            if oneof.startswith("_"):  # how a descriptor says optional, which a message always is
                oneof = "" if other.message_type else "optional"
            self.assertEqual(field.label, "repeated" if other.is_repeated else oneof, where)
            self.compare_types(message, field.type, other, where)

    def compare_types(self, message: str, ours: str, field: Any, where: str) -> None:
        if field.enum_type:
            name = ours if "." in ours else f"{message}.{ours}"
            self.compared.add((name, field.enum_type.full_name))
            self.assertEqual({v.name: v.number for v in self.ours[name]}, {v.name: v.number for v in field.enum_type.values}, where)
        elif not field.message_type:
            self.assertEqual(ours, SCALARS[field.type], where)
        elif ours != "bytes":
            self.compare(ours, field.message_type)
