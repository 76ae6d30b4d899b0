package stream

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/engine"
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/state"
)

// Changes says how a query differs from the one that wrote its checkpoint, a phrase for each thing.
type Changes struct {
	NextBatch int64
	Kept      []string
	Added     []string // these start empty
	Dropped   []string // these are no longer needed
	Lost      []string // these make a restart unsafe
	Settings  []string

	unfit error // why the stored entries cannot serve at all
}

// DryRun checks a query as Start would, and says what it would keep of its checkpoint. It changes nothing.
func DryRun(ctx context.Context, e *engine.Engine, d Definition) (Changes, error) {
	r, err := open(ctx, e, d)
	if err != nil {
		return Changes{}, err
	}
	return r.changes, r.close()
}

// Explain returns the plans that a query would run, leaving its checkpoint aside.
func Explain(ctx context.Context, e *engine.Engine, d Definition) (*engine.Planned, error) {
	o, err := parseOptions(d.Sink, d.Conf)
	if err != nil {
		return nil, err
	}
	return e.Plan(ctx, engine.Query{Plan: d.Plan, Conf: d.Conf, Mode: o.mode})
}

// answerSettings returns the settings that the stored state depends on.
func (r *run) answerSettings() map[string]string {
	if len(r.states) == 0 {
		return nil
	}
	settings := r.planned.Settings()
	return map[string]string{conf.ANSI.Key: strconv.FormatBool(settings.ANSI), conf.SessionTimeZone.Key: settings.TimeZone}
}

func (r *run) compareWithCheckpoint() Changes {
	last := r.history.Last()
	c := Changes{NextBatch: r.history.NextBatch()}
	ranges := last.Plan.Ranges
	if r.history.Unfinished != nil {
		ranges = r.history.Unfinished.Ranges
	}
	for _, s := range r.sources {
		if _, known := ranges[s.name]; known {
			c.Kept = append(c.Kept, "the position in "+s.name)
		} else {
			c.Added = append(c.Added, "the position in "+s.name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(ranges)) {
		if !r.hasSource(name) {
			c.Lost = append(c.Lost, "the position in "+name)
		}
	}
	stored := r.history.Schemas()
	for _, s := range r.states {
		c.compareState(s, stored[s.ID].Values, stored[s.ID].Kind != "")
		delete(stored, s.ID)
		if before := last.Commit.Stores[s.ID]; before.Expiry != nil && len(before.Runs) > 0 {
			c.compareExpiry(s, *before.Expiry)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(stored)) {
		c.Lost = append(c.Lost, "the state of "+stored[id].String())
	}
	now := r.answerSettings()
	for _, key := range slices.Sorted(maps.Keys(now)) {
		if was, ok := last.Commit.Settings[key]; ok && was != now[key] {
			c.Settings = append(c.Settings, fmt.Sprintf("%s was %s and is %s", key, was, now[key]))
		}
	}
	return c
}

func (c *Changes) compareState(s *physical.State, before []state.Slot, stored bool) {
	if !stored {
		c.Added = append(c.Added, "the state of "+s.String())
		return
	}
	c.Kept = append(c.Kept, "the state of "+s.String())
	for i, slot := range s.Values {
		if i >= len(before) {
			c.Added = append(c.Added, slot.Name+" in "+s.String())
		} else if slot.Dropped && !before[i].Dropped {
			c.Dropped = append(c.Dropped, slot.Name+" in "+s.String())
		}
	}
}

func (c *Changes) compareExpiry(s *physical.State, before state.Expiry) {
	const refusal = "The checkpoint holds the state of %v, %s. Undo the change, or use a new checkpointLocation."
	switch now := s.Expiry(); {
	case now.Emitted && !before.Emitted:
		c.unfit = sqlerr.New("STREAMING_QUERY_CHANGED", refusal, s.Schema, "and the query now writes a row as each entry expires, "+
			"as append mode and outer joins do; the stored entries were not kept for that, and their rows would be lost")
	case now.Expires && !before.Expires:
		c.unfit = sqlerr.New("STREAMING_QUERY_CHANGED", refusal, s.Schema, "whose entries were stored to stay for ever, "+
			"and the query now expects the watermark to remove them")
	case now.Expires && now.Keep > before.Keep:
		span := func(micros int64) time.Duration { return time.Duration(micros) * time.Microsecond }
		c.Settings = append(c.Settings, fmt.Sprintf("the stored entries of %v go %v after their time, and only new ones %v", s.Schema, span(before.Keep), span(now.Keep)))
	}
}

func (c Changes) check(settings conf.Conf, dir string) error {
	if len(c.Lost) == 0 || conf.AllowLoss.Get(settings) {
		return c.unfit
	}
	instead := ""
	if len(c.Added) > 0 {
		instead = ", and would start " + strings.Join(c.Added, " and ") + " from nothing"
	}
	return sqlerr.New("STREAMING_QUERY_CHANGED", "The query has no use for %s, which the checkpoint %s holds%s. "+
		"Undo the change, use a new checkpointLocation, or accept the loss with %s=true.",
		strings.Join(c.Lost, " and "), dir, instead, conf.AllowLoss.Key)
}

func (c Changes) warn(logger *slog.Logger) {
	for _, what := range c.Added {
		logger.Warn("the query has changed: this covers only the rows from here on", "added", what)
	}
	for _, what := range slices.Concat(c.Dropped, c.Lost) {
		logger.Warn("the query has changed: this is discarded", "dropped", what)
	}
	for _, what := range c.Settings {
		logger.Warn("the state was computed under another setting", "setting", what)
	}
}
