package kafka

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

var topicName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)

func checkTopic(name string) error {
	if !topicName.MatchString(name) {
		return errors.New("up to 249 letters, digits, dots, dashes and underscores")
	}
	return nil
}

// subscription is the partitions that a table reads, and from where to where.
type subscription struct {
	config
	names      []string // nil under a pattern
	pattern    *regexp.Regexp
	assigned   map[string][]int32
	start, end boundary
}

// boundary is what the options say of the start or the end.
type boundary struct {
	option string  // the one in force, or ""
	all    int64   // for every partition, unless there is each
	each   offsets // must name them all
	byTime bool
}

func parseSubscription(c config) (s subscription, err error) {
	s.config = c
	switch given := slices.DeleteFunc([]string{"subscribe", "subscribePattern", "assign"}, func(name string) bool { return !c.Has(name) }); {
	case len(given) != 1:
		return s, option.Invalid("To be read, a Kafka table needs exactly one of the options subscribe, subscribePattern and assign.")
	case c.Has("subscribePattern"):
		if s.pattern, err = regexp.Compile(`^(?:` + c.String("subscribePattern") + `)$`); err != nil {
			return s, option.Invalid("The option subscribePattern must be a regular expression without lookaround or backreferences: %v.", err)
		}
	case c.Has("assign"):
		if err := json.Unmarshal([]byte(c.String("assign")), &s.assigned); err != nil {
			return s, option.Invalid(`The option assign must be JSON such as {"a":[0,1]}: %v.`, err)
		}
		s.names = slices.Collect(maps.Keys(s.assigned))
	default:
		s.names = strings.FieldsFunc(c.String("subscribe"), func(r rune) bool { return r == ',' || r == ' ' })
	}
	slices.Sort(s.names)
	if s.names = slices.Compact(s.names); len(s.names) == 0 && s.pattern == nil {
		return s, option.Invalid("The option subscribe or assign names no topic.")
	}
	for _, name := range s.names {
		if err := checkTopic(name); err != nil {
			return s, option.Invalid("%q cannot be a topic, whose name is %v.", name, err)
		}
	}
	if s.start, err = c.boundary("starting"); err == nil {
		s.end, err = c.boundary("ending")
	}
	return s, err
}

func (c config) boundary(side string) (b boundary, err error) {
	switch {
	case c.Has(side + "Timestamp"):
		return boundary{option: side + "Timestamp", all: c.Int(side + "Timestamp"), byTime: true}, nil
	case c.Has(side + "OffsetsByTimestamp"):
		b = boundary{option: side + "OffsetsByTimestamp", byTime: true}
	case c.Has(side + "Offsets"):
		b.option = side + "Offsets"
		if b.all = map[string]int64{"earliest": earliest, "latest": latest}[strings.ToLower(strings.TrimSpace(c.String(b.option)))]; b.all != 0 {
			return b, nil
		}
	default:
		return boundary{all: latest}, nil
	}
	var given map[string]map[int32]int64
	if err := json.Unmarshal([]byte(c.String(b.option)), &given); err != nil {
		return b, option.Invalid(`The option %s must be earliest, latest or JSON such as {"a":{"0":23,"1":-1}}: %v.`, b.option, err)
	}
	b.each = offsets{}
	for name, numbers := range given {
		for number, value := range numbers {
			if b.each[partition{name, number}] = value; value < earliest {
				return b, option.Invalid("The option %s has %d, and the least is -2, for earliest.", b.option, value)
			}
		}
	}
	return b, nil
}

func (b boundary) includes(time int64) bool {
	return b.all == time || slices.Contains(slices.Collect(maps.Values(b.each)), time)
}

// identity leaves out the brokers, whose addresses may change. Topic ids show another cluster.
func (s subscription) identity() string {
	if s.pattern != nil {
		return "kafka topics matching " + s.String("subscribePattern")
	}
	return "kafka " + strings.Join(s.names, ",")
}

func (s subscription) wants(p partition) bool {
	return s.assigned == nil || slices.Contains(s.assigned[p.Topic], p.Number)
}

func (c config) readsCommitted() bool {
	return strings.EqualFold(c.String("kafka.isolation.level"), "read_committed")
}

// listing is the subscribed partitions at one moment.
type listing struct {
	ids  map[string]topicID
	ends offsets
}

