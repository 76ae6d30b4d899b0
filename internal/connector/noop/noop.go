// Package noop is the sink that discards its rows.
//
// Invariant: every column of every row is computed, and none leaves its executor.
package noop

import (
	"context"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/vector"
)

// Spec is the sink.
var Spec = &connector.Spec{
	Name: "noop", Doc: "Computes every row and discards it, for measuring a query. It needs no checkpoint.", AtLeastOnce: true,
	OpenSink: func(context.Context, connector.Env, connector.Target) (connector.Sink, error) { return discard{}, nil },
	NewWriter: func(context.Context, connector.Env, connector.Target, connector.Attempt) (connector.Writer, error) {
		return discard{}, nil
	},
}

type discard struct{}

func (discard) Claim(context.Context) (int64, error)                      { return -1, nil }
func (discard) Publish(context.Context, int64, []connector.Pending) error { return nil }
func (discard) Sweep(context.Context) error                               { return nil }
func (discard) Close() error                                              { return nil }
func (discard) Write(*vector.Batch) error                                 { return nil }
func (discard) Finish() (connector.Pending, error)                        { return nil, nil }
func (discard) Abort()                                                    {}
