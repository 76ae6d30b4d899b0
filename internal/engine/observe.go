package engine

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector/console"
	"github.com/gnista-io/gnista/internal/exec"
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Observation is the metrics of one plan.Observe over one run.
type Observation struct {
	Name   string
	Schema []types.Field
	Row    *vector.Batch
}

// JSON returns the metrics as an object, nulls included.
func (o Observation) JSON(c conf.Conf) (json.RawMessage, error) {
	var text strings.Builder
	err := console.Print(&text, "json", o.Schema, []*vector.Batch{o.Row}, c.With(conf.Conf{conf.JSONIgnoreNullFields.Key: "false"}))
	return json.RawMessage(strings.TrimSpace(text.String())), err
}

type observerKey struct{}

// WithObserver returns a context under which each batch query gives its observations to tell.
func WithObserver(ctx context.Context, tell func(Observation)) context.Context {
	return context.WithValue(ctx, observerKey{}, tell)
}

// Observations returns those of a run at the time now. Of a DataFrame that the plan reads twice, the first use counts.
func (p *Planned) Observations(report *Report, now int64) (all []Observation, err error) {
	task := &exec.Task{Functions: function.Context{Settings: p.program.Settings, Now: now}}
	for _, n := range physical.All[*plan.Observe](p.Physical) {
		if slices.ContainsFunc(all, func(o Observation) bool { return o.Name == n.Name }) {
			continue
		}
		o := Observation{Name: n.Name, Schema: expr.Fields((&plan.Project{Columns: n.Metrics}).Output())}
		if o.Row, err = task.Metrics(n, report.Observed); err != nil {
			return nil, err
		}
		all = append(all, o)
	}
	return all, nil
}

// finishBatchQuery tells of what a batch query has noticed beside its rows.
func (p *Planned) finishBatchQuery(ctx context.Context, report *Report, now int64) error {
	report.WarnOfBadRecords(p.engine.options.Logger)
	tell, wanted := ctx.Value(observerKey{}).(func(Observation))
	if !wanted {
		return nil
	}
	all, err := p.Observations(report, now)
	for _, o := range all {
		tell(o)
	}
	return err
}
