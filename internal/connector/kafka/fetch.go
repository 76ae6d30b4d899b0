package kafka

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var decompressor = kgo.DefaultDecompressor()

// fetcher reads spans with plain fetch requests. Unlike a consumer it knows its position after records that it
// was not given, reads nothing ahead, and leaves no state in its client.
type fetcher struct {
	config
	client    *client
	committed bool
	spans     map[partition]*span // From moves, and a span that is read is deleted
	records   []*kgo.Record       // fetched and not yet taken
}

func newFetcher(c config, cl *client, committed bool, spans []span) *fetcher {
	f := &fetcher{config: c, client: cl, committed: committed, spans: map[partition]*span{}}
	for _, s := range spans {
		if s.size() > 0 {
			f.spans[s.Partition] = &s
		}
	}
	return f
}

// each passes on all records, those of a partition in order. The slice is valid during the call.
func (f *fetcher) each(ctx context.Context, take func([]*kgo.Record) error) error {
	for len(f.spans) > 0 {
		stale := false
		err := f.persist(ctx, func(last bool) error {
			defer func() { stale = true }()
			return f.advance(ctx, stale, last)
		})
		if err == nil && len(f.records) > 0 {
			err = take(f.records)
		}
		if err != nil {
			return err
		}
		clear(f.records)
		f.records = f.records[:0]
	}
	return nil
}

// advance moves some span forward, or says why none moves.
func (f *fetcher) advance(ctx context.Context, stale, last bool) error {
	byLeader, failure := f.findLeaders(ctx, stale, last)
	for _, leader := range slices.Sorted(maps.Keys(byLeader)) {
		moved, err := f.fetch(ctx, leader, byLeader[leader], last)
		if moved {
			return nil // what failed beside it will fail again
		}
		failure = cmp.Or(failure, err)
	}
	return failure
}

func (f *fetcher) findLeaders(ctx context.Context, stale, last bool) (byLeader map[int32][]*span, failure error) {
	names := map[string]bool{}
	for p, s := range f.spans {
		if t := f.client.topics[p.Topic]; stale || t == nil || t.id != s.ID || int(p.Number) >= len(t.leaders) {
			names[p.Topic] = true
		}
	}
	if len(names) > 0 {
		if _, err := f.client.describe(ctx, slices.Collect(maps.Keys(names))); err != nil {
			return nil, err
		}
	}
	byLeader = map[int32][]*span{}
	for p, s := range f.spans {
		t := cmp.Or(f.client.topics[p.Topic], &topic{})
		leader, exists := t.leaders[p.Number]
		switch {
		case s.ID.differs(t.id):
			failure = cmp.Or(f.skip(s, s.To, recreated), failure)
		case !exists && last:
			failure = cmp.Or(f.skip(s, s.To, vanished), failure)
		case !exists || leader < 0:
			failure = cmp.Or(failure, fmt.Errorf("the partition %v has no leader", p))
		default:
			byLeader[leader] = append(byLeader[leader], s)
		}
	}
	return byLeader, failure
}

// skip moves a span past offsets that are lost, if the options allow.
func (f *fetcher) skip(s *span, to int64, cause string) error {
	to = min(to, s.To)
	if err := f.lose(s.Partition, s.From, to, cause); err != nil {
		return err
	}
	f.move(s, to)
	return nil
}

func (f *fetcher) move(s *span, to int64) {
	if s.From = max(s.From, to); s.size() <= 0 {
		delete(f.spans, s.Partition)
	}
}

func (f *fetcher) fetch(ctx context.Context, leader int32, spans []*span, last bool) (moved bool, failure error) {
	slices.SortFunc(spans, func(a, b *span) int { return comparePartitions(a.Partition, b.Partition) })
	request := kmsg.NewPtrFetchRequest()
	request.ReplicaID, request.SessionEpoch, request.MaxBytes = -1, -1, f.int32("kafka.fetch.max.bytes")
	if f.committed {
		request.IsolationLevel = 1
	}
	names := map[topicID]string{} // newer answers name a topic only by its id
	for i, s := range spans {
		if name := s.Partition.Topic; i == 0 || name != spans[i-1].Partition.Topic {
			id := f.client.topics[name].id
			request.Topics, names[id] = append(request.Topics, kmsg.FetchRequestTopic{Topic: name, TopicID: id}), name
		}
		one := kmsg.NewFetchRequestTopicPartition()
		one.Partition, one.FetchOffset, one.PartitionMaxBytes = s.Partition.Number, s.From, f.int32("kafka.max.partition.fetch.bytes")
		t := &request.Topics[len(request.Topics)-1]
		t.Partitions = append(t.Partitions, one)
	}
	response, err := request.RequestWith(ctx, f.client.Broker(int(leader)))
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil {
		return false, err
	}
	for _, t := range response.Topics {
		for i := range t.Partitions {
			if s := f.spans[partition{cmp.Or(t.Topic, names[t.TopicID]), t.Partitions[i].Partition}]; s != nil {
				from := s.From
				failure = cmp.Or(f.accept(ctx, s, &t.Partitions[i], last), failure)
				moved = moved || s.From > from
			}
		}
	}
	return moved, cmp.Or(failure, fmt.Errorf("broker %d gives nothing of %v at offset %d", leader, spans[0].Partition, spans[0].From))
}

// abortMarker is the key of the control record that ends an aborted transaction.
var abortMarker = []byte{0, 0, 0, 0}

func (f *fetcher) accept(ctx context.Context, s *span, answer *kmsg.FetchResponseTopicPartition, last bool) error {
	options := kgo.ProcessFetchPartitionOpts{Offset: s.From, Topic: s.Partition.Topic, Partition: s.Partition.Number, KeepControlRecords: !f.committed}
	if f.committed {
		options.IsolationLevel = kgo.ReadCommitted()
	}
	fetched, next := kgo.ProcessFetchPartition(options, answer, decompressor, nil)
	switch {
	case errors.Is(fetched.Err, kerr.OffsetOutOfRange):
		return f.explainGap(ctx, s, last)
	case fetched.Err != nil:
		return fmt.Errorf("fetch %v at offset %d: %w", s.Partition, s.From, fetched.Err)
	case next == s.From && answer.HighWatermark <= s.From:
		return f.explainGap(ctx, s, last)
	}
	for _, record := range fetched.Records {
		switch {
		case record.Offset >= s.To:
		case !record.Attrs.IsControl():
			f.records = append(f.records, record)
		case bytes.Equal(record.Key, abortMarker) && !f.client.warnedOfAborts:
			f.client.warnedOfAborts = true
			f.env.Logger.Warn("records of an aborted transaction are read, as in Spark; the option kafka.isolation.level 'read_committed' leaves them out",
				"partition", s.Partition.String(), "before", record.Offset)
		}
	}
	f.move(s, next)
	return nil
}

// explainGap finds out why a partition lacks an offset. A new leader's end may be low for a while; a start never moves back.
func (f *fetcher) explainGap(ctx context.Context, s *span, last bool) error {
	first, err := f.client.lookUp(ctx, offsets{s.Partition: earliest}, false)
	if err != nil {
		return err
	}
	if first[s.Partition] > s.From {
		return f.skip(s, first[s.Partition], trimmed)
	}
	end, err := f.client.lookUp(ctx, offsets{s.Partition: latest}, false)
	if err == nil && last && end[s.Partition] <= s.From {
		return f.skip(s, s.To, endsAt(end[s.Partition]))
	}
	return cmp.Or(err, fmt.Errorf("the partition %v lacks offset %d", s.Partition, s.From))
}
