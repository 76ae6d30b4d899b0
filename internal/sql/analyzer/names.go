package analyzer

import (
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/spelling"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// bareFunctions are called without parentheses where no column has their name.
var bareFunctions = []string{"current_date", "current_timestamp", "current_user", "session_user", "user"}

func (b *binder) name(n *ast.Name) *expr.Expr {
	if e := b.lookup(n); e != nil {
		return e
	}
	first := strings.ToLower(n.Parts[0])
	if len(n.Parts) == 1 && slices.Contains(bareFunctions, first) {
		return b.call(first)
	}
	if isKeyword(n, "grouping__id") {
		return b.function(&ast.Call{Place: n.Place, Name: "grouping_id"})
	}
	for outer := b.outer; outer != nil; outer = outer.outer {
		if e := outer.inInput(n); e != nil {
			return e
		}
	}
	if e := b.argumentOrVariable(n); e != nil {
		return e
	}
	if e := b.inOriginOfFrame(n); e != nil {
		return e
	}
	var known []string
	for _, c := range slices.Concat(b.input.attrs, b.aliases) {
		if len(n.Parts) > 1 && c.table != "" {
			c.Name = c.table + "." + c.Name
		}
		known = append(known, c.Name)
	}
	condition := "UNRESOLVED_COLUMN.WITH_SUGGESTION"
	if len(known) == 0 {
		condition = "UNRESOLVED_COLUMN.WITHOUT_SUGGESTION"
	}
	name := strings.Join(n.Parts, ".")
	b.fail(condition, "There is no column `%s`.%s", name, suggest(name, known, ""))
	return nil
}

// lookup finds n among the columns of the operator at hand, in Spark's order for each clause.
func (b *binder) lookup(n *ast.Name) *expr.Expr {
	if n.Of != 0 {
		if e := b.inFrame(n); e != nil {
			return e
		}
	}
	for _, param := range slices.Backward(b.lambdas) {
		if strings.EqualFold(param.Name, n.Parts[0]) {
			e := b.fields(param.Ref(), n, 0)
			b.qualified[n] = lambdaParameter
			return e
		}
	}
	if b.clause == inOrderBy && !b.inAggregate {
		if e := b.among(b.selected, n); e != nil {
			return e
		}
	}
	if b.clause == inHaving && !b.inAggregate {
		if e := b.among(b.selected, n); e != nil && !b.isKey(b.inInput(n)) {
			return e
		}
	}
	if w := b.timeWindow; w != nil && w.visible && !b.inAggregate && strings.EqualFold(w.column.Name, n.Parts[0]) {
		return b.fields(w.column.Ref(), n, 0)
	}
	if e := b.inInput(n); e != nil {
		return e
	}
	if e := b.lateralAlias(n); e != nil {
		return e
	}
	return b.among(b.fallback, n)
}

func (b *binder) isKey(e *expr.Expr) bool {
	return slices.ContainsFunc(b.keys, func(key *expr.Expr) bool { return expr.Equal(key, e) })
}

func (b *binder) inInput(n *ast.Name) *expr.Expr {
	if len(n.Parts) > 1 {
		if e := b.match(slices.Concat(b.input.attrs, b.input.hidden), n, 1); e != nil {
			return e
		}
	}
	if e := b.among(b.input.attrs, n); e != nil {
		return e
	}
	return b.among(b.input.metadata, n)
}

func (b *binder) lateralAlias(n *ast.Name) *expr.Expr {
	count := 0
	for _, c := range b.aliases {
		if strings.EqualFold(c.Name, n.Parts[0]) {
			count++
		}
	}
	switch {
	case count == 0:
		return nil
	case b.clause == inGroupBy:
		return b.inlined(b.among(b.aliases, n))
	case count > 1:
		b.fail("AMBIGUOUS_LATERAL_COLUMN_ALIAS", "%d columns of the select list are called `%s`. Rename one.", count, n.Parts[0])
	case b.inAggregate && b.clause == inSelect:
		b.fail("UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_AGGREGATE_FUNC", "An aggregate cannot read `%s`, an alias in the same select list. Repeat its expression.", n.Parts[0])
	case b.inWindow && b.clause == inSelect:
		b.fail("UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_WINDOW", "A window function cannot read `%s`, an alias in the same select list. Repeat its expression.", n.Parts[0])
	case b.inAggregate:
		return b.inlined(b.among(b.aliases, n))
	}
	return b.among(b.aliases, n)
}

// among finds n as table.column, as column, or else as schema.table.column.
func (b *binder) among(attrs []attr, n *ast.Name) *expr.Expr {
	for _, qualifiers := range []int{1, 0, 2, 3} {
		if e := b.match(attrs, n, qualifiers); e != nil {
			return e
		}
	}
	return nil
}

func (b *binder) match(attrs []attr, n *ast.Name, qualifiers int) *expr.Expr {
	if qualifiers >= len(n.Parts) {
		return nil
	}
	var found *attr
	for i := range attrs {
		c := &attrs[i]
		if !strings.EqualFold(c.Name, n.Parts[qualifiers]) || qualifiers > 0 && !strings.EqualFold(c.table, n.Parts[qualifiers-1]) {
			continue
		}
		if found != nil && found.ID != c.ID {
			b.fail("AMBIGUOUS_REFERENCE", "`%s` could be %s or %s. Put its table's name before it, or rename one.", strings.Join(n.Parts, "."), found, c)
		}
		found = c
	}
	if found == nil {
		return nil
	}
	ref := found.Ref()
	ref.Pos = b.place
	return b.fields(ref, n, qualifiers)
}

func (c attr) String() string {
	if c.table == "" {
		return "`" + c.Name + "`"
	}
	return "`" + c.table + "`.`" + c.Name + "`"
}

// fields reads from e, which is n.Parts[at], the fields that the later parts name.
func (b *binder) fields(e *expr.Expr, n *ast.Name, at int) *expr.Expr {
	b.qualified[n] = at
	for _, field := range n.Parts[at+1:] {
		e = b.extract(e, stringLiteral(field))
	}
	return e
}

func (b *binder) argumentOrVariable(n *ast.Name) *expr.Expr {
	for at, part := range n.Parts[:min(len(n.Parts), 3)] {
		name, qualifier := strings.ToLower(part), strings.ToLower(strings.Join(n.Parts[:at], "."))
		if e := b.arguments[name]; e != nil && (at == 0 || qualifier == b.routine) {
			return b.fields(b.weigh(e), n, at)
		}
		if at == 0 || qualifier == "session" || qualifier == "system.session" {
			if e := b.catalog.Variable(name); e != nil {
				return b.fields(e, n, at)
			}
		}
	}
	return nil
}

// item is an expression with the name of its column.
type item struct {
	value       *expr.Expr
	name, table string
}

func (b *binder) star(star *ast.Star) []item {
	defer b.leave(b.enter(star.Pos()))
	attrs := b.input.attrs
	if n := len(star.Qualifier); n > 0 {
		attrs = b.ofTable(star.Qualifier[n-1])
	} else if star.Of != 0 {
		attrs = b.ofFrame(star.Of)
	}
	if star.Matching != nil {
		attrs = slices.DeleteFunc(slices.Clone(attrs), func(c attr) bool { return !star.Matching(c.Name) })
	}
	items := mapSlice(attrs, func(c attr) item {
		ref := c.Ref()
		ref.Pos = b.place
		return item{ref, c.Name, c.table}
	})
	if len(star.Qualifier) > 0 && len(items) == 0 {
		items = b.structFields(&ast.Name{Place: star.Place, Parts: star.Qualifier})
	}
	b.spend(len(items))
	for _, name := range star.Except {
		items = b.except(items, name)
	}
	return items
}

func (b *binder) ofTable(table string) []attr {
	for at := b; at != nil; at = at.outer {
		attrs := slices.DeleteFunc(slices.Concat(at.input.hidden, at.input.attrs), func(c attr) bool { return !strings.EqualFold(c.table, table) })
		if len(attrs) > 0 {
			return attrs
		}
	}
	return nil
}

func (b *binder) structFields(name *ast.Name) []item {
	value := b.lookup(name)
	if value == nil {
		value = b.inOriginOfFrame(name)
	}
	if value == nil {
		b.fail("CANNOT_RESOLVE_STAR_EXPAND", "In %s.*, `%[1]s` is neither a table nor a column.", strings.Join(name.Parts, "."))
	}
	if value.Type.Kind != types.KindStruct {
		b.fail("_LEGACY_ERROR_TEMP_1050", "Only a struct has fields for .*, but %s is %s.", value, value.Type.SQL())
	}
	return b.fieldItems(value)
}

func (b *binder) fieldItems(value *expr.Expr) []item {
	var items []item
	for i, f := range value.Type.Fields {
		items = append(items, item{value: b.call("getfield", value, intLiteral(i)), name: f.Name})
	}
	return items
}

// except leaves out the column, or the field within one, that name names.
func (b *binder) except(items []item, name *ast.Name) []item {
	b.moveTo(name.Pos())
	for at := min(1, len(name.Parts)-1); at >= 0; at-- {
		i := slices.IndexFunc(items, func(it item) bool {
			return strings.EqualFold(it.name, name.Parts[at]) && (at == 0 || strings.EqualFold(it.table, name.Parts[0]))
		})
		if i < 0 {
			continue
		}
		b.inInput(name) // refuses an ambiguous name
		return b.without(items, i, name.Parts[at+1:])
	}
	if b.inInput(name) != nil {
		b.fail("EXCEPT_OVERLAPPING_COLUMNS", "`%s` is already left out. Name it once.", strings.Join(name.Parts, "."))
	}
	b.fail("UNRESOLVED_COLUMN.WITH_SUGGESTION", "There is no column `%s` to leave out.%s", strings.Join(name.Parts, "."),
		suggest(name.Parts[0], mapSlice(items, func(it item) string { return it.name }), ""))
	return nil
}

func (b *binder) without(items []item, i int, path []string) []item {
	if len(path) == 0 {
		return slices.Delete(items, i, i+1)
	}
	value := items[i].value
	if value.Type.Kind != types.KindStruct {
		b.fail("EXCEPT_NESTED_COLUMN_INVALID_TYPE", "A field can be left out of a struct, but %s is %s.", value, value.Type.SQL())
	}
	items[i].value = b.weigh(b.structOfItems(b.without(b.fieldItems(value), b.fieldIndex(value.Type, path[0], value), path[1:])))
	return items
}

func (b *binder) structOfItems(items []item) *expr.Expr {
	return b.structOf(mapSlice(items, func(it item) string { return it.name }), valuesOf(items))
}

func valuesOf(items []item) []*expr.Expr {
	return mapSlice(items, func(it item) *expr.Expr { return it.value })
}

// suggest returns a sentence with the known names that are nearest to name, or otherwise if there are none.
func suggest(name string, known []string, otherwise string) string {
	nearest := spelling.Nearest(name, known, 5)
	if len(nearest) == 0 {
		return otherwise
	}
	return " Did you mean `" + strings.Join(nearest, "`, `") + "`?"
}
