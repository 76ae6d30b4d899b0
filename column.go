package gnista

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/gnista-io/gnista/internal/gorow"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/parser"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Column is an expression over the columns of a DataFrame. Where a method takes any, that is a Column or a value for [Lit].
type Column struct {
	node                  ast.Expr
	err                   error
	descending, nullsLast bool
}

// Col returns a column by name: "k", "events.k" or "window.start". "*" is all of them.
func Col(name string) Column {
	if name == "*" {
		return Column{node: &ast.Star{}}
	}
	if qualifier, all := strings.CutSuffix(name, ".*"); all {
		parts, err := parser.Name(qualifier)
		return Column{node: &ast.Star{Qualifier: parts}, err: err}
	}
	parts, err := parser.Name(name)
	if err != nil { // such as a name with a space
		parts = []string{name}
	}
	return Column{node: &ast.Name{Parts: parts}}
}

// Expr returns an expression in SQL, which may end in AS name.
func Expr(sql string) Column {
	node, err := parser.Expression(sql)
	return Column{node: node, err: err}
}

// Lit returns a constant. An int is an INT if it fits, as a number in SQL is.
func Lit(value any) Column {
	switch v := value.(type) {
	case Column:
		return v
	case nil:
		return Column{node: &ast.Literal{Type: types.Null}}
	case int:
		if int(int32(v)) == v {
			value = int32(v)
		}
	}
	t, err := gorow.TypeOf(reflect.TypeOf(value))
	if err != nil {
		return Column{err: err}
	}
	b := vector.NewBuilder(t, 1)
	codec, err := gorow.Bind("a literal", t, reflect.TypeOf(value))
	if err == nil {
		err = codec.Write(b, reflect.ValueOf(value))
	}
	if err != nil {
		return Column{err: err}
	}
	return Column{node: &ast.Literal{Type: t, Value: b.Finish().Get(0)}}
}

func columnsOf(values []any) []Column {
	columns := make([]Column, len(values))
	for i, value := range values {
		columns[i] = Lit(value)
	}
	return columns
}

func nodesOf(columns []Column) (nodes []ast.Expr, err error) {
	for _, c := range columns {
		if c.node == nil && c.err == nil {
			c.err = errors.New("a Column is empty: make one with Col, Lit, Expr or Call")
		}
		nodes, err = append(nodes, c.node), cmp.Or(err, c.err)
	}
	return nodes, err
}

// Call applies any function that SQL has, such as Call("substr", Col("name"), 1, 3).
func Call(function string, args ...any) Column {
	nodes, err := nodesOf(columnsOf(args))
	return Column{node: &ast.Call{Name: strings.ToLower(function), Args: nodes}, err: err}
}

// Count counts the values that are not null, or with Col("*") the rows.
func Count(c Column) Column { return Call("count", c) }

// Sum adds values up.
func Sum(c Column) Column { return Call("sum", c) }

// Avg is the mean.
func Avg(c Column) Column { return Call("avg", c) }

// Min is the least value.
func Min(c Column) Column { return Call("min", c) }

// Max is the greatest value.
func Max(c Column) Column { return Call("max", c) }

// If is one of two values. A null condition gives the second.
func If(condition Column, then, otherwise any) Column { return Call("if", condition, then, otherwise) }

// Window is, in GroupBy, the tumbling window of a time. It becomes the column window, a struct of start and end.
func Window(eventTime Column, size time.Duration) Column { return SlidingWindow(eventTime, size, size) }

// SlidingWindow is Window for windows that overlap.
func SlidingWindow(eventTime Column, size, slide time.Duration) Column {
	return Call("window", eventTime, intervalText(size), intervalText(slide))
}

// SessionWindow is, in GroupBy, the run of rows that lie within a gap of each other. It becomes the column session_window.
func SessionWindow(eventTime Column, gap time.Duration) Column {
	return Call("session_window", eventTime, intervalText(gap))
}

func intervalText(d time.Duration) string { return fmt.Sprintf("%d microseconds", d.Microseconds()) }

