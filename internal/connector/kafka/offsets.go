package kafka

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The times that stand for the ends of a partition, in the protocol and in options.
const (
	latest   = -1
	earliest = -2
)

// topicID tells a topic from an earlier one of its name. Brokers before Kafka 2.8 leave it zero.
type topicID [16]byte

// MarshalText spells the id as Kafka's tools do.
func (id topicID) MarshalText() ([]byte, error) {
	return base64.RawURLEncoding.AppendEncode(nil, id[:]), nil
}

func (id *topicID) UnmarshalText(text []byte) error {
	decoded, err := base64.RawURLEncoding.AppendDecode(nil, text)
	if err != nil || len(decoded) != len(id) {
		return fmt.Errorf("%q is not a topic id", text)
	}
	*id = topicID(decoded)
	return nil
}

func (id topicID) differs(other topicID) bool {
	return id != other && id != topicID{} && other != topicID{}
}

// topic is what the brokers say of a topic.
type topic struct {
	id       topicID
	internal bool
	leaders  map[int32]int32 // by partition
}

type partition struct {
	Topic  string
	Number int32
}

func (p partition) String() string { return fmt.Sprintf("%s-%d", p.Topic, p.Number) }

// offsets holds an offset, or a time, for each of some partitions.
type offsets map[partition]int64

// at returns the same partitions, all at one time.
func (o offsets) at(time int64) offsets {
	same := make(offsets, len(o))
	for p := range o {
		same[p] = time
	}
	return same
}

// describe asks for some topics, or for all if names is nil. Those that do not exist are left out.
func (cl *client) describe(ctx context.Context, names []string) (map[string]*topic, error) {
	request := kmsg.NewPtrMetadataRequest()
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
		delete(cl.topics, name)
	}
	response, err := request.RequestWith(ctx, cl)
	if err != nil {
		return nil, err
	}
	found := map[string]*topic{}
	for _, t := range response.Topics {
		if t.Topic == nil || t.ErrorCode == kerr.UnknownTopicOrPartition.Code || t.ErrorCode != 0 && names == nil {
			continue
		}
		if err := kerr.ErrorForCode(t.ErrorCode); err != nil {
			return nil, fmt.Errorf("describe the topic %s: %w", *t.Topic, err)
		}
		leaders := make(map[int32]int32, len(t.Partitions))
		for _, p := range t.Partitions {
			leaders[p.Partition] = p.Leader
		}
		if len(leaders) > 0 {
			found[*t.Topic] = &topic{t.TopicID, t.IsInternal, leaders}
		}
	}
	maps.Copy(cl.topics, found)
	return found, nil
}

// lookUp returns each partition's first offset at or after its time, or -1 if there is none.
func (cl *client) lookUp(ctx context.Context, times offsets, committed bool) (offsets, error) {
	found := make(offsets, len(times))
	if len(times) == 0 {
		return found, nil
	}
	byTopic := map[string][]kmsg.ListOffsetsRequestTopicPartition{}
	for p, time := range times {
		one := kmsg.NewListOffsetsRequestTopicPartition()
		one.Partition, one.Timestamp = p.Number, time
		byTopic[p.Topic] = append(byTopic[p.Topic], one)
	}
	request := kmsg.NewPtrListOffsetsRequest()
	if committed {
		request.IsolationLevel = 1
	}
	for _, name := range slices.Sorted(maps.Keys(byTopic)) {
		request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: name, Partitions: byTopic[name]})
	}
	response, err := request.RequestWith(ctx, cl)
	if err != nil {
		return nil, err
	}
	for _, t := range response.Topics {
		for _, answer := range t.Partitions {
			p := partition{t.Topic, answer.Partition}
			if err := kerr.ErrorForCode(answer.ErrorCode); err != nil {
				return nil, fmt.Errorf("list the offsets of %v: %w", p, err)
			}
			if time, asked := times[p]; asked && (answer.Offset >= 0 || time >= 0) {
				found[p] = answer.Offset
			}
		}
	}
	if len(found) < len(times) {
		return nil, fmt.Errorf("the brokers gave offsets for %d of %d partitions", len(found), len(times))
	}
	return found, nil
}
