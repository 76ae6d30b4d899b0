// Package pycode describes the Python functions that clients send, as plans hold them.
//
// Invariant: a plan only names a function. Its pickle and its session's modules stay on the driver
// until a Bundle gathers them, each once, to travel beside the plan.
package pycode

import (
	"crypto/sha256"
	"fmt"

	"github.com/gnista-io/gnista/internal/sql/types"
)

// Eval says how a function is called. The numbers above zero are PySpark's PythonEvalType.
type Eval int

// The ways to call a function.
const (
	ForeachBatch Eval = -2
	Foreach      Eval = -1

	Rows, ArrowRows                           Eval = 100, 101
	PandasScalar, PandasIterator              Eval = 200, 204
	ArrowScalar, ArrowIterator                Eval = 250, 251
	PandasAggregate, ArrowAggregate           Eval = 202, 252
	PandasMap, ArrowMap                       Eval = 205, 207
	PandasGroups, PandasGroupsIterator        Eval = 201, 216
	ArrowGroups, ArrowGroupsIterator          Eval = 209, 215
	PandasCogroups, ArrowCogroups             Eval = 206, 210
	PandasWithState                           Eval = 208
	PandasProcessor, PandasProcessorWithStart Eval = 211, 212
	RowProcessor, RowProcessorWithStart       Eval = 213, 214
	Table, ArrowTable                         Eval = 300, 301
)

// IsScalar reports whether the function gives a value for each row.
func (e Eval) IsScalar() bool {
	return e == Rows || e == ArrowRows || e == PandasScalar || e == PandasIterator || e == ArrowScalar || e == ArrowIterator
}

// IsAggregate reports whether the function gives a value for each group.
func (e Eval) IsAggregate() bool { return e == PandasAggregate || e == ArrowAggregate }

// IsTable reports whether the function gives rows for each row. It returns them as one array of structs.
func (e Eval) IsTable() bool { return e == Table || e == ArrowTable }

// IsMap reports whether the function takes all rows of a partition.
func (e Eval) IsMap() bool { return e == PandasMap || e == ArrowMap }

// IsGrouped reports whether the function takes the rows of a key, and keeps no state.
func (e Eval) IsGrouped() bool {
	return e == PandasGroups || e == PandasGroupsIterator || e == ArrowGroups || e == ArrowGroupsIterator
}

// IsCogrouped reports whether the function takes the rows of a key from two inputs.
func (e Eval) IsCogrouped() bool { return e == PandasCogroups || e == ArrowCogroups }

// IsProcessor reports whether the function is a StatefulProcessor, whose init declares its state.
func (e Eval) IsProcessor() bool { return e >= PandasProcessor && e <= RowProcessorWithStart }

// KeepsState reports whether the function has state in a stream.
func (e Eval) KeepsState() bool { return e == PandasWithState || e.IsProcessor() }

// Func is a pickled function.
type Func struct {
	ID            string // the same for the same code of the same session
	Name          string
	Eval          Eval
	Returns       *types.Type // for a function that gives rows, a struct
	Deterministic bool
	// Keywords names the last arguments of a call.
	Keywords []string

	code    Code
	library *Library
}

// Code is what a worker needs to load a function.
type Code struct {
	Pickle  []byte
	Version string // of the Python that pickled it, such as 3.12
	Library string // a key of Bundle.Modules
}

// WithCode returns f with its pickle, which may import the modules of a library.
func (f Func) WithCode(pickle []byte, version string, library *Library) *Func {
	f.ID = fmt.Sprintf("%s-%d-%x", library.session, f.Eval, sha256.Sum256(pickle))
	f.code, f.library = Code{Pickle: pickle, Version: version}, library
	return &f
}

// Bundle is the code of a plan's functions. The zero Bundle is empty.
type Bundle struct {
	Code map[string]Code // by the function's ID
	// Modules holds each library's files by name. A key stands for one session and those very files.
	Modules map[string]map[string][]byte
}

// Add takes in a function, and its library as that now stands.
func (b *Bundle) Add(f *Func) {
	if b.Code == nil {
		b.Code, b.Modules = map[string]Code{}, map[string]map[string][]byte{}
	}
	code := f.code
	key, files := f.library.snapshot()
	code.Library = key
	b.Code[f.ID], b.Modules[key] = code, files
}
