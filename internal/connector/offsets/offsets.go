// Package offsets makes a source of anything that has partitions of numbered rows.
//
// Invariant: a partition's position never falls, whatever end the source reports.
package offsets

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

const version = 1

// Span is the rows of a partition from one number up to and without another.
type Span struct {
	Partition string `json:"partition"`
	From      int64  `json:"from"`
	To        int64  `json:"to"`
}

// stored is a range, and also a snapshot.
type stored struct {
	Version int    `json:"version"`
	Spans   []Span `json:"spans"`
}

// End returns the number after each partition's last row.
type End func(ctx context.Context, table *plan.Table) (map[string]int64, error)

// Read emits a span's rows, with all columns.
type Read func(ctx context.Context, table *plan.Table, span Span, emit func(*vector.Batch) error) error

// Spec returns the connector for a source with a fixed schema.
func Spec(name string, schema []types.Field, end End, read Read) *connector.Spec {
	open := func(table *plan.Table) (*stream, error) {
		s := &stream{table: table, end: end, position: map[string]int64{}, limit: math.MaxInt64}
		if text, given := table.Options["maxoffsetspertrigger"]; given {
			if s.limit, _ = strconv.ParseInt(text, 10, 64); s.limit < 1 {
				return nil, option.Invalid("The option maxOffsetsPerTrigger cannot be %q: use a whole number above 0.", text)
			}
		}
		return s, nil
	}
	return &connector.Spec{
		Name: name,
		Resolve: func(_ context.Context, _ connector.Env, table plan.Table) (*plan.Table, error) {
			if table.Schema != nil && !types.Struct(table.Schema...).Equal(types.Struct(schema...)) {
				return nil, option.Invalid("The source %s has the columns of %s. Declare none.", name, types.Struct(schema...).SQL())
			}
			table.Schema = schema
			_, err := open(&table)
			return &table, err
		},
		OpenStream: func(_ context.Context, _ connector.Env, table *plan.Table) (connector.Stream, error) {
			return open(table)
		},
		Splits: func(ctx context.Context, _ connector.Env, scan *plan.Scan, cores int) ([]connector.Split, error) {
			whole := &stream{table: scan.Table, end: end}
			all, err := whole.Next(ctx, true)
			if all == nil {
				return nil, err
			}
			return whole.Splits(ctx, all, scan, cores)
		},
		Read: func(ctx context.Context, _ connector.Env, scan *plan.Scan, split []byte, to connector.Receiver) error {
			var span Span
			if err := json.Unmarshal(split, &span); err != nil {
				return err
			}
			return read(ctx, scan.Table, span, func(b *vector.Batch) error { return to.Rows(connector.Narrow(scan, b)) })
		},
	}
}

type stream struct {
	table    *plan.Table
	end      End
	limit    int64
	position map[string]int64
	bound    map[string]int64
	backlog  int64
}

func (s *stream) Identity() string {
	return strings.TrimSuffix(s.table.Format+":"+s.table.Options["path"], ":")
}

func (s *stream) Bound(ctx context.Context) error {
	end, err := s.end(ctx, s.table)
	s.bound = map[string]int64{}
	maps.Copy(s.bound, end)
	return err
}

func (s *stream) Next(ctx context.Context, all bool) (r connector.Range, err error) {
	end := s.bound
	if end == nil {
		if end, err = s.end(ctx, s.table); err != nil {
			return nil, err
		}
	}
	next := stored{Version: version}
	s.backlog = 0
	for _, partition := range slices.Sorted(maps.Keys(end)) {
		span := Span{partition, s.position[partition], end[partition]}
		if !all && span.To-span.From > s.limit {
			span.To, s.backlog = span.From+s.limit, s.backlog+span.To-span.From-s.limit
		}
		if span.To > span.From {
			next.Spans = append(next.Spans, span)
		}
	}
	if next.Spans == nil {
		return nil, nil
	}
	return json.Marshal(next)
}

func decode(data []byte) ([]Span, error) {
	var s stored
	if err := json.Unmarshal(data, &s); err != nil || s.Version != version {
		return nil, fmt.Errorf("the checkpoint holds offsets that are not of version %d: %.100s", version, data)
	}
	return s.Spans, nil
}

func (s *stream) Advance(r connector.Range) error {
	spans, err := decode(r)
	for _, span := range spans {
		s.position[span.Partition] = span.To
	}
	return err
}

func (s *stream) Splits(_ context.Context, r connector.Range, _ *plan.Scan, _ int) (splits []connector.Split, err error) {
	const guessedRowBytes = 100
	spans, err := decode(r)
	for _, span := range spans {
		data, err := json.Marshal(span)
		if err != nil {
			return nil, err
		}
		splits = append(splits, connector.Split{Data: data, Bytes: guessedRowBytes * (span.To - span.From)})
	}
	return splits, err
}

func (s *stream) Snapshot() ([]byte, error) {
	all := stored{Version: version}
	for _, partition := range slices.Sorted(maps.Keys(s.position)) {
		all.Spans = append(all.Spans, Span{Partition: partition, To: s.position[partition]})
	}
	return json.Marshal(all)
}

func (s *stream) Restore(snapshot []byte) error                    { return s.Advance(snapshot) }
func (s *stream) Backlog() (int64, string)                         { return s.backlog, "rows" }
func (s *stream) Committed(context.Context, connector.Range) error { return nil }
func (s *stream) Close() error                                     { return nil }
