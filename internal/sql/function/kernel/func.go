// Package kernel is what built-in functions are made of: declarations, signatures, coercion,
// and the loops that run a function over vectors.
//
// Invariant: binding leaves every argument in exactly the type that its overload names, so a
// kernel never looks at a type per row. A row under a null is never computed and never fails.
package kernel

import (
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Kind says where a function may stand.
type Kind uint8

// The kinds of function.
const (
	Scalar Kind = iota
	Aggregate
	WindowOnly
	Generator
)

// Func declares a function. Binding, SHOW FUNCTIONS, the manual and its test all read it.
type Func struct {
	Name    string
	Aliases []string
	Kind    Kind
	Family  string
	Params  string // as the manual shows them: "str, pos[, len]"
	Doc     string // empty for a function that only rewrites lead to
	Example string // what follows SELECT
	Want    string // the example's first value, cast to a string

	overloads []*Overload
	varies    Variance
	lambda    LambdaTypes
}

// Variance says when equal arguments may give different results.
type Variance uint8

// The variances.
const (
	Never    Variance = iota
	PerBatch          // current_timestamp
	PerRow            // rand
)

// LambdaTypes gives the types of a lambda's parameters from the arguments before it, or nil if these do not fit.
type LambdaTypes func(args []*expr.Expr, position int) (params []*types.Type, optional int)

// Define declares a function. head is "name|alias(params)", with spaces between the names if one
// has a bar itself, and example is "SQL => result".
func Define(head, doc, example string, overloads ...*Overload) *Func {
	head, params, _ := strings.Cut(head, "(")
	names := strings.Fields(head)
	if len(names) == 1 && head != "|" {
		names = strings.Split(head, "|")
	}
	f := &Func{Name: names[0], Aliases: names[1:], Params: strings.TrimSuffix(params, ")"), Doc: doc, overloads: overloads}
	f.Example, f.Want, _ = strings.Cut(example, " => ")
	return f
}

// Internal declares a function that users do not see.
func Internal(name string, overloads ...*Overload) *Func { return Define(name, "", "", overloads...) }

// As sets the kind of f.
func (f *Func) As(kind Kind) *Func { f.Kind = kind; return f }

// Varying sets the variance of f.
func (f *Func) Varying(v Variance) *Func { f.varies = v; return f }

// WithLambda makes f a higher-order function.
func (f *Func) WithLambda(params LambdaTypes) *Func { f.lambda = params; return f }

// Usage spells a call: "substring(str, pos[, len])". An operator's parameters are its whole usage.
func (f *Func) Usage() string {
	if strings.Contains(f.Params, f.Name+" ") && !strings.Contains(f.Params, ",") {
		return f.Params
	}
	return f.Name + "(" + f.Params + ")"
}

// Overload is one way to call a function.
type Overload struct {
	signature
	maker Maker
	bind  func(b *Binder, args []*expr.Expr) *expr.Expr
}

// On declares an overload. The signature lists parameters and then the result, as in
// "string, int=1 -> array<string>".
//
// A type is boolean, byte, short, int, long, float, double, string, binary, date, timestamp, ntz,
// interval or variant; one of the classes any, integral, numeric, decimal, time (with or without
// zone), ym, dt, struct and lambda; array<X> or map<X,Y>; or a variable. All uses of a variable
// are widened to one type, for T as CASE widens, and for other letters without turning strings
// into anything. The result may also be $N, the type of that argument, or absent if Then gives it.
//
// After a parameter's type, ! demands a constant, which arrives as a literal, and ~ hands nulls to
// the kernel where they would make the result null. Then ? makes it optional, =VALUE gives it a
// default, and ... repeats it any number of times.
func On(sig string, maker Maker) *Overload {
	return &Overload{signature: parseSignature(sig), maker: maker}
}

// Then lets bind check the coerced arguments and make the call, with Binder.Result or any other way.
func (o *Overload) Then(bind func(b *Binder, args []*expr.Expr) *expr.Expr) *Overload {
	o.bind = bind
	return o
}

// Rewrite declares an overload that stands for other calls.
func Rewrite(sig string, bind func(b *Binder, args []*expr.Expr) *expr.Expr) *Overload {
	return On(sig, Maker{}).Then(bind)
}

// TryOf declares the overload that calls another function and gives null where that fails.
func TryOf(name string) *Overload {
	return Rewrite("any...", func(b *Binder, args []*expr.Expr) *expr.Expr {
		e := b.Call(name, args...)
		if slices.Contains(args, e) { // nothing was left to do, and the argument's own failures stand
			return e
		}
		return Try(e)
	})
}

// Maker says how an overload runs. One of Run, Lazy and Accumulate is set.
type Maker struct {
	// Run computes a batch from c.Args.
	Run func(c *Call) *vector.Vector
	// Lazy compiles a function that decides itself which arguments to evaluate.
	Lazy func(c *Call) Evaluator
	// Accumulate starts an aggregate.
	Accumulate func(c *Call) Accumulator
	// Fails is nil if no row can fail.
	Fails func(e *expr.Expr, s expr.Settings) bool
	// NeverAborts says that only single rows fail, so that under try_ nothing does.
	NeverAborts bool
	// Cheap says that computing a row costs less than leaving it out.
	Cheap bool
}

// Always is a Maker's Fails for a function that can fail in any mode.
func Always(*expr.Expr, expr.Settings) bool { return true }

// Safe promises that m never fails.
func (m Maker) Safe() Maker { m.Fails = nil; return m }

// Accumulator computes one aggregate over many groups.
type Accumulator interface {
	// Grow says that there are now this many groups.
	Grow(groups int)
	// Update adds rows in input order. Row i belongs to groups[i].
	Update(groups []int32, args []*vector.Vector) error
	// Merge adds states, oldest first. A null state is skipped.
	Merge(groups []int32, states *vector.Vector) error
	// State returns one row a group. After it only Result may be called.
	State() *vector.Vector
	// Result returns one row a group, even for a group without rows.
	Result() (*vector.Vector, error)
	// Size estimates the bytes held, in constant time.
	Size() int
}
