package rpc

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/faultnet"
)

func TestTimeoutsNameTheirSetting(t *testing.T) {
	s := server(t, nil)
	s.addStuck("stuck", func(*Call) {})
	mute, err := net.Listen("tcp", "127.0.0.1:0") // the kernel accepts for it, and then nothing happens
	check(t, err)
	defer mute.Close()
	ask := func(c *testEnv) error { _, err := Ask[any](t.Context(), c.to(s, "stuck"), 0); return err }
	lookup := func(c *testEnv) error { _, err := c.Lookup(t.Context(), "spark://x@"+mute.Addr().String()); return err }
	for _, tc := range []struct {
		set, controls string
		do            func(*testEnv) error
	}{
		{"spark.rpc.askTimeout", "spark.rpc.askTimeout", ask},
		{"spark.rpc.lookupTimeout", "spark.rpc.lookupTimeout", lookup},
		{"spark.rpc.io.connectionCreationTimeout", "spark.rpc.io.connectionCreationTimeout", lookup},
		{"spark.rpc.io.connectionTimeout", "spark.rpc.io.connectionCreationTimeout", lookup},
		{"spark.network.timeout", "spark.rpc.askTimeout", ask},
	} {
		settings, want := conf.Conf{tc.set: "50ms"}, "within 50ms; this timeout is controlled by "+tc.controls
		if tc.set != tc.controls {
			want += ", here taken from " + tc.set
		}
		if tc.set == "spark.network.timeout" {
			settings["spark.rpc.io.connectionTimeout"] = "1min"
		}
		c := client(t, settings)
		wantError(t, tc.do(c), ErrTimeout, want)
		if n := testutil.ToFloat64(c.metrics.timeouts.WithLabelValues(tc.controls)); n != 1 {
			t.Errorf("%s: %v timeouts are counted", tc.set, n)
		}
	}
}

func TestMessageMaxSize(t *testing.T) {
	small := conf.Conf{"spark.rpc.message.maxSize": "1"}
	for _, tc := range []struct{ client, server conf.Conf }{{small, nil}, {nil, small}} {
		s, c := server(t, tc.server), client(t, tc.client)
		s.add("big", Endpoint{Messages: []any{0}, ReceiveAndReply: func(context.Context, *Call) (any, error) { return pattern(1 << 20), nil }})
		_, err := Ask[[]byte](t.Context(), c.to(s, "echo"), pattern(1<<20))
		wantError(t, err, ErrTooLarge, "spark.rpc.message.maxSize (1 MiB)")
		_, err = Ask[[]byte](t.Context(), c.to(s, "big"), 0)
		wantError(t, err, ErrTooLarge, "spark.rpc.message.maxSize (1 MiB)")
		_, err = Ask[[]byte](t.Context(), c.to(s, "echo"), pattern(1<<20-5)) // with its MessagePack header, exactly 1 MiB
		check(t, err)
	}
}

func TestBackLogIsTheKernelsQueue(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the length of the queue is exact only on Linux")
	}
	s := server(t, conf.Conf{"spark.rpc.io.backLog": "3"})
	s.listener.mu.Lock() // the listener accepts one connection and then waits here
	defer s.listener.mu.Unlock()
	connected := 0
	for ; connected < 20; connected++ {
		socket, err := net.DialTimeout("tcp", s.Address().String(), 300*time.Millisecond)
		if err != nil {
			break
		}
		defer socket.Close()
	}
	if connected < 4 || connected > 6 {
		t.Errorf("%d connections got in", connected)
	}
}

// A crowd records how many goroutines were in visit at once.
type crowd struct {
	mu        sync.Mutex
	now, most int
}

func (c *crowd) visit() {
	c.add(1)
	time.Sleep(30 * time.Millisecond)
	c.add(-1)
}

func (c *crowd) add(n int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now += n
	c.most = max(c.most, c.now)
	return c.most
}

var decoding crowd

type slowToDecode struct{}

func (slowToDecode) EncodeMsgpack(e *msgpack.Encoder) error { return e.EncodeBool(true) }
func (*slowToDecode) DecodeMsgpack(d *msgpack.Decoder) error {
	decoding.visit()
	return d.Skip()
}

func askAll(t *testing.T, refs []Ref, message any) {
	var asks sync.WaitGroup
	for _, ref := range refs {
		asks.Go(func() {
			if _, err := Ask[slowToDecode](t.Context(), ref, message); err != nil {
				t.Error(err)
			}
		})
	}
	asks.Wait()
}

