package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/connector/staged"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/vector"
)

const (
	// transactionBytes is small enough to be sent well within a transaction's timeout.
	transactionBytes = 16 << 20
	// maxBufferedRecords lets a transaction's records fill large requests.
	maxBufferedRecords = 100_000
	// maxOpenTransaction is the brokers' default bound on any transaction. Another query's may hold the markers back so long.
	maxOpenTransaction = 15 * time.Minute
)

// markerTopicConfig keeps segments small, because only closed ones are compacted and a start reads them all.
var markerTopicConfig = map[string]*string{"cleanup.policy": new("compact"), "segment.bytes": new("16777216")}

func parseSink(env connector.Env, target connector.Target) (config, layout, error) {
	c, err := parseConfig(env, target.Table)
	if err != nil {
		return c, layout{}, err
	}
	if target.Mode == connector.Overwrite {
		return c, layout{}, sqlerr.Unsupported("A Kafka topic can only be appended to.")
	}
	l, err := newLayout(c, target.Table.Schema)
	return c, l, err
}

func newWriter(ctx context.Context, env connector.Env, target connector.Target, attempt connector.Attempt) (connector.Writer, error) {
	c, l, err := parseSink(env, target)
	if err != nil {
		return nil, err
	}
	limit := int(c.Int("kafka.max.request.size"))
	return staged.NewWriter(ctx, env, target, c.Values, attempt, func(batch *vector.Batch) error {
		records, err := l.records(batch)
		for i := range records {
			if size := recordSize(&records[i]); size > limit {
				return refuseRecord("it takes %d bytes, and the option kafka.max.request.size is %d", size, limit)
			}
		}
		return err
	})
}

func openSink(ctx context.Context, env connector.Env, target connector.Target) (connector.Sink, error) {
	c, _, err := parseSink(env, target)
	if err == nil {
		err = c.check()
	}
	if err != nil {
		return nil, err
	}
	p := &producer{config: c, target: target, markers: partition{c.String("markerTopic"), 0}}
	return staged.NewSink(ctx, env, target, c.Values, staged.Config{Server: p, Retry: c.retry(), TransactionBytes: transactionBytes})
}

// producer is the one transactional producer of a checkpoint.
type producer struct {
	config
	target  connector.Target
	markers partition
	client  *client
}

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

func (p *producer) Open(ctx context.Context) (marker []byte, err error) {
	p.Close()
	p.client, err = p.connect(
		kgo.TransactionalID(p.String("transactionalIdPrefix")+p.target.Owner), kgo.TransactionTimeout(p.millis("kafka.transaction.timeout.ms")),
		kgo.ProducerBatchCompression(codecs[strings.ToLower(p.String("kafka.compression.type"))]), kgo.ProducerBatchMaxBytes(p.int32("kafka.max.request.size")),
		kgo.ProducerLinger(p.millis("kafka.linger.ms")), kgo.MaxBufferedRecords(maxBufferedRecords),
		kgo.RecordPartitioner(partitioner{}), kgo.AllowAutoTopicCreation(),
	)
	if err != nil {
		return nil, err
	}
	// Getting the id fences earlier producers, and returns once their last transaction has ended.
	bounded, cancel := context.WithTimeout(ctx, p.millis("kafka.request.timeout.ms"))
	defer cancel()
	if _, _, err = p.client.ProducerID(bounded); err == nil && p.target.Streaming {
		if err = p.prepareMarkers(ctx); err == nil {
			marker, err = p.readMarker(ctx)
		}
	}
	return marker, p.classify(err)
}

func (p *producer) prepareMarkers(ctx context.Context) error {
	admin, name := kadm.NewClient(p.client.Client), p.markers.Topic
	found, err := p.client.describe(ctx, []string{name})
	if err != nil {
		return err
	}
	if found[name] == nil {
		if _, err = admin.CreateTopic(ctx, 1, -1, markerTopicConfig, name); err == nil || errors.Is(err, kerr.TopicAlreadyExists) {
			found, err = p.client.describe(ctx, []string{name})
		}
		if err != nil || found[name] == nil {
			return fmt.Errorf("create the markerTopic %s, with cleanup.policy=compact: %w", name, cmp.Or[error](err, kerr.UnknownTopicOrPartition))
		}
	}
	configs, _ := admin.DescribeTopicConfigs(ctx, name) // a user who may not ask is trusted to have set it up
	for _, topic := range configs {
		for _, setting := range topic.Configs {
			if setting.Key == "cleanup.policy" && setting.MaybeValue() != "compact" {
				return option.Invalid("The markerTopic %s has cleanup.policy=%s, which would delete markers. Set it to compact, or name another topic.", name, setting.MaybeValue())
			}
		}
	}
	return nil
}

