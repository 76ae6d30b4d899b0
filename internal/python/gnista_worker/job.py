"""Runs a PySpark program as spark-submit would, with its sessions on the server that SPARK_REMOTE names."""

import os
import runpy
import signal
import sys
import traceback
from types import SimpleNamespace
from typing import Any

from . import lifeline
from .callback import BatchFunction, Callbacks


class Context:
    """The little of a SparkContext that has a meaning without a JVM."""

    def __init__(self, session: Any) -> None:
        self._session = session

    @property
    def appName(self) -> Any:
        return self._session.conf.get("spark.app.name", "")

    @property
    def version(self) -> Any:
        return self._session.version

    @property
    def master(self) -> Any:
        return self._session.conf.get("spark.master")

    def getConf(self) -> Any:
        from pyspark.conf import SparkConf

        return SparkConf(loadDefaults=False).setAll(list(self._session.conf.getAll.items()))

    def setJobDescription(self, value: str | None) -> None:
        """It would only label Spark's pages."""

    def setLogLevel(self, logLevel: str) -> None:
        """The driver's own setting spark.log.level decides."""

    def addPyFile(self, path: str) -> None:
        self._session.addArtifacts(importable(path), pyfile=True)

    def broadcast(self, value: Any) -> Any:
        """The value travels inside each function that uses it."""
        return SimpleNamespace(value=value, unpersist=lambda blocking=False: None, destroy=lambda blocking=False: None)

    def stop(self) -> None:
        self._session.stop()

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"sparkContext.{name} is not supported: Gnista has no RDDs and no JVM. Use the DataFrame API.")


def importable(path: str) -> str:
    path = os.path.abspath(path)
    sys.path.insert(1, os.path.dirname(path) if path.endswith(".py") else path)
    return path


def adapt_pyspark(py_files: list[str]) -> None:
    from pyspark.sql import SparkSession
    from pyspark.sql.connect.session import SparkSession as RemoteSession

    # The driver's --master has already decided where tasks run, and PySpark refuses a master beside a server.
    SparkSession.Builder._validate_startup_urls = lambda builder: builder._options.pop("spark.master", None)
    create = RemoteSession.__init__

    def create_with_files(session: Any, *args: Any, **options: Any) -> None:
        create(session, *args, **options)
        if py_files:
            session.addArtifacts(*py_files, pyfile=True)

    RemoteSession.__init__ = create_with_files
    RemoteSession.sparkContext = property(Context)
    keep_batch_functions_here()


def keep_batch_functions_here() -> None:
    from pyspark.sql.connect.streaming.readwriter import DataStreamWriter

    callbacks, send, own_server = Callbacks(), DataStreamWriter.foreachBatch, os.environ["SPARK_REMOTE"]

    def foreach_batch(writer: Any, func: BatchFunction) -> Any:
        is_near = own_server.startswith(f"sc://{writer._session.client._builder.endpoint}/")
        return send(writer, callbacks.stand_in(writer._session, func) if is_near else func)

    DataStreamWriter.foreachBatch = foreach_batch


def interrupt(number: int, frame: Any) -> None:
    """Ctrl-C comes twice, from the terminal and through the driver, and the second must not break the program's clean-up."""
    for each in signal.SIGINT, signal.SIGTERM:
        signal.signal(each, signal.SIG_IGN)
    raise KeyboardInterrupt


def main() -> None:
    folder, py_files, script = sys.argv[1:4]
    lifeline.watch(folder, lambda: os._exit(1))
    sys.argv, sys.path[0] = sys.argv[3:], os.path.dirname(os.path.abspath(script))
    for each in signal.SIGINT, signal.SIGTERM:
        signal.signal(each, interrupt)
    try:
        adapt_pyspark([importable(path) for path in py_files.split(",") if path])
    except ImportError as error:
        sys.exit(f"{sys.executable} cannot run PySpark programs: {error}\nInstall pyspark[connect] for it, or set PYSPARK_PYTHON.")
    except KeyboardInterrupt:
        return
    try:
        runpy.run_path(script, run_name="__main__")
    except KeyboardInterrupt:
        pass  # a stop that was asked for
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != script:
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        sys.exit(1)
