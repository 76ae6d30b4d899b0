package analyzer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
)

// columnName returns the name that Spark gives the column of e, which is already bound.
func (b *binder) columnName(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.As:
		return e.Names[0]
	case *ast.Ref:
		return e.Column.Name
	case *ast.Name:
		if _, resolved := b.qualified[e]; resolved {
			return e.Parts[len(e.Parts)-1]
		}
	case *ast.Cast:
		if name, ok := e.Value.(*ast.Name); ok && !slices.Contains(bareFunctions, strings.ToLower(name.Parts[0])) {
			return b.columnName(name)
		} else if as, ok := e.Value.(*ast.As); ok {
			return as.Names[0]
		}
	case *ast.Call:
		if e.Name == "window" || e.Name == "session_window" {
			return e.Name
		}
		if name, ok := onlyArg(e).(*ast.Name); ok && slices.Contains(castFunctions, e.Name) {
			return b.columnName(name)
		}
	}
	return b.label(e)
}

func onlyArg(c *ast.Call) ast.Expr {
	if len(c.Args) != 1 {
		return nil
	}
	return c.Args[0]
}

var castFunctions = strings.Fields("boolean tinyint smallint int bigint float double date timestamp binary string")

// shoutedFunctions are spelled in capitals.
var shoutedFunctions = strings.Fields(`acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh cot csc degrees dense_rank e exp
	expm1 floor hypot log log10 log1p log2 percent_rank pi power radians rank regexp regexp_like rlike sec signum sin sinh
	spark_partition_id sqrt tan tanh`)

// shownArguments is how many arguments a function's name shows, where it leaves out schemas, options, seeds and flags.
var shownArguments = map[string]int{
	"any_value": 1, "first": 1, "first_value": 1, "last": 1, "last_value": 1, "mode": 1, "shuffle": 1, "uuid": 0,
	"from_csv": 1, "from_json": 1, "schema_of_csv": 1, "schema_of_json": 1, "to_csv": 1, "to_json": 1,
}

// shownAs gives the names that stand for others.
var shownAs = map[string]string{"==": "=", "dateadd": "date_add", "current_database": "current_schema"}

// defaultArguments are the last arguments of a function, which its name shows even if they are left out.
var defaultArguments = map[string][]string{
	"round": {"", "0"}, "bround": {"", "0"}, "substr": {"", "", "2147483647"}, "substring": {"", "", "2147483647"},
	"split": {"", "", "-1"}, "regexp_extract": {"", "", "1"}, "regexp_extract_all": {"", "", "1"}, "regexp_replace": {"", "", "", "1"},
	"lag": {"", "1", "NULL"}, "lead": {"", "1", "NULL"}, "sort_array": {"", "true"}, "lpad": {"", "", " "}, "rpad": {"", "", " "},
	"locate": {"", "", "1"}, "position": {"", "", "1"}, "replace": {"", "", ""}, "percentile": {"", "", "1"},
	"percentile_approx": {"", "", "10000"}, "approx_percentile": {"", "", "10000"},
	"from_unixtime": {"", "yyyy-MM-dd HH:mm:ss"}, "unix_timestamp": {"current_timestamp()", "yyyy-MM-dd HH:mm:ss"},
	"overlay": {"", "", "", "-1"}, "months_between": {"", "", "true"}, "str_to_map": {"", ",", ":"},
	"listagg": {"", "NULL"}, "string_agg": {"", "NULL"}, "regexp_instr": {"", "", "0"}, "to_unix_timestamp": {"", "yyyy-MM-dd HH:mm:ss"},
}

// infixOperators gives the pattern of each operator over its operands.
var infixOperators = map[string]string{
	"!=": "(NOT (%s = %s))", "and": "(%s AND %s)", "or": "(%s OR %s)", "not": "(NOT %s)", "div": "(%s div %s)", "like": "%s LIKE %s",
	"negative": "(- %s)", "positive": "(+ %s)", "~": "~%s", "isnull": "(%s IS NULL)", "isnotnull": "(%s IS NOT NULL)",
	"if": "(IF(%s, %s, %s))", "extract": "extract(%s FROM %s)",
}