// readMarker reads to the very end of the topic, since the newest marker may lie beyond another query's open transaction.
func (p *producer) readMarker(ctx context.Context) (marker []byte, err error) {
	first, err := p.client.lookUp(ctx, offsets{p.markers: earliest}, false)
	if err != nil {
		return nil, err
	}
	end, err := p.client.lookUp(ctx, offsets{p.markers: latest}, false)
	if err != nil {
		return nil, err
	}
	wait := p.retry()
	wait.Patience = maxOpenTransaction
	var failure error
	err = wait.Do(ctx, func(bool) error {
		var stable offsets
		if stable, failure = p.client.lookUp(ctx, offsets{p.markers: latest}, true); failure == nil && stable[p.markers] < end[p.markers] {
			return fmt.Errorf("another query has a transaction open in the markerTopic %s", p.markers.Topic)
		}
		return nil
	})
	if err = cmp.Or(err, failure); err != nil {
		return nil, err
	}
	whole := span{p.markers, p.client.topics[p.markers.Topic].id, first[p.markers], end[p.markers]}
	err = newFetcher(p.config, p.client, true, []span{whole}).each(ctx, func(records []*kgo.Record) error {
		for _, r := range records {
			if string(r.Key) == p.target.Owner {
				marker = r.Value
			}
		}
		return nil
	})
	return marker, err
}

func (p *producer) Commit(ctx context.Context, t staged.Transaction) error {
	// The client retries some requests for ever, and a transaction that outlasts its timeout is lost anyway.
	limit := p.millis("kafka.transaction.timeout.ms")
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	defer time.AfterFunc(limit, func() { fail(fmt.Errorf("a transaction took over kafka.transaction.timeout.ms, %v", limit)) }).Stop()
	err := p.client.BeginTransaction()
	if err == nil {
		err = p.send(ctx, t, func(r *kgo.Record, err error) {
			if err != nil {
				fail(fmt.Errorf("write to the topic %s: %w", r.Topic, err))
			}
		})
	}
	if err == nil {
		err = cmp.Or(p.client.Flush(ctx), ctx.Err())
	}
	if err == nil {
		err = p.client.EndTransaction(ctx, kgo.TryCommit)
	}
	if err == nil {
		return nil
	}
	err = cmp.Or(context.Cause(ctx), err)
	p.abort(context.WithoutCancel(ctx))
	return p.classify(err)
}

func (p *producer) send(ctx context.Context, t staged.Transaction, sent func(*kgo.Record, error)) error {
	for rows, err := range t.Files {
		if err != nil {
			return err
		}
		l, err := newLayout(p.config, rows.Schema)
		if err != nil {
			return err
		}
		err = rows.Each(func(batch *vector.Batch) error {
			records, err := l.records(batch)
			for i := range records {
				p.client.Produce(ctx, &records[i], sent)
			}
			return cmp.Or(err, ctx.Err())
		})
		if err != nil {
			return err
		}
	}
	if t.Marker != nil {
		p.client.Produce(ctx, &kgo.Record{Topic: p.markers.Topic, Partition: p.markers.Number, Key: []byte(p.target.Owner), Value: t.Marker}, sent)
	}
	return nil
}

// abort spares readers the wait for the timeout. If it fails, that or the next Open ends the transaction.
func (p *producer) abort(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if p.client.AbortBufferedRecords(ctx) == nil {
		_ = p.client.EndTransaction(ctx, kgo.TryAbort)
	}
}

func (p *producer) Close() {
	if p.client != nil {
		p.client.Close()
		p.client = nil
	}
}
