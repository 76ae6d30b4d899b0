package kafka

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

const (
	// recordOverhead and headerOverhead are above what the protocol adds to a record that is alone in its batch.
	recordOverhead = 128
	headerOverhead = 10
	// stickyBytes is how much goes to one partition before records without keys move to the next.
	stickyBytes  = 16 << 10
	anyPartition = -1
)

// layout says which columns make a record; -1 stands for none. As in Spark, other columns are not written.
type layout struct {
	key, value, topic, partition, headers int
	fixedTopic                            string
}

func newLayout(c config, schema []types.Field) (l layout, err error) {
	find := func(name string, allowed ...*types.Type) int {
		i := slices.IndexFunc(schema, func(f types.Field) bool { return strings.EqualFold(f.Name, name) })
		if i < 0 || schema[i].Type.Kind == types.KindNull {
			return -1
		}
		if !slices.ContainsFunc(allowed, schema[i].Type.Equal) {
			err = sqlerr.New("DATATYPE_MISMATCH", "The column %s of the Kafka sink is %s, but must be %s. Use CAST or to_json.", name, schema[i].Type.SQL(), allowed[0].SQL())
		}
		return i
	}
	l = layout{
		key: find("key", types.String, types.Binary), value: find("value", types.String, types.Binary), topic: -1,
		partition: find("partition", types.Int), headers: find("headers", headersType), fixedTopic: c.String("topic"),
	}
	if l.fixedTopic == "" {
		if l.topic = find("topic", types.String); l.topic < 0 {
			return l, option.Invalid("The Kafka sink needs the option topic, or a column of that name.")
		}
	}
	if !slices.ContainsFunc(schema, func(f types.Field) bool { return strings.EqualFold(f.Name, "value") }) {
		return l, option.Invalid("The Kafka sink needs a column named value, such as to_json(struct(*)) AS value.")
	}
	return l, err
}

// bytesAt keeps null and empty apart, as Kafka does.
func bytesAt(v *vector.Vector, i int) []byte {
	if v == nil || v.IsNull(i) {
		return nil
	}
	if text := vector.Values[string](v)[i]; text != "" {
		return vector.Bytes(text)
	}
	return []byte{}
}

// records returns a batch's records, which point into it.
func (l layout) records(batch *vector.Batch) ([]kgo.Record, error) {
	pick := func(column int) *vector.Vector {
		if column < 0 {
			return nil
		}
		return batch.Columns[column]
	}
	keys, values, topics, partitions, headers := pick(l.key), pick(l.value), pick(l.topic), pick(l.partition), pick(l.headers)
	var headerKeys, headerValues *vector.Vector
	if headers != nil {
		headerKeys, headerValues = headers.Children[0].Field(0), headers.Children[0].Field(1)
	}
	records := make([]kgo.Record, batch.Rows)
	for i := range records {
		r := &records[i]
		r.Key, r.Value, r.Topic, r.Partition = bytesAt(keys, i), bytesAt(values, i), l.fixedTopic, anyPartition
		if topics != nil {
			r.Topic = vector.Freeze(bytesAt(topics, i))
			if (i == 0 || r.Topic != records[i-1].Topic) && checkTopic(r.Topic) != nil {
				return nil, refuseRecord("its topic is %.300q, and must be %v", r.Topic, checkTopic(r.Topic))
			}
		}
		if partitions != nil && !partitions.IsNull(i) {
			if r.Partition = vector.Values[int32](partitions)[i]; r.Partition < 0 {
				return nil, refuseRecord("its partition is %d", r.Partition)
			}
		}
		if headers == nil || headers.IsNull(i) {
			continue
		}
		for j, end := headers.Span(i); j < end; j++ {
			if headerKeys.IsNull(j) {
				return nil, refuseRecord("a header has no key")
			}
			r.Headers = append(r.Headers, kgo.RecordHeader{Key: vector.Values[string](headerKeys)[j], Value: bytesAt(headerValues, j)})
		}
	}
	return records, nil
}

func refuseRecord(format string, args ...any) error {
	return sqlerr.New("KAFKA_RECORD_REFUSED", "A row cannot be written to Kafka: "+format+".", args...)
}

func recordSize(r *kgo.Record) int {
	size := recordOverhead + len(r.Key) + len(r.Value)
	for _, header := range r.Headers {
		size += headerOverhead + len(header.Key) + len(header.Value)
	}
	return size
}

// partitioner places a topic's records as Java's client does: by their column, else by murmur2 of the key, else in turns.
type partitioner struct {
	byKey kgo.TopicPartitioner
	sent  int
}

func (partitioner) ForTopic(name string) kgo.TopicPartitioner {
	return &partitioner{kgo.StickyKeyPartitioner(nil).ForTopic(name), rand.IntN(1<<12) * stickyBytes}
}

func (*partitioner) RequiresConsistency(r *kgo.Record) bool {
	return r.Partition != anyPartition || r.Key != nil
}

func (p *partitioner) Partition(r *kgo.Record, count int) int {
	switch {
	case r.Partition != anyPartition:
		return int(r.Partition)
	case r.Key != nil:
		return p.byKey.Partition(r, count)
	}
	p.sent += recordSize(r)
	return p.sent / stickyBytes % count
}
