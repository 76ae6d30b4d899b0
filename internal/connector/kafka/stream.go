package kafka

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sparkmeta"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

const storedVersion = 1

// storedRange is a range, which names only the partitions that move or are new, and a snapshot, which names all.
// Topics is null only in the snapshot of a stream that has not started.
type storedRange struct {
	Version int                    `json:"version"`
	Topics  map[string]storedTopic `json:"topics"`
}

type storedTopic struct {
	ID      topicID            `json:"id"`
	Offsets map[int32][2]int64 `json:"offsets"` // from and to, by partition
}

func encodeRange(spans []span) ([]byte, error) {
	r := storedRange{storedVersion, map[string]storedTopic{}}
	for _, s := range spans {
		if _, ok := r.Topics[s.Partition.Topic]; !ok {
			r.Topics[s.Partition.Topic] = storedTopic{s.ID, map[int32][2]int64{}}
		}
		r.Topics[s.Partition.Topic].Offsets[s.Partition.Number] = [2]int64{s.From, s.To}
	}
	return json.Marshal(r)
}

func decodeRange(data []byte) (spans []span, started bool, err error) {
	var r storedRange
	sound := json.Unmarshal(data, &r) == nil && r.Version == storedVersion
	for name, t := range r.Topics {
		for number, ends := range t.Offsets {
			spans = append(spans, span{partition{name, number}, t.ID, ends[0], ends[1]})
			sound = sound && 0 <= ends[0] && ends[0] <= ends[1]
		}
	}
	if !sound {
		return nil, false, fmt.Errorf("the Kafka offsets %.200q are damaged, or from another release", data)
	}
	slices.SortFunc(spans, func(a, b span) int { return comparePartitions(a.Partition, b.Partition) })
	return spans, r.Topics != nil, nil
}

type stream struct {
	subscription
	group *group

	started  bool
	ids      map[string]topicID
	position offsets // never loses a partition, unless its topic is recreated

	bound     *listing
	gone      map[partition]bool // reported as lost, and not waited for again
	backlog   int64
	lastRange time.Time
}

func openStream(_ context.Context, env connector.Env, table *plan.Table) (connector.Stream, error) {
	c, err := parseConfig(env, table)
	if err != nil {
		return nil, err
	}
	s, err := parseSubscription(c)
	if err != nil {
		return nil, err
	}
	if s.end.option != "" {
		return nil, option.Invalid("A stream has no end, so the option %s is only for batch reads.", s.end.option)
	}
	name := cmp.Or(c.String("kafka.group.id"), c.String("groupIdPrefix")+"-"+cmp.Or(table.Name, "stream"))
	return &stream{subscription: s, group: &group{config: c, name: name}, ids: map[string]topicID{}, position: offsets{}, gone: map[partition]bool{}}, nil
}

func (s *stream) Identity() string         { return s.identity() }
func (s *stream) Backlog() (int64, string) { return s.backlog, "offsets" }

func (s *stream) Bound(ctx context.Context) error {
	return s.withClient(func(cl *client) error {
		l, err := s.listSoundly(ctx, cl)
		s.bound = &l
		return err
	})
}

// listSoundly asks until the answer holds all that the position does, and believes a loss only when it lasts.
func (s *stream) listSoundly(ctx context.Context, cl *client) (l listing, err error) {
	began := time.Now()
	err = s.persist(ctx, func(last bool) error {
		if l, err = s.list(ctx, cl); err != nil {
			return err
		}
		if !s.started {
			return s.checkNamed(l, began, last)
		}
		return s.checkPosition(ctx, cl, l, last)
	})
	return l, err
}

func (s *stream) checkPosition(ctx context.Context, cl *client, l listing, last bool) error {
	behind := offsets{}
	for p, at := range s.position {
		switch end, listed := l.ends[p]; {
		case !s.wants(p) || s.ids[p.Topic].differs(l.ids[p.Topic]):
		case listed:
			if delete(s.gone, p); end < at {
				behind[p] = latest
			}
		case s.gone[p]:
		case !last:
			return fmt.Errorf("the partition %v is missing", p)
		default:
			if err := s.lose(p, at, at, vanished); err != nil {
				return err
			}
			s.gone[p] = true
		}
	}
	again, err := cl.lookUp(ctx, behind, s.readsCommitted())
	if err != nil {
		return err
	}
	maps.Copy(l.ends, again)
	// An open transaction may hold the end for committed reads below a position that startingOffsets gave.
	ends, err := cl.lookUp(ctx, behind, false)
	for p, end := range ends {
		switch at := s.position[p]; {
		case end >= at:
			l.ends[p] = max(l.ends[p], at)
		case !last:
			return fmt.Errorf("the partition %v ends at offset %d, before the %d that has been read to", p, end, at)
		default:
			l.ends[p] = end
		}
	}
	return err
}

