package python

import (
	"context"
	"encoding/binary"
	"fmt"
	"log/slog"
	"strings"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/rowcodec"
	"github.com/gnista-io/gnista/internal/sql/parser"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/pycode"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/typejson"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/usercode"
	"github.com/gnista-io/gnista/internal/vector"
)

// State is stored just as that of a function in Go: an entry for a value, and one for each element of a list or a map.

// The shapes of variables.
const (
	ValueShape = "value"
	listShape  = "list"
)

// declaredVariable is what a processor's init has asked for. Schemas are in DDL or JSON.
type declaredVariable struct {
	Name, Shape string
	Key, Value  string
	TTL         int64 // in milliseconds
}

// StateOf runs the init of a StatefulProcessor, and returns the variables that it declares.
func StateOf(ctx context.Context, c conf.Conf, f *pycode.Func) ([]plan.StateVariable, error) {
	t := &Task{Ctx: ctx, Conf: c, Logger: slog.Default()}
	t.Bundle.Add(f)
	defer t.Abandon()
	call, err := t.open(f, fields{"declare": true})
	if err != nil {
		return nil, err
	}
	r, err := call.ask("run", fields{}, nil, nil)
	if err != nil {
		return nil, err
	}
	variables := make([]plan.StateVariable, len(r.Variables))
	for i, d := range r.Variables {
		v := &variables[i]
		*v = plan.StateVariable{Name: d.Name, Shape: d.Shape, TTL: d.TTL * microsPerMilli}
		if v.Type, err = ParseSchema(d.Value); err == nil && d.Key != "" {
			if v.Key, err = ParseSchema(d.Key); err == nil {
				v.Shape += " by " + v.Key.SQL()
			}
		}
		if err != nil {
			return nil, sqlerr.New("INVALID_SCHEMA", "The schema of the state %s cannot be read: %v", d.Name, err)
		}
	}
	return variables, nil
}

// ParseSchema reads a struct from DDL or JSON, which PySpark uses alike.
func ParseSchema(text string) (*types.Type, error) {
	parse := parser.Type
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		parse = typejson.Parse
	}
	if t, err := parse(text); err == nil && t.Kind == types.KindStruct {
		return t, nil
	}
	schema, err := parser.Schema(text)
	return types.Struct(schema...), err
}

// entryType is what tells a variable's entries apart: a map's key, or a position.
func entryType(v plan.StateVariable) *types.Type {
	if v.Key != nil {
		return v.Key
	}
	return types.Long
}

// entrySchema is how a variable's entries pass. In a reply, a null value removes the entry.
func entrySchema(v plan.StateVariable) []types.Field {
	return []types.Field{{Name: "key", Type: types.Int}, {Name: "entry", Type: entryType(v)}, {Name: "value", Type: v.Type}}
}

func (p *processor) entries(variable int) (*vector.Batch, error) {
	v := p.Variables[variable]
	out := vector.NewBatchBuilder(types.OfFields(entrySchema(v)), len(p.groups))
	for key, g := range p.groups {
		if g == nil {
			continue
		}
		for own, e := range g.Variables[variable] {
			if !e.Present {
				continue
			}
			vector.Append(out.Columns[0], int32(key))
			err := decodeEntry(out.Columns[1], v, vector.Bytes(own))
			if err == nil {
				_, err = rowcodec.Decode(out.Columns[2], e.Value)
			}
			if out.Rows++; err != nil {
				return nil, fmt.Errorf("the state %s: %w", v.Name, err)
			}
		}
	}
	return out.Finish(), nil
}

func decodeEntry(to *vector.Builder, v plan.StateVariable, own []byte) (err error) {
	switch {
	case v.Key != nil:
		_, err = rowcodec.Decode(to, own)
	case v.Shape == ValueShape:
		vector.Append(to, int64(0))
	case len(own) == 8:
		vector.Append(to, int64(binary.BigEndian.Uint64(own)))
	default:
		err = rowcodec.ErrMalformed
	}
	return err
}

func (p *processor) applyEntries(variable int, data []byte) error {
	v := p.Variables[variable]
	return p.eachChange(data, entrySchema(v), func(g *usercode.Group, changes *vector.Batch, row int) {
		var own []byte
		if v.Key != nil {
			own = rowcodec.AppendKey(nil, changes.Columns[1], row)
		} else if v.Shape == listShape {
			own = binary.BigEndian.AppendUint64(nil, uint64(vector.Values[int64](changes.Columns[1])[row]))
		}
		values := changes.Columns[2]
		usercode.Set(&g.Variables[variable], string(own), rowcodec.AppendExact(nil, values, row), !values.IsNull(row))
	})
}
