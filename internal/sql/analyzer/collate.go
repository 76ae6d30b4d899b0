package analyzer

import (
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// A type carries no collation, so COLLATE counts only where its effect ends at once: on an operand
// of one of these, in count(DISTINCT), or on a sort key. It becomes a change to the strings that are compared.
var comparisons = strings.Fields("= != <=> < <= > >= in between like contains startswith endswith")

// collations gives the functions after which strings compare as bytes.
var collations = map[string][]string{
	"UTF8_BINARY": nil, "UTF8_BINARY_RTRIM": {"rtrim"}, "UTF8_LCASE": {"lower"}, "UTF8_LCASE_RTRIM": {"lower", "rtrim"},
}

// collated splits `value COLLATE name`. The name is empty for any other expression.
func (b *binder) collated(e ast.Expr) (value ast.Expr, name string) {
	c, ok := e.(*ast.Call)
	if !ok || c.Name != "collate" || len(c.Args) != 2 {
		return e, ""
	}
	name, _ = stringOf(c.Args[1])
	if _, known := collations[strings.ToUpper(name)]; !known {
		b.failAt(c.Pos(), "UNSUPPORTED_FEATURE", "The collation `%s` is not supported. There are UTF8_BINARY and UTF8_LCASE, each also with _RTRIM.", name)
	}
	return c.Args[0], strings.ToUpper(name)
}

func (b *binder) isCollated(e ast.Expr) bool {
	_, name := b.collated(e)
	return name != ""
}

// compared binds operands that are compared with each other, under the collation that any of them names.
func (b *binder) compared(operands ...ast.Expr) []*expr.Expr {
	collation := ""
	bound := mapSlice(operands, func(e ast.Expr) *expr.Expr {
		value, name := b.collated(e)
		if name != "" && collation != "" && name != collation {
			b.fail("COLLATION_MISMATCH.EXPLICIT", "Cannot compare under both %s and %s. Name one collation.", collation, name)
		}
		collation = max(collation, name)
		return b.bind(value)
	})
	if collation != "" && slices.ContainsFunc(bound, func(e *expr.Expr) bool { return e.Type.Kind != types.KindString && e.Type.Kind != types.KindNull }) {
		b.fail("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "COLLATE compares strings, not %s.", typeList(bound))
	}
	for _, name := range collations[collation] {
		bound = mapSlice(bound, func(e *expr.Expr) *expr.Expr { return b.call(name, e) })
	}
	return bound
}

func (b *binder) collateCall(c *ast.Call) *expr.Expr {
	b.checkArity(c, 2, 2)
	value, name := b.collated(c)
	if name != "UTF8_BINARY" {
		b.check(sqlerr.Unsupported("COLLATE %s works only directly on an operand of a comparison, in count(DISTINCT), or on a key of ORDER BY. Elsewhere use lower().", name))
	}
	return b.bind(value)
}
