// Package rate makes up rows of a time and a counter, for trials and benchmarks.
//
// Invariant: a range holds all that its rows depend on, so a replay gives the same rows, and the
// counter goes on without a gap or a repeat even if the options change between runs.
package rate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

const (
	spanVersion = 1
	// maxRate keeps the counter within 64 bits for a century.
	maxRate       = 1_000_000_000
	maxPartitions = 100_000
)

var schema = []types.Field{{Name: "timestamp", Type: types.Timestamp}, {Name: "value", Type: types.Long}}

var partitionsOption = option.Option{Name: "numPartitions", Check: option.Between(1, maxPartitions), Doc: "The tasks of a batch; by default at most one for each core."}

// Spec is the source that follows the clock.
var Spec = spec("rate", "A stream of `timestamp` and `value`, a counter from 0, at a steady rate. After a pause it catches up.", option.Set{
	{Name: "rowsPerSecond", Default: "1", Check: option.Between(1, maxRate), Doc: "The rate."},
	{Name: "rampUpTime", Default: "0s", Check: checkTime(0), Doc: "How long the rate takes to grow to `rowsPerSecond`."},
	{Name: "tick", Default: "1s", Check: checkTime(time.Millisecond), Doc: "How often rows are released, such as `10ms`. Not in Spark."},
	partitionsOption,
})

// MicroBatchSpec is the source that ignores the clock.
var MicroBatchSpec = spec("rate-micro-batch", "The same columns as `rate`, with a fixed number of rows in each batch and times that do not depend on the clock.", option.Set{
	{Name: "rowsPerBatch", Check: option.Between(1, maxRate), Doc: "The rows in each batch. Required."},
	{Name: "startTimestamp", Default: "0", Check: option.AtLeast(0), Doc: "The time of the first batch, in milliseconds since the epoch."},
	{Name: "advanceMillisPerBatch", Default: "1000", Check: option.AtLeast(0), Doc: "How much later each batch's time is."},
	partitionsOption,
})

func checkTime(least time.Duration) func(string) error {
	return func(text string) error {
		if d, err := conf.ParseDuration(text, time.Second); err != nil || d < least {
			return errors.New("a time such as 5s")
		}
		return nil
	}
}

func spec(name, doc string, declared option.Set) *connector.Spec {
	parse := func(env connector.Env, table *plan.Table) (option.Values, error) {
		options, err := declared.Parse("the source "+name, table.Options, env.Conf)
		if err == nil && !options.Has("rowsPerSecond") && !options.Has("rowsPerBatch") {
			err = option.Invalid("The source %s needs the option rowsPerBatch.", name)
		}
		return options, err
	}
	return &connector.Spec{
		Name: name, Doc: doc, Options: declared, Read: read,
		Resolve: func(_ context.Context, env connector.Env, table plan.Table) (*plan.Table, error) {
			if len(table.Schema) > 0 && !types.Struct(table.Schema...).Equal(types.Struct(schema...)) {
				return nil, option.Invalid("The source %s has the columns (timestamp TIMESTAMP, value BIGINT). Declare none.", name)
			}
			table.Schema = slices.Clone(schema)
			_, err := parse(env, &table)
			return &table, err
		},
		OpenStream: func(_ context.Context, env connector.Env, table *plan.Table) (connector.Stream, error) {
			options, err := parse(env, table)
			if err != nil {
				return nil, err
			}
			return &stream{name: name, options: options, opened: time.Now().UnixMilli(), limit: math.MaxInt64}, nil
		},
	}
}

// span is a range, a split and a position: the values From to To, spread evenly from Begin to End.
type span struct {
	Version int   `json:"version"`
	Start   int64 `json:"start"` // of the stream; all times are milliseconds since the epoch
	Begin   int64 `json:"begin"`
	End     int64 `json:"end"`
	From    int64 `json:"from"`
	To      int64 `json:"to"`
}

func decodeSpan(data []byte) (s span, err error) {
	if err := json.Unmarshal(data, &s); err != nil || s.Version != spanVersion || s.To < s.From || s.End < s.Begin {
		return s, fmt.Errorf("the rate source's position %q is damaged, or from another release", data)
	}
	return s, nil
}

// scale returns a*b/c for b up to c, without overflow.
func scale(a, b, c int64) int64 {
	high, low := bits.Mul64(uint64(a), uint64(b))
	quotient, _ := bits.Div64(high, low, uint64(c))
	return int64(quotient)
}

type stream struct {
	name    string
	options option.Values
	opened  int64
	last    span  // the zero span before the first batch
	limit   int64 // from Bound: a time, or under rowsPerBatch a value
}

