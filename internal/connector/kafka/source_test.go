package kafka_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/gnista-io/gnista/internal/connector/kafka/kafkatest"
	"github.com/gnista-io/gnista/internal/sessiontest"
)

var ids = kafkatest.IDs

// job is a cluster with the topics in and out, and a checkpoint.
type job struct {
	*testing.T
	*kafkatest.Cluster
	app      *sessiontest.App
	dir      string
	patience int // in milliseconds
}

func newJob(t *testing.T, partitions int32, options ...kfake.Opt) *job {
	t.Parallel()
	cluster := kafkatest.Start(t, append(options, kfake.SeedTopics(partitions, "in"), kfake.SeedTopics(3, "out"))...)
	return &job{t, cluster, sessiontest.Start(t, "local[2]", nil), t.TempDir(), 20000}
}

func (j *job) kafka(options string) string {
	return fmt.Sprintf("USING kafka OPTIONS ('kafka.bootstrap.servers' '%s', 'kafka.default.api.timeout.ms' '%d', 'fetchOffset.retryIntervalMs' '50', %s)", j.Servers, j.patience, options)
}

func (j *job) query(options, query string) ([]string, error) {
	return j.app.Run(j.Context(), nil, "CREATE TABLE t "+j.kafka(options)+"; "+query)
}

func bare(rows []string) []string {
	for i, row := range rows {
		rows[i] = strings.TrimSuffix(strings.TrimPrefix(row, `{"id":`), "}")
	}
	return rows
}

func (j *job) batch(options string) ([]string, error) {
	rows, err := j.query(options, "SELECT int(string(value)) AS id FROM t")
	return bare(rows), err
}

func (j *job) streamAs(options, id string) ([]string, error) {
	rows, err := j.query(options, fmt.Sprintf(`CREATE STREAMING TABLE shown USING console
		OPTIONS (format 'json', trigger 'availableNow', checkpointLocation '%s') AS SELECT %s AS id FROM STREAM t`, filepath.Join(j.dir, "checkpoint"), id))
	return bare(rows), err
}

// stream returns the ids that have come since its last call.
func (j *job) stream(options string) ([]string, error) {
	return j.streamAs(options, "int(string(value))")
}

// leaveUnfinished plans a batch and fails it.
func (j *job) leaveUnfinished(options string) {
	j.Helper()
	j.fails("DIVIDE_BY_ZERO")(j.streamAs(options, "offset div 0"))
}

func (j *job) gives(want ...[]string) func([]string, error) {
	return func(got []string, err error) {
		j.Helper()
		j.Must(err)
		var all []string
		for _, part := range want {
			all = append(all, part...)
		}
		sessiontest.WantRows(j, got, all)
	}
}

func (j *job) fails(parts ...string) func([]string, error) {
	return func(_ []string, err error) {
		j.Helper()
		wantText(j.T, fmt.Sprint(err), parts...)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("want %q in: %s", part, text)
		}
	}
}

const (
	fromStart = "subscribe 'in', startingOffsets 'earliest'"
	lossy     = fromStart + ", failOnDataLoss 'false'"
	committed = fromStart + ", 'kafka.isolation.level' 'read_committed'"
)

func TestColumns(t *testing.T) {
	j := newJob(t, 2)
	at := time.UnixMilli(1700000000123)
	j.Produce(&kgo.Record{Topic: "in", Partition: 1, Key: []byte{}, Timestamp: at, Headers: []kgo.RecordHeader{{Key: "a", Value: []byte("b")}, {Key: "a"}}},
		&kgo.Record{Topic: "in", Partition: 1, Value: []byte("v"), Timestamp: at})
	j.gives([]string{
		`{"key":"","topic":"in","partition":1,"offset":0,"timestamp":"2023-11-14T22:13:20.123Z","timestampType":0,"headers":[{"key":"a","value":"Yg=="},{"key":"a"}]}`,
		`{"value":"dg==","topic":"in","partition":1,"offset":1,"timestamp":"2023-11-14T22:13:20.123Z","timestampType":0}`, `{"n":2}`,
	})(j.query("subscribe 'in', includeHeaders 'true'", "SELECT * FROM t; SELECT count(*) AS n FROM t"))
}

