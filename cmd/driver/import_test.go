package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/gnista-io/gnista/internal/connector/kafka/kafkatest"
	"github.com/gnista-io/gnista/internal/sessiontest"
)

// runIn runs a program in a folder, and returns the words that it prints.
func runIn(t *testing.T, dir, program string, args ...string) []string {
	t.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Stderr, command.Env = dir, &stderr, append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1")
	stdout, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, &stderr)
	}
	return strings.Fields(string(stdout))
}

func TestKafkaJobIsTakenOver(t *testing.T) {
	t.Parallel()
	brokers, dir := kafkatest.Start(t, kfake.SeedTopics(3, "in", "out")), t.TempDir()
	brokers.Add("in", 0, 0, 10)
	brokers.Add("in", 1, 10, 20)
	brokers.Add("in", 2, 20, 30) // a partition that Spark has not seen
	err := txtar.Write(txtar.Parse([]byte(`
-- spark/offsets/0 --
v1
{"batchWatermarkMs":0}
{"in":{"1":10,"0":4}}
-- spark/commits/0 --
v1
{"nextBatchWatermarkMs":0}
`)), dir)
	brokers.Must(err)
	runIn(t, dir, "driver", "checkpoint", "import", "spark", "imported")
	// So that later releases are held to it, this is how the first format stores the same.
	brokers.Must(os.CopyFS(filepath.Join(dir, "golden"), os.DirFS("testdata/imported-v1")))
	for _, checkpoint := range []string{"imported", "imported", "golden"} {
		runIn(t, dir, "driver", "run", "-c", "brokers="+brokers.Servers, "-c", "checkpoint="+checkpoint, "-e", `
			CREATE TABLE events USING kafka OPTIONS ('kafka.bootstrap.servers' '${brokers}', subscribe 'in', maxOffsetsPerTrigger '5');
			CREATE STREAMING TABLE copy USING `+toKafka+`, checkpointLocation '${checkpoint}', trigger 'availableNow')
			AS SELECT string(value) AS value FROM STREAM events`)
	}
	unread := append(kafkatest.IDs(4, 10), kafkatest.IDs(20, 30)...)
	sessiontest.WantRows(t, brokers.Values("out"), append(unread, unread...))
}

const sparkCopy = `
from pyspark.sql import SparkSession
spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").config("spark.sql.shuffle.partitions", "1").getOrCreate()
events = spark.readStream.schema("id INT").option("maxFilesPerTrigger", 1).json("in")
events.writeStream.format("parquet").trigger(availableNow=True).option("checkpointLocation", "spark").start("out").awaitTermination()
`

func TestRealSparkJobIsTakenOver(t *testing.T) {
	t.Parallel()
	python := os.Getenv("GNISTA_TEST_PYSPARK")
	if python == "" {
		t.Skip("needs GNISTA_TEST_PYSPARK, which .ci/servers sets")
	}
	dir := t.TempDir()
	addFiles := func(from, to int) {
		for n := from; n < to; n++ {
			file := txtar.File{Name: fmt.Sprintf("in/år %d+%%.json", n), Data: fmt.Appendf(nil, "{\"id\":%d}\n{\"id\":%d}\n", 2*n, 2*n+1)}
			if err := txtar.Write(&txtar.Archive{Files: []txtar.File{file}}, dir); err != nil {
				t.Fatal(err)
			}
		}
	}
	addFiles(0, 12) // past the tenth batch, at which Spark compacts its logs
	runIn(t, dir, python, "-c", sparkCopy)
	addFiles(12, 20)
	// As if Spark had been killed after it wrote its last batch, and before it said so.
	if err := os.Remove(filepath.Join(dir, "spark/commits/11")); err != nil {
		t.Fatal(err)
	}
	runIn(t, dir, "driver", "checkpoint", "import", "--output", "out", "spark", "gnista")
	for _, files := range []string{"out", "out/*.parquet"} { // by the sink's log, and by a plain listing
		got := runIn(t, dir, "driver", "run", "--format", "csv", "-e", `
			CREATE TABLE events (id INT) USING json OPTIONS (path 'in', maxFilesPerTrigger '3');
			CREATE STREAMING TABLE copy USING parquet OPTIONS (path 'out', checkpointLocation 'gnista', trigger 'availableNow') AS SELECT id FROM STREAM events;
			SELECT id FROM parquet.`+"`"+files+"`")
		sessiontest.WantRows(t, got, append(kafkatest.IDs(0, 40), "id"))
	}
}
