package avro

import (
	"cmp"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// getter returns a row as the library encodes it. A null is nil, which the library refuses where the schema does.
type getter func(v *vector.Vector, row int) any

// writeAs returns how values of a SQL type become those of an Avro type.
func writeAs(t *types.Type, n *node, path string) (getter, error) {
	present, err := writePresent(t, n, path)
	return func(v *vector.Vector, row int) any {
		if v.IsNull(row) {
			return nil
		}
		return present(v, row)
	}, err
}

func writePresent(t *types.Type, n *node, path string) (getter, error) {
	switch {
	case t.Kind == types.KindNull:
		return nil, nil
	case n.Type == "union":
		return writeUnion(t, branches(n), path)
	case n.Type == "record" && t.Kind == types.KindStruct:
		return writeRecord(t, n, path)
	case n.Type == "array" && t.Kind == types.KindArray:
		element, err := writeAs(t.Elem, n.Items, path)
		return func(v *vector.Vector, row int) any {
			items := []any{}
			for i, end := v.Span(row); i < end; i++ {
				items = append(items, element(v.Children[0], i))
			}
			return items
		}, err
	case n.Type == "map" && t.Kind == types.KindMap && t.Key.Kind == types.KindString:
		element, err := writeAs(t.Elem, n.Values, path)
		return func(v *vector.Vector, row int) any {
			entries := map[string]any{}
			for i, end := v.Span(row); i < end; i++ {
				entries[vector.Values[string](v.Children[0])[i]] = element(v.Children[1], i)
			}
			return entries
		}, err
	}
	own, err := sqlType(n)
	if err != nil {
		return nil, err
	}
	stored := map[types.Kind]*types.Type{types.KindByte: types.Int, types.KindShort: types.Int, types.KindYearMonth: types.Int, types.KindDayTime: types.Long}
	if !widens(cmp.Or(stored[t.Kind], t), own) {
		return nil, incompatible("%s is %s, and cannot be written as the Avro type %s. Cast it to %s.", path, t.SQL(), tag(n), own.SQL())
	}
	return func(v *vector.Vector, row int) any { return native(t, v.Get(row)) }, nil
}

func native(t *types.Type, value any) any {
	switch {
	case t.Kind == types.KindBinary:
		return []byte(value.(string))
	case t.Kind == types.KindDate:
		return time.Unix(int64(value.(int32))*secondsPerDay, 0).UTC()
	case t.IsTimestamp():
		return time.UnixMicro(value.(int64)).UTC()
	case t.Kind == types.KindDecimal:
		exact, _ := new(big.Rat).SetString(decimal.Format(value.(decimal.Int128), t.Scale))
		return exact
	}
	return value
}

func writeRecord(t *types.Type, n *node, path string) (getter, error) {
	fields, names := make([]getter, len(t.Fields)), make([]string, len(t.Fields))
	for i, f := range t.Fields {
		inner, at := strings.TrimPrefix(path+"."+f.Name, "."), fieldNamed(n, f.Name)
		if at < 0 || slices.Contains(names, n.Fields[at].Name) {
			return nil, incompatible("The Avro record %s has no field of its own for %s. Drop that column, or add the field.", n.Name, inner)
		}
		var err error
		if fields[i], err = writeAs(f.Type, &n.Fields[at].Type, inner); err != nil {
			return nil, err
		}
		names[i] = n.Fields[at].Name
	}
	return func(v *vector.Vector, row int) any {
		record := make(map[string]any, len(fields))
		for i, get := range fields {
			record[names[i]] = get(v.Children[i], row)
		}
		return record
	}, nil
}

// writeUnion takes the first branch that suits the type, or for a struct of member0, member1 and so on the first that is not null.
func writeUnion(t *types.Type, members []node, path string) (get getter, err error) {
	tagged := func(t *types.Type, n *node) (getter, error) {
		inner, err := writePresent(t, n, path)
		return func(v *vector.Vector, row int) any { return map[string]any{tag(n): inner(v, row)} }, err
	}
	if len(members) < 2 || len(t.Fields) != len(members) || t.Fields[0].Name != "member0" {
		err = incompatible("%s is %s, and its Avro type is null.", path, t.SQL())
		for i := 0; i < len(members) && err != nil; i++ {
			get, err = tagged(t, &members[i])
		}
		return get, err
	}
	choices := make([]getter, len(members))
	for i := 0; i < len(members) && err == nil; i++ {
		choices[i], err = tagged(t.Fields[i].Type, &members[i])
	}
	return func(v *vector.Vector, row int) any {
		if i := slices.IndexFunc(v.Children, func(c *vector.Vector) bool { return !c.IsNull(row) }); i >= 0 {
			return choices[i](v.Children[i], row)
		}
		return nil
	}, err
}
