package rpc

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// Error is an error whose class survives the trip to the asker: errors.Is matches Errors by Class.
//
// To give a handler's error a class, return or wrap an *Error. Any other error reaches the asker
// with the name of its Go type as its class.
type Error struct {
	Class   string
	Message string
}

// The classes of this package's own errors, for errors.Is.
var (
	ErrTimeout      = &Error{"RPC_TIMEOUT", "timed out"}
	ErrDisconnected = &Error{"RPC_DISCONNECTED", "the peer cannot be reached"}
	ErrRefused      = &Error{"RPC_REFUSED", "the handshake failed"}
	ErrNoEndpoint   = &Error{"RPC_ENDPOINT_NOT_FOUND", "no such endpoint"}
	ErrTooLarge     = &Error{"RPC_MESSAGE_TOO_LARGE", "the message is too large"}
	ErrBadMessage   = &Error{"RPC_BAD_MESSAGE", "the message is malformed or of a type that is not expected"}
	ErrPanic        = &Error{"RPC_HANDLER_PANIC", "the handler panicked"}
	ErrClosed       = &Error{"RPC_ENV_CLOSED", "the RPC environment is closed"}
)

// maxErrorBytes keeps an error far below the smallest limit on messages, so that it always arrives.
const maxErrorBytes = 64 << 10

func (e *Error) Error() string { return e.Message }

// Is reports whether target is an *Error of the same class.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && other.Class == e.Class
}

func errorf(class *Error, format string, args ...any) *Error {
	return &Error{class.Class, fmt.Sprintf(format, args...)}
}

// portable returns err as an asker sees it, whether in this process or another.
func portable(err error) *Error {
	class, message := fmt.Sprintf("%T", err), err.Error()
	if classed, ok := errors.AsType[*Error](err); ok {
		class = classed.Class
	}
	return &Error{class, message[:min(len(message), maxErrorBytes)]}
}

// catch, when deferred, turns a panic into *err.
func catch(err *error) {
	if p := recover(); p != nil {
		*err = errorf(ErrPanic, "panic: %v\n%s", p, debug.Stack())
	}
}