var trimSides = map[string]string{"trim": "BOTH", "ltrim": "LEADING", "rtrim": "TRAILING"}

// label spells e as Spark does within a column's name.
func (b *binder) label(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Name:
		if at, resolved := b.qualified[e]; resolved && at == lambdaParameter {
			return strings.Join(append([]string{"namedlambdavariable()"}, e.Parts[1:]...), ".")
		} else if resolved {
			return strings.Join(e.Parts[at:], ".")
		}
		return strings.ToLower(strings.ReplaceAll(e.Parts[0], "__", "_")) + "()"
	case *ast.Ref:
		return e.Column.Name
	case *ast.WithField:
		if e.Value == nil {
			return "update_fields(" + b.label(e.Struct) + ", dropfield())"
		}
		return "update_fields(" + b.label(e.Struct) + ", WithField(" + b.label(e.Value) + "))"
	case *ast.Literal:
		if text, ok := stringOf(e); ok {
			return text
		}
		return expr.Literal(e.Type, e.Value).String()
	case *ast.TimeLiteral:
		return e.Type.SQL() + " '" + e.Text + "'"
	case *ast.Call:
		return b.callLabel(e) + b.overLabel(e)
	case *ast.Cast:
		if e.Try {
			return "TRY_CAST(" + b.label(e.Value) + " AS " + e.To.SQL() + ")"
		}
		return "CAST(" + b.label(e.Value) + " AS " + e.To.SQL() + ")"
	case *ast.Extract:
		if key, ok := stringOf(e.Key); ok && b.structReads[e] {
			return b.label(e.Value) + "." + key
		}
		return b.label(e.Value) + "[" + b.label(e.Key) + "]"
	case *ast.Star:
		return strings.Join(mapSlice(b.star(e), func(it item) string { return it.name }), ", ")
	case *ast.As:
		return b.label(e.Value) + " AS " + e.Names[0]
	case *ast.NamedArg:
		return e.Name + " => " + b.label(e.Value)
	case *ast.Lambda:
		return "lambdafunction(" + b.label(e.Body) + strings.Repeat(", namedlambdavariable()", len(e.Params)) + ")"
	case *ast.Subquery:
		return [...]string{ast.Scalar: "scalarsubquery()", ast.Exists: "exists()", ast.In: "(" + b.labels(e.Values) + " IN (listquery()))"}[e.Kind]
	case *ast.Parameter:
		return b.label(b.parameter(e))
	case *ast.Identifier:
		return strings.Join(b.identifier(e.Text, b.scope), ".")
	}
	return ""
}

func (b *binder) labels(exprs []ast.Expr) string { return strings.Join(mapSlice(exprs, b.label), ", ") }

