// Package remote holds what the connectors to servers share: bounded retries, and idle connections.
//
// Invariant: nothing here waits or lingers for ever. A retry ends with its patience, and a
// connection that nobody takes is closed.
package remote

import (
	"context"
	"log/slog"
	"time"

	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

const firstPause = 20 * time.Millisecond

// Retry says how long a failing call is tried again.
type Retry struct {
	Patience time.Duration // counted from the first failure
	MaxPause time.Duration
	Logger   *slog.Logger // gets one warning, when the pauses have grown to MaxPause
	// Explain adds the server's address, and the options to check, to a failure.
	Explain func(error) error
}

// Do calls try until it succeeds or the patience is spent, and tells it when that call is the last.
// An error with a condition would come again, so it is returned at once and as it is.
func (r Retry) Do(ctx context.Context, try func(last bool) error) error {
	var deadline time.Time
	for pause, warned := min(firstPause, r.MaxPause), false; ; pause = min(2*pause, r.MaxPause) {
		last := !deadline.IsZero() && !time.Now().Before(deadline)
		err := try(last)
		switch {
		case err == nil || sqlerr.Condition(err) != "":
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case last:
			return r.Explain(err)
		case deadline.IsZero():
			deadline = time.Now().Add(r.Patience)
		case pause == r.MaxPause && !warned:
			r.Logger.Warn("trying again", "for", time.Until(deadline).Round(time.Second), "error", r.Explain(err))
			warned = true
		}
		select {
		case <-time.After(min(pause, time.Until(deadline))):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
