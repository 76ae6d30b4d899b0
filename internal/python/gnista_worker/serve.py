"""The worker: answers requests until its executor ends it. It imports PySpark only when it has someone to tell of a failure."""

import importlib
import os
import signal
import sys
import traceback
from typing import TYPE_CHECKING, Any

from . import lifeline
from .channel import Channel, Header, Refusal

if TYPE_CHECKING:
    from .call import Call

MAX_ERROR_CHARS = 64 << 10
NEEDED = ("pyspark", "pyarrow", "pandas")


def check_interpreter(client_version: str) -> None:
    version = "{}.{}".format(*sys.version_info)
    advice = "Set spark.pyspark.python or PYSPARK_PYTHON"
    if client_version and client_version != version:
        raise Refusal(
            "PYTHON_VERSION_MISMATCH",
            f"The client runs Python {client_version}, and the worker ({sys.executable}) Python {version}. "
            f"{advice} to a Python {client_version}.",
        )
    for package in NEEDED:
        try:
            importlib.import_module(package)
        except ImportError as error:
            raise Refusal(
                "PYTHON_PACKAGE_NOT_INSTALLED",
                f"The worker ({sys.executable}) cannot import {package}: {error}. "
                f"Install pyspark[connect] for it on every machine. {advice} to use another interpreter.",
            ) from None


def describe(error: BaseException) -> str:
    """The traceback, less the frames of this package."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if os.path.dirname(frame.filename) != os.path.dirname(__file__)]
    text = "".join(report.format())
    if len(text) > MAX_ERROR_CHARS:
        text = text[: MAX_ERROR_CHARS // 2] + "\n...\n" + text[-MAX_ERROR_CHARS // 2 :]
    return text


class Worker:
    def __init__(self) -> None:
        self.channel = Channel()
        self.pickles: dict[str, bytes] = {}
        self.calls: dict[int, Call] = {}

    def open(self, header: Header, parts: list[bytes]) -> None:
        if parts:
            self.pickles[header["function"]] = parts[0]
        check_interpreter(header["version"])
        from .kinds import start

        self.calls[header["call"]] = start(self.channel, header, self.pickles[header["function"]])

    def end(self, succeeded: bool) -> Header:
        calls, self.calls = self.calls.values(), {}
        for call in calls:
            if succeeded:
                call.finish()
        return {"warning": " ".join(filter(None, (call.warning() for call in calls)))}

    def answer(self, header: Header, parts: list[bytes]) -> tuple[Header, list[Any]]:
        if header["op"] == "run":
            return self.calls[header["call"]].run(header, parts)
        if header["op"] == "end":
            return self.end(header["succeeded"]), []
        self.open(header, parts)
        return {}, []

    def serve(self) -> None:
        while True:
            request = self.channel.receive()
            try:
                header, parts = self.answer(*request)
            except Refusal as refusal:
                header, parts = {"condition": refusal.condition, "error": str(refusal)}, []
            except (Exception, SystemExit) as error:
                header, parts = {"condition": "PYTHON_EXCEPTION", "error": describe(error)}, []
            self.channel.send(header, *parts)


def main() -> None:
    folder = sys.argv[1]
    watcher = lifeline.watch(folder, lambda: os.killpg(0, signal.SIGKILL))
    files = os.path.join(folder, "files")
    sys.path[:0] = [files, *(os.path.join(files, name) for name in sorted(os.listdir(files)) if not name.endswith(".py"))]
    try:
        Worker().serve()
    except BrokenPipeError:
        watcher.join()
