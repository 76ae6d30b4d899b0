// Package heartbeat tells live members of a cluster from silent ones.
//
// Invariant: a member that the Detector has expired stays fenced, whatever it sends later; and a
// sender stops on its own once it has gone unanswered for as long as expiry takes.
package heartbeat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// beatsPerTimeout is the fewest beats sent within a timeout, so that one late beat evicts nobody.
const beatsPerTimeout = 3

// ErrFenced is the answer to a member that has been given up. It must stop working.
var ErrFenced = errors.New("the cluster has given this member up")

// Detector is the failure detector. It has no clock of its own and is not safe for concurrent use.
type Detector[ID cmp.Ordered] struct {
	timeout   time.Duration
	deadlines map[ID]time.Time
}

// NewDetector returns a detector that expires members after timeout without a beat.
func NewDetector[ID cmp.Ordered](timeout time.Duration) *Detector[ID] {
	return &Detector[ID]{timeout, map[ID]time.Time{}}
}

// Add starts to watch a member. An ID is never added twice.
func (d *Detector[ID]) Add(id ID, now time.Time) { d.deadlines[id] = now.Add(d.timeout) }

// Remove fences a member.
func (d *Detector[ID]) Remove(id ID) { delete(d.deadlines, id) }

// Beat records a sign of life. It returns false if the member is fenced.
func (d *Detector[ID]) Beat(id ID, now time.Time) bool {
	_, live := d.deadlines[id]
	if live {
		d.Add(id, now)
	}
	return live
}

// Expire fences the members that have been silent for the timeout and returns them in order,
// with the time at which to call it again.
func (d *Detector[ID]) Expire(now time.Time) (expired []ID, next time.Time) {
	next = now.Add(d.timeout)
	for id, deadline := range d.deadlines {
		if !deadline.After(now) {
			expired = append(expired, id)
			d.Remove(id)
		} else if deadline.Before(next) {
			next = deadline
		}
	}
	slices.Sort(expired)
	return expired, next
}

// Send calls beat every interval until ctx ends, beat reports that the member is not live, or none
// has succeeded for timeout. It returns why it stopped. No beat outlasts the session that it renews.
func Send(ctx context.Context, interval, timeout time.Duration, beat func(context.Context) (live bool, err error)) error {
	ticker := time.NewTicker(max(min(interval, timeout/beatsPerTimeout), time.Millisecond))
	defer ticker.Stop()
	for deadline := time.Now().Add(timeout); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		}
		sent := time.Now()
		session, cancel := context.WithDeadline(ctx, deadline)
		live, err := beat(session)
		cancel()
		switch {
		case err == nil && !live:
			return ErrFenced
		case err == nil:
			deadline = sent.Add(timeout)
		case !time.Now().Before(deadline):
			return fmt.Errorf("no heartbeat was answered for %v: %w", timeout, err)
		}
	}
}
