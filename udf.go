package gnista

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/gnista-io/gnista/internal/gorow"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/usercode"
	"github.com/gnista-io/gnista/internal/vector"
)

// Function is a program's own scalar or aggregate function. SQL calls it by its name.
type Function struct {
	name string
	err  error
}

// Call applies the function.
func (f *Function) Call(args ...any) Column {
	c := Call(f.name, args...)
	return c.wrap(c.node, f.err)
}

// UDF1 declares a scalar function. An argument is cast to its parameter's type if need be. A null
// argument gives a null result without a call, unless its parameter is a pointer, a slice or a map.
// The function may be called more than once for a row, and by several goroutines at once.
// Its error or panic fails the task.
func UDF1[A, R any](name string, f func(A) (R, error)) *Function {
	return scalarUDF(name, func(c *kernel.Call) func(int) (R, error) {
		a := argumentOf[A](c, 0)
		return func(row int) (result R, err error) {
			if err := a.read(row); err != nil {
				return result, err
			}
			return f(a.value)
		}
	}, reflect.TypeFor[A]())
}

// UDF2 is UDF1 for two parameters.
func UDF2[A, B, R any](name string, f func(A, B) (R, error)) *Function {
	return scalarUDF(name, func(c *kernel.Call) func(int) (R, error) {
		a, b := argumentOf[A](c, 0), argumentOf[B](c, 1)
		return func(row int) (result R, err error) {
			if err := cmp.Or(a.read(row), b.read(row)); err != nil {
				return result, err
			}
			return f(a.value, b.value)
		}
	}, reflect.TypeFor[A](), reflect.TypeFor[B]())
}

// UDF3 is UDF1 for three parameters. For more, take a struct.
func UDF3[A, B, C, R any](name string, f func(A, B, C) (R, error)) *Function {
	return scalarUDF(name, func(call *kernel.Call) func(int) (R, error) {
		a, b, c := argumentOf[A](call, 0), argumentOf[B](call, 1), argumentOf[C](call, 2)
		return func(row int) (result R, err error) {
			if err := cmp.Or(a.read(row), b.read(row), c.read(row)); err != nil {
				return result, err
			}
			return f(a.value, b.value, c.value)
		}
	}, reflect.TypeFor[A](), reflect.TypeFor[B](), reflect.TypeFor[C]())
}

// argument reads one column of a batch into the same variable, row after row.
type argument[T any] struct {
	value  T
	column *vector.Vector
	codec  gorow.Values[T]
	err    error
}

func argumentOf[T any](c *kernel.Call, i int) *argument[T] { return newArgument[T](c.Args[i]) }

func newArgument[T any](column *vector.Vector) *argument[T] {
	a := &argument[T]{column: column}
	a.codec, a.err = gorow.ValuesFrom[T]("the argument", column.Type)
	return a
}

func (a *argument[T]) read(row int) error {
	if a.err != nil {
		return a.err
	}
	return a.codec.Read(a.column, row, &a.value)
}

func scalarUDF[R any](name string, start func(*kernel.Call) func(row int) (R, error), params ...reflect.Type) *Function {
	results, err := gorow.ValuesOf[R]("the result")
	run := func(c *kernel.Call) *vector.Vector {
		out := vector.NewBuilder(results.Type, c.Rows)
		c.BeginArgs()
		if err := usercode.Guard(name, func() error { return fill(c, out, results, start(c)) }); err != nil {
			c.Row = 0
			c.Abort(err)
		}
		return out.Finish()
	}
	return declareFunction(name, kernel.Scalar, kernel.Failing(run), params, results.Type, err)
}

func fill[R any](c *kernel.Call, out *vector.Builder, results gorow.Values[R], compute func(row int) (R, error)) (err error) {
	var result R
	for row := 0; row < c.Rows && err == nil; row++ {
		if !c.Visit(row) {
			out.AppendNull()
		} else if result, err = compute(row); err == nil {
			err = results.Write(out, &result)
		}
	}
	return err
}

func declareFunction(name string, kind kernel.Kind, maker kernel.Maker, params []reflect.Type, result *types.Type, mistake error) *Function {
	signature, usage := make([]string, len(params)), make([]string, len(params))
	for i, param := range params {
		if signature[i], usage[i] = "any", param.String(); gorow.Nullable(param) {
			signature[i] = "any~"
		}
	}
	overload := kernel.On(strings.Join(signature, ", "), maker).Then(func(b *kernel.Binder, args []*expr.Expr) *expr.Expr {
		for i, param := range params {
			var err error
			if args[i], err = suit(args[i], param); err != nil {
				return b.Mismatch("UNEXPECTED_INPUT_TYPE", "%v", err)
			}
		}
		return b.Result(result, args...)
	})
	declared := kernel.Internal("own", overload).As(kind)
	declared.Name, declared.Params = strings.ToLower(name), strings.Join(usage, ", ")
	declared.Doc = "A function of this program's."
	return &Function{name, declarations.add(name, func() error {
		if mistake != nil {
			return mistake
		}
		return takenUnless(function.Register(declared))
	})}
}

// suit returns an argument as it is if a Go type can read it, and else cast to that type's own.
func suit(arg *expr.Expr, param reflect.Type) (*expr.Expr, error) {
	_, unsuited := gorow.Bind(fmt.Sprint(arg), arg.Type, param)
	own, err := gorow.TypeOf(param)
	if unsuited == nil || err != nil || own.IsNested() {
		return arg, unsuited
	}
	return function.Cast(arg, own, expr.Settings{ANSI: true})
}