// wrap returns a column over c.
func (c Column) wrap(node ast.Expr, err error) Column {
	_, own := nodesOf([]Column{c})
	return Column{node: node, err: cmp.Or(own, err)}
}

// As names the column. A generator such as explode takes a name for each of its columns.
func (c Column) As(names ...string) Column { return c.wrap(&ast.As{Value: c.node, Names: names}, nil) }

// Cast converts to a type that is spelled as in SQL, such as "decimal(10,2)".
func (c Column) Cast(sqlType string) Column {
	to, err := parser.Type(sqlType)
	return c.wrap(&ast.Cast{Value: c.node, To: to}, err)
}

// Get returns a struct's field, an array's element, counted from 0, or a map's value.
func (c Column) Get(key any) Column {
	k := Lit(key)
	return c.wrap(&ast.Extract{Value: c.node, Key: k.node}, k.err)
}

// Over makes a call a window function, with SQL's default frame. For another frame use [Expr].
func (c Column) Over(partitionBy []Column, orderBy ...Column) Column {
	call, ok := c.node.(*ast.Call)
	if !ok {
		return c.wrap(nil, errors.New("only the call of a function can have Over"))
	}
	partition, partitionErr := nodesOf(partitionBy)
	order, err := sortKeys(orderBy)
	over := *call
	over.Over = &ast.WindowSpec{PartitionBy: partition, OrderBy: order}
	return c.wrap(&over, cmp.Or(partitionErr, err))
}

// Desc sorts by the column from the greatest value down, with nulls last.
func (c Column) Desc() Column { c.descending, c.nullsLast = true, true; return c }

// NullsLast sorts nulls after all values.
func (c Column) NullsLast() Column { c.nullsLast = true; return c }

func sortKeys(columns []Column) (keys []ast.SortKey, err error) {
	nodes, err := nodesOf(columns)
	for i, c := range columns {
		keys = append(keys, ast.SortKey{Expr: nodes[i], Descending: c.descending, NullsFirst: !c.nullsLast})
	}
	return keys, err
}

// Eq is SQL's =.
func (c Column) Eq(other any) Column { return Call("=", c, other) }

// Ne is SQL's <>.
func (c Column) Ne(other any) Column { return Call("!=", c, other) }

// Lt is SQL's <.
func (c Column) Lt(other any) Column { return Call("<", c, other) }

// Le is SQL's <=.
func (c Column) Le(other any) Column { return Call("<=", c, other) }

// Gt is SQL's >.
func (c Column) Gt(other any) Column { return Call(">", c, other) }

// Ge is SQL's >=.
func (c Column) Ge(other any) Column { return Call(">=", c, other) }

// Between includes both ends.
func (c Column) Between(low, high any) Column { return Call("between", c, low, high) }

// In reports whether the column equals one of the values.
func (c Column) In(values ...any) Column { return Call("in", append([]any{c}, values...)...) }

// IsNull reports whether the column is null.
func (c Column) IsNull() Column { return Call("isnull", c) }

// IsNotNull reports whether the column has a value.
func (c Column) IsNotNull() Column { return Call("isnotnull", c) }

// And is SQL's AND.
func (c Column) And(other any) Column { return Call("and", c, other) }

// Or is SQL's OR.
func (c Column) Or(other any) Column { return Call("or", c, other) }

// Not is SQL's NOT.
func (c Column) Not() Column { return Call("not", c) }

// Plus is SQL's +. A time.Duration moves a timestamp.
func (c Column) Plus(other any) Column { return Call("+", c, other) }

// Minus is SQL's -.
func (c Column) Minus(other any) Column { return Call("-", c, other) }

// Times is SQL's *.
func (c Column) Times(other any) Column { return Call("*", c, other) }

// Div is SQL's /, which gives a fraction even for integers.
func (c Column) Div(other any) Column { return Call("/", c, other) }

// Mod is SQL's %.
func (c Column) Mod(other any) Column { return Call("%", c, other) }
