package kafka

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

const (
	// minTaskOffsets keeps a small batch in one task, which is quicker than several.
	minTaskOffsets = 1024
	// guessedRecordBytes stands in for sizes, which only fetching shows.
	guessedRecordBytes = 512
)

// span is the offsets of one partition from From up to, and without, To. A split is a list of them.
type span struct {
	Partition partition
	ID        topicID
	From, To  int64
}

func (s span) size() int64 { return s.To - s.From }

func batchSplits(ctx context.Context, env connector.Env, scan *plan.Scan, cores int) ([]connector.Split, error) {
	c, err := parseConfig(env, scan.Table)
	if err != nil {
		return nil, err
	}
	s, err := parseSubscription(c)
	if s.start.option == "" {
		s.start.all = earliest
	}
	switch {
	case err != nil:
		return nil, err
	case s.start.includes(latest) || s.end.includes(earliest):
		return nil, option.Invalid("A batch read of Kafka cannot start at latest (-1) or end at earliest (-2).")
	}
	var spans []span
	began := time.Now()
	err = c.withClient(func(cl *client) error {
		return c.persist(ctx, func(last bool) error {
			l, err := s.list(ctx, cl)
			if err == nil {
				err = s.checkNamed(l, began, last)
			}
			if err == nil {
				spans, err = s.batchSpans(ctx, cl, l)
			}
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return c.splits(spans, cores)
}

func (s subscription) batchSpans(ctx context.Context, cl *client, l listing) (spans []span, err error) {
	from, err := s.locate(ctx, cl, s.start, l)
	if err != nil {
		return nil, err
	}
	to, err := s.locate(ctx, cl, s.end, l)
	if err != nil {
		return nil, err
	}
	for _, p := range slices.SortedFunc(maps.Keys(from), comparePartitions) {
		if from[p] > to[p] && s.end.option != "" {
			return nil, option.Invalid("The partition %v would start at offset %d, after its end at %d. Check %s.", p, from[p], to[p], s.end.option)
		}
		if max(from[p], to[p]) > l.ends[p] {
			if err := s.lose(p, max(from[p], l.ends[p]), to[p], endsAt(l.ends[p])); err != nil {
				return nil, err
			}
		}
		spans = append(spans, span{p, l.ids[p.Topic], from[p], min(to[p], l.ends[p])})
	}
	return spans, nil
}

// splits cuts partitions only if the options ask for it, since a cut lets go of their order.
func (c config) splits(spans []span, cores int) ([]connector.Split, error) {
	spans = slices.DeleteFunc(spans, func(s span) bool { return s.size() <= 0 })
	var total int64
	for _, s := range spans {
		total += s.size()
	}
	most := total
	if least := c.Int("minPartitions"); least > int64(len(spans)) {
		most = max(total/least, 1)
	}
	if c.Has("maxRecordsPerPartition") {
		most = min(most, c.Int("maxRecordsPerPartition"))
	}
	var groups [][]span
	switch {
	case total == 0:
	case total/most > maxSplits:
		return nil, option.Invalid("The options minPartitions and maxRecordsPerPartition would make over %d tasks.", maxSplits)
	case most < total:
		groups = cut(spans, most)
	default:
		groups = pack(spans, max(c.Int("minPartitions"), min(int64(cores), total/minTaskOffsets), 1))
	}
	splits := make([]connector.Split, len(groups))
	for i, group := range groups {
		data, err := json.Marshal(group)
		if err != nil {
			return nil, err
		}
		splits[i].Data = data
		for _, s := range group {
			splits[i].Bytes += guessedRecordBytes * s.size()
		}
	}
	return splits, nil
}

// cut makes tasks of one even piece each, of at most so many offsets.
func cut(spans []span, most int64) (groups [][]span) {
	for _, rest := range spans {
		for pieces := (rest.size()-1)/most + 1; pieces > 0; pieces-- {
			piece := rest
			piece.To = rest.From + rest.size()/pieces
			groups, rest.From = append(groups, []span{piece}), piece.To
		}
	}
	return groups
}

// pack gives each span, largest first, to the task that has least.
func pack(spans []span, tasks int64) [][]span {
	groups := make([][]span, min(tasks, int64(len(spans))))
	loads := make([]int64, len(groups))
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(b.size(), a.size()) })
	for _, s := range spans {
		i := slices.Index(loads, slices.Min(loads))
		groups[i], loads[i] = append(groups[i], s), loads[i]+s.size()
	}
	return groups
}
