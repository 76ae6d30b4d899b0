package remote

import (
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

func TestRetryEndsWithItsPatience(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		retry := Retry{time.Minute, time.Second, slog.New(slog.DiscardHandler), func(err error) error { return fmt.Errorf("at host: %w", err) }}
		start, lasts := time.Now(), 0
		err := retry.Do(t.Context(), func(last bool) error {
			if last {
				lasts++
			}
			return errors.New("down")
		})
		if fmt.Sprint(err) != "at host: down" || lasts != 1 || time.Since(start) != time.Minute {
			t.Errorf("got %v after %v, with %d last tries", err, time.Since(start), lasts)
		}
		refused := sqlerr.New("REFUSED", "No.")
		if err := retry.Do(t.Context(), func(bool) error { return refused }); !errors.Is(err, refused) || time.Since(start) != time.Minute {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}

type connection struct{ closed atomic.Bool }

func (c *connection) Close() { c.closed.Store(true) }

func TestPoolClosesOnlyWhatStaysIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pool Pool[*connection]
		taken, left := &connection{}, &connection{}
		pool.Put("a", taken)
		pool.Put("b", left)
		if got, _ := pool.Take("a"); got != taken {
			t.Error("took the connection of another key")
		}
		time.Sleep(2 * maxIdle)
		if _, ok := pool.Take("b"); ok || !left.closed.Load() || taken.closed.Load() {
			t.Errorf("found %v; closed: the idle one %v, the taken one %v", ok, left.closed.Load(), taken.closed.Load())
		}
	})
}
