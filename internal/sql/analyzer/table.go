package analyzer

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

func (a *analyzer) table(n *ast.Table, s scope) relation {
	name := n.Name
	if n.NameText != nil {
		name = a.identifier(n.NameText, s)
	}
	node := a.commonTable(name, s)
	if node == nil {
		node = a.catalogTable(name, n)
	}
	if n.Streaming && !plan.IsStreaming(node) {
		a.fail("UNSUPPORTED_FEATURE.STREAM_OF_BATCH_QUERY", "`%s` is a batch query, so STREAM cannot read it. Put STREAM before a table inside it.", strings.Join(name, "."))
	}
	return scanned(node, name[len(name)-1])
}

// scanned returns a table's plan as a relation, with the metadata columns that scan has added set apart.
func scanned(node plan.Node, table string) relation {
	r := relation{node: node, attrs: attrsOf(node.Output(), table)}
	if s, ok := node.(*plan.Scan); ok && len(s.Columns) > len(s.Table.Schema) {
		visible := len(s.Table.Schema)
		r.attrs, r.metadata = r.attrs[:visible:visible], r.attrs[visible:]
	}
	return r
}

func (a *analyzer) catalogTable(parts []string, n *ast.Table) plan.Node {
	name := strings.ToLower(strings.Join(parts, "."))
	name, entry, found := a.find(name)
	if !found && len(parts) == 2 {
		var err error
		entry.Table, err = a.catalog.Path(a.ctx, strings.ToLower(parts[0]), parts[1], n.Options)
		a.check(err)
	}
	switch {
	case entry.View != nil:
		defer a.expand("view", name, "RECURSIVE_VIEW")()
		defer func(outer string) { a.database = outer }(a.database)
		a.database = entry.Database
		return a.relation(entry.View, scope{}).exact()
	case entry.Plan != nil:
		return a.copyOf(entry.Plan)
	case entry.Table == nil:
		a.fail("TABLE_OR_VIEW_NOT_FOUND", "There is no table or view `%s`.%s", strings.Join(parts, "."),
			suggest(name, a.catalog.TableNames(), " Name data with CREATE TABLE ... USING."))
	}
	table := entry.Table
	if len(n.Options) > 0 {
		changed := *table
		changed.Options = map[string]string{}
		maps.Copy(changed.Options, table.Options)
		maps.Copy(changed.Options, n.Options)
		table = &changed
	}
	return scan(table, n.Streaming)
}

// find also returns the name by which the entry was found.
func (a *analyzer) find(name string) (string, Entry, bool) {
	if a.database != "" && !strings.Contains(name, ".") {
		if qualified, entry, found := a.find(a.database + "." + name); found {
			return qualified, entry, true
		}
	}
	entry, found, err := a.catalog.Table(a.ctx, name)
	a.check(err)
	return name, entry, found
}

func scan(table *plan.Table, streaming bool) plan.Node {
	columns := plan.NewColumns(slices.Concat(table.Schema, table.Metadata))
	return &plan.Scan{Table: table, Streaming: streaming, Columns: columns}
}

func (a *analyzer) values(n *ast.Values, s scope) relation {
	b := a.binder(relation{}, s, inValues)
	columns := make([][]*expr.Expr, len(n.Rows[0]))
	for i, row := range n.Rows {
		if len(row) != len(columns) {
			a.failAt(firstPos(row), "INVALID_INLINE_TABLE.NUM_COLUMNS_MISMATCH", "Row %d of VALUES has %d values, but the first has %d.", i+1, len(row), len(columns))
		}
		for c, e := range row {
			value := b.bind(e)
			if !function.Deterministic(value) || len(expr.Columns(value)) > 0 && s.outer == nil {
				a.failAt(e.Pos(), "INVALID_INLINE_TABLE.CANNOT_EVALUATE_EXPRESSION_IN_INLINE_TABLE", "VALUES takes constants, not %s. Use SELECT.", value)
			}
			columns[c] = append(columns[c], value)
		}
	}
	out, constant := make([]expr.Column, len(columns)), true
	for c, cells := range columns {
		t, ok := a.commonTypeKeepingText(cells)
		if !ok {
			a.fail("INVALID_INLINE_TABLE.INCOMPATIBLE_TYPES_IN_INLINE_TABLE", "Column %d of VALUES mixes the types %s. Cast them to one.", c+1, typeList(cells))
		}
		out[c] = plan.NewColumn(fmt.Sprint("col", c+1), t)
		for i := range cells {
			cells[i] = a.cast(cells[i], t)
			constant = constant && foldable(cells[i])
		}
	}
	return relationOf(a.rowsOf(out, columns, len(n.Rows), constant))
}

