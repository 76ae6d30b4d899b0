package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector/jdbc/jdbctest"
	"github.com/gnista-io/gnista/internal/connector/kafka/kafkatest"
	"github.com/gnista-io/gnista/internal/sessiontest"
	"github.com/gnista-io/gnista/internal/storage/s3/s3test"
)

const (
	idsPerFeed = 40
	partitions = 4
	toKafka    = "kafka OPTIONS ('kafka.bootstrap.servers' '${brokers}', topic 'out'"
)

// kafkaJob copies ids from a topic to a sink.
type kafkaJob struct {
	*killer
	brokers *kafkatest.Cluster
	ids     int
}

// killKafkaJob runs the job to its end, with its checkpoint under root. sink leaves the list of its options open.
func killKafkaJob(t *testing.T, kills int, c conf.Conf, root, sink string) *kafkaJob {
	j := &kafkaJob{brokers: kafkatest.Start(t, kfake.SeedTopics(partitions, "in", "out")), killer: newKiller(t, kills, `
		SET spark.sql.streaming.minBatchesToRetain = 2;
		CREATE TABLE events USING kafka OPTIONS ('kafka.bootstrap.servers' '${brokers}', subscribe 'in', startingOffsets 'earliest', maxOffsetsPerTrigger '${limit}', minPartitions '3');
		CREATE STREAMING TABLE copy USING `+sink+`, checkpointLocation '${root}/checkpoint', trigger '${trigger}')
		AS SELECT string(value) AS value FROM STREAM events`)}
	j.conf = c.With(conf.Conf{"brokers": j.brokers.Servers, "root": root, "limit": fmt.Sprint(3 * idsPerFeed)})
	j.feed = func(batches int) {
		from := j.ids
		j.ids += batches * idsPerFeed
		records := kafkatest.Records("in", 0, from, j.ids)
		for _, r := range records {
			r.Partition = j.random.Int32N(partitions)
		}
		j.brokers.Produce(records...)
	}
	j.killAll()
	j.conf["limit"] = "1000000"
	j.finish()
	t.Logf("%d ids, %d kills of each kind", j.ids, j.kills)
	return j
}

func (j *kafkaJob) want(got []string) {
	j.Helper()
	sessiontest.WantRows(j, got, kafkatest.IDs(0, j.ids))
}

func killOnS3(t *testing.T, sink string) (*kafkaJob, *s3test.Server) {
	s3 := s3test.Real(t)
	j := killKafkaJob(t, 20, s3.Conf(), s3.Path(s3.Bucket), sink)
	if staged, uploads := s3.Objects(t, s3.Bucket+"/checkpoint/staging/"), s3.Uploads(t, s3.Bucket); len(staged)+len(uploads) > 0 {
		t.Errorf("left behind: %d staged files, and the uploads %v", len(staged), uploads)
	}
	return j, s3
}

func TestKilledKafkaToKafka(t *testing.T) {
	t.Parallel()
	j := killKafkaJob(t, 10, conf.Conf{}, t.TempDir(), toKafka)
	j.want(j.brokers.Values("out"))
}

func TestRealKilledKafkaToKafka(t *testing.T) {
	t.Parallel()
	kcat := os.Getenv("GNISTA_TEST_KCAT")
	if kcat == "" {
		t.Skip("needs GNISTA_TEST_KCAT, which .ci/servers sets")
	}
	j, _ := killOnS3(t, toKafka)
	j.want(j.brokers.Values("out"))
	values, err := exec.CommandContext(t.Context(), kcat, "-C", "-q", "-e", "-b", j.brokers.Servers, "-t", "out", "-X", "isolation.level=read_committed").Output()
	j.brokers.Must(err)
	j.want(sessiontest.Lines(string(values)))
}

func TestRealKilledKafkaToPostgreSQL(t *testing.T) {
	t.Parallel()
	db := jdbctest.Start(t)
	j, _ := killOnS3(t, "jdbc OPTIONS ("+db.Options()+", dbtable 'ids'")
	j.want(db.Run("SELECT value FROM ids"))
}

func TestRealKilledKafkaToParquet(t *testing.T) {
	t.Parallel()
	j, s3 := killOnS3(t, "parquet OPTIONS (path '${root}/out'")
	// A reader that only lists the folder must agree with one that follows the manifest.
	listed := t.TempDir()
	for key, content := range s3.Objects(t, s3.Bucket+"/out/") {
		if !strings.HasPrefix(key, "_") && !strings.HasPrefix(key, ".") {
			j.brokers.Must(os.WriteFile(listed+"/"+key, []byte(content), 0o644))
		}
	}
	app := sessiontest.Start(t, "local[2]", s3.Conf())
	for _, path := range []string{listed, s3.Path(s3.Bucket + "/out")} {
		rows := app.MustRun(t, nil, "SELECT bigint(value) AS id FROM parquet.`"+path+"`")
		j.want(strings.Fields(strings.NewReplacer(`{"id":`, "", "}", " ").Replace(strings.Join(rows, ""))))
	}
}