func TestBatchBounds(t *testing.T) {
	j := newJob(t, 2)
	for id := range 20 {
		j.Produce(&kgo.Record{Topic: "in", Partition: int32(id / 10), Value: fmt.Append(nil, id), Timestamp: time.UnixMilli(int64(1e12 + id))})
	}
	j.Add("out", 0, 20, 22)
	j.gives(ids(0, 22))(j.batch("subscribe 'in, out', minPartitions '7'"))
	j.gives(ids(0, 20))(j.batch("subscribePattern 'i.|ou', maxRecordsPerPartition '3'"))
	j.gives(ids(10, 20))(j.batch(`assign '{"in":[1]}'`))
	j.gives(ids(3, 10), ids(10, 12))(j.batch(`subscribe 'in', startingOffsets '{"in":{"0":3,"1":-2}}', endingOffsets '{"in":{"0":-1,"1":2}}'`))
	j.gives(ids(4, 15))(j.batch(`subscribe 'in', startingTimestamp '1000000000004', endingTimestamp '1000000000015'`))
	j.gives(ids(8, 10), ids(19, 20))(j.batch(`subscribe 'in', startingOffsetsByTimestamp '{"in":{"0":1000000000008,"1":1000000000019}}'`))
	j.gives(ids(15, 20))(j.batch(`subscribe 'in', startingTimestamp '1000000000015', startingOffsetsByTimestampStrategy 'latest'`))
	for options, want := range map[string]string{
		`subscribe 'in', startingTimestamp '1000000000015'`:     "in-0 has no record",
		`subscribe 'in', startingOffsets '{"in":{"0":3}}'`:      "[in-0 in-1]",
		`subscribe 'in', startingOffsets 'latest'`:              "cannot start at latest",
		`subscribe 'in', startingOffsets 'first'`:               "earliest, latest or JSON",
		`subscribe 'in', endingOffsets '{"in":{"0":99,"1":1}}'`: "offsets 10 to 98",
		`subscribe 'in', assign '{"in":[0]}'`:                   "exactly one",
		`subscribe 'inn'`:                                       "has no topic inn",
		`assign '{"in":[2]}'`:                                   "has no partition in-2",
		`subscribe 'in', 'kafka.isolation.levl' 'x'`:            "kafka.isolation.level?",
	} {
		j.fails(want)(j.batch(options))
	}
}

func TestLatestIsFixedAtTheFirstStart(t *testing.T) {
	j := newJob(t, 2)
	j.Add("in", 0, 0, 5)
	j.gives()(j.stream("subscribe 'in'"))
	j.Add("in", 0, 5, 8)
	j.Add("in", 1, 8, 9)
	j.gives(ids(5, 9))(j.stream("subscribe 'in', 'kafka.group.id' 'watchers'"))
	offsets, err := j.Admin.FetchOffsets(t.Context(), "watchers")
	if err != nil || offsets["in"][0].At != 8 || offsets["in"][1].At != 1 {
		t.Errorf("the group has %v, %v", offsets, err)
	}
}

func TestAPatternFindsNewTopics(t *testing.T) {
	j := newJob(t, 1)
	j.gives()(j.stream("subscribePattern 'new.*'"))
	j.Must(j.CreateTopic("news", 1, nil))
	j.Add("news", 0, 0, 3)
	j.gives(ids(0, 3))(j.stream("subscribePattern 'new.*'"))
}

func TestFourThousandPartitions(t *testing.T) {
	j := newJob(t, 4000)
	var records []*kgo.Record
	for p := range 4000 {
		records = append(records, kafkatest.Records("in", int32(p), 2*p, 2*p+2)...)
	}
	j.Produce(records...)
	j.gives(ids(0, 8000))(j.stream(fromStart + ", maxOffsetsPerTrigger '4000'"))
	j.Add("in", 3999, 8000, 8001)
	j.gives(ids(8000, 8001))(j.stream(fromStart))
}

func TestTheLogIsTrimmedPastTheSavedOffset(t *testing.T) {
	j := newJob(t, 1)
	j.Add("in", 0, 0, 5)
	j.gives(ids(0, 5))(j.stream(fromStart))
	j.Add("in", 0, 5, 20)
	j.Must(j.DeleteRecords("in", 0, 12))
	j.fails("KAFKA_DATA_LOSS", "in-0", "offsets 5 to 11")(j.stream(fromStart))
	j.gives(ids(12, 20))(j.stream(lossy))
	wantText(t, j.app.Log.Take(), "lost=7")

	j.Add("in", 0, 20, 30)
	j.leaveUnfinished(fromStart)
	j.Must(j.DeleteRecords("in", 0, 24))
	j.fails("KAFKA_DATA_LOSS", "in-0", "offsets 20 to 23")(j.stream(fromStart))
	j.gives(ids(24, 30))(j.stream(lossy))
	wantText(t, j.app.Log.Take(), "lost=4")
}

func TestGapsFromTransactions(t *testing.T) {
	j := newJob(t, 1)
	producer := j.Client(kgo.TransactionalID("writer"))
	send := func(from, to int) {
		j.Must(producer.BeginTransaction())
		j.Must(producer.ProduceSync(t.Context(), kafkatest.Records("in", 0, from, to)...).FirstErr())
	}
	for i, end := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit, kgo.TryAbort, kgo.TryAbort, kgo.TryCommit, kgo.TryAbort} {
		send(3*i, 3*i+3)
		j.Must(producer.EndTransaction(t.Context(), end))
	}
	send(18, 20)
	for _, size := range []int{1, 2, 3, 5, 100} { // so that gaps fall at the start, middle and end of batches, and fill them
		j.dir = t.TempDir()
		j.gives(ids(3, 6), ids(12, 15))(j.stream(fmt.Sprintf("%s, maxOffsetsPerTrigger '%d'", committed, size)))
	}
	j.Must(producer.EndTransaction(t.Context(), kgo.TryCommit))
	j.gives(ids(18, 20))(j.stream(committed))
	if log := j.app.Log.Take(); strings.Contains(log, "WARN") {
		t.Errorf("a false alarm: %s", log)
	}
	j.gives(ids(0, 20))(j.batch(fromStart))
	wantText(t, j.app.Log.Take(), "aborted transaction")
}

