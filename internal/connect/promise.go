package connect

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// promise says where a value is never null. The engine does not need to know, but a client's schema shows it.
// The zero promise is always true, so what is not listed here counts as nullable, even where Spark knows better.
type promise struct {
	notNull  bool
	parts    []promise // as types.Type.Children
	metadata string    // of a column or a field, as JSON
}

func (p promise) part(i int) promise {
	if i < len(p.parts) {
		return p.parts[i]
	}
	return promise{}
}

func (p promise) when(holds bool) promise {
	p.notNull = p.notNull && holds
	return p
}

func holding(notNull bool, parts ...promise) promise { return promise{notNull: notNull, parts: parts} }

// common returns what holds for a value that may be any of all.
func common(all []promise) promise {
	if len(all) == 0 {
		return promise{notNull: true}
	}
	out := promise{notNull: !slices.ContainsFunc(all, func(p promise) bool { return !p.notNull })}
	for i := range all[0].parts {
		out.parts = append(out.parts, common(mapSlice(all, func(p promise) promise { return p.part(i) })))
	}
	return out
}

func declared(f types.Field) promise {
	p := promise{notNull: f.NotNull, parts: mapSlice(f.Type.Fields, declared)}
	if f.Type.Kind != types.KindStruct {
		p.parts = mapSlice(f.Type.Children(), func(t *types.Type) promise { return declared(types.Field{Type: t}) })
	}
	return p
}

// declaredIn reads a type in Spark's JSON, as it has been decoded.
func declaredIn(described any, nullable any) promise {
	o, _ := described.(map[string]any)
	p := promise{notNull: nullable == false}
	switch o["type"] {
	case "array":
		p.parts = []promise{declaredIn(o["elementType"], o["containsNull"])}
	case "map":
		p.parts = []promise{declaredIn(o["keyType"], false), declaredIn(o["valueType"], o["valueContainsNull"])}
	case "struct":
		fields, _ := o["fields"].([]any)
		p.parts = mapSlice(fields, func(field any) promise {
			f, _ := field.(map[string]any)
			part := declaredIn(f["type"], f["nullable"])
			if metadata, _ := f["metadata"].(map[string]any); len(metadata) > 0 {
				part.metadata = jsonOf(metadata)
			}
			return part
		})
	}
	return p
}

// observedIn returns what holds for constant values of a type.
func observedIn(t *types.Type, values []any) promise {
	p := promise{notNull: !slices.ContainsFunc(values, func(v any) bool { return v == nil })}
	for i, child := range t.Children() {
		var parts []any
		for _, value := range values {
			switch v := value.(type) {
			case types.MapValue:
				parts = append(parts, choose(i == 0, v.Keys, v.Values)...)
			case []any:
				if t.Kind == types.KindStruct {
					v = v[i : i+1]
				}
				parts = append(parts, v...)
			}
		}
		p.parts = append(p.parts, observedIn(child, parts))
	}
	return p
}

func (t *translator) schemaOf(query plan.Node) *pb.DataType {
	known := promises{}
	for id, metadata := range t.metadata {
		known[id] = promise{metadata: metadata}
	}
	known.add(query)
	return protoTypeOf(types.Struct(expr.Fields(query.Output())...), promise{parts: known.ofColumns(query.Output())})
}

// promises holds what is known of each column where it leaves the nodes that have been added.
type promises map[expr.ColumnID]promise

func (known promises) ofColumns(columns []expr.Column) []promise {
	return mapSlice(columns, func(c expr.Column) promise { return known[c.ID] })
}

func (known promises) add(n plan.Node) {
	for _, input := range n.Inputs() {
		known.add(input)
	}
	switch n := n.(type) {
	case *plan.Range:
		known[n.Column.ID] = promise{notNull: true}
	case *plan.Values:
		known.addValues(n)
	case *plan.Project:
		known.addNamed(n.Columns)
	case *plan.Aggregate:
		known.addNamed(n.Keys)
		for _, m := range n.Measures {
			known.addMeasure(m)
		}
	case *plan.Window:
		for _, f := range n.Functions {
			known.addMeasure(f.Measure)
		}
	case *plan.Expand:
		for i, c := range n.Columns {
			known[c.ID] = common(mapSlice(n.Projections, func(row []*expr.Expr) promise { return known.of(row[i]) }))
		}
	case *plan.Union:
		parts := mapSlice(n.Parts, func(part plan.Node) []promise { return known.ofColumns(part.Output()) })
		for i, c := range n.Columns {
			known[c.ID] = common(mapSlice(parts, func(part []promise) promise { return part[i] }))
		}
	case *plan.Generate:
		known.addGenerated(n)
	case *plan.TimeWindow:
		known[n.Column.ID] = promise{notNull: true}
	case *plan.SessionWindow:
		known[n.Column.ID] = promise{notNull: true}
	case *plan.Join:
		known.pad(n.Left, n.Kind == plan.RightOuter || n.Kind == plan.FullOuter)
		known.pad(n.Right, n.Kind != plan.Inner && n.Kind != plan.RightOuter)
	}
}

