// Package kafka reads and writes Kafka topics.
//
// Invariant: a range names offsets and the id of their topic, and a task reads to the end of its range by
// position, not by count. So a replay gives the same records, or says which are lost. The sink writes only
// in transactions that also hold its marker.
package kafka

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/connector/staged"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// Spec is the connector.
var Spec = &connector.Spec{
	Name: "kafka", Doc: "Kafka topics. See [Kafka](kafka.md).",
	Resolve: resolve, Splits: batchSplits, OpenStream: openStream, Read: read, OpenSink: openSink, NewWriter: newWriter,
}

// maxSplits is far above the partitions of any cluster.
const maxSplits = 1_000_000

// Options that hold secrets have no Check, because its error would show the value.
var connectionOptions = option.Set{
	{Name: "kafka.bootstrap.servers", Doc: "Some brokers, as `host:port,host:port`. Required."},
	{Name: "kafka.client.id", Default: "gnista", Doc: "The name in the brokers' logs and quotas."},
	{Name: "kafka.security.protocol", Default: "PLAINTEXT", Check: option.OneOf("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"), Doc: "`PLAINTEXT`, `SSL`, `SASL_PLAINTEXT` or `SASL_SSL`."},
	{Name: "kafka.sasl.mechanism", Check: option.OneOf("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"), Doc: "`PLAIN`, `SCRAM-SHA-256` or `SCRAM-SHA-512`."},
	{Name: "kafka.sasl.jaas.config", Doc: "A login module with `username=\"...\" password=\"...\"`. The module's class is not looked at."},
	{Name: "kafka.ssl.truststore.type", Default: "PEM", Check: pemOnly, Doc: "Only `PEM`."},
	{Name: "kafka.ssl.truststore.location", Doc: "A file of the certificates to trust, on every machine. By default the system's."},
	{Name: "kafka.ssl.truststore.certificates", Doc: "The same, as text."},
	{Name: "kafka.ssl.keystore.type", Default: "PEM", Check: pemOnly, Doc: "Only `PEM`."},
	{Name: "kafka.ssl.keystore.location", Doc: "A file with the client's key, not encrypted, and its certificates, on every machine."},
	{Name: "kafka.ssl.keystore.key", Doc: "The client's key, as text."},
	{Name: "kafka.ssl.keystore.certificate.chain", Doc: "Its certificates, as text."},
	{Name: "kafka.ssl.endpoint.identification.algorithm", Default: "https", Check: option.OneOf("https", ""), Doc: "Empty accepts a trusted certificate for any host name."},
	{Name: "kafka.request.timeout.ms", Default: "30000", Check: positive, Doc: "How long a broker may take to answer."},
	{Name: "kafka.default.api.timeout.ms", Default: "60000", Check: positive, Doc: "How long a failing call is tried again before the query fails."},
	{Name: "fetchOffset.retryIntervalMs", Default: "1000", Check: positive, Doc: "The longest pause between tries."},
}

var sourceOptions = option.Set{
	{Name: "subscribe", Doc: "Topics, with commas between them. Give this or one of the next two."},
	{Name: "subscribePattern", Doc: "A regular expression that matches whole names of topics. New topics are read from their start."},
	{Name: "assign", Doc: "Partitions, as `{\"a\":[0,1]}`."},
	{Name: "startingOffsets", Doc: "`earliest`, `latest`, or `{\"a\":{\"0\":23,\"1\":-2}}`, where -2 is earliest and -1 latest. By default a stream starts at `latest` and a batch at `earliest`. A stream that resumes uses its checkpoint."},
	{Name: "startingOffsetsByTimestamp", Doc: "The same JSON with times, in milliseconds since the epoch. It comes before `startingOffsets`."},
	{Name: "startingTimestamp", Check: option.AtLeast(0), Doc: "One time for all partitions. It comes before both."},
	{Name: "startingOffsetsByTimestampStrategy", Default: "error", Check: option.OneOf("error", "latest"), Doc: "`error` or `latest`, for a partition with no record at or after its time."},
	{Name: "endingOffsets", Doc: "For a batch: `latest` (the default) or JSON. The end itself is not read."},
	{Name: "endingOffsetsByTimestamp", Doc: "For a batch: JSON with times."},
	{Name: "endingTimestamp", Check: option.AtLeast(0), Doc: "For a batch: one time for all partitions."},
	{Name: "maxOffsetsPerTrigger", Check: option.AtLeast(1), Doc: "The most offsets in a batch, shared among the partitions by their lag. Each that lags gets at least one."},
	{Name: "minOffsetsPerTrigger", Check: option.AtLeast(0), Doc: "A batch waits for so many offsets, or for `maxTriggerDelay`."},
	{Name: "maxTriggerDelay", Default: "15m", Check: checkDuration, Doc: "The longest wait for `minOffsetsPerTrigger`."},
	{Name: "minPartitions", Check: positive, Doc: "At least so many tasks, for which partitions are cut. By default whole partitions are packed into at most one task for each core."},
	{Name: "maxRecordsPerPartition", Check: option.AtLeast(1), Doc: "The most offsets in one task."},
	option.Flag("failOnDataLoss", "true", "Whether to fail when unread records are gone. If false, they are counted in a warning, and a recreated topic is read from its start."),
	option.Flag("includeHeaders", "false", "Adds the column `headers`."),
	{Name: "kafka.isolation.level", Default: "read_uncommitted", Check: option.OneOf("read_uncommitted", "read_committed"), Doc: "`read_committed` leaves out open and aborted transactions. Use it on the output of any exactly-once sink."},
	{Name: "kafka.group.id", Check: option.NotEmpty, Doc: "The consumer group that a stream commits its offsets to, for lag monitors. They are never read back."},
	{Name: "groupIdPrefix", Default: "gnista", Doc: "Without `kafka.group.id`, the group is this, a dash and the table's name."},
	{Name: "kafka.fetch.max.bytes", Default: "52428800", Check: positive, Doc: "The size of one fetch."},
	{Name: "kafka.max.partition.fetch.bytes", Default: "1048576", Check: positive, Doc: "One partition's share of it."},
	{Name: "kafkaConsumer.pollTimeoutMs", Check: positive, Doc: "In place of `kafka.default.api.timeout.ms`, for tasks."},
	{Name: "fetchOffset.numRetries", Default: "3", Check: option.AtLeast(0), Doc: "A topic that has never been seen is awaited for so many times `fetchOffset.retryIntervalMs`."},
}

