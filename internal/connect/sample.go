package connect

import (
	"math"
	"slices"

	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// maxSampleCopies bounds the fraction of a sample with replacement.
const maxSampleCopies = 500

// drawing gives build each row with one random number, and then takes that number away again.
func (t *translator) drawing(input ast.Relation, seed *int64, build func(rows ast.Relation, draw ast.Expr) ast.Relation) ast.Relation {
	drawn := &ast.WithColumns{Input: input, Columns: []ast.Expr{as(call("rand", seedOf(seed)), "(draw)")}}
	return t.reshape(drawn, func(shape *ast.Shape) ast.Relation {
		last := len(shape.Columns) - 1
		return &ast.Project{Input: build(shape, ref(shape.Columns[last])), Columns: mapSlice(shape.Columns[:last], ref)}
	})
}

func (t *translator) sample(s *pb.Sample) ast.Relation {
	const rounding = 1e-6 // randomSplit's last bound is a sum of fractions
	fraction, most := s.UpperBound-s.LowerBound, choose(s.GetWithReplacement(), maxSampleCopies, 1+rounding)
	if !(fraction >= 0 && fraction <= most) {
		t.fail("INVALID_FRACTION_VALUE", "A sample's fraction must be from 0 to %.0f, not %g.", most, fraction)
	}
	input := t.relation(s.Input)
	if s.DeterministicOrder {
		input = t.reshape(input, inFixedOrder)
	}
	return t.drawing(input, s.Seed, func(rows ast.Relation, draw ast.Expr) ast.Relation {
		if s.GetWithReplacement() {
			return &ast.LateralView{Input: rows, Generator: call("explode", poisson(fraction, draw))}
		}
		return &ast.Filter{Input: rows, Condition: call("and", call(">=", draw, double(s.LowerBound)), call("<", draw, double(s.UpperBound)))}
	})
}

// inFixedOrder makes the parts of a randomSplit, which run apart, draw the same number for the same row.
func inFixedOrder(shape *ast.Shape) ast.Relation {
	sortable := slices.DeleteFunc(slices.Clone(shape.Columns), func(c expr.Column) bool {
		return !kernel.Orderable(c.Type)
	})
	if len(sortable) == 0 {
		return shape
	}
	return &ast.Sort{Input: shape, PerPartition: true, Keys: mapSlice(sortable, func(c expr.Column) ast.SortKey { return ast.SortKey{Expr: ref(c), NullsFirst: true} })}
}

// poisson returns an array whose length has that distribution: the steps of its cumulative function below draw.
func poisson(mean float64, draw ast.Expr) ast.Expr {
	steps := []any{}
	for k, p, total := 1.0, math.Exp(-mean), 0.0; total < 1-1e-12; k, p = k+1, p*mean/k {
		total += p
		steps = append(steps, total)
	}
	step := &ast.Name{Parts: []string{"step"}}
	return call("filter", &ast.Literal{Type: types.Array(types.Double), Value: steps}, &ast.Lambda{Params: step.Parts, Body: call("<=", step, draw)})
}

func (t *translator) sampleBy(s *pb.StatSampleBy) ast.Relation {
	stratum, branches := t.expr(s.Col), []ast.Expr{&ast.Literal{Type: types.Boolean, Value: false}, double(0)}
	for _, f := range s.Fractions {
		if !(f.Fraction >= 0 && f.Fraction <= 1) {
			t.fail("INVALID_FRACTION_VALUE", "A stratum's fraction must be from 0 to 1, not %g.", f.Fraction)
		}
		branches = append(branches, call("<=>", stratum, t.literal(f.Stratum)), double(f.Fraction))
	}
	return t.drawing(t.relation(s.Input), s.Seed, func(rows ast.Relation, draw ast.Expr) ast.Relation {
		return &ast.Filter{Input: rows, Condition: call("<", draw, call("when", branches...))}
	})
}
