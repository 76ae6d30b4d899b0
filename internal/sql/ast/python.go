package ast

import (
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/pycode"
)

// PythonMap gives each partition's rows to a Python function, as mapInPandas does.
type PythonMap struct {
	Place
	Input Relation
	Func  *pycode.Func
}

// PythonGroups gives each key's rows to a Python function, as applyInPandas and transformWithState do.
type PythonGroups struct {
	Place
	Input Relation
	Keys  []Expr
	// Other, unless nil, is the second side of a cogroup, or the initial state.
	Other     Relation
	OtherKeys []Expr
	Func      plan.StatefulFunc
}

func (*PythonMap) relation()    {}
func (*PythonGroups) relation() {}
