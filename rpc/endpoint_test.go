package rpc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/faultnet"
)

func TestMessagesAndStreamsOfEverySize(t *testing.T) {
	for name, c := range modes {
		t.Run(name, func(t *testing.T) {
			bothWays(t, c, func(t *testing.T, from, to *testEnv) {
				for _, size := range []int{0, 1, smallWriteBytes, frameBufferBytes + 1, streamBufferBytes, maxRecordBytes + 1, 3<<20 + 1} {
					reply, err := Ask[[]byte](t.Context(), from.to(to, "echo"), pattern(size))
					check(t, err)
					stream, err := from.to(to, "echo").Open(t.Context(), size)
					check(t, err)
					streamed, err := io.ReadAll(stream)
					check(t, errors.Join(err, stream.Close()))
					if !bytes.Equal(reply, pattern(size)) || !bytes.Equal(streamed, pattern(size)) {
						t.Errorf("%d bytes came back as %d and %d", size, len(reply), len(streamed))
					}
				}
			})
		})
	}
}

func TestEachSendersOrderIsKept(t *testing.T) {
	bothWays(t, nil, func(t *testing.T, from, to *testEnv) {
		var next [8]int // unguarded: the race detector sees it if handlers overlap
		receive := func(_ context.Context, call *Call) error {
			m := call.Message.(numbered)
			if m.N != next[m.Sender] {
				t.Errorf("sender %d: got %d before %d", m.Sender, m.N, next[m.Sender])
			}
			next[m.Sender]++
			return nil
		}
		to.add("counter", Endpoint{
			Messages: []any{numbered{}}, Receive: receive,
			ReceiveAndReply: func(ctx context.Context, call *Call) (any, error) {
				return call.Message.(numbered).N, receive(ctx, call)
			},
		})
		var senders sync.WaitGroup
		for sender := range next {
			senders.Go(func() {
				ref, last := from.to(to, "counter"), (*Future[int])(nil)
				for n := 0; n < 2000; n += 2 {
					if err := ref.Send(t.Context(), numbered{Sender: sender, N: n}); err != nil {
						t.Error(err)
					}
					last = AskAsync[int](t.Context(), ref, numbered{Sender: sender, N: n + 1})
				}
				if n, err := last.Wait(); n != 1999 || err != nil {
					t.Errorf("got %d, %v", n, err)
				}
			})
		}
		senders.Wait()
	})
}

