package analyzer

import (
	"context"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/parser"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

// CheckFunction reports what would make every call of f fail.
func CheckFunction(ctx context.Context, f *ast.CreateFunction, catalog Catalog, s expr.Settings) error {
	if f.Python != nil {
		return nil
	}
	_, err := run(ctx, catalog, s, func(a *analyzer) bool {
		a.place = f.Pos()
		body, optional := scope{routine: strings.ToLower(f.Name), arguments: map[string]*expr.Expr{}}, false
		for _, param := range f.Params {
			if param.Default != nil {
				optional = true
				a.cast(a.scalar(param.Default, scope{}), param.Type)
			} else if optional {
				a.fail("USER_DEFINED_FUNCTIONS.NOT_A_VALID_DEFAULT_PARAMETER_POSITION", "`%s` follows a parameter with a DEFAULT, so it needs one too.", param.Name)
			}
			body.arguments[strings.ToLower(param.Name)] = plan.NewColumn(param.Name, param.Type).Ref()
		}
		if f.Query != nil {
			a.tableBody(f, body)
		} else {
			a.binder(relation{}, scope{}, inOther).scalarBody(f, body)
		}
		return true
	})
	return err
}

// sqlFunction writes the body of f out in the place of its call.
func (b *binder) sqlFunction(f *ast.CreateFunction, args []ast.Expr) *expr.Expr {
	if f.Body == nil {
		b.fail("NOT_A_SCALAR_FUNCTION", "`%s` gives a table. Call it in FROM.", f.Name)
	}
	return b.scalarBody(f, b.callScope(f, args))
}

func (b *binder) scalarBody(f *ast.CreateFunction, s scope) *expr.Expr {
	defer b.expand("function", f.Name, "USER_DEFINED_FUNCTIONS.CYCLIC_FUNCTION_REFERENCE")()
	body := b.binder(relation{}, s, inOther)
	body.deferred = b.deferred // its subqueries join the caller's input
	value := body.bind(f.Body)
	if f.Returns != nil {
		return b.cast(value, f.Returns)
	}
	return value
}

func (a *analyzer) sqlTableFunction(f *ast.CreateFunction, args []ast.Expr, s scope) relation {
	if f.Query == nil {
		a.fail("NOT_A_TABLE_FUNCTION", "`%s` gives a value, not a table. Call it in SELECT.", f.Name)
	}
	b := a.binder(relation{}, s, inOther)
	body := b.callScope(f, args)
	r := a.tableBody(f, body)
	if len(b.deferred) == 0 {
		return r
	}
	return r.over(a.correlate(&plan.Join{Kind: plan.Inner, Left: b.attach(oneRow(), body.argumentsOf(f)...), Right: r.node}))
}

func (a *analyzer) tableBody(f *ast.CreateFunction, s scope) relation {
	defer a.expand("function", f.Name, "USER_DEFINED_FUNCTIONS.CYCLIC_FUNCTION_REFERENCE")()
	r := a.relation(f.Query, s)
	if f.Columns == nil {
		return a.alias(r, f.Name, nil)
	}
	if len(f.Columns) != len(r.attrs) {
		a.fail("USER_DEFINED_FUNCTIONS.RETURN_COLUMN_COUNT_MISMATCH", "`%s` declares %d columns, but its query has %d.", f.Name, len(f.Columns), len(r.attrs))
	}
	project := &plan.Project{Input: r.node}
	for i, c := range f.Columns {
		project.Columns = append(project.Columns, named(c.Name, a.cast(r.attrs[i].Ref(), c.Type)))
	}
	return relation{node: project, attrs: attrsOf(project.Output(), f.Name)}
}

func isNamedArg(e ast.Expr) bool {
	_, ok := e.(*ast.NamedArg)
	return ok
}

// maskByName calls the one built-in scalar function whose parameters have names.
func (b *binder) maskByName(args []ast.Expr) *expr.Expr {
	f, err := parser.Statement(parser.Source{Text: `CREATE FUNCTION mask(str STRING, upperChar STRING DEFAULT 'X',
		lowerChar STRING DEFAULT 'x', digitChar STRING DEFAULT 'n', otherChar STRING DEFAULT NULL) RETURN str`}, nil)
	b.check(err)
	signature := f.(*ast.CreateFunction)
	return b.call("mask", b.callScope(signature, args).argumentsOf(signature)...)
}

func (s scope) argumentsOf(f *ast.CreateFunction) []*expr.Expr {
	return mapSlice(f.Params, func(p ast.Param) *expr.Expr { return s.arguments[strings.ToLower(p.Name)] })
}

// callScope binds the arguments of a call of f, by position and then by name.
func (b *binder) callScope(f *ast.CreateFunction, args []ast.Expr) scope {
	values, byName := make([]*expr.Expr, len(f.Params)), false
	for i, arg := range args {
		if n, ok := arg.(*ast.NamedArg); ok {
			i, arg, byName = slices.IndexFunc(f.Params, func(p ast.Param) bool { return strings.EqualFold(p.Name, n.Name) }), n.Value, true
			if i < 0 {
				b.fail("UNRECOGNIZED_PARAMETER_NAME", "`%s` has no parameter `%s`.%s", f.Name, n.Name, suggest(n.Name, mapSlice(f.Params, func(p ast.Param) string { return p.Name }), ""))
			} else if values[i] != nil {
				b.fail("DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT", "The parameter `%s` is given twice.", n.Name)
			}
		} else if byName {
			b.fail("UNEXPECTED_POSITIONAL_ARGUMENT", "After an argument with a name, every argument needs one.")
		} else if i >= len(values) {
			b.fail("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "`%s` takes %d arguments, not %d.", f.Name, len(values), len(args))
		}
		values[i] = b.bind(arg)
	}
	s := scope{routine: strings.ToLower(f.Name), arguments: map[string]*expr.Expr{}}
	for i, param := range f.Params {
		switch {
		case values[i] != nil:
		case param.Default != nil:
			values[i] = b.scalar(param.Default, scope{})
		case byName:
			b.fail("REQUIRED_PARAMETER_NOT_FOUND", "`%s` needs a value for `%s`.", f.Name, param.Name)
		default:
			b.fail("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "`%s` needs a value for `%s`.", f.Name, param.Name)
		}
		value := b.cast(values[i], param.Type)
		if !function.Deterministic(value) {
			value = b.compute(value, param.Name).Ref() // the body must see one value, however often it reads it
		}
		s.arguments[strings.ToLower(param.Name)] = value
	}
	return s
}
