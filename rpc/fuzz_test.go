package rpc

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"net"
	"slices"
	"testing"

	"github.com/vmihailenco/msgpack/v5"
)

// scripted is a socket whose peer has said everything in advance.
type scripted struct {
	net.Conn
	says io.Reader
}

func (s scripted) Read(p []byte) (int, error)  { return s.says.Read(p) }
func (s scripted) Write(p []byte) (int, error) { return len(p), nil }

func quietEnv(f *testing.F, settings map[string]string) *Env {
	e, err := NewEnv(Config{Settings: settings, Logger: slog.New(slog.DiscardHandler)})
	check(f, err)
	f.Cleanup(func() { e.Close() })
	return e
}

func scriptedLink(e *Env, says []byte) *link {
	return &link{env: e, socket: scripted{says: bytes.NewReader(says)}, io: e.serverIO}
}

// Whatever a peer says without knowing this end's fresh key, neither role may accept it.
func FuzzHandshake(f *testing.F) {
	secure, open := quietEnv(f, encrypted), quietEnv(f, nil)
	for _, e := range []*Env{secure, open} {
		h, _, err := scriptedLink(e, nil).newHello(false)
		check(f, err)
		f.Add(slices.Concat(h[:], []byte("\x00\x03a:1"), make([]byte, keyBytes)))
	}
	f.Fuzz(func(t *testing.T, says []byte) {
		if _, err := scriptedLink(secure, says).answer(); err == nil || scriptedLink(secure, says).greet(false) == nil {
			t.Error("a stranger passed")
		}
		l := scriptedLink(open, says)
		if _, err := l.answer(); err == nil && (!bytes.HasPrefix(says, []byte(magic)) || l.peer.Host != "" && l.peer.Port == 0) {
			t.Errorf("a malformed handshake passed, with the address %v", l.peer)
		}
	})
}

// However the records are edited, what is read is a prefix of what was sealed.
func FuzzRecords(f *testing.F) {
	e, plain := quietEnv(f, encrypted), pattern(60)
	d := newDirection(pattern(keyBytes))
	f.Add(d.seal(d.seal(d.seal(nil, plain[:1]), plain[1:40]), plain[40:]))
	f.Fuzz(func(t *testing.T, says []byte) {
		l := scriptedLink(e, says)
		l.protect(pattern(keyBytes), pattern(keyBytes))
		if got, _ := io.ReadAll(l); !bytes.HasPrefix(plain, got) {
			t.Errorf("read %q", got)
		}
	})
}

type kitchenSink struct {
	Ref    Ref
	Any    any
	List   []int64
	Map    map[string][]byte
	Nested *kitchenSink
}

func FuzzDecoder(f *testing.F) {
	c := &conn{env: quietEnv(f, map[string]string{"spark.rpc.message.maxSize": "1"}), link: new(link), io: make(gate, 1)}
	seed, err := c.encodeRequest(frameAsk, 1, "x", kitchenSink{
		c.env.Ref(Address{"h", 1}, "r"), map[string]any{"f": 1.5}, []int64{-1, 1 << 40}, map[string][]byte{"k": {1}}, &kitchenSink{},
	})
	check(f, err)
	f.Add(slices.Concat(seed.Bytes(), seed.Bytes()))
	f.Fuzz(func(t *testing.T, stream []byte) {
		d := newDecoder(c, bytes.NewReader(stream))
		for _, err := d.next(); err == nil; _, err = d.next() {
			if err := d.decode(new(kitchenSink)); err != nil && !errors.Is(err, ErrBadMessage) && !errors.Is(err, ErrTooLarge) && !errors.Is(err, ErrDisconnected) {
				t.Errorf("an error without a class: %v", err)
			}
		}
	})
}

func TestShapeOfEveryCode(t *testing.T) {
	for code := range 256 {
		for size := range 33 {
			agreesOnShape(t, append([]byte{byte(code)}, make([]byte, size)...))
		}
	}
}

func FuzzShape(f *testing.F) {
	f.Add([]byte("\x82\xa1a\x92\x01\xc0\xd9\x01b\xc7\x01\x05x"))
	f.Fuzz(agreesOnShape)
}

// agreesOnShape checks that checkShape and the library agree on where a value ends.
func agreesOnShape(t *testing.T, body []byte) {
	err := checkShape(body)
	if len(body) > maxDepth || errors.Is(err, errCutShort) && bytes.ContainsFunc(body[min(1, len(body)):], func(r rune) bool { return r != 0 }) {
		return // the library has no limit on depth, and would allocate what a length claims
	}
	r := bytes.NewReader(body)
	if whole := msgpack.NewDecoder(r).Skip() == nil && r.Len() == 0; whole != (err == nil) {
		t.Errorf("%x: %v", body, err)
	}
}