func (known promises) pad(side plan.Node, padded bool) {
	if padded {
		for _, c := range side.Output() {
			known[c.ID] = known[c.ID].when(false)
		}
	}
}

func (known promises) addNamed(columns []plan.Named) {
	for _, c := range columns {
		p := known.of(c.Expr)
		p.metadata = cmp.Or(known[c.Column.ID].metadata, p.metadata) // that of an alias comes first
		known[c.Column.ID] = p
	}
}

func (known promises) addValues(n *plan.Values) {
	var described any
	decoder := json.NewDecoder(strings.NewReader(n.Declared))
	decoder.UseNumber()
	err := decoder.Decode(&described)
	row := declaredIn(described, false)
	for i, c := range n.Columns {
		found := observedIn(c.Type, mapSlice(n.Rows, func(row []any) any { return row[i] }))
		known[c.ID] = choose(err == nil, row.part(i).when(found.notNull), found)
	}
}

func (known promises) addMeasure(m plan.Measure) {
	switch m.Call.Name {
	case "count", "count_if", "approx_count_distinct", "row_number", "rank", "dense_rank", "ntile", "percent_rank", "cume_dist":
		known[m.Column.ID] = promise{notNull: true}
	case "collect_list", "collect_set":
		known[m.Column.ID] = holding(true, holding(true, known.of(m.Call.Args[0]).parts...))
	case "approx_percentile", "percentile":
		known[m.Column.ID] = promise{parts: []promise{{notNull: true}}}
	}
}

func (known promises) addGenerated(n *plan.Generate) {
	parts := slices.Clone(known.of(n.List).parts)
	if n.Inline {
		element := known.of(n.List).part(0)
		parts = mapSlice(element.parts, func(p promise) promise { return p.when(element.notNull) })
	} else if n.List.Type.Kind == types.KindMap && len(parts) > 0 {
		parts[0].notNull = true
	}
	if n.Position {
		parts = slices.Insert(parts, 0, promise{notNull: true})
	}
	for i, c := range n.Columns {
		known[c.ID] = promise{parts: parts}.part(i).when(!n.Outer)
	}
}

var (
	neverNull = strings.Fields(`isnull isnotnull isnan <=> hash xxhash64 rand randn uuid monotonically_increasing_id spark_partition_id
		current_timestamp current_date typeof`)
	// keepsNotNull are the functions that give null only for a null.
	keepsNotNull = strings.Fields(`= < <= > >= and or not in concat upper lower length trim ltrim rtrim substring lpad rpad
		startswith endswith contains like rlike year month day hour minute second date_add date_sub`)
	arithmetic = strings.Fields(`+ - * negative abs & | ^`)
)

func (known promises) of(e *expr.Expr) promise {
	switch e.Op {
	case expr.OpColumn:
		return known[e.Column]
	case expr.OpLiteral:
		return promise{notNull: e.Value != nil}
	case expr.OpLambda:
		return promise{}
	}
	args := mapSlice(e.Args, known.of)
	every := func(from, step int) (picked []promise) {
		for i := from; i < len(args); i += step {
			picked = append(picked, args[i])
		}
		return picked
	}
	present := !slices.ContainsFunc(args, func(p promise) bool { return !p.notNull })
	switch e.Name {
	case "array":
		return holding(true, common(args))
	case "map":
		return holding(true, common(every(0, 2)), common(every(1, 2)))
	case "struct":
		return holding(true, args...)
	case "named_struct":
		return holding(true, every(1, 2)...)
	case "getfield":
		if e.Args[0].Type.Kind == types.KindStruct {
			return args[0].part(int(e.Args[1].Value.(int32))).when(args[0].notNull)
		}
	case "concat_ws":
		return promise{notNull: args[0].notNull}
	case "split", "sequence":
		return holding(present, holding(true))
	case "coalesce":
		return holding(slices.ContainsFunc(args, func(p promise) bool { return p.notNull }), common(args).parts...)
	case "when":
		if len(args)%2 == 1 {
			return common(append(every(1, 2), args[len(args)-1]))
		}
		return common(every(1, 2)).when(false)
	case "cast":
		from, to := e.Args[0].Type, e.Type
		return promise{notNull: args[0].notNull && (to.Kind == types.KindString && from.Kind != types.KindVariant || from.IsIntegral() && to.IsNumeric() && to.Kind != types.KindDecimal)}
	}
	keeps := slices.Contains(keepsNotNull, e.Name) || slices.Contains(arithmetic, e.Name) && e.Type.Kind != types.KindDecimal
	return promise{notNull: slices.Contains(neverNull, e.Name) || keeps && present}
}
