package function_test

import (
	"bytes"
	"encoding/gob"
	"errors"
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
