// Package panics lets a panic fail one piece of work, and not its process.
//
// Invariant: the error keeps the stack of the place that panicked.
package panics

import (
	"fmt"
	"runtime/debug"
)

// AsError stops a panic, and sets err to it. It works only if it is itself deferred: defer panics.AsError(&err).
func AsError(err *error) {
	if problem := recover(); problem != nil {
		*err = fmt.Errorf("panic: %v\n%s", problem, debug.Stack())
	}
}
