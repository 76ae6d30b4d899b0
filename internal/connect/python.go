package connect

import (
	"strings"

	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/python"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/pycode"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// pythonFunc returns the function that a message carries, if its kind may stand in that place.
func (t *translator) pythonFunc(udf *pb.CommonInlineUserDefinedFunction, place string, suits func(pycode.Eval) bool) *pycode.Func {
	code := udf.GetPythonUdf()
	if code == nil {
		t.check(sqlerr.Unsupported("Gnista has no JVM, so it does not support Scala or Java UDFs. Write %s in Python or SQL.", udf.GetFunctionName()))
	}
	f := pycode.Func{Name: udf.FunctionName, Eval: pycode.Eval(code.GetEvalType()), Returns: nullable(t.dataType(code.GetOutputType())), Deterministic: udf.Deterministic}
	if !suits(f.Eval) {
		t.check(sqlerr.Unsupported("Gnista does not support %s, a Python function of the eval type %d, in %s.", f.Name, f.Eval, place))
	}
	return f.WithCode(code.GetCommand(), code.GetPythonVer(), t.client.modules)
}

func givesValues(e pycode.Eval) bool { return e.IsScalar() || e.IsAggregate() }

func (t *translator) pythonCall(udf *pb.CommonInlineUserDefinedFunction) ast.Expr {
	return &ast.Call{Name: expr.PythonCall, Python: t.pythonFunc(udf, "an expression", givesValues), Args: t.exprs(udf.Arguments), Distinct: udf.IsDistinct}
}

func (x *execution) registerFunction(udf *pb.CommonInlineUserDefinedFunction) {
	x.execute(&ast.CreateFunction{Name: udf.GetFunctionName(), Replace: true, Python: x.pythonFunc(udf, "udf.register", givesValues)})
}

func (t *translator) tableFunc(udtf *pb.CommonInlineUserDefinedTableFunction) *pycode.Func {
	code := udtf.GetPythonUdtf()
	f := pycode.Func{Name: udtf.GetFunctionName(), Eval: pycode.Eval(code.GetEvalType()), Deterministic: udtf.GetDeterministic()}
	if code.GetReturnType() == nil || !f.Eval.IsTable() {
		t.check(sqlerr.Unsupported("Gnista does not support arrow_udtf, or a table function with analyze. Make %s a udtf with a returnType.", f.Name))
	}
	row := nullable(t.dataType(code.ReturnType))
	if row.Kind != types.KindStruct {
		t.fail("INVALID_UDTF_RETURN_TYPE", "%s gives rows, so its returnType must be a struct, not %s.", f.Name, row.SQL())
	}
	f.Returns = types.Array(row)
	return f.WithCode(code.Command, code.PythonVer, t.client.modules)
}

func (t *translator) mapPartitions(m *pb.MapPartitions) ast.Relation {
	if m.GetIsBarrier() || m.ProfileId != nil {
		t.check(sqlerr.Unsupported("Gnista does not support barrier mode or resource profiles. Leave out barrier and profile."))
	}
	return &ast.PythonMap{Input: t.relation(m.Input), Func: t.pythonFunc(m.Func, "mapInPandas", pycode.Eval.IsMap)}
}

func (t *translator) pythonGroups(input *pb.Relation, keys []*pb.Expression, f *pycode.Func) *ast.PythonGroups {
	return &ast.PythonGroups{Input: t.relation(input), Keys: t.exprs(keys), Func: plan.StatefulFunc{Name: f.Name, Python: f}}
}

func (t *translator) groupMap(g *pb.GroupMap) ast.Relation {
	info := g.TransformWithStateInfo
	if info == nil {
		return t.pythonGroups(g.Input, g.GroupingExpressions, t.pythonFunc(g.Func, "applyInPandas", pycode.Eval.IsGrouped))
	}
	n := t.pythonGroups(g.Input, g.GroupingExpressions, t.pythonFunc(g.Func, "transformWithState", pycode.Eval.IsProcessor))
	n.Func.Name, n.Func.Python.Name = "transformWithState", "transformWithState" // the client sends the name of its own wrapper
	n.Func.Time, n.Func.EventTimeColumn = t.timeMode(info.TimeMode, "None", "ProcessingTime", "EventTime"), info.GetEventTimeColumnName()
	if g.InitialInput != nil {
		n.Other, n.OtherKeys = t.relation(g.InitialInput), t.exprs(g.InitialGroupingExpressions)
	}
	return n
}

func (t *translator) cogroupMap(g *pb.CoGroupMap) ast.Relation {
	n := t.pythonGroups(g.Input, g.InputGroupingExpressions, t.pythonFunc(g.Func, "cogroup", pycode.Eval.IsCogrouped))
	n.Other, n.OtherKeys = t.relation(g.Other), t.exprs(g.OtherGroupingExpressions)
	return n
}

func (t *translator) applyWithState(a *pb.ApplyInPandasWithState) ast.Relation {
	n := t.pythonGroups(a.Input, a.GroupingExpressions, t.pythonFunc(a.Func, "applyInPandasWithState", func(e pycode.Eval) bool { return e == pycode.PandasWithState }))
	schema, err := python.ParseSchema(a.StateSchema)
	t.parsed(err)
	n.Func.Variables = []plan.StateVariable{{Name: "state", Shape: python.ValueShape, Type: schema}}
	n.Func.Time = t.timeMode(a.TimeoutConf, "NoTimeout", "ProcessingTimeTimeout", "EventTimeTimeout")
	if n.Func.Mode = strings.ToLower(a.OutputMode); n.Func.Mode != "append" && n.Func.Mode != "update" {
		t.fail("INVALID_OPTIONS", "The output mode of applyInPandasWithState is append or update, not %q.", a.OutputMode)
	}
	return n
}

// timeMode takes an API's names for the modes, in the order of plan.TimeMode.
func (t *translator) timeMode(given string, names ...string) plan.TimeMode {
	for mode, name := range names {
		if strings.EqualFold(name, given) {
			return plan.TimeMode(mode)
		}
	}
	t.fail("INVALID_OPTIONS", "%q is not one of %s.", given, strings.Join(names, ", "))
	return plan.NoTime
}
