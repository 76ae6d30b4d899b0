package kernel

import "github.com/gnista-io/gnista/internal/sql/expr"

// IgnoringCase is the call that marks a string with the collation UTF8_LCASE. Types carry no
// collation, so it has no kernel: a comparison takes it off its operand, and any other use is refused.
const IgnoringCase = "collate"

// Uncollate returns the operands of a comparison, all in lower case if one is marked IgnoringCase.
func Uncollate(b *Binder, operands []*expr.Expr) []*expr.Expr {
	marked := false
	for i, e := range operands {
		if e.IsCall(IgnoringCase) {
			operands[i], marked = e.Args[0], true
		}
	}
	for i := 0; marked && i < len(operands); i++ {
		operands[i] = b.Call("lower", operands[i])
	}
	return operands
}

// Collated is a step for Then that honours a collation of the first two arguments.
func Collated(b *Binder, args []*expr.Expr) *expr.Expr {
	Uncollate(b, args[:2])
	return b.Same(args)
}
