"""Runs PySpark's own doctests, from the installed package, against the server that SPARK_REMOTE names.

A doctest is the docstring of one function or method. It passes if every example in it does.
"""

import argparse
import contextlib
import doctest
import functools
import importlib
import io
import logging
import multiprocessing
import os
import re
import signal
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

os.environ["TZ"] = "UTC"
os.environ["SPARK_CONNECT_MODE_ENABLED"] = "1"
time.tzset()

from pyspark.logger import PySparkLogger  # noqa: E402
from pyspark.sql import SparkSession  # noqa: E402
from pyspark.sql.connect.client.retries import DefaultPolicy  # noqa: E402

from support import kept  # noqa: E402

MODULES = ["functions.builtin", "dataframe", "column", "streaming.query", "streaming.readwriter", "streaming.listener"]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE | doctest.IGNORE_EXCEPTION_DETAIL  # as PySpark runs them
PASS_ON_SPARK = Path(__file__).with_name("doctests-spark.txt")
FAIL_HERE = Path(__file__).with_name("doctests-failing.txt")
# An example that would open a connection, or start a server, of its own.
CONNECTS = re.compile(r"""format\(\s*["'](socket|kafka|jdbc)|\.jdbc\(|\.remote\(|\.master\(|(s3a?|hdfs)://""")


class Overdue(KeyboardInterrupt):
    """Ends a whole doctest: doctest takes any other exception for an example's result."""


def overdue(*_: object) -> None:
    raise Overdue


@functools.cache
def find() -> dict[str, doctest.DocTest]:
    """The doctests that have an example which is not marked SKIP, by their names."""
    found = {}
    for name in MODULES:
        for test in doctest.DocTestFinder().find(importlib.import_module("pyspark.sql." + name)):
            test.examples = [e for e in test.examples if not e.options.get(doctest.SKIP)]
            if test.examples:
                found[test.name.removeprefix("pyspark.sql.")] = test
    return found


def prepare(folder: str) -> None:
    os.chdir(folder)
    warnings.simplefilter("ignore")
    for name in "SQLQueryContextLogger", "DataFrameQueryContextLogger":
        PySparkLogger.getLogger(name).setLevel(logging.CRITICAL)
    signal.signal(signal.SIGALRM, overdue)


def run(seconds: float, name: str) -> str:
    """Runs a doctest in a session of its own, and returns what went wrong, or nothing."""
    test = find()[name]
    spark = kept(SparkSession.builder.remote(os.environ["SPARK_REMOTE"]).create())
    spark.client.set_retry_policies([DefaultPolicy(max_retries=2, max_backoff=500)])
    test.globs["spark"] = spark
    report = io.StringIO()
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        doctest.DocTestRunner(optionflags=FLAGS, verbose=False).run(test, out=report.write)
    except Overdue:
        report.write(f"{name} took more than {seconds} seconds\n")
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        with contextlib.suppress(Exception):
            spark.stop()
    return report.getvalue()


def run_all(names: list[str], args: argparse.Namespace) -> Iterator[tuple[str, str]]:
    """Yields each name with its report. Several run at a time, as the streaming ones mostly sleep."""
    alone = [name for name in names if any("GlobalTempView" in example.source for example in find()[name].examples)]
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(args.jobs, multiprocessing.get_context("spawn"), prepare, (folder,)) as pool,
    ):
        for name in alone:  # these give their views one name, which all sessions share
            yield name, pool.submit(run, args.timeout, name).result()
        rest = [name for name in names if name not in alone]
        yield from zip(rest, pool.map(functools.partial(run, args.timeout), rest), strict=True)


def names_in(path: Path) -> set[str]:
    return {line.split()[0] for line in path.read_text().splitlines() if line and not line.startswith("#")}


def record(args: argparse.Namespace) -> None:
    """Prints the names of those that pass, and of the others as comments."""
    skipped = [name for name, test in find().items() if any(CONNECTS.search(example.source) for example in test.examples)]
    for name in skipped:
        print("# not run, as it opens a connection:", name)
    for name, report in run_all([name for name in find() if name not in skipped], args):
        print(("# fails: " if report else "") + name, flush=True)


def compare(args: argparse.Namespace) -> bool:
    """Runs those that pass on Spark, and reports whether just the listed ones fail."""
    names, known = sorted(name for name in names_in(PASS_ON_SPARK) if re.search(args.k, name)), names_in(FAIL_HERE)
    failed = set()
    for name, report in run_all(names, args):
        if report:
            failed.add(name)
            if args.v or name not in known:
                print(f"FAILED {name}\n{report}", flush=True)
    print(f"{len(names) - len(failed)} of the {len(names)} doctests that pass on Spark pass here")
    surprises = sorted(failed ^ known.intersection(names))
    if surprises:
        print(f"{FAIL_HERE.name} is wrong about:", *surprises)
    return bool(names) and not surprises


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", action="store_true", help=f"run all, and print what {PASS_ON_SPARK.name} holds")
    parser.add_argument("-k", default="", metavar="PATTERN", help="run only those whose names match")
    parser.add_argument("-v", action="store_true", help="also explain the failures that are listed")
    parser.add_argument("--jobs", type=int, default=3, help="how many run at a time; give 1 for Spark, whose sessions share tables")
    parser.add_argument("--timeout", type=float, default=60, help="seconds for one doctest")
    args = parser.parse_args()
    if args.record:
        record(args)
    elif not compare(args):
        sys.exit(1)


if __name__ == "__main__":
    main()
