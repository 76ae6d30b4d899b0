package operator

import (
	"math"
	"slices"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/cast"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

var conditionalFuncs = []*kernel.Func{
	kernel.Define("and(a and b)", "False if either is, else null if either is.", "NULL AND false => false",
		kernel.On("boolean, boolean -> boolean", connective(false))),
	kernel.Define("or(a or b)", "True if either is, else null if either is.", "NULL OR true => true",
		kernel.On("boolean, boolean -> boolean", connective(true))),
	kernel.Define("not|!(not a)", "The opposite truth value.", "NOT true => false", kernel.On("boolean -> boolean", kernel.Maker{Run: not, Cheap: true})),
	kernel.Define("when|case(CASE when c THEN v ... [ELSE e] END)", "The value of the first condition that is true.",
		"CASE WHEN 1 > 2 THEN 'a' ELSE 'b' END => b",
		kernel.On("any, any, any...", kernel.Maker{Lazy: compileWhen}).Then(bindWhen)),
	kernel.Define("if(condition, a, b)", "a if the condition is true, else b.", "if(1 < 2, 'yes', 'no') => yes", alias("any, any, any", "when")),
	kernel.Define("coalesce(a, ...)", "The first value that is not null.", "coalesce(NULL, 1, 2) => 1",
		kernel.On("T, T... -> T", kernel.Maker{Lazy: compileCoalesce})),
	kernel.Define("nvl|ifnull(a, b)", "a, or b if a is null.", "nvl(NULL, 2) => 2", alias("any, any", "coalesce")),
	kernel.Define("nvl2(x, a, b)", "a if x is not null, else b.", "nvl2(NULL, 1, 2) => 2",
		kernel.Rewrite("any, any, any", func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
			return b.Call("when", b.Call("isnotnull", a[0]), a[1], a[2])
		})),
	kernel.Define("nullif(a, b)", "Null if a equals b, else a.", "nullif(2, 2) => NULL", kernel.On("any, any", kernel.Failing(nullIf)).Then(bindNullIf)),
	kernel.Define("nullifzero(x)", "Null if x is zero, else x.", "nullifzero(0) => NULL",
		kernel.Rewrite("any", func(b *kernel.Binder, a []*expr.Expr) *expr.Expr { return b.Call("nullif", a[0], kernel.Int(0)) })),
	kernel.Define("zeroifnull(x)", "Zero if x is null, else x.", "zeroifnull(NULL) => 0",
		kernel.Rewrite("any", func(b *kernel.Binder, a []*expr.Expr) *expr.Expr { return b.Call("coalesce", a[0], kernel.Int(0)) })),
	kernel.Define("isnan(x)", "Whether x is NaN.", "isnan(double('NaN')) => true",
		kernel.On("double~ -> boolean", kernel.Row(func(c *kernel.Call) bool { return !c.IsNull(0) && math.IsNaN(kernel.Arg[float64](c, 0)) }).Safe())),
	kernel.Define("nanvl(a, b)", "a, or b if a is NaN.", "nanvl(double('NaN'), 1) => 1.0",
		kernel.On("numeric, numeric~", kernel.ByKind(types.KindFloat, kernel.Row2(nanOr[float32]), kernel.Row2(nanOr[float64])).Safe()).Then(func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
			if a[0].Type.Kind == types.KindFloat && a[1].Type.Kind == types.KindFloat {
				return b.Result(types.Float, a...)
			}
			return b.Result(types.Double, b.Cast(a[0], types.Double), b.Cast(a[1], types.Double))
		})),
}

func alias(sig, name string) *kernel.Overload {
	return kernel.Rewrite(sig, func(b *kernel.Binder, a []*expr.Expr) *expr.Expr { return b.Call(name, a...) })
}

func nanOr[T kernel.Float](c *kernel.Call, a, b T) T {
	if !math.IsNaN(float64(a)) {
		return a
	}
	if c.IsNull(1) {
		c.Null()
	}
	return b
}

func not(c *kernel.Call) *vector.Vector {
	out := make([]bool, c.Rows)
	for i, value := range vector.Values[bool](c.Args[0]) {
		out[i] = !value
	}
	return vector.Of(c.Type, out, c.Args[0].Nulls)
}

// connective is AND or OR, by the value that decides it.
func connective(decides bool) kernel.Maker {
	return kernel.Maker{Cheap: true, Lazy: func(c *kernel.Call) kernel.Evaluator {
		left, right := c.Compile(c.Expr.Args[0]), c.Branch(c.Expr.Args[1])
		var open []int32
		return func(b *vector.Batch) (*vector.Vector, error) {
			l, err := left(b)
			if err != nil {
				return nil, err
			}
			out := slices.Clone(vector.Values[bool](l))
			open = slices.Grow(open[:0], b.Rows)[:b.Rows]
			n := 0
			for i, value := range out {
				if open[n] = int32(i); value != decides || l.IsNull(i) {
					n++
				}
			}
			r, err := partOf(right, b, open[:n])
			if err != nil {
				return nil, err
			}
			var nulls []bool
			if l.Nulls != nil || r.Nulls != nil {
				nulls = make([]bool, b.Rows)
			}
			values := vector.Values[bool](r.Vector)
			for k, row := range open[:n] {
				at := r.index(k, row)
				if out[row] = values[at]; nulls != nil {
					nulls[row] = r.IsNull(at) || values[at] != decides && l.IsNull(int(row))
				}
			}
			return vector.Of(c.Type, out, nulls), nil
		}
	}}
}

