package operator

import (
	"cmp"
	"slices"

	"github.com/gnista-io/gnista/internal/rowcodec"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

var comparisonFuncs = []*kernel.Func{
	kernel.Define("=|==(a = b)", "Whether two values are equal. NaN equals itself.", "1 = 1.0 => true", comparison(equal)),
	kernel.Define("!=|<>(a != b)", "Whether two values differ.", "1 != 2 => true", comparison(less|greater)),
	kernel.Define("<(a < b)", "Whether a is less than b.", "'a' < 'b' => true", comparison(less)),
	kernel.Define("<=(a <= b)", "Whether a is at most b.", "2 <= 2 => true", comparison(less|equal)),
	kernel.Define(">(a > b)", "Whether a is greater than b.", "array(1, 2) > array(1) => true", comparison(greater)),
	kernel.Define(">=(a >= b)", "Whether a is at least b.", "1 >= 2 => false", comparison(greater|equal)),
	kernel.Define("<=>|equal_null(a <=> b)", "Whether two values are equal or both null.", "NULL <=> NULL => true",
		kernel.On("any, any -> boolean", kernel.Maker{Run: equalOrBothNull, Cheap: true}).Then(equal.bind)),
	kernel.Define("between(x between low AND high)", "Whether x is at least low and at most high.", "2 BETWEEN 1 AND 3 => true",
		kernel.Rewrite("any, any, any", func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
			return b.Let(a[0], func(x *expr.Expr) *expr.Expr { return b.Call("and", b.Call(">=", x, a[1]), b.Call("<=", x, a[2])) })
		})),
	kernel.Define("in(x in (values))", "Whether x equals one of the values; null if it might.", "2 IN (1, 2) => true",
		kernel.On("any, any... -> boolean", kernel.Maker{Lazy: compileIn}).Then(bindIn)),
	kernel.Define("isnull(x)", "Whether x is null.", "isnull(NULL) => true", kernel.On("any -> boolean", nullTest(true))),
	kernel.Define("isnotnull(x)", "Whether x is not null.", "isnotnull(1) => true", kernel.On("any -> boolean", nullTest(false))),
	kernel.Define("greatest(a, b, ...)", "The greatest value that is not null.", "greatest(1, NULL, 3) => 3",
		kernel.On("E~, E~, E~... -> E", extreme(1)).Then(kernel.Ordered)),
	kernel.Define("least(a, b, ...)", "The least value that is not null.", "least(1, NULL, 3) => 1",
		kernel.On("E~, E~, E~... -> E", extreme(-1)).Then(kernel.Ordered)),
}

// outcomes is the set of orders for which a comparison is true.
type outcomes uint8

const (
	less outcomes = 1 << iota
	equal
	greater
)

func comparison(want outcomes) *kernel.Overload {
	return kernel.On("any, any -> boolean", kernel.Maker{Cheap: true, Run: func(c *kernel.Call) *vector.Vector {
		return vector.Of(c.Type, want.compare(c.Args[0], c.Args[1]), vector.EitherNull(c.Args[0].Nulls, c.Args[1].Nulls))
	}}).Then(want.bind)
}

func (want outcomes) isEquality() bool { return want == equal || want == less|greater }

func (want outcomes) bind(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	l, r := kernel.TypeBeside(a[0], a[1].Type), kernel.TypeBeside(a[1], a[0].Type)
	t := kernel.Wider(l, kernel.ByPosition(r, l), b.ANSI, b.ANSI && !l.IsNested())
	if isText(r) || r.Kind == types.KindBoolean && !isText(l) {
		l, r = r, l
	}
	switch {
	case t != nil || b.ANSI:
	case isText(l) && r.Kind == types.KindDecimal:
		t = types.Double
	case isText(l) && !r.IsNested() && !kernel.IsInterval(r), l.Kind == types.KindBoolean && r.IsNumeric() && want.isEquality():
		t = r
	}
	switch {
	case t == nil:
		return b.Mismatch("BINARY_OP_DIFF_TYPES", "the operands have types that do not mix: %s", b.Types())
	case !kernel.Orderable(t):
		return b.Mismatch("INVALID_ORDERING_TYPE", "values of %s cannot be compared", t.SQL())
	}
	return b.Result(types.Boolean, b.Cast(a[0], t), b.Cast(a[1], t))
}

func (want outcomes) compare(a, b *vector.Vector) []bool {
	switch values := a.Data().(type) {
	case []int32:
		return compareOrdered(want, values, vector.Values[int32](b))
	case []int64:
		return compareOrdered(want, values, vector.Values[int64](b))
	case []string:
		return compareOrdered(want, values, vector.Values[string](b))
	case []float64:
		out, others := make([]bool, len(values)), vector.Values[float64](b)
		for i, x := range values {
			out[i] = want>>(vector.CompareFloats(x, others[i])+1)&1 == 1
		}
		return out
	}
	out := make([]bool, a.Len())
	for i := range out {
		out[i] = want>>(vector.Compare(a, i, b, i)+1)&1 == 1
	}
	return out
}

