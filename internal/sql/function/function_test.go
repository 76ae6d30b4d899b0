package function_test

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

var (
	number = expr.Column{ID: 1, Name: "n", Type: types.Long}
	url    = expr.Column{ID: 2, Name: "url", Type: types.String}
	input  = []expr.Column{number, url}
)

func call(name string, args ...*expr.Expr) *expr.Expr {
	return must(function.Bind(name, args, ansi.Settings))
}

func fullBatch() *vector.Batch {
	b := vector.NewBatchBuilder(expr.Types(input), vector.BatchRows)
	for ; b.Rows < vector.BatchRows; b.Rows++ {
		vector.Append(b.Columns[0], int64(b.Rows)*7919)
		vector.Append(b.Columns[1], "https://www.Example.com/abcde/fghij/klmno/item.htm?query=1&channel_id="+strings.Repeat("7", b.Rows%9))
	}
	return b.Finish()
}

// common holds expressions that must not allocate for each row.
func common() []*expr.Expr {
	n, s, text := number.Ref(), url.Ref(), kernel.String
	return []*expr.Expr{
		call("=", call("%", n, kernel.Int(123)), kernel.Int(0)),
		must(function.Cast(call("*", expr.Literal(types.Decimal(3, 3), decimal.FromInt64(908)), n), types.Decimal(23, 3), ansi.Settings)),
		call("not", call("in", call("lower", s), text("apple"), text("google"))),
		call("when", call(">", n, kernel.Int(1e7)), kernel.Int(1), kernel.Int(0)),
		call("and", call(">", n, kernel.Int(5)), call("like", s, text("%item%"))),
		call("getitem", call("split", s, text("/")), kernel.Int(3)),
		call("concat", call("substring", s, kernel.Int(9), kernel.Int(3)), n),
		call("date_format", call("timestamp_seconds", n), text("yyyy-MM-dd HH")),
		call("round", call("/", n, kernel.Int(7)), kernel.Int(2)),
	}
}

func TestCommonKernelsAllocatePerBatch(t *testing.T) {
	batch := fullBatch()
	for _, e := range common() {
		eval := must(function.Compile(e, input, ansi))
		if n := testing.AllocsPerRun(2, func() { must(eval(batch)) }); n > vector.BatchRows/64 {
			t.Errorf("%s: %v allocations for a batch", e, n)
		}
	}
}

func BenchmarkKernels(b *testing.B) {
	batch := fullBatch()
	for _, e := range append(common(), call("regexp_extract", url.Ref(), kernel.String("(&|^)channel_id=([^&]*)"), kernel.Int(2))) {
		b.Run(e.Name, func(b *testing.B) {
			eval := must(function.Compile(e, input, ansi))
			for b.Loop() {
				must(eval(batch))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*batch.Rows), "ns/row")
		})
	}
}

func TestErrorsHaveThePlaceOfTheirCall(t *testing.T) {
	quotient := call("div", kernel.Int(1), number.Ref())
	quotient.Pos = sqlerr.Pos{Line: 2, Column: 5}
	sum := call("+", quotient, kernel.Int(1))
	sum.Pos = sqlerr.Pos{Line: 1, Column: 1}
	eval := must(function.Compile(sum, input, ansi))
	var failure *sqlerr.Error
	if _, err := eval(fullBatch()); !errors.As(err, &failure) || failure.Condition != "DIVIDE_BY_ZERO" || failure.Pos != quotient.Pos {
		t.Errorf("got %#v", err)
	}
	if _, err := eval(fullBatch().Slice(1, 9)); err != nil {
		t.Errorf("the next batch fails too: %v", err)
	}
}

func TestHugeValuesAreRefused(t *testing.T) {
	most := kernel.Int(1<<31 - 1)
	for _, e := range []*expr.Expr{
		call("repeat", kernel.String("ab"), most), call("lpad", kernel.String("a"), most), call("sequence", kernel.Int(0), most),
		call("array_repeat", most, most), call("array_insert", call("array", most), most, most), call("randstr", most),
	} {
		if _, err := function.Fold(e, ansi.Settings); !strings.HasPrefix(sqlerr.Condition(err), "COLLECTION_SIZE_LIMIT_EXCEEDED") {
			t.Errorf("%s: got %v", e, err)
		}
	}
}

func TestBetweenComputesItsSubjectOnce(t *testing.T) {
	never := call("between", call("rand"), expr.Literal(types.Double, 0.6), expr.Literal(types.Double, 0.4))
	if v := must(must(function.Compile(never, input, ansi))(fullBatch())); len(vector.TrueRows(nil, v)) > 0 {
		t.Error("one random number was both above 0.6 and below 0.4")
	}
	yes := expr.Literal(types.Boolean, true)
	nested := yes
	for range 100 {
		nested = call("between", nested, yes, yes)
	}
	if got, err := function.Fold(nested, ansi.Settings); got != true {
		t.Errorf("got %v, %v", got, err)
	}
}

