package plan

import (
	"fmt"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// ColumnSet is a set of columns.
type ColumnSet map[expr.ColumnID]bool

// SetOf returns columns as a set.
func SetOf(columns []expr.Column) ColumnSet {
	set := make(ColumnSet, len(columns))
	for _, c := range columns {
		set[c.ID] = true
	}
	return set
}

// EachRead calls visit for each reference in e to a column, which a lambda's parameter is not.
func EachRead(e *expr.Expr, visit func(ref *expr.Expr)) {
	switch e.Op {
	case expr.OpColumn:
		visit(e)
	case expr.OpLambda:
		params := SetOf(e.Params)
		EachRead(e.Args[0], func(ref *expr.Expr) {
			if !params[ref.Column] {
				visit(ref)
			}
		})
	default:
		for _, arg := range e.Args {
			EachRead(arg, visit)
		}
	}
}

// AddReads adds the columns that exprs read.
func (s ColumnSet) AddReads(exprs ...*expr.Expr) {
	for _, e := range exprs {
		EachRead(e, func(ref *expr.Expr) { s[ref.Column] = true })
	}
}

// Covers reports whether exprs read only columns of s.
func (s ColumnSet) Covers(exprs ...*expr.Expr) bool {
	all := true
	for _, e := range exprs {
		EachRead(e, func(ref *expr.Expr) { all = all && s[ref.Column] })
	}
	return all
}

// Meets reports whether any of exprs reads a column of s.
func (s ColumnSet) Meets(exprs ...*expr.Expr) bool {
	found := false
	for _, e := range exprs {
		EachRead(e, func(ref *expr.Expr) { found = found || s[ref.Column] })
	}
	return found
}

// Pick returns those of columns that are in s.
func (s ColumnSet) Pick(columns []expr.Column) []expr.Column {
	var out []expr.Column
	for _, c := range columns {
		if s[c.ID] {
			out = append(out, c)
		}
	}
	return out
}

// Substitution gives expressions in place of columns.
type Substitution map[expr.ColumnID]*expr.Expr

// Apply returns e with its columns replaced.
func (s Substitution) Apply(e *expr.Expr) *expr.Expr {
	return expr.Transform(e, func(e *expr.Expr) *expr.Expr {
		if with := s[e.Column]; with != nil {
			return with
		}
		return e
	})
}

// Conjuncts returns the operands of the ANDs at the top of e, in their order. A nil e has none.
func Conjuncts(e *expr.Expr) []*expr.Expr {
	switch {
	case e == nil:
		return nil
	case e.IsCall("and"):
		var out []*expr.Expr
		for _, arg := range e.Args {
			out = append(out, Conjuncts(arg)...)
		}
		return out
	}
	return []*expr.Expr{e}
}

// And joins conditions in their order into a shallow tree. It gives nil for none.
func And(conditions []*expr.Expr) *expr.Expr {
	switch len(conditions) {
	case 0:
		return nil
	case 1:
		return conditions[0]
	}
	half := (len(conditions) + 1) / 2
	return expr.Call("and", types.Boolean, And(conditions[:half]), And(conditions[half:]))
}

// Where returns the rows of n that meet all conditions.
func Where(n Node, conditions []*expr.Expr) Node {
	if len(conditions) == 0 {
		return n
	}
	return &Filter{Input: n, Condition: And(conditions)}
}

// Check reports the first breach of this package's invariant about columns.
func Check(root Node) (err error) {
	Walk(root, func(n Node) {
		known := ColumnSet{}
		for _, in := range n.Inputs() {
			columns := in.Output()
			if _, union := n.(*Union); union {
				clear(known)
			}
			for _, c := range columns {
				if known[c.ID] && err == nil {
					err = fmt.Errorf("the column %s reaches %T twice", c.Name, n)
				}
				known[c.ID] = true
			}
		}
		for _, e := range Exprs(n) {
			EachRead(e, func(ref *expr.Expr) {
				if !known[ref.Column] && err == nil {
					err = fmt.Errorf("the column %s is out of the reach of %T", ref.Name, n)
				}
			})
		}
	})
	return err
}