var sinkOptions = option.Set{
	{Name: "topic", Check: checkTopic, Doc: "The topic for all rows, in place of the column `topic`."},
	{Name: "markerTopic", Default: "_gnista_markers", Check: checkTopic, Doc: "The compacted topic that records how far each checkpoint has published. It is created if it is missing. Not in Spark."},
	{Name: "transactionalIdPrefix", Default: "gnista-", Doc: "The transactional id is this and the checkpoint's id. Not in Spark."},
	{Name: "kafka.transaction.timeout.ms", Default: "60000", Check: positive, Doc: "When the brokers abort a transaction whose driver has gone. Nothing is lost by that."},
	{Name: "kafka.compression.type", Default: "none", Check: option.OneOf("none", "gzip", "snappy", "lz4", "zstd"), Doc: "`none`, `gzip`, `snappy`, `lz4` or `zstd`."},
	{Name: "kafka.max.request.size", Default: "1048576", Check: option.Between(1024, 1<<29), Doc: "The largest record, and batch of records, in bytes."},
	{Name: "kafka.linger.ms", Default: "5", Check: option.Between(0, 60000), Doc: "How long records wait for others. The end of a transaction does not wait."},
	{Name: "kafka.acks", Default: "all", Check: option.OneOf("all", "-1"), Doc: "Only `all`, as transactions need."},
	{Name: "kafka.enable.idempotence", Default: "true", Check: option.OneOf("true"), Doc: "Only `true`, likewise."},
	staged.LocationOption,
}

// idleOptions tune parts of Java's client that have no counterpart here, and never change an answer.
var idleOptions = []string{
	"kafka.batch.size", "kafka.buffer.memory", "kafka.connections.max.idle.ms", "kafka.delivery.timeout.ms", "kafka.fetch.max.wait.ms",
	"kafka.fetch.min.bytes", "kafka.heartbeat.interval.ms", "kafka.max.block.ms", "kafka.max.poll.interval.ms", "kafka.max.poll.records",
	"kafka.metadata.max.age.ms", "kafka.receive.buffer.bytes", "kafka.retries", "kafka.retry.backoff.ms", "kafka.send.buffer.bytes", "kafka.session.timeout.ms",
}

// allOptions serve both ways, because one table may be both read and written.
var allOptions = func() option.Set {
	all := slices.Concat(connectionOptions, sourceOptions, sinkOptions)
	for _, name := range idleOptions {
		all = append(all, option.Option{Name: name})
	}
	return all
}()

var positive = option.Between(1, math.MaxInt32)

func pemOnly(value string) error {
	if option.OneOf("PEM")(value) != nil {
		return errors.New("PEM; `openssl pkcs12 -nodes` converts a store")
	}
	return nil
}

func checkDuration(value string) error {
	if _, err := conf.ParseDuration(value, time.Millisecond); err != nil {
		return errors.New("a time such as 5m")
	}
	return nil
}

// config is the checked options of a table.
type config struct {
	option.Values
	env connector.Env
}

func parseConfig(env connector.Env, table *plan.Table) (config, error) {
	values, err := allOptions.Parse("the format kafka", table.Options, env.Conf)
	c := config{values, env}
	if err == nil {
		_, err = c.brokers()
	}
	return c, err
}

// check is for the driver, once for each use of a table. It finds faults in the credentials before anything connects.
func (c config) check() error {
	for _, name := range idleOptions {
		if c.Has(name) {
			c.env.Logger.Warn("an option of Kafka's Java client has no effect here", "option", name)
		}
	}
	_, err := c.clientOptions()
	return err
}

func (c config) millis(name string) time.Duration {
	return time.Duration(c.Int(name)) * time.Millisecond
}

func (c config) int32(name string) int32 {
	n, _ := strconv.ParseInt(c.String(name), 10, 32)
	return int32(n)
}

var headersType = types.Array(types.Struct(types.Field{Name: "key", Type: types.String}, types.Field{Name: "value", Type: types.Binary}))

func resolve(_ context.Context, env connector.Env, table plan.Table) (*plan.Table, error) {
	c, err := parseConfig(env, &table)
	if err == nil {
		err = c.check()
	}
	if err != nil {
		return nil, err
	}
	schema := []types.Field{
		{Name: "key", Type: types.Binary}, {Name: "value", Type: types.Binary}, {Name: "topic", Type: types.String},
		{Name: "partition", Type: types.Int}, {Name: "offset", Type: types.Long},
		{Name: "timestamp", Type: types.Timestamp}, {Name: "timestampType", Type: types.Int},
	}
	if c.Bool("includeHeaders") {
		schema = append(schema, types.Field{Name: "headers", Type: headersType})
	}
	if len(table.Schema) > 0 && !types.Struct(table.Schema...).Equal(types.Struct(schema...)) {
		return nil, option.Invalid("A Kafka table that is read has the columns %s. Declare none, and decode the value in the query, as with from_json(CAST(value AS STRING), ...).",
			types.Struct(schema...).SQL())
	}
	table.Schema = schema
	_, err = parseSubscription(c)
	return &table, err
}
