package kernel

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// Binder checks one call. Its first error sticks, and from then on its methods return
// placeholders, so a rewrite needs no error handling of its own.
type Binder struct {
	expr.Settings
	catalog Catalog
	f       *Func
	args    []*expr.Expr
	result  *types.Type
	err     error
}

// Int returns an INT literal.
func Int(n int) *expr.Expr { return expr.Literal(types.Int, int32(n)) }

// String returns a STRING literal.
func String(text string) *expr.Expr { return expr.Literal(types.String, text) }

// Bind checks a call of f and coerces its arguments.
func (cat Catalog) Bind(f *Func, args []*expr.Expr, s expr.Settings) (*expr.Expr, error) {
	b := &Binder{Settings: s, catalog: cat, f: f, args: args}
	e := b.bind()
	if b.err != nil {
		return nil, b.err
	}
	return e, nil
}

// choose returns the overload that needs the fewest casts. Without one it returns the first
// that takes so many arguments, if any, and the types of the arguments that fit it.
func choose(f *Func, args []*expr.Expr, ansi bool, usable func(*Overload) bool) (best *Overload, m matcher, targets []*types.Type, found bool) {
	fewest := 0
	for _, o := range f.overloads {
		if !o.takes(len(args)) || !usable(o) {
			continue
		}
		attempt := matcher{ansi: ansi}
		to, casts, ok := attempt.match(&o.signature, args)
		if best == nil || ok && (!found || casts < fewest) {
			best, m, targets, fewest, found = o, attempt, to, casts, ok
		}
	}
	return best, m, targets, found
}

func (b *Binder) bind() *expr.Expr {
	o, m, targets, ok := choose(b.f, b.args, b.ANSI, func(*Overload) bool { return true })
	switch {
	case o == nil:
		return b.WrongCount()
	case !ok && targets == nil:
		return b.Mismatch("DATA_DIFF_TYPES", "the arguments have no common type: %s", b.Types())
	case !ok:
		i := len(targets)
		return b.Unexpected(i, strings.NewReplacer("<E>", "", "<T>", "", "<K,V>", "", "<any>", "", "<any,any>", "", "ntz", "timestamp_ntz", "long", "bigint").Replace(o.param(i).pattern))
	}
	args := slices.Clone(b.args)
	for i, to := range targets {
		if args[i] = b.Cast(args[i], to); o.param(i).constant {
			args[i] = b.Constant(args[i])
		}
	}
	for i := len(args); i < len(o.params) && o.params[i].initial != nil; i++ {
		p := o.params[i]
		args = append(args, b.Constant(b.Cast(p.initial, m.fit(p.pattern, p.initial.Type))))
	}
	if b.err != nil {
		return nil
	}
	if o.result != "" {
		b.result = m.resultType(o.result, args)
	}
	if o.bind != nil {
		return o.bind(b, args)
	}
	return b.Same(args)
}

// Result returns the call being bound, with its type and arguments.
func (b *Binder) Result(t *types.Type, args ...*expr.Expr) *expr.Expr {
	return expr.Call(b.f.Name, t, args...)
}

// Same is Result with the type that the signature gives.
func (b *Binder) Same(args []*expr.Expr) *expr.Expr { return b.Result(b.result, args...) }

// Call binds a call of another function.
func (b *Binder) Call(name string, args ...*expr.Expr) *expr.Expr {
	if b.err != nil {
		return b.Fail(nil)
	}
	e, err := b.catalog.Bind(b.catalog[name], args, b.Settings)
	if err != nil {
		return b.Fail(err)
	}
	return e
}

// maxCopiedNodes bounds an argument that a rewrite repeats, or nested calls would grow exponentially.
const maxCopiedNodes = 200

// Let returns what use makes of e, which it may use many times. A large or random e is still computed once.
func (b *Binder) Let(e *expr.Expr, use func(*expr.Expr) *expr.Expr) *expr.Expr {
	nodes := 0
	if !expr.Any(e, func(*expr.Expr) bool { nodes++; return nodes > maxCopiedNodes }) && !b.catalog.Varies(e, PerRow) {
		return use(e)
	}
	param := expr.Column{ID: -1, Name: "value", Type: e.Type} // plans number their columns from 1
	body := use(param.Ref())
	lambda := &expr.Expr{Op: expr.OpLambda, Type: body.Type, Params: []expr.Column{param}, Args: []*expr.Expr{body}}
	return b.Call("get", b.Call("transform", b.Call("array", e), lambda), Int(0))
}

