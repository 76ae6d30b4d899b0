package heartbeat

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestDetectorFencesForGood(t *testing.T) {
	at := func(seconds int64) time.Time { return time.Unix(seconds, 0) }
	d := NewDetector[string](10 * time.Second)
	d.Add("b", at(0))
	d.Add("a", at(0))
	d.Add("live", at(0))
	d.Beat("live", at(4))
	if expired, next := d.Expire(at(9)); expired != nil || next != at(10) {
		t.Errorf("at 9: %v, next %v", expired, next)
	}
	if expired, next := d.Expire(at(10)); !slices.Equal(expired, []string{"a", "b"}) || next != at(14) {
		t.Errorf("at 10: %v, next %v", expired, next)
	}
	if d.Beat("a", at(11)) || !d.Beat("live", at(11)) {
		t.Error("a late beat revived a member, or a timely one did not count")
	}
}

func TestSendStops(t *testing.T) {
	for name, tc := range map[string]struct {
		third func(context.Context) (bool, error)
		want  error
		after time.Duration
	}{
		"when fenced": {func(context.Context) (bool, error) { return false, nil }, ErrFenced, 30 * time.Second},
		"when unanswered for the timeout": {
			func(ctx context.Context) (bool, error) { <-ctx.Done(); return false, ctx.Err() }, context.DeadlineExceeded, 50 * time.Second,
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			start, beats := time.Now(), 0
			err := Send(t.Context(), time.Hour, 30*time.Second, func(ctx context.Context) (bool, error) {
				if beats++; beats == 1 {
					return false, errors.New("one failure is borne")
				} else if beats == 2 {
					return true, nil
				}
				return tc.third(ctx)
			})
			if !errors.Is(err, tc.want) || time.Since(start) != tc.after {
				t.Errorf("%s: %v after %v", name, err, time.Since(start))
			}
		})
	}
}
