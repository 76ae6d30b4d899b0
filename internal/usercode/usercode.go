// Package usercode is where a Go job's stateful functions meet the engine.
//
// Invariant: code never travels. A plan holds only a name, under which the driver and every
// executor, being one program, have registered the same function.
package usercode

import (
	"sync"

	"github.com/gnista-io/gnista/internal/panics"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Processor runs a stateful function in one task.
type Processor interface {
	// Begin gives the keys, and the rows ordered by key, that the next calls refer to.
	Begin(keys, rows *vector.Batch) error
	OnRows(g *Group, key, from, to int) error
	OnTimer(g *Group, key int, at int64) error
	// Output returns the rows that the calls have made since the last time, once there are at least so many.
	Output(least int) (*vector.Batch, error)
}

// Deferring is a Processor in another process, which only notes the calls after a Begin.
type Deferring interface {
	// Run makes those calls, changes their groups, and emits their rows.
	Run(emit func(*vector.Batch) error) error
}

// NewProcessor starts a function for keys and rows of the given columns.
type NewProcessor func(keys, rows []types.Field) (Processor, error)

var processors sync.Map

// Register makes a function known in this process, and reports whether its name was free.
func Register(name string, start NewProcessor) bool {
	_, taken := processors.LoadOrStore(name, start)
	return !taken
}

// Start runs the function of a name.
func Start(name string, keys, rows []types.Field) (Processor, error) {
	start, ok := processors.Load(name)
	if !ok {
		return nil, sqlerr.New("UNRESOLVED_ROUTINE", "This executor has no stateful function %s. Executors must run the job's own program.", name)
	}
	return start.(NewProcessor)(keys, rows)
}

// Guard runs a user's code. Its error, or its panic with the stack, fails the task, which is then retried.
func Guard(name string, code func() error) (err error) {
	defer func() {
		if err != nil && sqlerr.Condition(err) == "" {
			err = &sqlerr.Error{Condition: "FAILED_EXECUTE_UDF", Message: name + " failed: " + err.Error(), Transient: true, Cause: err}
		}
	}()
	defer panics.AsError(&err)
	return code()
}