// Cast converts e without asking whether a user could.
func (b *Binder) Cast(e *expr.Expr, to *types.Type) *expr.Expr { return Convert("cast", e, to) }

// Convert returns e as another type, through the named cast.
func Convert(name string, e *expr.Expr, to *types.Type) *expr.Expr {
	switch {
	case e.Type.Equal(to):
		return e
	case e.Op == expr.OpLiteral && e.Value == nil:
		return expr.Literal(to, nil)
	}
	return expr.Call(name, to, e)
}

const tryPrefix = "try_"

// Try makes the outermost call of e give null where it would fail.
func Try(e *expr.Expr) *expr.Expr {
	if e.Op != expr.OpCall || e.Python != nil || strings.HasPrefix(e.Name, tryPrefix) {
		return e
	}
	return expr.Call(tryPrefix+e.Name, e.Type, e.Args...)
}

// Foldable reports whether e is a constant.
func (b *Binder) Foldable(e *expr.Expr) bool { return b.catalog.Foldable(e) }

// Constant evaluates e to a literal.
func (b *Binder) Constant(e *expr.Expr) *expr.Expr {
	if !b.Foldable(e) {
		return b.Mismatch("NON_FOLDABLE_INPUT", "%s must be a constant", e)
	}
	value, err := b.catalog.Fold(e, b.Settings)
	if err != nil {
		return b.Fail(err)
	}
	return expr.Literal(e.Type, value)
}

// Fail records an error.
func (b *Binder) Fail(err error) *expr.Expr {
	if b.err == nil {
		b.err = err
	}
	return expr.Literal(types.Null, nil)
}

// Mismatch fails with a subclass of DATATYPE_MISMATCH.
func (b *Binder) Mismatch(class, format string, args ...any) *expr.Expr {
	return b.Fail(sqlerr.New("DATATYPE_MISMATCH."+class, "Cannot resolve %s: %s.",
		expr.Call(b.f.Name, types.Null, b.args...), fmt.Sprintf(format, args...)))
}

// Unexpected fails because argument i is not of the wanted type.
func (b *Binder) Unexpected(i int, wanted string) *expr.Expr {
	return b.Mismatch("UNEXPECTED_INPUT_TYPE", "argument %d must be %s, but %s is %s", i+1, strings.ToUpper(wanted), b.args[i], b.args[i].Type.SQL())
}

// WrongCount fails because of the number of arguments.
func (b *Binder) WrongCount() *expr.Expr {
	return b.Fail(sqlerr.New("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "%s does not take %d arguments. Write %s.", b.f.Name, len(b.args), b.f.Usage()))
}

// Types lists the types of the arguments as given, for a message.
func (b *Binder) Types() string {
	names := make([]string, len(b.args))
	for i, arg := range b.args {
		names[i] = arg.Type.SQL()
	}
	return strings.Join(names, ", ")
}

// Unify casts the arguments from first on, in steps, to their common type, which it returns.
func (b *Binder) Unify(args []*expr.Expr, first, step int) *types.Type {
	var ts []*types.Type
	for i := first; i < len(args); i += step {
		ts = append(ts, args[i].Type)
	}
	common, ok := CommonType(ts, b.ANSI)
	if !ok {
		return b.Mismatch("DATA_DIFF_TYPES", "the values have no common type: %s", b.Types()).Type
	}
	for i := first; i < len(args); i += step {
		args[i] = b.Cast(args[i], common)
	}
	return common
}

// Ordered is a step for Then that refuses arguments whose values have no order.
func Ordered(b *Binder, args []*expr.Expr) *expr.Expr {
	for _, arg := range args {
		if !Orderable(arg.Type) {
			return b.Mismatch("INVALID_ORDERING_TYPE", "values of %s have no order", arg.Type.SQL())
		}
	}
	return b.Same(args)
}

// LambdaParams returns the types of the arity parameters of the lambda at a position.
func (f *Func) LambdaParams(args []*expr.Expr, position, arity int) ([]*types.Type, error) {
	if f.lambda == nil {
		return nil, sqlerr.New("INVALID_LAMBDA_FUNCTION_CALL.NON_HIGHER_ORDER_FUNCTION", "%s does not take a lambda.", f.Name)
	}
	params, optional := f.lambda(args, position)
	if params == nil {
		return nil, sqlerr.New("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "The arguments do not fit %s.", f.Usage())
	}
	if arity > len(params) || arity < len(params)-optional {
		return nil, sqlerr.New("INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH", "The lambda has %d parameters, which does not fit %s.", arity, f.Usage())
	}
	return params[:arity], nil
}