func TestLifecycle(t *testing.T) {
	s, c := server(t, nil), client(t, nil)
	events := make(chan string, 10)
	var peer Address
	s.add("watcher", Endpoint{
		Messages:       []any{""},
		OnStart:        func(_ context.Context, self Ref) { events <- "start " + self.Name() },
		OnConnected:    func(from Address) { peer = from; events <- "connected" },
		Receive:        func(_ context.Context, call *Call) error { panic(fmt.Sprint(call.Message, call.From == peer)) },
		OnError:        func(err error) { events <- strings.Split(err.Error(), "\n")[0] },
		OnDisconnected: func(from Address, _ error) { events <- fmt.Sprint("disconnected ", from == peer); s.Stop("watcher") },
		OnStop:         func() { close(events) },
	})
	check(t, c.to(s, "watcher").Send(t.Context(), "last words "))
	c.Close()
	var got []string
	for event := range events {
		got = append(got, event)
	}
	if want := []string{"start watcher", "connected", "panic: last words true", "disconnected true"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	wantError(t, c.echo(s), ErrClosed, "")
}

func TestErrorsKeepTheirClass(t *testing.T) {
	errBusy := &Error{Class: "BUSY", Message: "busy"}
	bothWays(t, nil, func(t *testing.T, from, to *testEnv) {
		fail := func(_ context.Context, call *Call) error {
			switch call.Message {
			case "classed":
				return fmt.Errorf("try later: %w", errBusy)
			case "plain":
				return &fs.PathError{Op: "open", Path: "x", Err: os.ErrNotExist}
			}
			panic("boom")
		}
		to.add("failing", Endpoint{
			Messages: []any{""}, Receive: fail,
			ReceiveAndReply: func(ctx context.Context, call *Call) (any, error) { return nil, fail(ctx, call) },
			Stream: func(ctx context.Context, call *Call, w io.Writer) error {
				_, _ = io.WriteString(w, "part")
				return fail(ctx, call)
			},
		})
		ref := from.to(to, "failing")
		for message, want := range map[string]*Error{
			"classed": {"BUSY", "try later: busy"}, "plain": {"*fs.PathError", "open x"}, "panic": {ErrPanic.Class, "endpoint_test.go"},
		} {
			_, err := Ask[string](t.Context(), ref, message)
			wantError(t, err, want, want.Message)
			stream, err := ref.Open(t.Context(), message)
			check(t, err)
			part, err := io.ReadAll(stream)
			stream.Close()
			wantError(t, err, want, want.Message)
			if string(part) != "part" {
				t.Errorf("before the error came %q", part)
			}
		}
		check(t, ref.Send(t.Context(), "classed"))
		faultnet.Eventually(t, "a send's error is logged", func() bool { return to.log.Has("try later: busy") })

		_, err := Ask[string](t.Context(), ref, 1.5)
		wantError(t, err, ErrBadMessage, "does not accept")
		_, err = Ask[numbered](t.Context(), from.to(to, "echo"), "not a struct")
		wantError(t, err, ErrBadMessage, "numbered")
		_, err = Ask[string](t.Context(), from.to(to, "absent"), "")
		wantError(t, err, ErrNoEndpoint, "absent")
		check(t, from.echo(to))
	})
}

func TestLookup(t *testing.T) {
	s, c := server(t, nil), client(t, nil)
	uri := "spark://echo@" + s.Address().String()
	if ref, err := c.Lookup(t.Context(), uri); err != nil || ref.String() != uri {
		t.Errorf("got %v, %v", ref, err)
	}
	if ref, err := s.Lookup(t.Context(), "echo"); err != nil || ref != s.to(s, "echo") {
		t.Errorf("got %v, %v", ref, err)
	}
	s.Stop("echo")
	_, err := c.Lookup(t.Context(), uri)
	wantError(t, err, ErrNoEndpoint, uri)
	for _, bad := range []string{"", "echo@host:1", "spark://host:1", "spark://echo@host", "spark://echo@host:0", "spark://echo@host:1/x", "spark://@host:1"} {
		if _, _, err := ParseURI(bad); err == nil {
			t.Errorf("%q passed", bad)
		}
	}
	if name, at, err := ParseURI("spark://a@[::1]:7"); name != "a" || at != (Address{"::1", 7}) || err != nil {
		t.Errorf("got %s, %v, %v", name, at, err)
	}
}

type introduction struct{ Who, Nobody Ref }

func TestRefsTravel(t *testing.T) {
	s, third, c := server(t, encrypted), server(t, encrypted), client(t, encrypted)
	var back Ref
	s.add("relay", Endpoint{Messages: []any{introduction{}}, ReceiveAndReply: func(ctx context.Context, call *Call) (any, error) {
		back = call.Message.(introduction).Who
		_, err := Ask[string](ctx, back, "hello")
		return call.Message, err
	}})
	mine := c.add("mine", Endpoint{Messages: []any{""},
		ReceiveAndReply: func(context.Context, *Call) (any, error) { return "hi", nil },
		Stream:          func(_ context.Context, _ *Call, w io.Writer) error { _, err := io.WriteString(w, "bytes"); return err },
	})
	for _, ref := range []Ref{c.to(third, "echo"), mine} {
		if got, err := Ask[introduction](t.Context(), c.to(s, "relay"), introduction{Who: ref}); err != nil || got != (introduction{Who: ref}) {
			t.Fatalf("%v came back as %v, %v", ref, got, err)
		}
	}
	stream, err := back.Open(t.Context(), "")
	check(t, err)
	defer stream.Close()
	if got, err := io.ReadAll(stream); string(got) != "bytes" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	wantError(t, s.to(third, "echo").Send(t.Context(), introduction{Who: back}), ErrBadMessage, "cannot be passed on")
	c.Close()
	_, err = Ask[string](t.Context(), back, "anyone?")
	wantError(t, err, ErrDisconnected, "")
}

func TestReplyLater(t *testing.T) {
	bothWays(t, nil, func(t *testing.T, from, to *testEnv) {
		var waiting func(any, error)
		to.add("pairs", Endpoint{Messages: []any{""}, ReceiveAndReply: func(_ context.Context, call *Call) (any, error) {
			if waiting == nil {
				waiting = call.ReplyLater()
				return "ignored", nil
			}
			waiting(call.Message, nil)
			waiting("twice", nil)
			return nil, nil
		}})
		first := AskAsync[string](t.Context(), from.to(to, "pairs"), "first")
		_, err := Ask[string](t.Context(), from.to(to, "pairs"), "second")
		check(t, err)
		if got, err := first.Wait(); got != "second" || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func TestFullQueuesPushBackOnTheirOwnSendersOnly(t *testing.T) {
	t.Parallel()
	bothWays(t, conf.Conf{"spark.rpc.askTimeout": "500ms"}, func(t *testing.T, from, to *testEnv) {
		var handled atomic.Int64
		release := to.addStuck("slow", func(call *Call) {
			if n := call.Message.(numbered).N; int64(n) != handled.Add(1)-1 {
				t.Errorf("%d is out of order", n)
			}
		})
		var err error
		sent := 0
		for ; sent < 10*maxInboxMessages; sent++ {
			if err = from.to(to, "slow").Send(t.Context(), numbered{N: sent, Padding: make([]byte, 1000)}); err != nil {
				break
			}
		}
		wantError(t, err, ErrTimeout, "no room in the queue to spark://slow@")
		check(t, from.echo(to))
		want := fmt.Sprintf(`# HELP gnista_rpc_inbox_messages Messages that wait for their handler.
# TYPE gnista_rpc_inbox_messages gauge
gnista_rpc_inbox_messages{endpoint="RpcEndpointVerifier",env="rpc"} 0
gnista_rpc_inbox_messages{endpoint="echo",env="rpc"} 0
gnista_rpc_inbox_messages{endpoint="slow",env="rpc"} %d
`, maxInboxMessages)
		check(t, testutil.CollectAndCompare(to.Metrics(), strings.NewReader(want), "gnista_rpc_inbox_messages"))
		release()
		faultnet.Eventually(t, "all that was queued is handled", func() bool { return handled.Load() == int64(sent) })
	})
}

func TestManyEndpointsShareLanes(t *testing.T) {
	s, c := server(t, nil), client(t, nil)
	for i := range 3 * maxLanes {
		name := fmt.Sprint("e", i)
		s.add(name, Endpoint{Messages: []any{0}, ReceiveAndReply: func(context.Context, *Call) (any, error) { return name, nil }})
		if got, err := Ask[string](t.Context(), c.to(s, name), 0); got != name || err != nil {
			t.Fatalf("got %q, %v", got, err)
		}
	}
	if n := s.connections()[0].session.NumStreams(); n != maxLanes {
		t.Errorf("%d streams", n)
	}
	if n := testutil.CollectAndCount(c.Metrics(), "gnista_rpc_ask_duration_seconds"); n != maxEndpointLabels+1 {
		t.Errorf("%d series", n)
	}
	if problems, err := testutil.CollectAndLint(c.Metrics()); problems != nil || err != nil {
		t.Error(problems, err)
	}
}

func TestConcurrentStreamsDoNotMix(t *testing.T) {
	s, c := server(t, nil), client(t, nil)
	content := func(n int) []byte { return bytes.Repeat([]byte{byte(n), 0, 1}, 10_000*n) }
	s.add("blocks", Endpoint{Messages: []any{0}, Stream: func(_ context.Context, call *Call, w io.Writer) error {
		_, err := w.Write(content(call.Message.(int)))
		return err
	}})
	const readers = 4
	var all sync.WaitGroup
	for reader := range readers {
		all.Go(func() {
			for n := reader; n < 60; n += readers {
				stream, err := c.to(s, "blocks").Open(t.Context(), n)
				if err != nil {
					t.Error(err)
					return
				}
				if got, err := io.ReadAll(stream); err != nil || !bytes.Equal(got, content(n)) {
					t.Errorf("block %d: %d bytes, %v", n, len(got), err)
				}
				stream.Close()
			}
		})
	}
	all.Wait()
	if n := len(c.connections()[0].spare); n < 1 || n > readers {
		t.Errorf("%d yamux streams are kept for reuse", n)
	}
}

func TestAnAbandonedStreamStopsItsHandler(t *testing.T) {
	bothWays(t, nil, func(t *testing.T, from, to *testEnv) {
		ended := make(chan error)
		to.add("endless", Endpoint{Messages: []any{0}, Stream: func(ctx context.Context, _ *Call, w io.Writer) (err error) {
			for err == nil {
				_, err = w.Write(make([]byte, 100_000))
			}
			<-ctx.Done()
			ended <- err
			return err
		}})
		for _, byContext := range []bool{false, true} {
			ctx, cancel := context.WithCancel(t.Context())
			stream, err := from.to(to, "endless").Open(ctx, 0)
			check(t, err)
			_, err = io.CopyN(io.Discard, stream, 1000)
			check(t, err)
			if byContext {
				cancel()
				_, err = io.Copy(io.Discard, stream)
				wantError(t, err, context.Canceled, "")
			}
			stream.Close()
			<-ended
			cancel()
		}
		for _, c := range to.connections() {
			faultnet.Eventually(t, "the streams are freed", func() bool { return c.session.NumStreams() == 0 })
		}
	})
}
