#!/usr/bin/env python3
"""Record Spark's answers to expressions, in ANSI and in legacy mode.

    record.py FILE               answers the expressions in FILE, in place
    record.py FILE SEED COUNT    first fills FILE with random ones

A line of FILE is an expression and then, after tabs, its answer in each mode. Compare with:

    GNISTA_EXPRESSIONS=$PWD/FILE go test ./internal/sql/function -run TestSparkAnswers

Needs a Python that has pyspark 4.1.2, and Java 17 or later.
"""

import json
import logging
import os
import random
import re
import sys
from pathlib import Path

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.logger import PySparkLogger
from pyspark.sql import SparkSession

ZONE = "America/Los_Angeles"
PLACEHOLDER = re.compile(r"<([a-z]+)>")


def read_grammar() -> dict[str, list[str]]:
    """Each line of grammar.txt adds choices to a name: `name: a ; b ; c`."""
    rules: dict[str, list[str]] = {}
    for line in Path(__file__).with_name("grammar.txt").read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            name, choices = line.split(": ", 1)
            rules.setdefault(name, []).extend(choices.split(" ; "))
    return rules


def expand(name: str, rules: dict[str, list[str]], rng: random.Random) -> str:
    return PLACEHOLDER.sub(lambda match: expand(match[1], rules, rng), rng.choice(rules[name]))


def start_spark() -> SparkSession:
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings: dict[str, str | int | float | bool | None] = {
        "spark.master": "local[1]",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-Duser.timezone=UTC -Dfile.encoding=UTF-8 -XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
        "spark.sql.session.timeZone": ZONE,
        "spark.sql.shuffle.partitions": "1",
    }
    spark = SparkSession.builder.config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    PySparkLogger.getLogger("SQLQueryContextLogger").setLevel(logging.CRITICAL)
    return spark


def answer(spark: SparkSession, expression: str) -> str:
    """The type and the value as a string, or ! and the error's condition, which is ? if it has none."""
    source = "" if " FROM VALUES " in expression else " FROM VALUES (1)"
    try:
        frame = spark._jsparkSession.sql(f"SELECT typeof(v), CAST(v AS STRING) FROM (SELECT {expression}{source}) AS t(v)")
        row = frame.collectAsList().get(0)
        return f"{row.get(0)} {json.dumps(row.get(1), ensure_ascii=False)}"
    except PySparkException as error:
        name = (error.getCondition() or "_").split(".")[0]
        return "!?" if name.startswith(("_", "INTERNAL")) else f"!{name}"
    except Py4JJavaError:
        return "!?"


def main() -> None:
    if len(sys.argv) not in (2, 4):
        sys.exit(__doc__)
    path = Path(sys.argv[1])
    if len(sys.argv) == 4:
        rules, rng = read_grammar(), random.Random(int(sys.argv[2]))
        expressions = sorted({expand("start", rules, rng) for _ in range(int(sys.argv[3]))})
    else:
        expressions = [line.split("\t")[0] for line in path.read_text(encoding="utf-8").split("\n") if line]
    spark = start_spark()
    with path.open("w", encoding="utf-8", buffering=1) as out:
        sessions = [spark.newSession(), spark.newSession()]
        sessions[1].conf.set("spark.sql.ansi.enabled", "false")
        for expression in expressions:
            print(expression, *(answer(session, expression) for session in sessions), sep="\t", file=out)
    spark.stop()


if __name__ == "__main__":
    main()
