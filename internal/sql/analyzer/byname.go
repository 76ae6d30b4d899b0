package analyzer

import (
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// alignByName puts the columns of all parts, and the fields of their structs, in one order.
func (a *analyzer) alignByName(parts []relation, allowMissing bool) {
	all := types.Struct()
	for _, part := range parts {
		a.checkDistinctNames(part.attrs)
		all = withFieldsOf(all, types.Struct(expr.Fields(columnsOf(part.attrs))...))
	}
	for p, part := range parts {
		items := mapSlice(part.attrs, func(c attr) item { return item{c.Ref(), c.Name, c.table} })
		var made []plan.Named
		parts[p].attrs = mapSlice(a.inOrder(items, all, allowMissing), func(it item) attr {
			if it.value.Op == expr.OpColumn {
				return attr{expr.Column{ID: it.value.Column, Name: it.name, Type: it.value.Type}, it.table}
			}
			made = append(made, named(it.name, it.value))
			return attr{Column: made[len(made)-1].Column}
		})
		if made != nil {
			parts[p].node = a.extend(part.node, made...)
		}
	}
}

// withFieldsOf returns t with the fields, at any depth, that only other has.
func withFieldsOf(t, other *types.Type) *types.Type {
	switch {
	case t.Kind == types.KindArray && other.Kind == t.Kind:
		return types.Array(withFieldsOf(t.Elem, other.Elem))
	case t.Kind != types.KindStruct || other.Kind != t.Kind:
		return t
	}
	fields := slices.Clone(t.Fields)
	for _, f := range other.Fields {
		if i := slices.IndexFunc(fields, func(has types.Field) bool { return strings.EqualFold(has.Name, f.Name) }); i >= 0 {
			fields[i].Type = withFieldsOf(fields[i].Type, f.Type)
		} else {
			fields = append(fields, f)
		}
	}
	return types.Struct(fields...)
}

// inOrder returns an item for each field of a struct type.
func (a *analyzer) inOrder(items []item, order *types.Type, allowMissing bool) []item {
	return mapSlice(order.Fields, func(f types.Field) item {
		i := slices.IndexFunc(items, func(it item) bool { return strings.EqualFold(it.name, f.Name) })
		if i >= 0 {
			return item{a.reordered(items[i].value, f.Type, allowMissing), items[i].name, items[i].table}
		} else if !allowMissing {
			a.fail("UNRESOLVED_COLUMN_AMONG_FIELD_NAMES", "A part of this union has no column or field `%s`. Add it, or allow missing columns.", f.Name)
		}
		return item{value: expr.Literal(f.Type, nil), name: f.Name}
	})
}

// reordered gives the structs in e the fields of those in order. Other types are left for the union to widen.
func (a *analyzer) reordered(e *expr.Expr, order *types.Type, allowMissing bool) *expr.Expr {
	switch t := e.Type; {
	case t.Kind != order.Kind || t.Equal(order) || !t.Contains(types.KindStruct):
	case t.Kind == types.KindArray:
		return a.eachElement(e, func(element *expr.Expr) *expr.Expr { return a.reordered(element, order.Elem, allowMissing) })
	case t.Kind == types.KindStruct:
		b := a.binder(relation{}, scope{}, inOther)
		return a.call("when", a.call("isnotnull", e), b.structOfItems(a.inOrder(b.fieldItems(a.weigh(e)), order, allowMissing)))
	}
	return e
}

func (a *analyzer) eachElement(list *expr.Expr, f func(*expr.Expr) *expr.Expr) *expr.Expr {
	element := plan.NewColumn("x", list.Type.Elem)
	body := f(element.Ref())
	return a.call("transform", list, &expr.Expr{Op: expr.OpLambda, Type: body.Type, Params: []expr.Column{element}, Args: []*expr.Expr{body}})
}
