package rpc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/faultnet"
)

// TestMain fails if any test leaves a goroutine of this package or of yamux behind.
func TestMain(m *testing.M) {
	status := m.Run()
	for deadline := time.Now().Add(faultnet.Patience); status == 0; time.Sleep(10 * time.Millisecond) {
		stacks := make([]byte, 1<<20)
		_, others, _ := bytes.Cut(stacks[:runtime.Stack(stacks, true)], []byte("\n\n"))
		if !bytes.Contains(others, []byte("gnista/rpc.")) && !bytes.Contains(others, []byte("yamux.")) {
			break
		}
		if time.Now().After(deadline) {
			fmt.Printf("goroutines are left:\n%s\n", others)
			status = 1
		}
	}
	os.Exit(status)
}

var (
	authenticated = conf.Conf{"spark.authenticate": "true", "spark.authenticate.secret": "correct horse"}
	encrypted     = authenticated.With(conf.Conf{"spark.network.crypto.enabled": "true"})
	modes         = map[string]conf.Conf{
		"clear": nil, "authenticated": authenticated, "encrypted": encrypted,
		"engine 1": encrypted.With(conf.Conf{"spark.network.crypto.authEngineVersion": "1"}),
	}
)

type testEnv struct {
	*Env
	t   testing.TB
	net faultnet.Network
	log faultnet.Log
}

func newTestEnv(t testing.TB, cfg Config) *testEnv {
	t.Helper()
	e := &testEnv{t: t}
	cfg.Logger, cfg.Dial = e.log.Logger(), e.net.Dial
	var err error
	e.Env, err = NewEnv(cfg)
	check(t, err)
	t.Cleanup(func() { e.Close() })
	return e
}

func client(t testing.TB, c conf.Conf) *testEnv { return newTestEnv(t, Config{Settings: c}) }

// server returns a listening Env with the endpoint "echo".
func server(t testing.TB, c conf.Conf) *testEnv {
	e := newTestEnv(t, Config{Listen: true, Settings: c})
	e.add("echo", Endpoint{
		Messages:        []any{"", []byte{}, 0},
		ReceiveAndReply: func(_ context.Context, call *Call) (any, error) { return call.Message, nil },
		Stream: func(_ context.Context, call *Call, w io.Writer) error {
			_, err := w.Write(pattern(call.Message.(int)))
			return err
		},
	})
	return e
}

func pattern(n int) []byte { return bytes.Repeat([]byte("0123456789abcdefg"), n/17+1)[:n] }

func (e *testEnv) add(name string, endpoint Endpoint) Ref {
	ref, err := e.Register(name, endpoint)
	check(e.t, err)
	return ref
}

// addStuck adds an endpoint whose handlers wait until release is called or the Env closes.
func (e *testEnv) addStuck(name string, handle func(*Call)) (release func()) {
	ctx, release := context.WithCancel(e.ctx)
	e.add(name, Endpoint{
		Messages:        []any{"", 0, numbered{}},
		Receive:         func(_ context.Context, call *Call) error { <-ctx.Done(); handle(call); return nil },
		ReceiveAndReply: func(_ context.Context, call *Call) (any, error) { handle(call); <-ctx.Done(); return nil, nil },
	})
	return release
}

type numbered struct {
	Sender, N int
	Padding   []byte
}

func (e *testEnv) to(other *testEnv, name string) Ref { return e.Ref(other.Address(), name) }

func (e *testEnv) echo(other *testEnv) error {
	ctx, cancel := context.WithTimeout(e.t.Context(), faultnet.Patience)
	defer cancel()
	reply, err := Ask[string](ctx, e.to(other, "echo"), "hello")
	if err == nil && reply != "hello" {
		err = fmt.Errorf("the echo is %q", reply)
	}
	return err
}

// wantRefusal waits until e has counted and logged a refusal.
func (e *testEnv) wantRefusal(counters *prometheus.CounterVec, reason string) {
	e.t.Helper()
	faultnet.Eventually(e.t, "a refusal for "+reason, func() bool {
		return testutil.ToFloat64(counters.WithLabelValues(reason)) > 0 && e.log.Has("reason="+reason)
	})
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err, class error, text string) {
	t.Helper()
	if !errors.Is(err, class) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v\nwant %v with %q", err, class, text)
	}
}

// bothWays runs test with a sender in the server's own Env, and with one in another.
func bothWays(t *testing.T, c conf.Conf, test func(t *testing.T, from, to *testEnv)) {
	t.Run("local", func(t *testing.T) { s := server(t, c); test(t, s, s) })
	t.Run("remote", func(t *testing.T) { s := server(t, c); test(t, client(t, c), s) })
}
