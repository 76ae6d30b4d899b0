package rpc

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/faultnet"
)

func TestMismatchedPeersAreRefused(t *testing.T) {
	for name, tc := range map[string]struct {
		server, client conf.Conf
		reason, text   string
	}{
		"wrong secret":          {encrypted, encrypted.With(conf.Conf{"spark.authenticate.secret": "guess"}), "secret", "different secrets"},
		"client without auth":   {authenticated, nil, "downgrade", "spark.authenticate is false here but true at the peer"},
		"server without auth":   {nil, authenticated, "downgrade", "spark.authenticate is true here but false at the peer"},
		"client without crypto": {encrypted, authenticated, "downgrade", "spark.network.crypto.enabled is false here"},
		"server without crypto": {authenticated, encrypted, "downgrade", "spark.network.crypto.enabled is true here"},
		"engine":                {encrypted, modes["engine 1"], "engine_version", "authEngineVersion is 1 here but 2 at the peer"},
	} {
		t.Run(name, func(t *testing.T) {
			s, c := server(t, tc.server), client(t, tc.client)
			var connected atomic.Bool
			s.add("watcher", Endpoint{OnConnected: func(Address) { connected.Store(true) }})
			wantError(t, c.echo(s), ErrRefused, tc.text)
			s.wantRefusal(s.metrics.handshakes, tc.reason)
			c.wantRefusal(c.metrics.handshakes, tc.reason)
			if connected.Load() || s.log.Has("correct horse") || c.log.Has("correct horse") {
				t.Error("an endpoint heard of the stranger, or the secret was logged")
			}
			check(t, client(t, tc.server).echo(s))
		})
	}
}

func TestWhatIsOnTheWire(t *testing.T) {
	for name, settings := range modes {
		s, c := server(t, settings), client(t, settings)
		c.net.Record = true
		check(t, c.echo(s))
		if c.net.Carried("correct horse") || c.net.Carried("hello") == c.encrypt {
			t.Errorf("%s: the secret is on the wire, or the message is not as it should be", name)
		}
	}
}

func TestEveryBitOfTheHelloIsProtected(t *testing.T) {
	s := server(t, encrypted)
	for bit := range 8 * len(hello{}) {
		c := client(t, encrypted)
		c.net.Edit(func(p []byte, to net.Conn) {
			if bytes.HasPrefix(p, []byte(magic)) {
				p[bit/8] ^= 1 << (bit % 8)
			}
			_, _ = to.Write(p)
		})
		if c.echo(s) == nil {
			t.Fatalf("bit %d could be changed", bit)
		}
	}
}

// Two ends that differ in encryption are each shown a hello that agrees with theirs.
func TestADowngradeByAManInTheMiddleFails(t *testing.T) {
	s := server(t, authenticated)
	middle := rawServer(t, func(toClient net.Conn) {
		toServer, err := net.Dial("tcp", s.Address().String())
		if err != nil {
			return
		}
		defer toServer.Close()
		pass := func(from, to net.Conn) {
			var h hello
			_, _ = io.ReadFull(from, h[:])
			h[5] ^= flagEncrypt
			_, _ = io.Copy(to, io.MultiReader(bytes.NewReader(h[:]), from))
		}
		go pass(toClient, toServer)
		pass(toServer, toClient)
	})
	_, err := Ask[string](t.Context(), client(t, encrypted).Ref(middle, "echo"), "hello")
	wantError(t, err, ErrRefused, "changed on its way")
	s.wantRefusal(s.metrics.handshakes, "secret")
}

func TestAServerMustProveItselfToo(t *testing.T) {
	mirror := rawServer(t, func(socket net.Conn) { _, _ = io.Copy(socket, socket) })
	_, err := Ask[string](t.Context(), client(t, authenticated).Ref(mirror, "echo"), "hello")
	wantError(t, err, ErrRefused, "authentication failed")
}

func rawServer(t *testing.T, serve func(net.Conn)) Address {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { l.Close() })
	go func() {
		if socket, err := l.Accept(); err == nil {
			defer socket.Close()
			serve(socket)
		}
	}()
	address, _ := parseAddress(l.Addr().String())
	return address
}

