package exec

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/gnista-io/gnista/internal/rowcodec"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/state"
	"github.com/gnista-io/gnista/internal/usercode"
)

// timerBytes is the suffix of a timer's key.
const timerBytes = rowcodec.TimeBytes

func (p *processRun) load(keys *rowcodec.Rows) ([]usercode.Group, error) {
	groups := make([]usercode.Group, keys.Len())
	for i := range groups {
		groups[i] = usercode.Group{Now: p.task.Functions.Now, Variables: make([]map[string]*usercode.Entry, len(p.node.Variables))}
		if p.values != nil {
			groups[i].Watermark = p.values.horizon
		}
	}
	if p.values == nil {
		return groups, nil
	}
	err := p.values.Scan(keys, func(i int, e *state.Entry) error { return p.loadValue(&groups[i], e, len(keys.At(i))) })
	if err != nil || p.timers == nil {
		return groups, err
	}
	return groups, p.timers.Scan(keys, func(i int, e *state.Entry) error {
		at := rowcodec.Time(e.Key[len(e.Key)-timerBytes:])
		usercode.Set(&groups[i].Timers, at, nil, true)
		*groups[i].Timers[at] = usercode.Entry{Present: true, Stored: true, Expiry: e.Expiry}
		return nil
	})
}

func (p *processRun) loadValue(g *usercode.Group, e *state.Entry, prefix int) error {
	name, rest, nameErr := rowcodec.Text(e.Key[prefix:])
	key, _, err := rowcodec.Text(rest)
	variable := slices.IndexFunc(p.node.Variables, func(v plan.StateVariable) bool { return v.Name == name })
	if err = cmp.Or(nameErr, err); err != nil || variable < 0 {
		return err
	}
	usercode.Set(&g.Variables[variable], key, nil, true)
	*g.Variables[variable][key] = usercode.Entry{
		Value: bytes.Clone(e.Value[p.slotOf(variable):]), Present: e.Expiry > g.Now, Stored: true, Expiry: e.Expiry,
	}
	return nil
}

// slotOf is also the length of the nulls before the variable's value.
func (p *processRun) slotOf(variable int) int { return slices.Index(p.values.spec.Positions, variable) }

func (p *processRun) save(key []byte, g *usercode.Group) (err error) {
	if p.values == nil {
		return nil
	}
	for i, variable := range p.node.Variables {
		expiry := int64(state.Never)
		if variable.TTL > 0 {
			expiry = g.Now + variable.TTL
		}
		for own, e := range g.Variables[i] {
			full := rowcodec.AppendText(rowcodec.AppendText(key, variable.Name), own)
			value := append(bytes.Repeat(rowcodec.AppendNull(nil), p.slotOf(i)), e.Value...)
			err = cmp.Or(err, p.values.saveEntry(full, len(key), e, value, expiry))
		}
	}
	for at, e := range g.Timers {
		if p.timers != nil {
			err = cmp.Or(err, p.timers.saveEntry(rowcodec.AppendTime(key, at), len(key), e, nil, max(at, p.earliestTimer)))
		}
	}
	return err
}

func (s *rowStore) saveEntry(key []byte, prefix int, e *usercode.Entry, value []byte, expiry int64) error {
	switch {
	case e.Changed && e.Present:
		if s.stats.Updated++; e.Stored {
			expiry = max(expiry, e.Expiry)
		}
		return s.Put(key, prefix, value, expiry)
	case e.Changed && e.Stored:
		s.stats.Removed++
		return s.Delete(key, prefix, e.Expiry)
	}
	return nil
}