func (s *stream) Identity() string { return s.name }

func (s *stream) Bound(context.Context) error {
	if s.limit = time.Now().UnixMilli(); s.options.Has("rowsPerBatch") {
		s.limit = s.last.To + 1
	}
	return nil
}

func (s *stream) Next(context.Context, bool) (connector.Range, error) {
	next := s.nextByClock
	if s.options.Has("rowsPerBatch") {
		next = s.nextByCount
	}
	if r := next(); r.To > r.From {
		return json.Marshal(r)
	}
	return nil, nil
}

func (s *stream) nextByCount() span {
	if s.last.To >= s.limit {
		return span{}
	}
	at := s.options.Int("startTimestamp")
	if s.last.Version != 0 {
		at = s.last.End + s.options.Int("advanceMillisPerBatch")
	}
	return span{spanVersion, 0, at, at, s.last.To, s.last.To + s.options.Int("rowsPerBatch")}
}

func (s *stream) nextByClock() span {
	start, begin := cmp.Or(s.last.Start, s.opened), cmp.Or(s.last.End, s.opened)
	tick, _ := conf.ParseDuration(s.options.String("tick"), time.Second)
	elapsed := min(time.Now().UnixMilli(), s.limit) - start
	end := max(begin, start+elapsed-elapsed%tick.Milliseconds())
	return span{spanVersion, start, begin, end, s.last.To, s.last.To + s.rowsBy(end-start) - s.rowsBy(begin-start)}
}

// rowsBy counts the rows of the first milliseconds. While it ramps up, the rate grows by equal steps each second.
func (s *stream) rowsBy(millis int64) int64 {
	rampUp, _ := conf.ParseDuration(s.options.String("rampUpTime"), time.Second)
	rate, ramp := s.options.Int("rowsPerSecond"), int64(rampUp/time.Second)
	by := func(second int64) int64 {
		n := min(second, ramp)
		return rate/(ramp+1)*n*(n+1)/2 + (second-n)*rate
	}
	second := millis / 1000
	return by(second) + scale(by(second+1)-by(second), millis%1000, 1000)
}

func (s *stream) Advance(r connector.Range) (err error) {
	s.last, err = decodeSpan(r)
	return err
}

// part is a split: the values From to To of a range.
type part struct {
	Range    span
	From, To int64
}

func (s *stream) Splits(_ context.Context, r connector.Range, _ *plan.Scan, cores int) ([]connector.Split, error) {
	whole, err := decodeSpan(r)
	rows := whole.To - whole.From
	count := min(rows, cmp.Or(s.options.Int("numPartitions"), min(int64(max(cores, 1)), rows/vector.BatchRows+1)))
	var splits []connector.Split
	for i := int64(0); i < count && err == nil; i++ {
		p := part{whole, whole.From + scale(rows, i, count), whole.From + scale(rows, i+1, count)}
		var data []byte
		data, err = json.Marshal(p)
		splits = append(splits, connector.Split{Data: data, Bytes: 16 * (p.To - p.From)})
	}
	return splits, err
}

func (s *stream) Snapshot() ([]byte, error) {
	position := s.last
	position.Version = spanVersion
	return json.Marshal(position)
}

func (s *stream) Restore(snapshot []byte) error {
	err := s.Advance(snapshot)
	if s.last.To == 0 {
		s.last = span{}
	}
	return err
}

func (s *stream) Committed(context.Context, connector.Range) error { return nil }
func (s *stream) Backlog() (int64, string)                         { return 0, "rows" }
func (s *stream) Close() error                                     { return nil }

func read(ctx context.Context, _ connector.Env, scan *plan.Scan, split []byte, to connector.Receiver) error {
	var p part
	if err := json.Unmarshal(split, &p); err != nil {
		return fmt.Errorf("decode a split of the rate source: %w", err)
	}
	for from := p.From; from < p.To; from += vector.BatchRows {
		batch := &vector.Batch{Rows: int(min(p.To-from, vector.BatchRows))}
		for _, column := range scan.Columns {
			values := make([]int64, batch.Rows)
			for i := range values {
				if values[i] = from + int64(i); column.Type.IsTimestamp() {
					values[i] = 1000 * (p.Range.Begin + scale(p.Range.End-p.Range.Begin, values[i]-p.Range.From, p.Range.To-p.Range.From))
				}
			}
			batch.Columns = append(batch.Columns, vector.Of(column.Type, values, nil))
		}
		if err := cmp.Or(ctx.Err(), to.Rows(batch)); err != nil {
			return err
		}
	}
	return nil
}
