// Package kafkatest runs a stand-in for Kafka inside a test's process.
//
// Invariant: it listens on loopback only, ends with the test, and reads with franz-go's own consumer,
// which the connector does not use.
package kafkatest

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Cluster is some brokers, and a client of them.
type Cluster struct {
	*kfake.Cluster
	Admin   *kadm.Client
	Servers string
	t       testing.TB
	client  *kgo.Client
}

// Start returns three brokers, unless the options say otherwise.
func Start(t testing.TB, options ...kfake.Opt) *Cluster {
	t.Helper()
	fake, err := kfake.NewCluster(options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fake.Close)
	c := &Cluster{Cluster: fake, Servers: strings.Join(fake.ListenAddrs(), ","), t: t}
	c.client = c.Client()
	c.Admin = kadm.NewClient(c.client)
	return c
}

// Client returns a client that writes each record to the partition that it names.
func (c *Cluster) Client(options ...kgo.Opt) *kgo.Client {
	c.t.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(c.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(10*time.Millisecond), kgo.ProducerLinger(0))...)
	c.Must(err)
	c.t.Cleanup(client.Close)
	return client
}

// Must ends the test on an error.
func (c *Cluster) Must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// Records returns one record for each id from from up to to, with the id as its value.
func Records(topic string, partition int32, from, to int) (records []*kgo.Record) {
	for _, id := range IDs(from, to) {
		records = append(records, &kgo.Record{Topic: topic, Partition: partition, Value: []byte(id)})
	}
	return records
}

// IDs returns the numbers from from up to to, as text.
func IDs(from, to int) (ids []string) {
	for id := from; id < to; id++ {
		ids = append(ids, fmt.Sprint(id))
	}
	return ids
}

// Produce writes records.
func (c *Cluster) Produce(records ...*kgo.Record) {
	c.t.Helper()
	c.Must(c.client.ProduceSync(c.t.Context(), records...).FirstErr())
}

// Add writes ids to a partition, also of a topic that has just been changed.
func (c *Cluster) Add(topic string, partition int32, from, to int) {
	c.t.Helper()
	client := c.Client()
	defer client.Close()
	c.Must(client.ProduceSync(c.t.Context(), Records(topic, partition, from, to)...).FirstErr())
}

// Committed returns what a read_committed reader gets of a topic.
func (c *Cluster) Committed(topic string) (records []*kgo.Record) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	defer cancel()
	ends, start := map[int32]int64{}, map[int32]kgo.Offset{}
	for _, p := range c.PartitionInfos(topic) {
		if p.LastStableOffset > p.LogStartOffset {
			ends[p.Partition], start[p.Partition] = p.LastStableOffset, kgo.NewOffset().AtStart()
		}
	}
	client := c.Client(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: start}), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	defer client.Close()
	for len(ends) > 0 {
		fetches := client.PollFetches(ctx)
		c.Must(fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) {
			if !r.Attrs.IsControl() {
				records = append(records, r)
			}
			if r.Offset+1 >= ends[r.Partition] {
				delete(ends, r.Partition)
			}
		})
	}
	return records
}

// Values returns the values of Committed.
func (c *Cluster) Values(topic string) (values []string) {
	c.t.Helper()
	for _, r := range c.Committed(topic) {
		values = append(values, string(r.Value))
	}
	return values
}
