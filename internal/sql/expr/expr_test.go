package expr

import (
	"math"
	"slices"
	"testing"

	"github.com/gnista-io/gnista/internal/sql/types"
)

func TestLambdasAreEqualUnderRenaming(t *testing.T) {
	free := Column{ID: 1, Name: "n", Type: types.Int}
	plus := func(id ColumnID, other *Expr) *Expr {
		x := Column{ID: id, Name: "x", Type: types.Int}
		return &Expr{Op: OpLambda, Type: types.Int, Params: []Column{x}, Args: []*Expr{Call("+", types.Int, x.Ref(), other)}}
	}
	a := plus(2, free.Ref())
	if !Equal(a, plus(3, free.Ref())) || Equal(a, plus(1, free.Ref())) || !slices.Equal(Columns(a), []ColumnID{1}) {
		t.Errorf("%s reads %v", a, Columns(a))
	}
	changed := Transform(a, func(e *Expr) *Expr {
		if e.Column == free.ID {
			return Literal(types.Int, int32(7))
		}
		return e
	})
	if a.String() != "(x) -> (x + n)" || changed.String() != "(x) -> (x + 7)" {
		t.Errorf("%s became %s", a, changed)
	}
}

func TestLiteralsAreEqualByBits(t *testing.T) {
	double := func(f float64) *Expr { return Literal(types.Double, f) }
	if !Equal(double(math.NaN()), double(math.NaN())) || Equal(double(0), double(math.Copysign(0, -1))) {
		t.Error("NaN must equal itself, and the zeros must differ")
	}
}
