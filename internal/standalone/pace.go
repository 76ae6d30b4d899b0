package standalone

import (
	"cmp"
	"context"
	"time"
)

// Sleep waits, and reports whether ctx has lasted.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Signal leaves a token in a channel with room for one.
func Signal(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}

// BeatSpacing returns the time between heartbeats under a lease, which is 0 while it is not known.
func BeatSpacing(lease time.Duration) time.Duration {
	return min(cmp.Or(lease, time.Second)/10, time.Second)
}

// BeatPatience returns how long one master is waited for: a part of the lease, so that another can be tried within it.
func BeatPatience(lease time.Duration) time.Duration {
	return min(cmp.Or(lease/4, probeTimeout), probeTimeout)
}
