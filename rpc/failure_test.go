package rpc

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"testing"
	"time"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/faultnet"
)

func TestALostConnectionFailsPendingAsksAtOnce(t *testing.T) {
	s, c := server(t, nil), client(t, nil)
	arrived := make(chan Address, 1)
	s.addStuck("stuck", func(call *Call) { arrived <- call.From })
	ctx, cancel := context.WithTimeout(t.Context(), faultnet.Patience)
	defer cancel()
	pending := AskAsync[any](ctx, c.to(s, "stuck"), 0)
	s.Disconnect(<-arrived)
	_, err := pending.Wait()
	wantError(t, err, ErrDisconnected, s.Address().String())
	check(t, c.echo(s)) // over a new connection
	s.Close()
	wantError(t, c.echo(s), ErrDisconnected, "")
}

func TestACutStreamIsNotTakenForAWholeOne(t *testing.T) {
	for _, c := range []conf.Conf{nil, encrypted} {
		s, c := server(t, c), client(t, c)
		s.add("cut", Endpoint{Messages: []any{0}, Stream: func(_ context.Context, call *Call, w io.Writer) error {
			_, err := w.Write(pattern(streamBufferBytes))
			s.Disconnect(call.From)
			return err
		}})
		stream, err := c.to(s, "cut").Open(t.Context(), 0)
		if err == nil {
			_, err = io.ReadAll(stream)
			stream.Close()
		}
		wantError(t, err, ErrDisconnected, "")
	}
}

// A link stalls in the middle of a transfer. TestMain checks that no goroutine is left.
func TestStalledLink(t *testing.T) {
	t.Parallel()
	const size = 32 << 20 // more than windows and socket buffers hold
	begin := func(t *testing.T, serverTimeout, clientTimeout string) (s, c *testEnv, stream io.ReadCloser, resume func()) {
		s = server(t, encrypted.With(conf.Conf{"spark.rpc.io.connectionTimeout": serverTimeout}))
		c = client(t, encrypted.With(conf.Conf{"spark.rpc.io.connectionTimeout": clientTimeout}))
		check(t, c.echo(s))
		stream, err := c.to(s, "echo").Open(t.Context(), size)
		check(t, err)
		t.Cleanup(func() { stream.Close() })
		resume = c.net.Stall()
		t.Cleanup(resume)
		return s, c, stream, resume
	}
	t.Run("briefly: both ends finish", func(t *testing.T) {
		s, c, stream, resume := begin(t, "1min", "1min")
		pending := AskAsync[string](t.Context(), c.to(s, "echo"), "hello")
		time.AfterFunc(200*time.Millisecond, resume)
		got, err := io.ReadAll(stream)
		_, askErr := pending.Wait()
		if check(t, errors.Join(err, askErr)); !bytes.Equal(got, pattern(size)) {
			t.Error("the bytes differ")
		}
	})
	t.Run("for long: both ends fail", func(t *testing.T) {
		s, c, stream, resume := begin(t, "600ms", "600ms")
		wantError(t, c.echo(s), ErrDisconnected, "spark.rpc.io.connectionTimeout")
		_, err := io.ReadAll(stream)
		wantError(t, err, ErrDisconnected, "spark.rpc.io.connectionTimeout")
		s.wantRefusal(s.metrics.frames, "silent")
		faultnet.Eventually(t, "both ends let go", func() bool { return len(s.connections())+len(c.connections()) == 0 })
		resume()
		check(t, c.echo(s))
	})
	t.Run("past one end's timeout only: both ends fail", func(t *testing.T) {
		s, c, stream, resume := begin(t, "600ms", "1min")
		faultnet.Eventually(t, "the server lets go", func() bool { return len(s.connections()) == 0 })
		resume()
		_, err := io.ReadAll(stream)
		wantError(t, err, ErrDisconnected, "")
		faultnet.Eventually(t, "the client lets go", func() bool { return len(c.connections()) == 0 })
	})
}

// Pings from the peer keep arriving, so only yamux's write timeout can notice this stall.
func TestLinkStalledInOneDirection(t *testing.T) {
	t.Parallel()
	s := server(t, conf.Conf{"spark.rpc.io.connectionTimeout": "2s"})
	c := client(t, conf.Conf{"spark.rpc.io.connectionTimeout": "1s"})
	check(t, c.echo(s))
	resume := c.net.StallWrites()
	defer resume()
	wantError(t, c.echo(s), ErrDisconnected, "nothing could be written to "+s.Address().String())
	faultnet.Eventually(t, "both ends let go", func() bool { return len(s.connections())+len(c.connections()) == 0 })
}

func TestAThousandConnectionsAtOnce(t *testing.T) {
	s := server(t, encrypted)
	var ready, done sync.WaitGroup
	ready.Add(1)
	for range 1000 {
		c := client(t, encrypted)
		done.Go(func() {
			ready.Wait()
			if _, err := Ask[string](t.Context(), c.to(s, "echo"), "hello"); err != nil {
				t.Error(err)
			}
		})
	}
	ready.Done()
	done.Wait()
	if n := len(s.connections()); n != 1000 {
		t.Errorf("%d connections", n)
	}
}