// part holds a branch's values for some rows: just those, or among those of the whole batch.
type part struct {
	*vector.Vector
	whole bool
}

// index returns where the k-th of the rows is.
func (p part) index(k int, row int32) int {
	if p.whole {
		return int(row)
	}
	return k
}

func partOf(br *kernel.Branch, b *vector.Batch, rows []int32) (p part, err error) {
	if p.whole = len(rows) == b.Rows || br.Free && len(rows) > b.Rows/4; p.whole {
		p.Vector, err = br.All(b)
	} else {
		p.Vector, err = br.At(b, rows)
	}
	return p, err
}

// mosaic puts a result together from parts. Rows that no part claims are null.
type mosaic struct {
	parts  []*vector.Vector
	source []int32
	length int32
}

func newMosaic(t *types.Type, rows int) *mosaic {
	return &mosaic{parts: []*vector.Vector{vector.NewBuilder(t, 0).Finish()}, source: slices.Repeat([]int32{-1}, rows)}
}

func (m *mosaic) add(p part, rows []int32) {
	for k, row := range rows {
		m.source[row] = m.length + int32(p.index(k, row))
	}
	m.parts, m.length = append(m.parts, p.Vector), m.length+int32(p.Len())
}

func (m *mosaic) finish() *vector.Vector { return vector.Concat(m.parts...).TakeOrNull(m.source) }

func bindWhen(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	hasElse := len(a)%2 == 1
	if hasElse {
		a = slices.Insert(a, len(a)-1, expr.Literal(types.Boolean, true))
	}
	for i := 0; i < len(a); i += 2 {
		if t := a[i].Type; t.Kind != types.KindBoolean && !isVoid(t) {
			return b.Unexpected(i, "boolean")
		}
		a[i] = b.Cast(a[i], types.Boolean)
	}
	t := b.Unify(a, 1, 2)
	if hasElse {
		a = slices.Delete(a, len(a)-2, len(a)-1)
	}
	return b.Result(t, a...)
}

func branches(c *kernel.Call) (all []*kernel.Branch) {
	for _, arg := range c.Expr.Args {
		all = append(all, c.Branch(arg))
	}
	return all
}

func compileWhen(c *kernel.Call) kernel.Evaluator {
	all := branches(c)
	return func(b *vector.Batch) (*vector.Vector, error) {
		out, open, taken := newMosaic(c.Type, b.Rows), kernel.Sequence(b.Rows), make([]int32, b.Rows)
		for i := 0; i < len(all) && len(open) > 0; i += 2 {
			rows, value := open, all[i]
			if i+1 < len(all) {
				condition, err := partOf(all[i], b, open)
				if err != nil {
					return nil, err
				}
				rows, open = condition.split(open, taken)
				value = all[i+1]
			}
			if len(rows) == b.Rows {
				return value.All(b)
			}
			p, err := partOf(value, b, rows)
			if err != nil {
				return nil, err
			}
			out.add(p, rows)
		}
		return out.finish(), nil
	}
}

// split moves the rows for which p is true to taken, and keeps the others in place.
func (p part) split(rows, taken []int32) (yes, no []int32) {
	values, n := vector.Values[bool](p.Vector), 0
	for k, row := range rows {
		taken[n], rows[k-n] = row, row
		if at := p.index(k, row); values[at] && !p.IsNull(at) {
			n++
		}
	}
	return taken[:n], rows[:len(rows)-n]
}

func compileCoalesce(c *kernel.Call) kernel.Evaluator {
	all := branches(c)
	return func(b *vector.Batch) (*vector.Vector, error) {
		out, open := newMosaic(c.Type, b.Rows), kernel.Sequence(b.Rows)
		for _, br := range all {
			p, err := partOf(br, b, open)
			if err != nil || len(open) == b.Rows && p.Nulls == nil {
				return p.Vector, err
			}
			out.add(p, open)
			still := open[:0]
			for k, row := range open {
				if p.IsNull(p.index(k, row)) {
					still = append(still, row)
				}
			}
			if open = still; len(open) == 0 {
				break
			}
		}
		return out.finish(), nil
	}
}

// bindNullIf casts only b, so that a is computed once however deeply calls nest.
func bindNullIf(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	test := b.Call("=", a...)
	if test.Op != expr.OpCall {
		return test
	}
	return b.Result(a[0].Type, a[0], test.Args[1])
}

func nullIf(c *kernel.Call) *vector.Vector {
	a, b := cast.Vector(c, c.Args[0], c.Args[1].Type), c.Args[1]
	nulls := equal.compare(a, b)
	for i, same := range nulls {
		nulls[i] = same && !a.IsNull(i) && !b.IsNull(i) || c.Args[0].IsNull(i)
	}
	return c.Args[0].WithNulls(nulls)
}
