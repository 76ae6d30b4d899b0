package python

import (
	"math"
	"slices"

	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/typejson"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/usercode"
	"github.com/gnista-io/gnista/internal/vector"
)

// Grouping describes a function of each key's rows.
type Grouping struct {
	plan.StatefulFunc
	Keys, Rows []types.Field
	// Others counts the last of Rows that belong to a second input, with the flag that marks its rows.
	Others      int
	Watermarked bool
}

// The tables that pass beside keys, rows and state. A key is a row number of the keys, and times are in milliseconds.
var (
	// A call has so many of the next rows of each input, or else a timer that is due.
	callSchema  = []types.Field{{Name: "key", Type: types.Int}, {Name: "rows", Type: types.Int}, {Name: "others", Type: types.Int}, {Name: "timer", Type: types.Long}}
	timerSchema = []types.Field{{Name: "key", Type: types.Int}, {Name: "at", Type: types.Long}, {Name: "present", Type: types.Boolean}}
)

const microsPerMilli = 1000

// processor sends the calls for many keys in one request, with all their state.
type processor struct {
	Grouping
	task *Task
	call *call // nil until there is something to do

	keys, rows  *vector.Batch
	groups      []*usercode.Group // by key
	calls       *vector.BatchBuilder
	own, others []int32 // the rows of each input, in the order of the calls
}

// Processor returns a usercode.Processor that is also usercode.Deferring.
func (t *Task) Processor(g Grouping) usercode.Processor { return &processor{Grouping: g, task: t} }

func (p *processor) Begin(keys, rows *vector.Batch) error {
	if rows == nil {
		rows = vector.BatchOf(types.OfFields(p.Rows))
	}
	p.keys, p.rows, p.groups = keys, rows, make([]*usercode.Group, keys.Rows)
	p.calls, p.own, p.others = vector.NewBatchBuilder(types.OfFields(callSchema), keys.Rows), p.own[:0], p.others[:0]
	return nil
}

func (p *processor) OnRows(g *usercode.Group, key, from, to int) error {
	before := len(p.others)
	if p.Others > 0 {
		for i, isOther := range vector.Values[bool](p.rows.Columns[len(p.Rows)-1])[from:to] {
			if isOther {
				p.others = append(p.others, int32(from+i))
			} else {
				p.own = append(p.own, int32(from+i))
			}
		}
	}
	others := len(p.others) - before
	p.note(g, key, to-from-others, others, nil)
	return nil
}

func (p *processor) OnTimer(g *usercode.Group, key int, at int64) error {
	p.note(g, key, 0, 0, at/microsPerMilli)
	return nil
}

func (p *processor) note(g *usercode.Group, key, rows, others int, timer any) {
	p.groups[key] = g
	for i, n := range [...]int{key, rows, others} {
		vector.Append(p.calls.Columns[i], int32(n))
	}
	p.calls.Columns[3].AppendValue(timer)
	p.calls.Rows++
}

func (p *processor) Output(int) (*vector.Batch, error) { return nil, nil }

// inputs returns the schema of each input.
func (p *processor) inputs() (own, other []types.Field) {
	split := len(p.Rows) - p.Others
	return p.Rows[:split], p.Rows[split:max(split, len(p.Rows)-1)]
}

func (p *processor) open() (err error) {
	own, other := p.inputs()
	variables := make([]fields, len(p.Variables))
	for i, v := range p.Variables {
		variables[i] = fields{"name": v.Name, "entry": typejson.Format(entryType(v)), "value": typejson.Format(v.Type)}
	}
	p.call, err = p.task.open(p.Python, fields{
		"keys": spell(p.Keys), "input": spell(own), "other": spell(other), "variables": variables,
		"time": [...]string{plan.NoTime: "none", plan.ProcessingTime: "processing", plan.EventTime: "event"}[p.Time], "watermarked": p.Watermarked,
	})
	return err
}

// Run implements usercode.Deferring.
func (p *processor) Run(emit func(*vector.Batch) error) error {
	called := slices.IndexFunc(p.groups, func(g *usercode.Group) bool { return g != nil })
	if called < 0 {
		return nil
	}
	if p.call == nil {
		if err := p.open(); err != nil {
			return err
		}
	}
	parts, err := p.request()
	if err != nil {
		return err
	}
	g := p.groups[called]
	r, err := p.call.ask("run", fields{"now": g.Now / microsPerMilli, "watermark": g.Watermark / microsPerMilli}, parts, rowsTo(p.Python, emit))
	if err != nil || !p.Python.Eval.KeepsState() {
		return err
	}
	if len(r.parts) != 1+len(p.Variables) {
		return p.call.crashed(errBadFrame)
	}
	for i := range p.Variables {
		if err := p.applyEntries(i, r.parts[1+i]); err != nil {
			return err
		}
	}
	return p.applyTimers(r.parts[0])
}

// request returns the calls, the keys, the rows of both inputs, the timers, and each variable's entries.
func (p *processor) request() (parts [][]byte, err error) {
	add := func(schema []types.Field, b *vector.Batch) {
		if err == nil {
			parts = append(parts, nil)
			parts[len(parts)-1], err = p.task.encode(schema, b)
		}
	}
	own, other := p.inputs()
	add(callSchema, p.calls.Finish())
	add(p.Keys, p.keys)
	if p.Others == 0 {
		add(own, p.rows)
		add(nil, nil)
	} else {
		add(own, (&vector.Batch{Columns: p.rows.Columns[:len(own)]}).Take(p.own))
		add(other, (&vector.Batch{Columns: p.rows.Columns[len(own):][:len(other)]}).Take(p.others))
	}
	add(timerSchema, p.timers())
	for i, v := range p.Variables {
		entries, entriesErr := p.entries(i)
		if entriesErr != nil {
			return nil, entriesErr
		}
		add(entrySchema(v), entries)
	}
	return parts, err
}

func (p *processor) timers() *vector.Batch {
	var rows [][]any
	for key, g := range p.groups {
		if g == nil {
			continue
		}
		for at, timer := range g.Timers {
			if timer.Present {
				rows = append(rows, []any{int32(key), at / microsPerMilli, true})
			}
		}
	}
	return vector.BatchOf(types.OfFields(timerSchema), rows...)
}

func (p *processor) applyTimers(data []byte) error {
	const latest = math.MaxInt64/microsPerMilli - 1
	return p.eachChange(data, timerSchema, func(g *usercode.Group, changes *vector.Batch, row int) {
		at := min(max(vector.Values[int64](changes.Columns[1])[row], -latest), latest)
		usercode.Set(&g.Timers, at*microsPerMilli, nil, vector.Values[bool](changes.Columns[2])[row])
	})
}

// eachChange visits the rows of a table whose first column is the key.
func (p *processor) eachChange(data []byte, schema []types.Field, apply func(g *usercode.Group, changes *vector.Batch, row int)) error {
	changes, err := decode(data, schema)
	if err != nil {
		return err
	}
	for row, key := range vector.Values[int32](changes.Columns[0]) {
		if key < 0 || int(key) >= len(p.groups) || p.groups[key] == nil {
			return p.call.crashed(errBadFrame)
		}
		apply(p.groups[key], changes, row)
	}
	return nil
}