func (b *binder) callLabel(c *ast.Call) string {
	if f := b.pythonFunc(c); f != nil {
		return f.Name + "(" + b.labels(c.Args) + ")"
	}
	if countsRows(c) {
		n, isNumber := ordinal(c.Args[0])
		return fmt.Sprint("count(", choose(isNumber, n, 1), ")", b.filterLabel(c))
	}
	name, args := cmp.Or(shownAs[c.Name], c.Name), mapSlice(c.Args, b.label)
	if name == "mode" && len(args) == 2 && args[1] == "true" {
		return "mode() WITHIN GROUP (ORDER BY " + args[0] + " DESC)"
	} else if shown, limited := shownArguments[name]; limited {
		args = args[:min(shown, len(args))]
	}
	pattern, isOperator := infixOperators[name]
	switch {
	case name == "negative" && c.ByName, (name == "ceil" || name == "floor") && len(args) == 2:
	case name == "assert_true" && len(args) == 1:
		args = append(args, "'"+args[0]+"' is not true!")
	case isOperator && strings.Count(pattern, "%s") == len(args):
		return fmt.Sprintf(pattern, mapSlice(args, func(s string) any { return s })...)
	case len(args) == 2 && strings.ToUpper(name) == name && name != ast.Row:
		return "(" + args[0] + " " + name + " " + args[1] + ")"
	case name == "in" && len(args) > 0:
		return "(" + args[0] + " IN (" + strings.Join(args[1:], ", ") + "))"
	case name == ast.Row:
		for i, arg := range c.Args {
			if as, ok := arg.(*ast.As); ok {
				args[i] = b.label(as.Value)
			}
			args[i] = b.fieldName(arg, i) + ", " + args[i]
		}
		name = "named_struct"
	case trimSides[name] != "" && len(args) == 2:
		return "TRIM(" + trimSides[name] + " " + args[0] + " FROM " + args[1] + ")"
	case name == "when":
		return expr.SpellCase(args)
	case len(args) == 1 && slices.Contains(castFunctions, name):
		return args[0]
	case name == "log" && len(args) == 1:
		name = "ln"
	case slices.Contains(shoutedFunctions, name):
		name = strings.ToUpper(name)
	}
	if defaults := defaultArguments[name]; len(args) < len(defaults) {
		args = append(args, defaults[len(args):]...)
	}
	if c.Distinct {
		return name + "(DISTINCT " + strings.Join(args, ", ") + ")" + b.filterLabel(c)
	}
	return name + "(" + strings.Join(args, ", ") + ")" + b.filterLabel(c)
}

func (b *binder) filterLabel(c *ast.Call) string {
	if c.Filter == nil {
		return ""
	}
	return " FILTER (WHERE " + b.label(c.Filter) + ")"
}

func (b *binder) overLabel(c *ast.Call) string {
	if c.Over == nil {
		return ""
	}
	spec := b.windowSpec(c.Over)
	var parts []string
	if len(spec.PartitionBy) > 0 {
		parts = append(parts, "PARTITION BY "+b.labels(spec.PartitionBy))
	}
	if len(spec.OrderBy) > 0 {
		parts = append(parts, "ORDER BY "+strings.Join(mapSlice(spec.OrderBy, func(key ast.SortKey) string {
			return b.label(key.Expr) + choose(key.Descending, " DESC", " ASC") + choose(key.NullsFirst, " NULLS FIRST", " NULLS LAST")
		}), ", "))
	}
	frame := spec.Frame
	if frame == nil {
		frame = impliedFrame(c, len(spec.OrderBy) > 0)
	}
	parts = append(parts, choose(frame.Range, "RANGE", "ROWS"), "BETWEEN", b.boundLabel(frame.Start), "AND", b.boundLabel(frame.End))
	return " OVER (" + strings.Join(parts, " ") + ")"
}

func impliedFrame(c *ast.Call, ordered bool) *ast.Frame {
	frame := &ast.Frame{Range: ordered, Start: ast.Bound{Unbounded: true, Preceding: true}, End: ast.Bound{Unbounded: !ordered}}
	switch c.Name {
	case "row_number", "rank", "dense_rank", "percent_rank", "ntile":
		frame.Range = false
	case "lag", "lead":
		rows := 1
		if len(c.Args) > 1 {
			rows, _ = ordinal(c.Args[1])
		}
		offset := intLiteral(choose(c.Name == "lag", -rows, rows))
		bound := ast.Bound{Offset: &ast.Literal{Type: offset.Type, Value: offset.Value}}
		return &ast.Frame{Start: bound, End: bound}
	}
	return frame
}

func (b *binder) boundLabel(bound ast.Bound) string {
	switch {
	case bound.Unbounded:
		return "UNBOUNDED" + choose(bound.Preceding, " PRECEDING", " FOLLOWING")
	case bound.Offset == nil:
		return "CURRENT ROW"
	case bound.Preceding:
		return b.label(bound.Offset) + " PRECEDING"
	}
	return b.label(bound.Offset) + " FOLLOWING"
}

func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