func compareOrdered[T cmp.Ordered](want outcomes, a, b []T) []bool {
	out, flip := make([]bool, len(a)), want&(want-1) != 0
	if flip {
		want ^= less | equal | greater
	}
	if want == greater {
		a, b = b, a
	}
	if b = b[:len(a)]; want == equal {
		for i, x := range a {
			out[i] = (x == b[i]) != flip
		}
		return out
	}
	for i, x := range a {
		out[i] = (x < b[i]) != flip
	}
	return out
}

func equalOrBothNull(c *kernel.Call) *vector.Vector {
	a, b := c.Args[0], c.Args[1]
	out := equal.compare(a, b)
	for i, null := range vector.EitherNull(a.Nulls, b.Nulls) {
		if null {
			out[i] = a.IsNull(i) == b.IsNull(i)
		}
	}
	return vector.Of(c.Type, out, nil)
}

func nullTest(wantNull bool) kernel.Maker {
	return kernel.Maker{Cheap: true, Run: func(c *kernel.Call) *vector.Vector {
		out := make([]bool, c.Rows)
		for i := range out {
			out[i] = c.Args[0].IsNull(i) == wantNull
		}
		return vector.Of(c.Type, out, nil)
	}}
}

func extreme(sign int) kernel.Maker {
	return kernel.Build(func(c *kernel.Call, out *vector.Builder) {
		best := c.Args[0]
		for _, arg := range c.Args[1:] {
			if !arg.IsNull(c.Row) && (best.IsNull(c.Row) || vector.Compare(arg, c.Row, best, c.Row) == sign) {
				best = arg
			}
		}
		out.AppendRow(best, c.Row)
	}).Safe()
}

func bindIn(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	for i, arg := range a {
		a[i] = b.Cast(arg, kernel.ByPosition(arg.Type, a[0].Type))
	}
	if t := b.Unify(a, 0, 1); !kernel.Orderable(t) {
		return b.Mismatch("INVALID_ORDERING_TYPE", "values of %s cannot be compared", t.SQL())
	}
	return b.Same(a)
}

// compileIn looks literals up in a set, and compares the other values one by one.
func compileIn(c *kernel.Call) kernel.Evaluator {
	subject, literals := c.Compile(c.Expr.Args[0]), vector.NewBuilder(c.Expr.Args[0].Type, 0)
	var others []*kernel.Branch
	hasNull := false
	for _, arg := range c.Expr.Args[1:] {
		switch {
		case arg.Op != expr.OpLiteral:
			others = append(others, c.Branch(arg))
		case arg.Value == nil:
			hasNull = true
		default:
			literals.AppendValue(arg.Value)
		}
	}
	member := newSet(literals.Finish())
	return func(b *vector.Batch) (*vector.Vector, error) {
		v, err := subject(b)
		if err != nil {
			return nil, err
		}
		found := member(v)
		if !hasNull && others == nil {
			return vector.Of(c.Type, found, v.Nulls), nil
		}
		unknown, open := slices.Repeat([]bool{hasNull}, b.Rows), kernel.Sequence(b.Rows)
		for _, other := range others {
			open = slices.DeleteFunc(open, func(row int32) bool { return found[row] || v.IsNull(int(row)) })
			w, err := other.At(b, open)
			if err != nil {
				return nil, err
			}
			for k, same := range equal.compare(v.Take(open), w) {
				found[open[k]], unknown[open[k]] = same && !w.IsNull(k), unknown[open[k]] || w.IsNull(k)
			}
		}
		for i := range unknown {
			unknown[i] = unknown[i] && !found[i]
		}
		return vector.Of(c.Type, found, vector.EitherNull(v.Nulls, unknown)), nil
	}
}

// newSet returns a test of which rows are among the members.
func newSet(members *vector.Vector) func(*vector.Vector) []bool {
	switch values := members.Data().(type) {
	case []int32:
		return setOf(values, vector.Values[int32])
	case []int64:
		return setOf(values, vector.Values[int64])
	case []string:
		return setOf(values, vector.Values[string])
	}
	keys := func(v *vector.Vector) []string {
		var arena vector.Arena
		var key []byte
		out := make([]string, v.Len())
		for i := range out {
			key = rowcodec.AppendKey(key[:0], v, i)
			out[i] = arena.Copy(key)
		}
		return out
	}
	return setOf(keys(members), keys)
}

// maxScanned is the size up to which scanning a list beats hashing.
const maxScanned = 8

func setOf[T comparable](members []T, values func(*vector.Vector) []T) func(*vector.Vector) []bool {
	set := make(map[T]bool, len(members))
	for _, member := range members {
		set[member] = true
	}
	return func(v *vector.Vector) []bool {
		out := make([]bool, v.Len())
		for i, value := range values(v) {
			if len(members) <= maxScanned {
				out[i] = slices.Contains(members, value)
			} else {
				out[i] = set[value]
			}
		}
		return out
	}
}