func (s subscription) list(ctx context.Context, cl *client) (l listing, err error) {
	topics, err := cl.describe(ctx, s.names)
	if err != nil {
		return l, err
	}
	l.ids, l.ends = map[string]topicID{}, offsets{}
	for name, t := range topics {
		if s.pattern != nil && (t.internal || name == s.String("markerTopic") || !s.pattern.MatchString(name)) {
			continue
		}
		l.ids[name] = t.id
		for number := range t.leaders {
			if p := (partition{name, number}); s.wants(p) {
				l.ends[p] = latest
			}
		}
	}
	l.ends, err = cl.lookUp(ctx, l.ends, s.readsCommitted())
	return l, err
}

// checkNamed fails if a topic or partition that the options name is missing. It allows a short wait for a new topic.
func (s subscription) checkNamed(l listing, since time.Time, last bool) error {
	var missing []string
	for _, name := range s.names {
		if _, ok := l.ids[name]; !ok {
			missing = append(missing, "topic "+name)
			continue
		}
		for _, number := range s.assigned[name] {
			if _, ok := l.ends[partition{name, number}]; !ok {
				missing = append(missing, fmt.Sprint("partition ", partition{name, number}))
			}
		}
	}
	switch waited := int64(time.Since(since) / s.millis("fetchOffset.retryIntervalMs")); {
	case missing == nil:
		return nil
	case !last && waited < s.Int("fetchOffset.numRetries"):
		return fmt.Errorf("%s: %w", missing[0], kerr.UnknownTopicOrPartition)
	}
	return sqlerr.New("KAFKA_TOPIC_NOT_FOUND", "Kafka at %s has no %s. Create it, or check the option subscribe or assign.", s.String("kafka.bootstrap.servers"), missing[0])
}

// locate turns a boundary into an offset for each listed partition.
func (s subscription) locate(ctx context.Context, cl *client, b boundary, l listing) (offsets, error) {
	asked := l.ends.at(b.all)
	if b.each != nil {
		if !maps.Equal(b.each.at(0), l.ends.at(0)) {
			all := slices.SortedFunc(maps.Keys(l.ends), comparePartitions)
			return nil, option.Invalid("The option %s must name exactly the %d partitions that are read: %.500s. Use -1 for latest and -2 for earliest.", b.option, len(all), fmt.Sprint(all))
		}
		asked = b.each
	}
	located, times := offsets{}, offsets{}
	for p, value := range asked {
		switch {
		case value == latest:
			located[p] = l.ends[p]
		case value == earliest || b.byTime:
			times[p] = value
		default:
			located[p] = value
		}
	}
	found, err := cl.lookUp(ctx, times, s.readsCommitted())
	for p, offset := range found {
		if offset < 0 && strings.HasPrefix(b.option, "starting") && strings.EqualFold(s.String("startingOffsetsByTimestampStrategy"), "error") {
			return nil, option.Invalid("The partition %v has no record at or after the time %d of %s. Set startingOffsetsByTimestampStrategy to latest to start at its end.", p, times[p], b.option)
		}
		if located[p] = offset; offset < 0 || offset > l.ends[p] {
			located[p] = l.ends[p]
		}
	}
	return located, err
}

func comparePartitions(a, b partition) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Number, b.Number))
}

// lose reports records that are gone unread: as an error, or if the options allow as a warning.
func (c config) lose(p partition, from, to int64, cause string) error {
	span := fmt.Sprintf("from %d on", from)
	if to > from {
		span = fmt.Sprintf("%d to %d", from, to-1)
	}
	if c.Bool("failOnDataLoss") {
		return sqlerr.New("KAFKA_DATA_LOSS", "Partition %v cannot be read at offsets %s: %s. Set the option failOnDataLoss to false to go on with what is there.", p, span, cause)
	}
	count := any("unknown")
	if to > from {
		count = to - from
	}
	c.env.Logger.Warn("Kafka records are skipped, as failOnDataLoss is false", "partition", p.String(), "offsets", span, "lost", count, "cause", cause)
	return nil
}

const (
	trimmed   = "retention or a deletion has removed them"
	recreated = "the topic has been deleted and created again, or this is another cluster"
	vanished  = "it no longer exists"
)

func endsAt(end int64) string { return fmt.Sprint("it now ends at offset ", end) }
