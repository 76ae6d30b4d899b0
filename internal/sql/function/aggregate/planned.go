package aggregate

import (
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

const (
	overX  = " OVER (ORDER BY x) FROM VALUES (5), (7) t(x) ORDER BY x DESC => "
	events = " FROM VALUES (TIMESTAMP'2024-03-09 10:07:00') t(ts) GROUP BY "
)

// Planned holds the functions that become operators of a plan.
var Planned = []*kernel.Func{
	windowOnly("row_number()", "The row's place in its partition, from 1.", "row_number()"+overX+"2", kernel.On("-> int", kernel.Maker{})),
	windowOnly("rank()", "One more than the number of rows that sort before this one.", "rank()"+overX+"2", kernel.On("-> int", kernel.Maker{})),
	windowOnly("dense_rank()", "The rank, without gaps after ties.", "dense_rank()"+overX+"2", kernel.On("-> int", kernel.Maker{})),
	windowOnly("percent_rank()", "The rank, scaled to run from 0 to 1.", "percent_rank()"+overX+"1.0", kernel.On("-> double", kernel.Maker{})),
	windowOnly("cume_dist()", "The share of rows that sort no later than this one.", "cume_dist()"+overX+"1.0", kernel.On("-> double", kernel.Maker{})),
	windowOnly("ntile([n])", "Which of n even buckets the row falls in, from 1.", "ntile(2)"+overX+"2",
		kernel.On("int!=1 -> int", kernel.Maker{}).Then(lastIsPositive)),
	windowOnly("lag(x[, offset[, default]])", "x in an earlier row.", "lag(x)"+overX+"5",
		kernel.On("any, int!=1, any=null", kernel.Maker{}).Then(bindOffset)),
	windowOnly("lead(x[, offset[, default]])", "x in a later row.", "lead(x, 1, 0)"+overX+"0",
		kernel.On("any, int!=1, any=null", kernel.Maker{}).Then(bindOffset)),
	windowOnly("nth_value(x, n)", "x in row n of the frame, from 1.", "nth_value(x, 2)"+overX+"7",
		kernel.On("any, int! -> $0", kernel.Maker{}).Then(lastIsPositive)),

	generator("explode(collection)", "A row for each element of an array or entry of a map.", "explode(array(7)) => 7"),
	generator("explode_outer(collection)", "explode, with a row of nulls for an empty or null collection.", "explode_outer(array()) => NULL"),
	generator("posexplode(collection)", "explode, after a column of positions from 0.", "posexplode(array(7)) => 0"),
	generator("posexplode_outer(collection)", "posexplode, with a row of nulls for an empty or null collection.", "posexplode_outer(array()) => NULL"),
	generator("inline(array)", "A row for each struct in an array, with its fields as columns.", "inline(array(struct(7, 'a'))) => 7"),
	generator("inline_outer(array)", "inline, with a row of nulls for an empty or null array.", "inline_outer(array(struct(7))) => 7"),
	generator("stack(n, value, ...)", "Deals the values out into n rows.", "stack(1, 7, 8) => 7"),
	generator("json_tuple(text, key, ...)", "One row, with a column for each key of a JSON object.", `json_tuple('{"a":7}', 'a') => 7`),
	generator("variant_explode(v)", "A row of position, key and value for each part of a variant array or object.",
		"value FROM variant_explode(parse_json('[7]')) => 7"),
	generator("variant_explode_outer(v)", "variant_explode, with a row of nulls where there is no part.",
		"pos FROM variant_explode_outer(parse_json('[]')) => NULL"),
	kernel.Define("range([start, ]end[, step[, partitions]])", "In FROM, a table of the whole numbers before the end, in the column id.",
		"sum(id) FROM range(1, 4) => 6", misplaced),
	kernel.Define("input_file_name()", "The file that the row was read from, as `_metadata.file_path` gives it.",
		"max(input_file_name()) LIKE 'file:%' FROM text.testdata => true", misplaced),
	kernel.Define("collate(text, name)", "Has a comparison or a sort follow a collation. It is also written `text COLLATE name`.",
		"collate('a', 'UTF8_LCASE') = 'A' => true", misplaced),

	kernel.Define("window(time, length[, slide[, offset]])", "The tumbling or sliding windows that hold a time, as structs of start and end.",
		"window.start"+events+"window(ts, '5 minutes') => 2024-03-09 10:05:00", misplaced),
	kernel.Define("session_window(time, gap)", "In GROUP BY, the run of rows that lie within a gap of each other.",
		"session_window.end"+events+"session_window(ts, '5 minutes') => 2024-03-09 10:12:00", misplaced),
	kernel.Define("window_time(window)", "The last microsecond of a window.",
		"window_time(window)"+events+"window(ts, '5 minutes') => 2024-03-09 10:09:59.999999",
		kernel.On("struct", kernel.Whole(windowTime)).Then(func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
			if f := a[0].Type.Fields; len(f) != 2 || !f[1].Type.IsTimestamp() {
				return b.Unexpected(0, "a window")
			}
			return b.Result(a[0].Type.Fields[1].Type, a...)
		})),
	kernel.Define("grouping(column)", "1 where a grouping set leaves the column out, else 0.",
		"grouping(x) FROM VALUES (5) t(x) GROUP BY ROLLUP(x) ORDER BY x => 1", misplaced),
	kernel.Define("grouping_id([column, ...])", "The grouping of each column, as the bits of a number.",
		"grouping_id() FROM VALUES (5, 6) t(x, y) GROUP BY ROLLUP(x, y) ORDER BY x => 3", misplaced),
}

// windowTime stays a call of its own, by which the planner knows that event time passes through it.
func windowTime(c *kernel.Call) *vector.Vector {
	ends := c.Args[0].Field(1)
	times := make([]int64, ends.Len())
	for i, end := range vector.Values[int64](ends) {
		times[i] = end - 1
	}
	return vector.Of(ends.Type, times, ends.Nulls)
}

var misplaced = kernel.Rewrite("any...", func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	return b.Fail(sqlerr.Unsupported("%s cannot stand here.", b.Result(types.Null, a...)))
})

func windowOnly(head, doc, example string, o *kernel.Overload) *kernel.Func {
	return kernel.Define(head, doc, example, o).As(kernel.WindowOnly)
}

func generator(head, doc, example string) *kernel.Func {
	return kernel.Define(head, doc, example, misplaced).As(kernel.Generator)
}

func lastIsPositive(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	if n, _ := kernel.WholeValue(a[len(a)-1]); n <= 0 {
		return b.Mismatch("VALUE_OUT_OF_RANGE", "%s must be positive", a[len(a)-1])
	}
	return b.Same(a)
}

func bindOffset(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	if a[1].Value == nil {
		return b.Mismatch("UNEXPECTED_NULL", "the offset must not be null")
	}
	if kernel.Wider(a[0].Type, a[2].Type, true, true) == nil {
		return b.Unexpected(2, a[0].Type.SQL())
	}
	if a[0].Type.Kind == types.KindNull {
		a[0] = b.Cast(a[0], a[2].Type)
	}
	return b.Result(a[0].Type, a[0], a[1], b.Cast(a[2], a[0].Type))
}
