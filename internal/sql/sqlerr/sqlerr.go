// Package sqlerr holds the errors that users see: Spark's condition, a message and a place in the script.
//
// Invariant: an Error is plain data, so it crosses from an executor to the driver whole.
// The same input fails the same way again, so a task that ends with one is as a rule not retried.
package sqlerr

import (
	"errors"
	"fmt"
)

// Pos is a place in a script, counted from 1 in lines and characters. The zero Pos is unknown.
type Pos struct{ Line, Column int32 }

// Error is a failure with one of Spark's conditions, such as DIVIDE_BY_ZERO.
type Error struct {
	Condition string
	Message   string
	Pos       Pos
	// Transient says that a retry may succeed, as with a failure in a program's own code.
	Transient bool
	Cause     error `msgpack:"-"` // stays in its process
}

// New returns an Error without a place.
func New(condition, format string, args ...any) *Error {
	return &Error{Condition: condition, Message: fmt.Sprintf(format, args...)}
}

// Unsupported reports something that Spark has and Gnista lacks.
func Unsupported(format string, args ...any) *Error {
	return New("UNSUPPORTED_FEATURE", format, args...)
}

func (e *Error) Error() string { return "[" + e.Condition + "] " + e.Message }

func (e *Error) Unwrap() error { return e.Cause }

// At gives err a place, unless it has one or is not an Error.
func At(err error, pos Pos) error {
	var e *Error
	if !errors.As(err, &e) || e.Pos != (Pos{}) {
		return err
	}
	placed := *e
	placed.Pos = pos
	return &placed
}

// Condition returns the condition of err, or "" if it has none.
func Condition(err error) string {
	var e *Error
	if errors.As(err, &e) {
		return e.Condition
	}
	return ""
}