func rawClient(t *testing.T, s *testEnv, says []byte) net.Conn {
	socket, err := net.Dial("tcp", s.Address().String())
	check(t, err)
	t.Cleanup(func() { socket.Close() })
	_, err = socket.Write(says)
	check(t, err)
	return socket
}

func wantClosed(t *testing.T, socket net.Conn) {
	t.Helper()
	check(t, socket.SetDeadline(time.Now().Add(faultnet.Patience)))
	if _, err := io.Copy(io.Discard, socket); os.IsTimeout(err) {
		t.Fatal("the connection is still open")
	}
}

func TestAReplayedSessionIsRefused(t *testing.T) {
	s, c := server(t, authenticated), client(t, authenticated)
	var session []byte
	c.net.Edit(func(p []byte, to net.Conn) {
		session = append(session, p...)
		_, _ = to.Write(p)
	})
	check(t, c.echo(s))
	c.Close()
	wantClosed(t, rawClient(t, s, session))
	s.wantRefusal(s.metrics.handshakes, "secret")
}

func TestStrangers(t *testing.T) {
	t.Parallel()
	s := server(t, encrypted.With(conf.Conf{"spark.network.auth.rpcTimeout": "500ms"}))
	wantClosed(t, rawClient(t, s, []byte("GET / HTTP/1.1\r\n")))
	s.wantRefusal(s.metrics.handshakes, "protocol")
	silent, halfway := rawClient(t, s, nil), rawClient(t, s, []byte(magic))
	check(t, client(t, encrypted).echo(s))
	wantClosed(t, silent)
	wantClosed(t, halfway)
	s.wantRefusal(s.metrics.handshakes, "timeout")
	if !s.log.Has("spark.network.auth.rpcTimeout") {
		t.Error("the log does not name the setting")
	}
}

func TestSilentStrangersCannotLockOthersOut(t *testing.T) {
	s := server(t, encrypted.With(conf.Conf{"spark.rpc.io.backLog": "0"}))
	oldest := rawClient(t, s, nil)
	for range maxStrangers {
		rawClient(t, s, nil)
	}
	wantClosed(t, oldest)
	s.wantRefusal(s.metrics.handshakes, "overload")
	check(t, client(t, encrypted).echo(s))
}

func TestTamperedRecordsAreRefused(t *testing.T) {
	var held []byte
	for name, tc := range map[string]struct {
		edit      func(p []byte, to net.Conn) []byte
		reason    string
		delivered int64
	}{
		"changed":   {func(p []byte, _ net.Conn) []byte { p[len(p)/2] ^= 1; return p }, "bad_record", 0},
		"oversized": {func(p []byte, _ net.Conn) []byte { p[0] = 0xff; return p }, "bad_record", 0},
		"replayed":  {func(p []byte, _ net.Conn) []byte { return slices.Concat(p, p) }, "bad_record", 1},
		"reordered": {func(p []byte, _ net.Conn) []byte {
			if held == nil {
				held = p
				return nil
			}
			return slices.Concat(p, held)
		}, "bad_record", 0},
		"cut": {func(p []byte, to net.Conn) []byte {
			_, _ = to.Write(p[:len(p)-1])
			_ = to.(*net.TCPConn).CloseWrite()
			return nil
		}, "cut_record", 0},
	} {
		t.Run(name, func(t *testing.T) {
			s, c, bystander := server(t, encrypted), client(t, encrypted), client(t, encrypted)
			var delivered atomic.Int64
			gone := make(chan error, 2)
			s.add("counter", Endpoint{
				Messages: []any{0}, OnDisconnected: func(_ Address, cause error) { gone <- cause },
				ReceiveAndReply: func(_ context.Context, call *Call) (any, error) { return delivered.Add(int64(call.Message.(int))), nil },
			})
			_, err := Ask[int](t.Context(), c.to(s, "counter"), 0)
			check(t, err)
			check(t, bystander.echo(s))
			written := make(chan struct{}, 10)
			c.net.Edit(func(p []byte, to net.Conn) {
				_, _ = to.Write(tc.edit(p, to))
				written <- struct{}{}
			})
			AskAsync[int](t.Context(), c.to(s, "counter"), 1)
			if <-written; name == "reordered" {
				AskAsync[int](t.Context(), c.to(s, "counter"), 1)
			}
			wantError(t, <-gone, ErrDisconnected, "an encrypted record from")
			s.wantRefusal(s.metrics.frames, tc.reason)
			if delivered.Load() != tc.delivered {
				t.Errorf("%d messages were handled", delivered.Load())
			}
			check(t, bystander.echo(s))
		})
	}
}

