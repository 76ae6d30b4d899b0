package analyzer

import (
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/pycode"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// pythonFunc returns the Python function that c carries or names, or nil.
func (b *binder) pythonFunc(c *ast.Call) *pycode.Func {
	if c.Python != nil {
		return c.Python
	}
	if defined := b.catalog.Function(c.Name); defined != nil {
		if defined.Python != nil && defined.Python.Eval.IsTable() {
			b.fail("NOT_A_SCALAR_FUNCTION", "%s gives rows. Call it after FROM or LATERAL.", c.Name)
		}
		return defined.Python
	}
	return nil
}

// pythonCall binds a call of f. An aggregate becomes a function of the list of its group's, or its frame's, arguments.
func (b *binder) pythonCall(c *ast.Call, f pycode.Func) *expr.Expr {
	args := slices.Clone(c.Args)
	for i, arg := range args {
		named, ok := arg.(*ast.NamedArg)
		switch {
		case ok && slices.Contains(f.Keywords, named.Name):
			b.fail("DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT.DOUBLE_NAMED_ARGUMENT_REFERENCE", "The parameter `%s` of %s is given twice.", named.Name, f.Name)
		case ok:
			f.Keywords, args[i] = append(f.Keywords, named.Name), named.Value
		case f.Keywords != nil:
			b.fail("UNEXPECTED_POSITIONAL_ARGUMENT", "After an argument with a name, every argument needs one.")
		}
	}
	if f.Eval.IsAggregate() {
		gather := *c
		gather.Name, gather.Python, gather.Args = "collect_list", nil, []ast.Expr{&ast.Call{Place: c.Place, Name: "struct", Args: args}}
		args = []ast.Expr{&gather}
	} else {
		b.checkPlainCall(c)
	}
	call := expr.Call(expr.PythonCall, f.Returns, b.bindAll(args)...)
	call.Python = &f
	return b.placed(call, nil)
}

func (a *analyzer) pythonTable(n *ast.TableFunction, f *pycode.Func, s scope) relation {
	if slices.ContainsFunc(n.Args, func(arg ast.Expr) bool { _, is := arg.(*ast.TableArg); return is }) {
		a.fail("UNSUPPORTED_FEATURE", "A table as the argument of %s is not supported. Use LATERAL, or mapInPandas.", n.Name)
	}
	rows := &ast.Call{Place: n.Place, Name: expr.PythonCall, Python: f, Args: n.Args}
	return a.generated(&ast.Call{Place: n.Place, Name: "inline", Args: []ast.Expr{rows}}, s)
}

func (a *analyzer) pythonMap(n *ast.PythonMap, s scope) relation {
	return relationOf(&plan.PythonMap{Input: a.relation(n.Input, s).exact(), Func: n.Func, Columns: a.pythonColumns(n.Func)})
}

func (a *analyzer) pythonColumns(f *pycode.Func) []expr.Column {
	if f.Returns.Kind != types.KindStruct {
		a.fail("DATATYPE_MISMATCH", "%s gives rows, so its schema must be a struct, not %s.", f.Name, f.Returns.SQL())
	}
	return plan.NewColumns(f.Returns.Fields)
}

func (a *analyzer) pythonGroups(n *ast.PythonGroups, s scope) relation {
	out := &plan.Process{StatefulFunc: n.Func, Columns: a.pythonColumns(n.Func.Python)}
	out.Input, out.Keys = a.keyed(n.Input, n.Keys, s)
	if n.Other != nil {
		other, keys := a.keyed(n.Other, n.OtherKeys, s)
		if keys != out.Keys {
			a.fail("DATATYPE_MISMATCH", "Both inputs of %s need the same number of keys, but they have %d and %d.", n.Func.Name, out.Keys, keys)
		}
		columns := plan.Pass(other.Output())
		for i, key := range out.Input.Output()[:keys] {
			columns[i] = named(key.Name, a.storeCast(columns[i].Expr, key.Type))
		}
		out.Other = &plan.Project{Input: other, Columns: columns}
	}
	if name := n.Func.EventTimeColumn; name != "" {
		at := slices.IndexFunc(out.Columns, func(c expr.Column) bool { return strings.EqualFold(c.Name, name) })
		if at < 0 {
			a.fail("UNRESOLVED_COLUMN.WITH_SUGGESTION", "eventTimeColumnName is `%s`, but the output is %s.", name, n.Func.Python.Returns.SQL())
		} else if t := out.Columns[at].Type; t.Kind != types.KindTimestamp {
			a.fail("EVENT_TIME_IS_NOT_ON_TIMESTAMP_TYPE", "The event time `%s` must be a TIMESTAMP, not %s.", name, t.SQL())
		}
	}
	return relationOf(out)
}

// keyed returns the keys and then all columns of an input, and the number of keys.
func (a *analyzer) keyed(input ast.Relation, keys []ast.Expr, s scope) (plan.Node, int) {
	rows := a.relation(input, s)
	all := a.selection(rows, s, append(slices.Clip(keys), &ast.Star{}), nil, nil)
	return all.exact(), len(all.attrs) - len(rows.attrs)
}