func (s *stream) Next(ctx context.Context, all bool) (connector.Range, error) {
	var spans []span
	err := s.withClient(func(cl *client) (err error) {
		l := s.bound
		if l == nil {
			l = new(listing)
			if *l, err = s.listSoundly(ctx, cl); err != nil {
				return err
			}
		}
		return s.persist(ctx, func(bool) (err error) {
			spans, err = s.unread(ctx, cl, *l)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	jumps := !s.started // even an empty range must be logged if it moves the position, as the first does from latest
	s.backlog = 0
	for _, next := range spans {
		at, known := s.position[next.Partition]
		jumps = jumps || !known || at != next.From || s.ids[next.Partition.Topic].differs(next.ID)
		s.backlog += next.size()
	}
	if !jumps && (s.backlog == 0 || !all && s.waitsForMore()) {
		return nil, nil
	}
	if limit := s.Int("maxOffsetsPerTrigger"); !all && limit > 0 && s.backlog > limit {
		share(spans, float64(limit)/float64(s.backlog))
	}
	for _, next := range spans {
		s.backlog -= next.size()
	}
	s.lastRange = time.Now()
	return encodeRange(spans)
}

func (s *stream) waitsForMore() bool {
	delay, _ := conf.ParseDuration(s.String("maxTriggerDelay"), time.Millisecond)
	if s.lastRange.IsZero() {
		s.lastRange = time.Now()
	}
	return s.bound == nil && s.backlog < s.Int("minOffsetsPerTrigger") && time.Since(s.lastRange) < delay
}

// share shortens the spans as Spark does: rounding down, but starving none.
func share(spans []span, fraction float64) {
	for i, s := range spans {
		spans[i].To = s.From + min(s.size(), max(int64(math.Floor(float64(s.size())*fraction+1e-9)), 1))
	}
}

// unread returns all that lies between the position and a listing, for the partitions where they differ.
func (s *stream) unread(ctx context.Context, cl *client, l listing) (spans []span, err error) {
	from, moving := s.position, offsets{}
	if !s.started {
		if from, err = s.locate(ctx, cl, s.start, l); err != nil {
			return nil, err
		}
	}
	for p, end := range l.ends {
		if at, known := s.position[p]; !known || at != end || s.ids[p.Topic].differs(l.ids[p.Topic]) {
			moving[p] = earliest
		}
	}
	firsts, err := cl.lookUp(ctx, moving, false)
	if err != nil {
		return nil, err
	}
	for _, p := range slices.SortedFunc(maps.Keys(moving), comparePartitions) {
		next := span{p, l.ids[p.Topic], firsts[p], max(firsts[p], l.ends[p])}
		at, known := from[p]
		switch {
		case s.ids[p.Topic].differs(next.ID):
			if known {
				err = s.lose(p, at, at, recreated)
			}
		case at < next.From && (known || s.started):
			err = s.lose(p, at, next.From, trimmed)
		case at > next.To:
			next.From, err = next.To, s.lose(p, at, at, endsAt(next.To))
		default:
			next.From = at
		}
		if err != nil {
			return nil, err
		}
		spans = append(spans, next)
	}
	return spans, nil
}

func (s *stream) Advance(r connector.Range) error {
	spans, started, err := decodeRange(r)
	s.started = s.started || started
	for _, read := range spans {
		name := read.Partition.Topic
		if s.ids[name].differs(read.ID) {
			maps.DeleteFunc(s.position, func(p partition, _ int64) bool { return p.Topic == name })
		}
		s.ids[name], s.position[read.Partition] = cmp.Or(read.ID, s.ids[name]), read.To
	}
	return err
}

func (s *stream) Splits(_ context.Context, r connector.Range, _ *plan.Scan, cores int) ([]connector.Split, error) {
	spans, _, err := decodeRange(r)
	if err != nil {
		return nil, err
	}
	return s.splits(spans, cores)
}

func (s *stream) Snapshot() ([]byte, error) {
	if !s.started {
		return json.Marshal(storedRange{Version: storedVersion})
	}
	var spans []span
	for p, at := range s.position {
		spans = append(spans, span{p, s.ids[p.Topic], at, at})
	}
	return encodeRange(spans)
}

func (s *stream) Restore(snapshot []byte) error {
	s.started, s.ids, s.position = false, map[string]topicID{}, offsets{}
	return s.Advance(snapshot)
}

// Import implements connector.Importer.
func (s *stream) Import(read, unclaimed sparkmeta.Position) {
	for name, partitions := range read.Kafka {
		if !slices.Contains(s.names, name) && (s.pattern == nil || !s.pattern.MatchString(name)) {
			continue
		}
		for number, next := range partitions {
			s.started, s.position[partition{name, number}] = true, next
		}
		delete(unclaimed.Kafka, name)
	}
}

func (s *stream) Committed(context.Context, connector.Range) error {
	done := maps.Clone(s.position)
	maps.DeleteFunc(done, func(p partition, _ int64) bool { return s.gone[p] || !s.wants(p) })
	s.group.report(done)
	return nil
}

func (s *stream) Close() error {
	s.group.close()
	return nil
}
