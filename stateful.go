package gnista

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gnista-io/gnista/internal/gorow"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/usercode"
	"github.com/gnista-io/gnista/internal/vector"
)

// TimeMode is the clock that timers and timeouts follow.
type TimeMode uint8

// The clocks.
const (
	NoTime         = TimeMode(plan.NoTime)
	ProcessingTime = TimeMode(plan.ProcessingTime) // the time of the batch
	EventTime      = TimeMode(plan.EventTime)      // the watermark; late rows are dropped
)

// Processor is a function of each key's rows that keeps state and sets timers. Key is a struct of
// the columns of GroupBy, or for one column its type. An error or a panic fails the task, and
// undoes what it did to the state. In a batch query state starts empty and no timer fires.
type Processor[Key, In, Out any] struct {
	Time TimeMode
	// State lists every variable that the functions use.
	State []StateVariable
	// OnRows gets all of a batch's rows of one key, in the order of the input.
	OnRows func(g *Group, key Key, rows []In) ([]Out, error)
	// OnTimer is called once the clock has reached a timer, after the batch's rows.
	OnTimer func(g *Group, key Key, at time.Time) ([]Out, error)
	// EventTimeColumn, if set, is the column of Out that later windows and joins take for event time.
	EventTimeColumn string
}

// GroupFunc is a stateful function, for [Grouped.Apply].
type GroupFunc struct {
	spec   plan.StatefulFunc
	schema []types.Field
	start  usercode.NewProcessor
	err    error
}

// TransformWithState declares a stateful function.
func TransformWithState[Key, In, Out any](name string, p Processor[Key, In, Out]) *GroupFunc {
	out, err := gorow.RowsOf[Out]()
	f := &GroupFunc{spec: plan.StatefulFunc{Name: name, Time: plan.TimeMode(p.Time), EventTimeColumn: p.EventTimeColumn}, schema: out.Schema}
	variables := map[*variable]int{}
	for i, state := range p.State {
		v := state.declared()
		if slices.ContainsFunc(f.spec.Variables, func(other plan.StateVariable) bool { return other.Name == v.spec.Name }) {
			err = fmt.Errorf("two state variables are named %s", v.spec.Name)
		}
		f.spec.Variables, variables[v], err = append(f.spec.Variables, v.spec), i, cmp.Or(err, v.err)
	}
	if p.OnRows == nil || p.Time > EventTime || p.Time != NoTime && p.OnTimer == nil {
		err = errors.New("a Processor needs OnRows, and with a Time also OnTimer")
	}
	f.start = func(keys, rows []types.Field) (usercode.Processor, error) {
		run := &processor[Key, In, Out]{Processor: p, name: name, outCodec: out, group: Group{variables: variables, time: p.Time}}
		var keyErr, rowErr error
		run.keyCodec, keyErr = gorow.RowsFrom[Key](keys)
		run.inCodec, rowErr = gorow.RowsFrom[In](rows)
		return run, cmp.Or(keyErr, rowErr)
	}
	f.err = declarations.add(name, func() error { return cmp.Or(err, takenUnless(usercode.Register(name, f.start))) })
	return f
}

// Apply gives each group's rows to a stateful function, and returns the rows that it makes.
// It checks the query so far, against the session's tables as they are now.
func (g Grouped) Apply(ctx context.Context, f *GroupFunc) DataFrame {
	input, err := g.input.Select(append(slices.Clone(g.keys), Col("*"))...).analyze(ctx)
	if err = cmp.Or(f.err, err); err == nil {
		columns := expr.Fields(input.Output())
		_, err = f.start(columns[:len(g.keys)], columns[len(g.keys):])
	}
	return g.input.next(&ast.Resolved{Plan: &plan.Process{Input: input, Keys: len(g.keys), StatefulFunc: f.spec, Columns: plan.NewColumns(f.schema)}}, err)
}

// Group is one key's state and timers. It is valid only during the call that gets it.
type Group struct {
	state     *usercode.Group
	variables map[*variable]int
	time      TimeMode
	err       error // the first misuse, which fails the call
}

// Now is the time of the batch, which is the same when the batch runs again.
func (g *Group) Now() time.Time { return time.UnixMicro(g.state.Now).UTC() }

// Watermark is the Unix epoch until the stream has one.
func (g *Group) Watermark() time.Time { return time.UnixMicro(g.state.Watermark).UTC() }

// SetTimer asks for a call of OnTimer. A key has at most one timer for each microsecond.
func (g *Group) SetTimer(at time.Time) {
	if g.time == NoTime {
		g.fail(errors.New("a timer or timeout needs the TimeMode ProcessingTime or EventTime"))
	}
	if timer := g.state.Timers[at.UnixMicro()]; timer == nil || !timer.Present {
		usercode.Set(&g.state.Timers, at.UnixMicro(), nil, true)
	}
}

// DeleteTimer takes a timer back.
func (g *Group) DeleteTimer(at time.Time) { usercode.Set(&g.state.Timers, at.UnixMicro(), nil, false) }

// Timers returns the key's timers, earliest first.
func (g *Group) Timers() (timers []time.Time) {
	for _, at := range slices.Sorted(maps.Keys(g.state.Timers)) {
		if g.state.Timers[at].Present {
			timers = append(timers, time.UnixMicro(at).UTC())
		}
	}
	return timers
}

func (g *Group) fail(err error) { g.err = cmp.Or(g.err, err) }

// processor runs a Processor in one task.
type processor[Key, In, Out any] struct {
	Processor[Key, In, Out]
	name     string
	keyCodec gorow.Rows[Key]
	inCodec  gorow.Rows[In]
	outCodec gorow.Rows[Out]

	group Group
	keys  []Key
	rows  []In
	out   []Out
}

func (p *processor[Key, In, Out]) Begin(keys, rows *vector.Batch) (err error) {
	if p.keys, err = p.keyCodec.Read(keys); err == nil && rows != nil {
		p.rows, err = p.inCodec.Read(rows)
	}
	return err
}

func (p *processor[Key, In, Out]) OnRows(g *usercode.Group, key, from, to int) error {
	return p.call(g, func() ([]Out, error) { return p.Processor.OnRows(&p.group, p.keys[key], p.rows[from:to:to]) })
}

func (p *processor[Key, In, Out]) OnTimer(g *usercode.Group, key int, at int64) error {
	return p.call(g, func() ([]Out, error) { return p.Processor.OnTimer(&p.group, p.keys[key], time.UnixMicro(at).UTC()) })
}

func (p *processor[Key, In, Out]) call(g *usercode.Group, code func() ([]Out, error)) error {
	p.group.state = g
	return usercode.Guard(p.name, func() error {
		out, err := code()
		p.out = append(p.out, out...)
		return cmp.Or(p.group.err, err)
	})
}

func (p *processor[Key, In, Out]) Output(least int) (*vector.Batch, error) {
	if len(p.out) < least {
		return nil, nil
	}
	defer func() { p.out = p.out[:0] }()
	return p.outCodec.Batch(p.out)
}