type anything struct{ Value any }

func TestHostileBodiesAreRefused(t *testing.T) {
	s, c := server(t, conf.Conf{"spark.rpc.message.maxSize": "20"}), client(t, nil)
	s.add("any", Endpoint{Messages: []any{anything{}}, ReceiveAndReply: func(context.Context, *Call) (any, error) { return nil, nil }})
	field := []byte("\x81\xa5Value")
	for _, tc := range []struct {
		body         []byte
		class        error
		reason, text string
	}{
		{slices.Concat(field, bytes.Repeat([]byte{0x91}, 16<<20), []byte{0}), ErrBadMessage, "malformed", "nested more than 100 deep"},
		{slices.Concat(field, []byte("\xdd\x7f\xff\xff\xff")), ErrBadMessage, "malformed", "past the end"},
		{slices.Concat(field, []byte("\xc6\x7f\xff\xff\xff")), ErrBadMessage, "malformed", "past the end"},
		{slices.Concat(field, []byte("\xdd\x00\x50\x00\x00"), make([]byte, 5<<20)), ErrBadMessage, "malformed", "more than 4194304 values"},
		{make([]byte, 21<<20), ErrTooLarge, "too_large", "20 MiB"},
	} {
		type anything struct{ msgpack.RawMessage } // has the server's name for it, and any body
		_, err := Ask[any](t.Context(), c.to(s, "any"), anything{tc.body})
		wantError(t, err, tc.class, tc.text)
		s.wantRefusal(s.metrics.frames, tc.reason)
		check(t, c.echo(s))
	}
}

func TestTooManyStreamsEndTheConnection(t *testing.T) {
	s, c := server(t, nil), client(t, nil)
	check(t, c.echo(s))
	for conn, i := c.connections()[0], 0; i <= maxStreams; i++ {
		_, _ = conn.openStream()
	}
	s.wantRefusal(s.metrics.frames, "too_many_streams")
	faultnet.Eventually(t, "the connection is let go", func() bool { return len(s.connections()) == 0 })
}

func TestKeysAreReplaced(t *testing.T) {
	sealer, opener := newDirection(pattern(keyBytes)), newDirection(pattern(keyBytes))
	sealer.used, opener.used = rekeyBytes-100, rekeyBytes-100
	for i := range 10 {
		got, err := opener.open(nil, sealer.seal(nil, pattern(20)))
		if err != nil || !bytes.Equal(got, pattern(20)) || bytes.Equal(sealer.key, pattern(keyBytes)) != (i < 2) {
			t.Fatalf("record %d: %q, %v, under the key %x", i, got, err, sealer.key)
		}
	}
}

// The expected values were computed from docs/rpc.md with Python's hmac and cryptography.
func TestWireFormatIsStable(t *testing.T) {
	var got []string
	for _, engine := range []byte{1, 2} {
		keys, err := security{secret: []byte("secret"), engine: engine}.keys(pattern(keyBytes), pattern(80))
		check(t, err)
		got = append(got, fmt.Sprintf("%.4x %.4x %.4x %.4x", keys.clientProof, keys.serverProof, keys.clientKey, keys.serverKey))
	}
	d := newDirection(pattern(keyBytes))
	d.seal(nil, []byte("first"))
	got = append(got, hex.EncodeToString(d.seal(nil, []byte("second"))))
	e, err := (&conn{env: client(t, nil).Env}).encodeRequest(frameAsk, 7, "echo", checkExistence{"x"})
	check(t, err)
	got = append(got, fmt.Sprintf("%q", e.Bytes()))
	want := []string{
		"84bb6230 9397402d 9feed58f 397cee64",
		"84bb6230 9397402d cf92d774 38a0ad8a",
		"00000006d1910a437d48762dfa76f17823023399fd8ae664e74c",
		`"\x00\x00\x00\b\x02\x04\x0e\x00\x00\x00\x00\x00\x00\x00\aechocheckExistence\x81\xa4Name\xa1x"`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
