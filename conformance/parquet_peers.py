"""Check Parquet of every type against Spark and DuckDB: parquet_peers.py DRIVER

Gnista and Spark each write the same rows. Spark, DuckDB and Gnista must then each read the same values
from both files. Run it with the Python that bench/setup installs.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import duckdb
from pyspark.sql import SparkSession

# Each is a function of id; a null takes its place in every seventh row or so.
COLUMNS = {
    "bool": "id % 3 = 0",
    "i8": "CAST(id % 256 - 128 AS TINYINT)",
    "i16": "CAST(id * 7 - 32768 AS SMALLINT)",
    "i32": "CAST(2147483647 - id * 400000 AS INT)",
    "i64": "-9223372036854775807 + id % 5",
    "f32": "CAST(id / 8 AS FLOAT)",
    "f64": "array(id / 8, double('NaN'), double('-inf'), 1e308)[CAST(id % 4 AS INT)]",
    "d9": "CAST(id * -1.25 AS DECIMAL(9,2))",
    "d18": "CAST(999999999.999999999 - id AS DECIMAL(18,9))",
    "d23": "CAST(id - 9999999999999999999.999 AS DECIMAL(23,3))",
    "d38": "CAST(repeat('9', 28) || '.' || id AS DECIMAL(38,10))",
    "text": "array('', 'gås 🚀', repeat('x', 300), 'n' || id)[CAST(id % 4 AS INT)]",
    "label": "'k' || id % 9",
    "bytes": "unhex('00FF' || lpad(id, 4, '0'))",
    "day": "date_add(DATE'1600-01-01', CAST(id * 100 AS INT))",
    "instant": "timestamp_micros(id * 999999999999 - 1000000000000000)",
    "wall": "CAST(timestamp_micros(id * 999999999999) AS TIMESTAMP_NTZ)",
    "months": "make_ym_interval(0, CAST(id - 50 AS INT))",
    "micros": "make_dt_interval(CAST(id - 50 AS INT), 1, 2, 3.000004)",
    "list": "slice(array(id, NULL, 3), 1, CAST(id % 4 AS INT))",
    "lists": "array(array('a', NULL), NULL, slice(array('b' || id), 1, CAST(id % 2 AS INT)))",
    "dict": "map_filter(map('a', array(id), 'b', NULL), (k, v) -> id % 3 > 0)",
    "record": "named_struct('n', nullif(id % 3, 0), 'inner', IF(id % 2 = 0, named_struct('s', array(named_struct('x', id))), NULL))",
    "anything": """parse_json(IF(id % 50 = 1, '[null,"x"]', '{"n":' || id || ',"o":{"l":[1.5,"two"]},"k' || id % 40 || '":true}'))""",
}
SELECT = ", ".join(f"IF((id + {i}) % 7 = 0, NULL, {value}) AS {name}" for i, (name, value) in enumerate(COLUMNS.items()))
QUERY = f"SELECT id, {SELECT} FROM range(9000)"
# JSON stops at milliseconds, so the microseconds are compared apart.
READ = "SELECT *, string(instant) AS exact_instant, string(wall) AS exact_wall FROM parquet.`{}` ORDER BY id"


def gnista(driver: str, sql: str) -> list[Any]:
    command = [driver, "run", "--conf", "spark.sql.session.timeZone=UTC", "--format", "json", "-e", sql]
    return [json.loads(line) for line in subprocess.check_output(command, text=True).splitlines()]


def by_spark(spark: SparkSession, folder: Path) -> list[Any]:
    return [json.loads(row[0]) for row in spark.sql(READ.format(folder)).selectExpr("to_json(struct(*))").collect()]


def by_duckdb(folder: Path) -> list[Any]:
    sql = f"SELECT * EXCLUDE (anything), anything::JSON AS anything FROM '{folder}/*.parquet'"
    rows = duckdb.sql(f"SELECT COLUMNS(*)::VARCHAR FROM ({sql}) t ORDER BY t.id").fetchall()
    return [(*row[:-1], json.loads(row[-1] or "null")) for row in rows]


def report(reader: str, got: list[Any], want: list[Any]) -> bool:
    wrong = [(a, b) for a, b in zip(got, want, strict=True) if a != b]
    print(f"{reader}: {len(got) - len(wrong)} of {len(want)} rows equal")
    if wrong:
        print(f"   got {wrong[0][0]}\n  want {wrong[0][1]}")
    return bool(want) and not wrong


def main(driver: str) -> int:
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings: dict[str, Any] = {
        "spark.master": "local[1]",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    }
    spark = SparkSession.builder.config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    with tempfile.TemporaryDirectory() as work:
        theirs = Path(work, "spark")
        spark.sql(QUERY).write.parquet(str(theirs))
        want = by_spark(spark, theirs)
        results = [report("Gnista reads Spark's", gnista(driver, READ.format(theirs)), want)]
        for codec in ("snappy", "zstd", "lz4"):
            ours = Path(work, codec)
            gnista(driver, f"CREATE TABLE t USING parquet OPTIONS (path '{ours}', compression '{codec}') AS {QUERY}")
            results.append(report(f"Spark reads Gnista's {codec}", by_spark(spark, ours), want))
            results.append(report(f"DuckDB reads Gnista's {codec}", by_duckdb(ours), by_duckdb(theirs)))
    spark.stop()
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
