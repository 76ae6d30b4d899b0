"""Databases, and the statements that look after tables."""

from typing import Any

from pyspark.errors import AnalysisException, UnsupportedOperationException

from support import ConnectTest, connect, rows


class CatalogTest(ConnectTest):
    def setUp(self) -> None:
        super().setUp()
        self.spark = connect()

    def sql(self, script: str) -> list[tuple[Any, ...]]:
        return rows([self.spark.sql(statement) for statement in script.split(";")][-1])

    def test_names_are_looked_up_in_the_current_database(self) -> None:
        self.sql("CREATE DATABASE IF NOT EXISTS Bronze COMMENT 'raw'; CREATE TABLE t AS SELECT 1 AS n; USE bronze")
        self.spark.range(2, 3).write.saveAsTable("t")
        self.assertEqual(self.sql("SELECT *, current_database() FROM t, spark_catalog.default.t"), [(2, 1, "bronze")])
        self.sql("CREATE VIEW v AS SELECT * FROM t; CREATE TEMP VIEW w AS SELECT * FROM t")
        self.spark.catalog.setCurrentDatabase("default")
        self.assertEqual(self.sql("SELECT * FROM bronze.v, w, t"), [(2, 2, 1)])
        self.assertEqual(self.sql("SHOW TABLES IN bronze"), [("bronze", "t", False), ("bronze", "v", False), ("", "w", True)])
        self.assertEqual([t.tableType for t in self.spark.catalog.listTables("bronze")], ["MANAGED", "VIEW", "TEMPORARY"])
        self.assertEqual([d.name for d in self.spark.catalog.listDatabases()], ["bronze", "default"])
        for statement, condition in {
            "CREATE SCHEMA bronze": "SCHEMA_ALREADY_EXISTS",
            "DROP DATABASE bronze": "SCHEMA_NOT_EMPTY",
            "DROP DATABASE default": "UNSUPPORTED_FEATURE.DROP_DATABASE",
            "USE silver": "SCHEMA_NOT_FOUND",
            "TRUNCATE TABLE bronze.v": "EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE",
            "REFRESH TABLE v": "TABLE_OR_VIEW_NOT_FOUND",
        }.items():
            with self.subTest(statement), self.assertCondition(AnalysisException, condition):
                self.sql(statement)
        self.assertEqual(self.sql("DROP DATABASE bronze CASCADE; SHOW DATABASES"), [("default",)])
        self.assertFalse(self.spark.catalog.tableExists("bronze.t"))

    def test_a_temporary_view_hides_a_table_and_leaves_it_whole(self) -> None:
        self.spark.range(1).write.saveAsTable("t")
        self.spark.range(5, 6).createOrReplaceTempView("t")
        self.spark.range(1, 2).write.mode("append").saveAsTable("t")
        self.assertEqual(self.sql("SELECT * FROM t"), [(5,)])
        self.assertTrue(self.spark.catalog.dropTempView("t"))
        self.assertFalse(self.spark.catalog.dropTempView("t"))
        self.assertRows(self.spark.table("t"), [(0,), (1,)])

    def test_an_append_must_fit_its_table(self) -> None:
        self.sql("SET spark.sql.sources.default = json; CREATE TABLE t (id BIGINT, s STRING)")
        with self.assertRaisesRegex(AnalysisException, "2 columns"):
            self.spark.range(1).write.mode("append").saveAsTable("t")
        with self.assertRaisesRegex(AnalysisException, "is json"):
            self.spark.table("t").write.format("parquet").mode("append").saveAsTable("t")

    def test_a_table_is_altered(self) -> None:
        self.sql("CREATE TABLE t (n INT, p STRING) USING parquet PARTITIONED BY (p); INSERT INTO t VALUES (1, 'a/b'), (2, 'c'), (3, 'd')")
        self.sql("MSCK REPAIR TABLE t; ANALYZE TABLE t COMPUTE STATISTICS; ALTER TABLE t SET TBLPROPERTIES ('a' = 'b'); CACHE TABLE t")
        self.assertEqual(self.sql("ALTER TABLE t DROP PARTITION (p = 'c'); SHOW PARTITIONS t"), [("p=a%2Fb",), ("p=d",)])
        self.sql("ALTER TABLE t ADD COLUMNS (s STRING); ALTER TABLE t RENAME TO u; INSERT INTO u VALUES (4, 'x', 'd')")
        self.assertEqual(self.sql("SELECT * FROM u ORDER BY n"), [(1, None, "a/b"), (3, None, "d"), (4, "x", "d")])
        self.assertEqual(self.sql("CREATE TABLE t LIKE u; SHOW COLUMNS IN t"), [("n",), ("s",), ("p",)])
        self.assertIn(("Type", "MANAGED", ""), self.sql("DESCRIBE EXTENDED t"))
        self.assertEqual(self.sql("TRUNCATE TABLE u; SELECT * FROM u"), [])

    def test_files_at_a_given_path_are_not_truncated(self) -> None:
        self.spark.range(1).write.option("path", self.path("t")).saveAsTable("t")
        with self.assertRaisesRegex(UnsupportedOperationException, "path of its own"):
            self.sql("TRUNCATE TABLE t")
        self.assertEqual(self.sql("SELECT * FROM t"), [(0,)])