// TestAnyCallBindsOrIsRefused gives every function arguments of random types, as literals and as columns.
func TestAnyCallBindsOrIsRefused(t *testing.T) {
	one, text, null := kernel.Int(1), kernel.String, expr.Literal(types.Null, nil)
	var choices []*expr.Expr
	var columns []expr.Column
	batch := &vector.Batch{Rows: 2}
	for i, e := range []*expr.Expr{
		null, one, kernel.Int(-3), call("bigint", one), call("tinyint", one), call("double", one), call("float", one), call("decimal", one), call("boolean", one),
		text(""), text("a"), text("1"), text("year"), call("binary", text("a")), call("date", text("2024")), call("timestamp", one), call("make_interval", one),
		call("make_dt_interval", one), call("make_ym_interval", one), call("array"), call("array", one, null), call("array", text("a")),
		call("map", one, one), call("struct", one, one), call("array", call("struct", one, one)), call("parse_json", text("[1]")),
	} {
		value, column := must(function.Fold(e, ansi.Settings)), expr.Column{ID: expr.ColumnID(i + 1), Name: e.Type.String(), Type: e.Type}
		choices, columns = append(choices, expr.Literal(e.Type, value), expr.Literal(e.Type, nil), column.Ref()), append(columns, column)
		batch.Columns = append(batch.Columns, vector.BatchOf([]*types.Type{e.Type}, []any{nil}, []any{value}).Columns[0])
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for _, f := range function.All() {
		for range 150 {
			args := make([]*expr.Expr, rng.IntN(3)+rng.IntN(3))
			for i := range args {
				args[i] = choices[rng.IntN(len(choices))]
			}
			ctx := &function.Context{Settings: expr.Settings{ANSI: rng.IntN(2) == 0}}
			if err := tryCall(f, args, columns, batch, ctx); err != nil && sqlerr.Condition(err) == "" {
				t.Errorf("%s(%s), ANSI %v: %v", f.Name, expr.Join(args), ctx.ANSI, err)
				break
			}
		}
	}
}

func tryCall(f *function.Func, args []*expr.Expr, columns []expr.Column, batch *vector.Batch, ctx *function.Context) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	e, err := function.Bind(f.Name, args, ctx.Settings)
	if err != nil || f.Kind == function.WindowOnly {
		return err
	}
	run := func(e *expr.Expr) (*vector.Vector, error) { return must(function.Compile(e, columns, ctx))(batch) }
	var v *vector.Vector
	if f.Kind == function.Scalar {
		v, err = run(e)
	} else {
		v, err = aggregateRows(e, run, batch.Rows, ctx)
	}
	switch {
	case err != nil && f.Kind == function.Scalar && !function.CanFail(e, ctx.Settings):
		return fmt.Errorf("it should not fail: %s", err.Error())
	case err == nil && (v.Len() != batch.Rows || !v.Type.Equal(e.Type)):
		return fmt.Errorf("%d rows of %s, not %s", v.Len(), v.Type, e.Type)
	case err == nil:
		_, err = function.Text(v, ctx.Settings)
	}
	return err
}

// aggregateRows puts each row in a group of its own.
func aggregateRows(e *expr.Expr, run func(*expr.Expr) (*vector.Vector, error), rows int, ctx *function.Context) (_ *vector.Vector, err error) {
	args := make([]*vector.Vector, len(e.Args))
	for i, arg := range e.Args {
		if args[i], err = run(arg); err != nil {
			return nil, err
		}
	}
	a := must(function.NewAccumulator(&expr.Aggregate{Name: e.Name, Args: e.Args, Type: e.Type}, ctx))
	a.Grow(rows)
	if err := a.Update(kernel.Sequence(rows), args); err != nil {
		return nil, err
	}
	return a.Result()
}

func TestKeysStayOutOfMessages(t *testing.T) {
	_, err := function.Bind("aes_decrypt", []*expr.Expr{number.Ref(), kernel.String("hunter2")}, ansi.Settings)
	if shown := call("try_aes_decrypt", url.Ref(), kernel.String("hunter2")).String(); err == nil || strings.Contains(shown+err.Error(), "hunter2") {
		t.Errorf("got %s and %v", shown, err)
	}
}

func TestUnknownNameSuggestsTheNearest(t *testing.T) {
	if _, err := function.Bind("regex_extract", nil, ansi.Settings); err == nil || !strings.Contains(err.Error(), "Did you mean `regexp_extract`") {
		t.Errorf("got %v", err)
	}
}

func TestLiteralsSurviveGob(t *testing.T) {
	e := call("map", kernel.String("k"), call("array", expr.Literal(types.Null, nil), call("struct", call("decimal", kernel.Int(7)), call("make_interval", kernel.Int(1)))))
	sent := expr.Literal(e.Type, must(function.Fold(e, ansi.Settings)))
	var wire bytes.Buffer
	var got *expr.Expr
	if err := errors.Join(gob.NewEncoder(&wire).Encode(sent), gob.NewDecoder(&wire).Decode(&got)); err != nil || !expr.Equal(got, sent) {
		t.Errorf("sent %s, got %v, %v", sent, got, err)
	}
}
