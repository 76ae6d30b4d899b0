package analyzer

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/parser"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
)

var generatorNames = []string{
	"explode", "explode_outer", "posexplode", "posexplode_outer", "inline", "inline_outer",
	"variant_explode", "variant_explode_outer", "stack", "json_tuple",
}

func isGenerator(name string) bool { return slices.Contains(generatorNames, name) }

// variantEntries lists the parts of a variant v that is an array or an object.
const variantEntries = `coalesce(
	transform(try_cast(v AS ARRAY<VARIANT>), (x, i) -> struct(i AS pos, CAST(NULL AS STRING) AS key, x AS value)),
	transform(map_entries(try_cast(v AS MAP<STRING, VARIANT>)), (x, i) -> struct(i AS pos, x.key, x.value)))`

// generator returns the operator of a call such as explode(list), without its input.
func (b *binder) generator(c *ast.Call) *plan.Generate {
	defer b.leave(b.enter(c.Pos()))
	b.checkPlainCall(c)
	name, outer := strings.CutSuffix(c.Name, "_outer")
	g := &plan.Generate{Outer: outer, Position: name == "posexplode", Inline: name != "explode" && name != "posexplode"}
	if name == "stack" || name == "json_tuple" {
		b.checkArity(c, 2, math.MaxInt)
	} else {
		b.checkArity(c, 1, 1)
	}
	args := b.bindAll(mapSlice(c.Args, func(e ast.Expr) ast.Expr {
		if arg, ok := e.(*ast.NamedArg); ok && len(c.Args) == 1 {
			return arg.Value
		}
		return e
	}))
	if len(args) == 0 {
		b.fail("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "%s needs an argument.", c.Name)
	}
	switch g.List = args[0]; name {
	case "stack":
		g.List = b.stack(args[0], args[1:])
	case "json_tuple":
		g.List = b.jsonTuple(args[0], args[1:])
	case "variant_explode":
		b.checkGenerated(args[0].Type.Kind == types.KindVariant, c.Name, "a variant", args[0])
		entries, err := parser.Expression(variantEntries)
		b.check(err)
		g.List = b.scalar(entries, scope{arguments: map[string]*expr.Expr{"v": args[0]}})
	}
	add := func(name string, t *types.Type) { g.Columns = append(g.Columns, plan.NewColumn(name, t)) }
	if g.Position {
		add("pos", types.Int)
	}
	switch t := g.List.Type; {
	case g.Inline:
		b.checkGenerated(t.Kind == types.KindArray && len(t.Elem.Fields) > 0, c.Name, "an array of structs", g.List)
		for _, f := range t.Elem.Fields {
			add(f.Name, f.Type)
		}
	case t.Kind == types.KindMap:
		add("key", t.Key)
		add("value", t.Elem)
	default:
		b.checkGenerated(t.Kind == types.KindArray, c.Name, "an array or a map", g.List)
		add("col", t.Elem)
	}
	return g
}

func (b *binder) checkGenerated(ok bool, generator, wanted string, arg *expr.Expr) {
	if !ok {
		b.fail("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "%s needs %s, but %s is %s.", generator, wanted, arg, arg.Type.SQL())
	}
}

func (b *binder) nameGenerated(g *plan.Generate, names []string) {
	if names != nil && len(names) != len(g.Columns) {
		b.fail("UDTF_ALIAS_NUMBER_MISMATCH", "The generator gives %d columns, but %d names are given.", len(g.Columns), len(names))
	}
	for i, name := range names {
		g.Columns[i].Name = name
	}
}

func (b *binder) stack(count *expr.Expr, cells []*expr.Expr) *expr.Expr {
	b.checkGenerated(count.Type.Kind == types.KindInt && foldable(count), "stack", "a constant INT first", count)
	rows := int(b.constant(count, types.Int, "The row count of stack").(int32))
	if rows < 1 {
		b.fail("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "stack needs at least one row, not %d.", rows)
	}
	width := (len(cells) + rows - 1) / rows
	b.spend(rows * width)
	names, columnTypes := make([]string, width), slices.Repeat([]*types.Type{types.Null}, width)
	for i, cell := range cells {
		names[i%width] = fmt.Sprint("col", i%width)
		if t := &columnTypes[i%width]; (*t).Kind == types.KindNull {
			*t = cell.Type
		} else if cell.Type.Kind != types.KindNull && !cell.Type.Equal(*t) {
			b.fail("DATATYPE_MISMATCH.STACK_COLUMN_DIFF_TYPES", "Column %d of stack mixes %s and %s. Cast them to one.", i%width+1, (*t).SQL(), cell.Type.SQL())
		}
	}
	var structs []*expr.Expr
	for row := range rows {
		values := mapSlice(columnTypes, func(t *types.Type) *expr.Expr { return expr.Literal(t, nil) })
		for i := row * width; i < min(len(cells), (row+1)*width); i++ {
			values[i%width] = b.cast(cells[i], columnTypes[i%width])
		}
		structs = append(structs, b.structOf(names, values))
	}
	return b.call("array", structs...)
}

func (b *binder) jsonTuple(json *expr.Expr, keys []*expr.Expr) *expr.Expr {
	var items []item
	for i, key := range keys {
		for _, arg := range []*expr.Expr{json, key} {
			if arg.Type.Kind != types.KindString {
				b.fail("DATATYPE_MISMATCH.NON_STRING_TYPE", "json_tuple takes strings, but %s is %s.", arg, arg.Type.SQL())
			}
		}
		path := b.call("concat", stringLiteral("$['"), key, stringLiteral("']"))
		items = append(items, item{value: b.call("get_json_object", b.weigh(json), path), name: fmt.Sprint("c", i)})
	}
	return b.call("array", b.structOfItems(items))
}

func (a *analyzer) lateralView(n *ast.LateralView, s scope) relation {
	r := a.relation(n.Input, s)
	b := a.binder(r, s, inOther)
	if !isGenerator(n.Generator.Name) {
		b.bind(n.Generator)
		a.fail("UNSUPPORTED_GENERATOR.NOT_GENERATOR", "LATERAL VIEW needs a generator such as explode, not %s.", n.Generator.Name)
	}
	g := b.generator(n.Generator)
	g.Outer = g.Outer || n.Outer
	b.nameGenerated(g, n.Columns)
	r.attrs = slices.Concat(r.attrs, attrsOf(g.Columns, n.Name))
	return r.over(b.complete(g, r.node))
}
