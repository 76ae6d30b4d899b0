package stream

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/gnista-io/gnista/internal/checkpoint"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/connector/registry"
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

// source is a streaming table. All of the query's scans of it read the same range.
type source struct {
	connector.Stream
	name  string // in the checkpoint
	table *plan.Table
	scans []*physical.Source
	last  *json.RawMessage // the range before the current one
}

func (r *run) openSources(ctx context.Context) error {
	if err := r.closeSources(); err != nil {
		return err
	}
	for _, scan := range physical.All[*physical.Source](r.planned.Physical) {
		if !scan.Scan.Streaming {
			continue
		}
		s, err := r.sourceOf(ctx, scan.Scan.Table)
		if err != nil {
			return err
		}
		s.scans = append(s.scans, scan)
	}
	return nil
}

func (r *run) sourceOf(ctx context.Context, table *plan.Table) (*source, error) {
	for _, s := range r.sources {
		if physical.SameTable(s.table, table) {
			return s, nil
		}
	}
	spec, err := registry.Lookup(table.Format)
	if err != nil {
		return nil, err
	}
	if spec.OpenStream == nil {
		return nil, sqlerr.Unsupported("The format %s cannot be read as a stream.", spec.Name)
	}
	stream, err := spec.OpenStream(ctx, r.env, table)
	if err != nil {
		return nil, err
	}
	s := &source{Stream: stream, name: stream.Identity(), table: table}
	for n := 2; r.hasSource(s.name); n++ {
		s.name = fmt.Sprintf("%s #%d", stream.Identity(), n)
	}
	r.sources = append(r.sources, s)
	return s, nil
}

func (r *run) hasSource(name string) bool {
	return slices.ContainsFunc(r.sources, func(s *source) bool { return s.name == name })
}

func (r *run) closeSources() (err error) {
	for _, s := range r.sources {
		err = errors.Join(err, s.Close())
	}
	r.sources = nil
	return err
}

// restoreSources moves each source past every batch that has been planned.
func (r *run) restoreSources(ctx context.Context) error {
	snapshots, plans, err := r.log.Positions(ctx)
	if err == nil && snapshots == nil {
		err = r.importSources(ctx)
	}
	if err != nil {
		return err
	}
	for _, s := range r.sources {
		if snapshot, ok := snapshots[s.name]; ok {
			if err := s.Restore(snapshot); err != nil {
				return fmt.Errorf("restore the position of %s: %w", s.name, err)
			}
		}
	}
	for _, p := range plans {
		if err := r.advanceSources(p); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) advanceSources(p checkpoint.Plan) error {
	return r.eachRange(p, func(s *source, read connector.Range) error { return s.Advance(read) })
}

// eachRange visits the sources that a batch reads from.
func (r *run) eachRange(p checkpoint.Plan, visit func(*source, connector.Range) error) error {
	for _, s := range r.sources {
		if read := p.Ranges[s.name]; read != nil {
			if err := visit(s, connector.Range(*read)); err != nil {
				return err
			}
		}
	}
	return nil
}

// nextRanges asks every source what is new.
func (r *run) nextRanges(ctx context.Context) (ranges map[string]*json.RawMessage, anyNew bool, err error) {
	ranges = map[string]*json.RawMessage{}
	for _, s := range r.sources {
		next, err := s.Next(ctx, r.options.trigger == once)
		if err != nil {
			return nil, false, err
		}
		if ranges[s.name] = nil; next != nil {
			ranges[s.name], anyNew = (*json.RawMessage)(&next), true
		}
	}
	return ranges, anyNew, nil
}

func (r *run) splits(ctx context.Context, p checkpoint.Plan) (map[int][]connector.Split, error) {
	splits := map[int][]connector.Split{}
	return splits, r.eachRange(p, func(s *source, read connector.Range) (err error) {
		for _, scan := range s.scans {
			if splits[scan.ID], err = s.Splits(ctx, read, cmp.Or(scan.Audit, scan.Scan), r.engine.Cores()); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *run) snapshotSources() (snapshots map[string][]byte, err error) {
	snapshots = map[string][]byte{}
	for _, s := range r.sources {
		if snapshots[s.name], err = s.Snapshot(); err != nil {
			return nil, err
		}
	}
	return snapshots, nil
}