func TestGapsFromCompaction(t *testing.T) {
	j := newJob(t, 1)
	j.Must(j.CreateTopic("latest", 1, map[string]string{"cleanup.policy": "compact"}))
	for id, key := range "xaxxxxbxxx" {
		j.Produce(&kgo.Record{Topic: "latest", Key: []byte{byte(key)}, Value: fmt.Append(nil, id)})
	}
	j.Compact()
	var want []string
	for _, r := range j.Committed("latest") {
		want = append(want, string(r.Value))
	}
	if len(want) > 4 {
		t.Fatalf("compaction has left %v", want)
	}
	for _, size := range []int{1, 2, 4, 100} {
		j.dir = t.TempDir()
		j.gives(want)(j.stream(fmt.Sprintf("subscribe 'latest', startingOffsets 'earliest', maxOffsetsPerTrigger '%d'", size)))
	}
}

func TestOneWrongAnswerMovesNothing(t *testing.T) {
	j := newJob(t, 1, kfake.NumBrokers(1))
	j.Add("in", 0, 0, 10)
	j.gives(ids(0, 10))(j.stream(lossy))

	j.Add("in", 0, 10, 12)
	missing := j.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Topic: "in", Err: kerr.UnknownTopicOrPartition})
	j.gives(ids(10, 12))(j.stream(lossy))

	j.Add("in", 0, 12, 14)
	lowered := make(chan bool, 1)
	j.ControlKey(int16(kmsg.ListOffsets), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.ListOffsetsResponse)
		response.Topics = []kmsg.ListOffsetsResponseTopic{{Topic: "in", Partitions: []kmsg.ListOffsetsResponseTopicPartition{{Offset: 3}}}}
		lowered <- true
		return response, nil, true
	})
	j.gives(ids(12, 14))(j.stream(lossy))
	if log := j.app.Log.Take(); missing.Hits() != 1 || len(lowered) != 1 || strings.Contains(log, "skipped") {
		t.Errorf("%d and %d wrong answers; the log: %s", missing.Hits(), len(lowered), log)
	}
}

func TestLeadersMove(t *testing.T) {
	j := newJob(t, 6)
	for round := range 4 {
		for p := range 6 {
			j.Add("in", int32(p), 6*round+p, 6*round+p+1)
		}
		j.ShufflePartitionLeaders()
		j.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.NotLeaderForPartition, Count: 4})
		j.gives(ids(6*round, 6*round+6))(j.stream(fromStart))
	}
}

func TestPartitionsAreAddedWhileABatchIsUnfinished(t *testing.T) {
	j := newJob(t, 1)
	j.gives()(j.stream("subscribe 'in'"))
	j.Add("in", 0, 0, 3)
	j.leaveUnfinished("subscribe 'in'")
	_, err := j.Admin.UpdatePartitions(t.Context(), 2, "in")
	j.Must(err)
	j.Add("in", 1, 3, 6)
	rows, err := j.stream("subscribe 'in'")
	if fmt.Sprint(rows, err) != "[0 1 2 3 4 5] <nil>" {
		t.Errorf("got %v, %v", rows, err)
	}
}

func TestTheTopicIsRecreated(t *testing.T) {
	for _, count := range []int{2, 5, 9} {
		for _, unfinished := range []bool{false, true} {
			t.Run(fmt.Sprint(count, unfinished), func(t *testing.T) {
				j := newJob(t, 1)
				if j.Add("in", 0, 100, 105); unfinished {
					j.leaveUnfinished(fromStart)
				} else {
					j.gives(ids(100, 105))(j.stream(fromStart))
				}
				j.Must(j.DeleteTopic("in"))
				j.Must(j.CreateTopic("in", 1, nil))
				j.Add("in", 0, 0, count)
				j.fails("KAFKA_DATA_LOSS", "created again")(j.stream(fromStart))
				j.gives(ids(0, count))(j.stream(lossy))
				j.gives()(j.stream(fromStart))
			})
		}
	}
}

func TestTheTopicIsDeleted(t *testing.T) {
	j := newJob(t, 1)
	j.gives()(j.stream("subscribe 'in,out'"))
	j.Must(j.DeleteTopic("out"))
	j.Add("in", 0, 0, 2)
	j.patience = 300
	j.fails("KAFKA_DATA_LOSS", "no longer exists")(j.stream("subscribe 'in,out'"))
	j.gives(ids(0, 2))(j.stream("subscribe 'in,out', failOnDataLoss 'false'"))
}
