package connect

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// statistic serves DataFrame.stat and its kin, and refuses any other relation.
func (t *translator) statistic(r *pb.Relation) ast.Relation {
	switch n := r.GetRelType().(type) {
	case *pb.Relation_Describe:
		return t.summary(n.Describe.Input, n.Describe.Cols, strings.Fields("count mean stddev min max"))
	case *pb.Relation_Summary:
		return t.summary(n.Summary.Input, nil, choose(len(n.Summary.Statistics) > 0, n.Summary.Statistics, strings.Fields("count mean stddev min 25% 50% 75% max")))
	case *pb.Relation_Cov:
		return t.ofTwoColumns(n.Cov.Input, "cov", n.Cov.Col1, n.Cov.Col2, func(x, y ast.Expr) ast.Expr { return call("coalesce", call("covar_samp", x, y), double(0)) })
	case *pb.Relation_Corr:
		if method := cmp.Or(n.Corr.GetMethod(), "pearson"); method != "pearson" {
			t.check(sqlerr.Unsupported("corr has the method pearson, and not %s.", method))
		}
		return t.ofTwoColumns(n.Corr.Input, "corr", n.Corr.Col1, n.Corr.Col2, func(x, y ast.Expr) ast.Expr {
			return call("coalesce", call("try_divide", call("covar_pop", x, y), call("sqrt", call("*", call("var_pop", x), call("var_pop", y)))), double(math.NaN()))
		})
	case *pb.Relation_ApproxQuantile:
		return t.quantiles(n.ApproxQuantile)
	case *pb.Relation_FreqItems:
		return t.frequentItems(n.FreqItems)
	case *pb.Relation_SampleBy:
		return t.sampleBy(n.SampleBy)
	case *pb.Relation_Crosstab:
		return t.crosstab(r, n.Crosstab)
	case *pb.Relation_Transpose:
		return t.transpose(n.Transpose)
	}
	t.refuse(r)
	return nil
}

// summary aggregates once, and unfolds the one row into a row for each statistic.
func (t *translator) summary(input *pb.Relation, names, statistics []string) ast.Relation {
	rows := t.relation(input)
	if len(names) > 0 {
		rows = &ast.Project{Input: rows, Columns: mapSlice(names, func(name string) ast.Expr { return t.name(name) })}
	}
	return t.reshape(rows, func(shape *ast.Shape) ast.Relation {
		lines := mapSlice(statistics, func(statistic string) ast.Expr {
			cells := []ast.Expr{as(text(statistic), "summary")}
			for _, c := range shape.Columns {
				if c.Type.IsNumeric() || c.Type.Kind == types.KindString {
					cells = append(cells, as(cast(t.summarize(c, statistic), types.String), c.Name))
				}
			}
			return call("struct", cells...)
		})
		one := &ast.Aggregate{Input: shape, Columns: []ast.Expr{as(call("array", lines...), "lines")}}
		return &ast.Project{Input: one, Columns: []ast.Expr{call("inline", &ast.Name{Parts: []string{"lines"}})}}
	})
}

func (t *translator) summarize(c expr.Column, statistic string) ast.Expr {
	number := choose[ast.Expr](c.Type.IsNumeric(), ref(c), &ast.Cast{Value: ref(c), To: types.Double, Try: true})
	switch name := strings.ToLower(statistic); name {
	case "count", "min", "max", "approx_count_distinct":
		return call(name, ref(c))
	case "count_distinct":
		return &ast.Call{Name: "count", Args: []ast.Expr{ref(c)}, Distinct: true}
	case "mean", "stddev":
		return call(name, number)
	}
	percent, err := strconv.ParseFloat(strings.TrimSuffix(statistic, "%"), 64)
	if err != nil || !strings.HasSuffix(statistic, "%") {
		t.fail("UNRECOGNIZED_STATISTIC", "There is no statistic %q. Use count, mean, stddev, min, max, count_distinct, approx_count_distinct or a percentage such as 75%%.", statistic)
	}
	return call("approx_percentile", number, double(percent/100))
}

// number returns a numeric column as a double.
func (t *translator) number(shape *ast.Shape, name string) ast.Expr {
	if c := shape.Select(t.name(name))[0]; !c.Type.IsNumeric() {
		t.fail("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "This statistic needs numbers, but `%s` is %s.", name, c.Type.SQL())
	}
	return cast(t.name(name), types.Double)
}

// ofTwoColumns counts a null as zero, as Spark does here.
func (t *translator) ofTwoColumns(input *pb.Relation, name, x, y string, measure func(x, y ast.Expr) ast.Expr) ast.Relation {
	return t.reshape(t.relation(input), func(shape *ast.Shape) ast.Relation {
		value := measure(call("coalesce", t.number(shape, x), double(0)), call("coalesce", t.number(shape, y), double(0)))
		return &ast.Aggregate{Input: shape, Columns: []ast.Expr{as(value, name)}}
	})
}

func (t *translator) quantiles(q *pb.StatApproxQuantile) ast.Relation {
	accuracy := integer(int32(max(1, min(math.Ceil(1/q.RelativeError), math.MaxInt32))))
	none := &ast.Literal{Type: types.Array(types.Double), Value: []any{}}
	return t.reshape(t.relation(q.Input), func(shape *ast.Shape) ast.Relation {
		each := mapSlice(q.Cols, func(name string) ast.Expr {
			values := withoutNaN(t.number(shape, name), types.Double)
			return call("coalesce", call("approx_percentile", values, call("array", mapSlice(q.Probabilities, double)...), accuracy), none)
		})
		return &ast.Aggregate{Input: shape, Columns: []ast.Expr{as(call("array", each...), "approx_quantile")}}
	})
}

// frequentItems counts exactly. Spark's answer may also hold items that are not frequent.
func (t *translator) frequentItems(f *pb.StatFreqItems) ast.Relation {
	input, support := t.relation(f.Input), choose(f.Support == nil, 0.01, f.GetSupport())
	if !(support >= 1e-4 && support <= 1) {
		t.fail("INVALID_FRACTION_VALUE", "The support of freqItems must be from 0.0001 to 1, not %g.", support)
	}
	rows := &ast.Call{Name: "count", Args: []ast.Expr{integer(1)}}
	least := math.Max(1, support*float64(t.collect(&ast.Aggregate{Input: input, Columns: []ast.Expr{rows}})[0][0].(int64)))
	var schema []types.Field
	var lists []any
	for _, name := range f.Cols {
		key := []ast.Expr{t.name(name)}
		columns, items := t.collectTyped(&ast.Aggregate{Input: input, GroupBy: key, Columns: key, Having: call(">=", rows, double(least))})
		schema = append(schema, types.Field{Name: name + "_freqItems", Type: types.Array(columns[0].Type), NotNull: true})
		lists = append(lists, append([]any{}, slices.Concat(items...)...))
	}
	return table(schema, lists)
}