// rowsOf makes a table of cells, which are listed by column.
func (a *analyzer) rowsOf(columns []expr.Column, cells [][]*expr.Expr, count int, constant bool) plan.Node {
	values, expand := &plan.Values{Columns: columns}, &plan.Expand{Input: oneRow(), Columns: columns}
	for i := range count {
		row := mapSlice(cells, func(column []*expr.Expr) *expr.Expr { return column[i] })
		if constant {
			values.Rows = append(values.Rows, mapSlice(row, a.fold))
		} else {
			expand.Projections = append(expand.Projections, row)
		}
	}
	if constant {
		return values
	}
	return expand
}

var tableFunctions = slices.Concat(generatorNames, []string{"range", "drop_duplicates", "drop_duplicates_within_watermark"})

func unknownTableFunction(name string) error {
	return sqlerr.New("UNRESOLVABLE_TABLE_VALUED_FUNCTION", "There is no table function `%s`.%s", name, suggest(name, tableFunctions, ""))
}

func (a *analyzer) tableFunction(n *ast.TableFunction, s scope) relation {
	switch f := a.catalog.Function(n.Name); {
	case n.Python != nil:
		return a.pythonTable(n, n.Python, s)
	case f != nil && f.Python != nil && f.Python.Eval.IsTable():
		return a.pythonTable(n, f.Python, s)
	case f != nil:
		return a.sqlTableFunction(f, n.Args, s)
	}
	switch {
	case n.Name == "range":
		return a.rangeTable(n.Args, s)
	case n.Name == "drop_duplicates" || n.Name == "drop_duplicates_within_watermark":
		var input *ast.TableArg
		if len(n.Args) > 0 {
			input, _ = n.Args[0].(*ast.TableArg)
		}
		if input == nil {
			a.fail("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "Write %s(TABLE(query), column, ...).", n.Name)
		}
		columns := mapSlice(n.Args[1:], func(e ast.Expr) ast.Expr {
			if name, ok := stringOf(e); ok {
				return &ast.Name{Place: ast.Place(e.Pos()), Parts: []string{name}}
			}
			return e
		})
		return a.deduplicate(&ast.Deduplicate{Input: input.Input, Columns: columns, WithinWatermark: n.Name != "drop_duplicates"}, s)
	case isGenerator(n.Name):
		return a.generated(&ast.Call{Place: n.Place, Name: n.Name, Args: n.Args}, s)
	}
	a.check(unknownTableFunction(n.Name))
	return relation{}
}

func (a *analyzer) generated(generator *ast.Call, s scope) relation {
	b := a.binder(relation{}, s, inOther)
	generate := b.generator(generator)
	return relation{node: b.complete(generate, oneRow()), attrs: attrsOf(generate.Columns, "")}
}

func (a *analyzer) rangeTable(args []ast.Expr, s scope) relation {
	if len(args) < 1 || len(args) > 4 {
		a.fail("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "range takes 1 to 4 arguments, not %d: range([start,] end [, step [, partitions]]).", len(args))
	}
	numbers := []int64{0, 0, 1, 0}
	for i, arg := range args {
		numbers[i] = a.constant(a.scalar(arg, s), types.Long, "An argument of range").(int64)
	}
	if len(args) == 1 {
		numbers[0], numbers[1] = 0, numbers[0]
	}
	if numbers[2] == 0 || len(args) == 4 && (numbers[3] < 1 || numbers[3] != int64(int32(numbers[3]))) {
		a.fail("FAILED_FUNCTION_CALL", "range needs a step other than 0, and a positive INT of partitions.")
	}
	return relationOf(&plan.Range{Column: plan.NewColumn("id", types.Long), Start: numbers[0], End: numbers[1], Step: numbers[2], Partitions: int(numbers[3])})
}