func TestThreadSettingsBoundTheirWork(t *testing.T) {
	const limit, askers = 3, 9
	var handling crowd
	reply := func(value any, visit func()) Endpoint {
		return Endpoint{Concurrent: true, Messages: []any{0, slowToDecode{}},
			ReceiveAndReply: func(context.Context, *Call) (any, error) { visit(); return value, nil }}
	}
	var toServer, fromClient, toHandlers []Ref
	s := server(t, conf.Conf{"spark.rpc.io.serverThreads": "3", "spark.rpc.netty.dispatcher.numThreads": "3"})
	c := client(t, conf.Conf{"spark.rpc.io.clientThreads": "3"})
	s.add("quick", reply(nil, func() {}))
	slow := []Ref{s.add("slow0", reply(nil, handling.visit)), s.add("slow1", reply(nil, handling.visit))}
	for i := range askers {
		other := server(t, nil)
		other.add("quick", reply(slowToDecode{}, func() {}))
		toServer, fromClient = append(toServer, other.to(s, "quick")), append(fromClient, c.to(other, "quick"))
		toHandlers = append(toHandlers, slow[i%2])
	}
	for name, tc := range map[string]struct {
		refs    []Ref
		message any
		crowd   *crowd
	}{"server": {toServer, slowToDecode{}, &decoding}, "client": {fromClient, 0, &decoding}, "dispatcher": {toHandlers, 0, &handling}} {
		tc.crowd.most = 0
		faultnet.Eventually(t, name+" threads are all used", func() bool { askAll(t, tc.refs, tc.message); return tc.crowd.add(0) >= limit })
		if most := tc.crowd.add(0); most != limit {
			t.Errorf("%s: %d at once", name, most)
		}
	}
}

func TestAHandlerThatAsksLendsItsTurn(t *testing.T) {
	s := server(t, conf.Conf{"spark.rpc.netty.dispatcher.numThreads": "1", "spark.rpc.askTimeout": "20s"})
	outer := s.add("outer", Endpoint{Messages: []any{""}, ReceiveAndReply: func(ctx context.Context, call *Call) (any, error) {
		if _, err := AskAsync[string](ctx, s.to(s, "echo"), call.Message).Wait(); err != nil {
			return nil, err
		}
		return Ask[string](ctx, s.to(s, "echo"), call.Message)
	}})
	if got, err := Ask[string](t.Context(), outer, "through"); got != "through" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestSecretSources(t *testing.T) {
	s := server(t, encrypted)
	without := encrypted.With(conf.Conf{"spark.authenticate.secret": ""})
	file := filepath.Join(t.TempDir(), "secret")
	check(t, os.WriteFile(file, []byte("\ufeffcorrect horse\r\n"), 0o600))
	check(t, client(t, without.With(conf.Conf{"spark.authenticate.secret.file": file})).echo(s))
	t.Setenv("_SPARK_AUTH_SECRET", "correct horse")
	check(t, client(t, without).echo(s))
}

func TestBadSettingsAreRefused(t *testing.T) {
	t.Setenv("_SPARK_AUTH_SECRET", "")
	for want, c := range map[string]conf.Conf{
		"there is no secret":                   {"spark.authenticate": "true"},
		"needs spark.authenticate=true":        {"spark.network.crypto.enabled": "true"},
		"spark.network.crypto.enabled=true in": {"spark.authenticate.enableSaslEncryption": "true"},
		"spark.authenticate.secret.file: open": {"spark.authenticate": "true", "spark.authenticate.secret.file": filepath.Join(t.TempDir(), "absent")},
		`bad value "soon"`:                     {"spark.rpc.askTimeout": "soon"},
	} {
		if _, err := NewEnv(Config{Settings: c}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOpenListenerWarns(t *testing.T) {
	for _, tc := range []struct {
		ip       net.IP
		settings conf.Conf
		warns    bool
	}{{net.IPv4zero, nil, true}, {net.IPv4zero, authenticated, false}, {net.IPv4(127, 0, 0, 1), nil, false}} {
		e := client(t, tc.settings)
		e.warnIfOpen(&net.TCPAddr{IP: tc.ip, Port: 1})
		if e.log.Has("beyond loopback without authentication") != tc.warns {
			t.Errorf("%v with %v: warns is not %v", tc.ip, tc.settings, tc.warns)
		}
	}
	s := server(t, nil)
	if _, err := NewEnv(Config{Listen: true, Port: s.Address().Port}); errors.Unwrap(err) == nil {
		t.Errorf("a port in use: %v", err)
	}
}
