package connect

import (
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// The relations that edit columns.

func (t *translator) withColumns(w *pb.WithColumns) ast.Relation {
	seen := map[string]bool{}
	return &ast.WithColumns{Input: t.relation(w.Input), Replace: true, Columns: mapSlice(w.Aliases, func(alias *pb.Alias) ast.Expr {
		name := strings.ToLower(strings.Join(alias.Name, "."))
		if seen[name] {
			t.fail("COLUMN_ALREADY_EXISTS", "withColumns is given `%s` twice.", name)
		}
		seen[name] = true
		return t.alias(alias)
	})}
}

// edit selects what change makes of each column, and passes on those for which it gives nil.
func edit(shape *ast.Shape, change func(expr.Column) ast.Expr) ast.Relation {
	return &ast.Project{Input: shape, Columns: mapSlice(shape.Columns, func(c expr.Column) ast.Expr {
		if changed := change(c); changed != nil {
			return changed
		}
		return ref(c)
	})}
}

func (t *translator) rename(w *pb.WithColumnsRenamed) ast.Relation {
	return t.reshape(t.relation(w.Input), func(shape *ast.Shape) ast.Relation {
		return edit(shape, func(c expr.Column) (renamed ast.Expr) {
			name := c.Name
			for _, r := range w.Renames {
				if strings.EqualFold(name, r.ColName) {
					name, renamed = r.NewColName, as(ref(c), r.NewColName)
				}
			}
			return renamed
		})
	})
}

// drop passes over what names no column, as Spark does.
func (t *translator) drop(d *pb.Drop) ast.Relation {
	columns := t.exprs(d.Columns)
	return t.reshape(t.relation(d.Input), func(shape *ast.Shape) ast.Relation {
		dropped := map[expr.ColumnID]bool{}
		for _, e := range columns {
			if name, ok := e.(*ast.Name); ok {
				c, _ := shape.Find(name)
				dropped[c.ID] = true
			}
		}
		kept := slices.DeleteFunc(slices.Clone(shape.Columns), func(c expr.Column) bool {
			return dropped[c.ID] || slices.ContainsFunc(d.ColumnNames, func(name string) bool { return strings.EqualFold(name, c.Name) })
		})
		return &ast.Project{Input: shape, Columns: mapSlice(kept, ref)}
	})
}

// chosen returns the named columns, or without names all.
func (t *translator) chosen(shape *ast.Shape, names []string) []expr.Column {
	if len(names) == 0 {
		return shape.Columns
	}
	return shape.Select(mapSlice(names, func(name string) ast.Expr { return t.name(name) })...)
}

// deduplicate takes each name as it stands, dots and all, and for every column that has it.
func (t *translator) deduplicate(d *pb.Deduplicate) ast.Relation {
	return t.reshape(t.relation(d.Input), func(shape *ast.Shape) ast.Relation {
		out := &ast.Deduplicate{Input: shape, WithinWatermark: d.GetWithinWatermark()}
		if len(d.ColumnNames) == 0 && !d.GetAllColumnsAsKeys() {
			t.fail("CONNECT_INVALID_PLAN", "dropDuplicates needs a column. To compare all, give it no list.")
		}
		for _, name := range d.ColumnNames {
			before := len(out.Columns)
			for _, c := range shape.Columns {
				if strings.EqualFold(c.Name, name) {
					out.Columns = append(out.Columns, ref(c))
				}
			}
			if len(out.Columns) == before {
				shape.Select(&ast.Name{Parts: []string{name}}) // fails, with suggestions
			}
		}
		return out
	})
}

// alike reports whether fillna and replace apply a value of one type to a column of another.
func alike(value, column *types.Type) bool {
	return value.IsNumeric() && column.IsNumeric() || value.Kind == column.Kind
}

// withoutNaN makes a null of a NaN.
func withoutNaN(e ast.Expr, t *types.Type) ast.Expr {
	if kernel.IsFloating(t) {
		return call("nanvl", e, &ast.Literal{Type: t})
	}
	return e
}

// fillNulls takes one value for all the columns that it suits, or one for each column, which is cast.
func (t *translator) fillNulls(fill *pb.NAFill) ast.Relation {
	values := mapSlice(fill.Values, t.literal)
	if len(values) != 1 && len(values) != len(fill.Cols) {
		t.fail("CONNECT_INVALID_PLAN", "fillna has %d values for %d columns.", len(values), len(fill.Cols))
	}
	return t.reshape(t.relation(fill.Input), func(shape *ast.Shape) ast.Relation {
		with := map[expr.ColumnID]ast.Expr{}
		for i, c := range t.chosen(shape, fill.Cols) {
			if len(values) > 1 {
				with[c.ID] = values[i]
			} else if len(values) == 1 && alike(values[0].Type, c.Type) {
				with[c.ID] = values[0]
			}
		}
		return edit(shape, func(c expr.Column) ast.Expr {
			if with[c.ID] == nil {
				return nil
			}
			return as(call("coalesce", withoutNaN(ref(c), c.Type), cast(with[c.ID], c.Type)), c.Name)
		})
	})
}

func (t *translator) dropNulls(d *pb.NADrop) ast.Relation {
	return t.reshape(t.relation(d.Input), func(shape *ast.Shape) ast.Relation {
		values := mapSlice(shape.Columns, ref)
		if len(d.Cols) > 0 {
			values = mapSlice(d.Cols, func(name string) ast.Expr { return t.name(name) })
		}
		var counts []ast.Expr
		for i, c := range t.chosen(shape, d.Cols) {
			counts = append(counts, cast(call("isnotnull", withoutNaN(values[i], c.Type)), types.Int))
		}
		least := choose(d.MinNonNulls == nil, int32(len(counts)), d.GetMinNonNulls())
		return &ast.Filter{Input: shape, Condition: call(">=", sum(counts), integer(least))}
	})
}

// sum adds in a shallow tree, as a table may have thousands of columns.
func sum(terms []ast.Expr) ast.Expr {
	switch len(terms) {
	case 0:
		return integer(0)
	case 1:
		return terms[0]
	}
	return call("+", sum(terms[:len(terms)/2]), sum(terms[len(terms)/2:]))
}

func (t *translator) replace(r *pb.NAReplace) ast.Relation {
	return t.reshape(t.relation(r.Input), func(shape *ast.Shape) ast.Relation {
		chosen := t.chosen(shape, r.Cols)
		return edit(shape, func(c expr.Column) ast.Expr {
			var branches []ast.Expr
			for _, pair := range r.Replacements {
				if old := t.literal(pair.OldValue); alike(old.Type, c.Type) && slices.ContainsFunc(chosen, func(o expr.Column) bool { return o.ID == c.ID }) {
					branches = append(branches, call("=", ref(c), old), cast(t.literal(pair.NewValue), c.Type))
				}
			}
			if branches == nil {
				return nil
			}
			return as(call("when", append(branches, ref(c))...), c.Name)
		})
	})
}

func (t *translator) toSchema(to *pb.ToSchema) ast.Relation {
	wanted := t.dataType(to.Schema)
	return t.reshape(t.relation(to.Input), func(shape *ast.Shape) ast.Relation {
		return &ast.Project{Input: shape, Columns: mapSlice(wanted.Fields, func(f types.Field) ast.Expr {
			name := &ast.Name{Parts: []string{f.Name}}
			if _, found := shape.Find(name); !found && !f.NotNull {
				return as(&ast.Literal{Type: f.Type}, f.Name)
			}
			return as(t.reconcile(name, shape.Select(name)[0].Type, f.Type, f.Name), f.Name)
		})}
	})
}

// reconcile converts a value as an INSERT would, but matches the fields of structs by name.
func (t *translator) reconcile(value ast.Expr, from, to *types.Type, name string) ast.Expr {
	switch {
	case from.Equal(to):
		return value
	case from.Kind == types.KindStruct && to.Kind == types.KindStruct:
		return call("when", call("isnotnull", value), call("struct", mapSlice(to.Fields, func(f types.Field) ast.Expr {
			i := slices.IndexFunc(from.Fields, func(has types.Field) bool { return strings.EqualFold(has.Name, f.Name) })
			if i < 0 {
				return as(&ast.Literal{Type: f.Type}, f.Name)
			}
			return as(t.reconcile(&ast.Extract{Value: value, Key: text(f.Name)}, from.Fields[i].Type, f.Type, f.Name), f.Name)
		})...))
	case from.Kind == types.KindArray && to.Kind == types.KindArray:
		element := &ast.Name{Parts: []string{"element"}}
		return call("transform", value, &ast.Lambda{Params: element.Parts, Body: t.reconcile(element, from.Elem, to.Elem, name)})
	case from.Kind == types.KindMap && to.Kind == types.KindMap:
		return call("map_from_arrays", t.reconcile(call("map_keys", value), types.Array(from.Key), types.Array(to.Key), name),
			t.reconcile(call("map_values", value), types.Array(from.Elem), types.Array(to.Elem), name))
	}
	if _, err := function.StoreCast(expr.Literal(from, nil), to); err != nil {
		t.fail("INVALID_COLUMN_OR_FIELD_DATA_TYPE", "`%s` is %s, which does not fit %s. Cast it.", name, from.SQL(), to.SQL())
	}
	return cast(value, to)
}

// unpivot selects the ids and the values first, so that the analyzer's rule keeps just the ids.
func (t *translator) unpivot(u *pb.Unpivot) ast.Relation {
	ids, values := t.exprs(u.Ids), t.exprs(u.Values.GetValues())
	return t.reshape(t.relation(u.Input), func(shape *ast.Shape) ast.Relation {
		kept, melted := shape.Select(ids...), values
		if u.Values == nil {
			melted = mapSlice(slices.DeleteFunc(slices.Clone(shape.Columns), func(c expr.Column) bool { return slices.Contains(kept, c) }), ref)
		}
		if len(melted) == 0 {
			t.fail("UNPIVOT_REQUIRES_VALUE_COLUMNS", "unpivot needs a value column that is not among the ids.")
		}
		both := &ast.Alias{Input: &ast.Project{Input: shape, Columns: slices.Concat(ids, melted)}}
		return t.reshape(both, func(shape *ast.Shape) ast.Relation {
			groups := mapSlice(shape.Columns[len(kept):], func(c expr.Column) ast.UnpivotGroup { return ast.UnpivotGroup{Columns: []ast.Expr{ref(c)}} })
			return &ast.Unpivot{Input: shape, Groups: groups, NameColumn: u.VariableColumnName, ValueColumns: []string{u.ValueColumnName}, IncludeNulls: true}
		})
	})
}
