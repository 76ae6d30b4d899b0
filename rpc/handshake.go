package rpc

import (
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/gnista-io/gnista/internal/conf"
)

// A hello is the magic, the version, flags, the engine's version, a zero and an X25519 public key.
// Everything that a stranger can send has a fixed size, so it cannot make this end allocate.
type hello [8 + keyBytes]byte

const (
	magic           = "GNRP"
	protocolVersion = 1
	keyBytes        = 32
	maxAddressBytes = 300
)

const (
	flagAuthenticate = 1 << iota
	flagEncrypt
	flagBulk
)

// A refusal is a failed handshake, with the reason that labels it in the metrics.
type refusal struct{ reason, message string }

func (r *refusal) Error() string { return r.message }

func refuse(reason, format string, args ...any) *refusal {
	return &refusal{reason, fmt.Sprintf(format, args...)}
}

var errWrongSecret = refuse("secret", "authentication failed: the two ends have different secrets, or the handshake was changed on its way; "+
	"give both the same %s", conf.AuthSecret.Key)

// greet is the dialling end's handshake. It proves itself first, so that a stranger who connects
// to a listener learns nothing that depends on the secret.
func (l *link) greet(bulk bool) error {
	mine, private, err := l.newHello(bulk)
	if err != nil {
		return err
	}
	var theirs hello
	if err := l.exchange(mine[:], theirs[:]); err != nil {
		return err
	}
	if err := mine.agrees(&theirs); err != nil {
		return err
	}
	if private != nil {
		keys, err := l.deriveKeys(private, &theirs, slices.Concat(mine[:], theirs[:]))
		if err != nil {
			return err
		}
		var proof [keyBytes]byte
		if err := l.exchange(keys.clientProof, proof[:]); err != nil {
			return err
		}
		if !hmac.Equal(proof[:], keys.serverProof) {
			return errWrongSecret
		}
		l.protect(keys.clientKey, keys.serverKey)
	}
	var address string
	if l.env.address != (Address{}) {
		address = l.env.address.String()
	}
	return l.send(nil, append(binary.BigEndian.AppendUint16(nil, uint16(len(address))), address...))
}

// answer is the listening end's handshake.
func (l *link) answer() (bulk bool, err error) {
	var theirs hello
	n, err := io.ReadAtLeast(l, theirs[:], len(magic))
	if err == nil {
		err = theirs.checkMagic()
	}
	if err == nil {
		_, err = io.ReadFull(l, theirs[n:])
	}
	if err != nil {
		return false, err
	}
	bulk = theirs[5]&flagBulk != 0
	mine, private, err := l.newHello(bulk)
	if err == nil {
		err = l.send(nil, mine[:]) // even if the two disagree, so that the peer can name the difference too
	}
	if err == nil {
		err = mine.agrees(&theirs)
	}
	if err == nil && private != nil {
		err = l.verify(private, mine, &theirs)
	}
	if err == nil {
		err = l.readAddress()
	}
	return bulk, err
}

func (l *link) verify(private *ecdh.PrivateKey, mine, theirs *hello) error {
	var proof [keyBytes]byte
	if _, err := io.ReadFull(l, proof[:]); err != nil {
		return err
	}
	keys, err := l.deriveKeys(private, theirs, slices.Concat(theirs[:], mine[:]))
	if err != nil {
		return err
	}
	if !hmac.Equal(proof[:], keys.clientProof) {
		_ = l.send(nil, make([]byte, keyBytes)) // zeros tell an honest peer why
		return errWrongSecret
	}
	err = l.send(nil, keys.serverProof)
	l.protect(keys.serverKey, keys.clientKey)
	return err
}

// readAddress learns where the peer listens, if it does.
func (l *link) readAddress() error {
	var buf [maxAddressBytes]byte
	if _, err := io.ReadFull(l, buf[:2]); err != nil {
		return err
	}
	n := int(binary.BigEndian.Uint16(buf[:]))
	if n == 0 {
		return nil
	}
	if n <= len(buf) {
		if _, err := io.ReadFull(l, buf[:n]); err != nil {
			return err
		}
		if address, ok := parseAddress(string(buf[:n])); ok {
			l.peer = address
			return nil
		}
	}
	return refuse("protocol", "the peer gave a malformed address")
}

func (l *link) exchange(out, in []byte) error {
	err := l.send(nil, out)
	if err == nil {
		_, err = io.ReadFull(l, in)
	}
	return err
}

// newHello returns this end's hello and, with authentication, the key behind it.
func (l *link) newHello(bulk bool) (*hello, *ecdh.PrivateKey, error) {
	h := new(hello)
	copy(h[:], magic)
	h[4], h[6] = protocolVersion, l.env.engine
	if bulk {
		h[5] |= flagBulk
	}
	if l.env.encrypt {
		h[5] |= flagEncrypt
	}
	if l.env.secret == nil {
		return h, nil, nil
	}
	h[5] |= flagAuthenticate
	l.io.enter()
	defer l.io.leave()
	private, err := ecdh.X25519().GenerateKey(rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	copy(h[8:], private.PublicKey().Bytes())
	return h, private, nil
}

func (h *hello) checkMagic() error {
	if string(h[:len(magic)]) != magic {
		return refuse("protocol", "the peer does not speak Gnista's RPC; check the host and port")
	}
	return nil
}

// agrees demands equal security at both ends. Nothing is negotiated, so nothing can be talked down.
func (h *hello) agrees(theirs *hello) error {
	if err := theirs.checkMagic(); err != nil {
		return err
	}
	differs := func(reason, key string, here, there any) error {
		return refuse(reason, "%s is %v here but %v at the peer; set it alike at both ends", key, here, there)
	}
	auth, encrypt := h[5]&flagAuthenticate != 0, h[5]&flagEncrypt != 0
	switch changed := h[5] ^ theirs[5]; {
	case h[4] != theirs[4]:
		return refuse("protocol", "the protocol's version is %d here but %d at the peer; run the same release at both ends", h[4], theirs[4])
	case changed&flagAuthenticate != 0:
		return differs("downgrade", conf.Authenticate.Key, auth, !auth)
	case changed&flagEncrypt != 0:
		return differs("downgrade", conf.NetworkCrypto.Key, encrypt, !encrypt)
	case encrypt && h[6] != theirs[6]:
		return differs("engine_version", conf.AuthEngineVersion.Key, h[6], theirs[6])
	}
	return nil
}

type sessionKeys struct{ clientProof, serverProof, clientKey, serverKey []byte }

func (l *link) deriveKeys(private *ecdh.PrivateKey, theirs *hello, transcript []byte) (sessionKeys, error) {
	l.io.enter()
	defer l.io.leave()
	public, err := ecdh.X25519().NewPublicKey(theirs[8:])
	if err != nil {
		return sessionKeys{}, err
	}
	shared, err := private.ECDH(public)
	if err != nil {
		return sessionKeys{}, refuse("protocol", "the peer's public key is unusable")
	}
	return l.env.keys(shared, transcript)
}

// keys derives a connection's proofs and keys from the X25519 result and both hellos. As in Spark,
// engine 1 takes that result as it is for the traffic keys, and engine 2 first passes it through HKDF.
func (s security) keys(shared, transcript []byte) (sessionKeys, error) {
	master, err := hkdf.Extract(sha256.New, shared, s.secret)
	if err != nil {
		return sessionKeys{}, err
	}
	traffic := master
	if s.engine == 1 {
		traffic = shared
	}
	return sessionKeys{
		clientProof: expand(master, "client proof", transcript),
		serverProof: expand(master, "server proof", transcript),
		clientKey:   expand(traffic, "client key", transcript),
		serverKey:   expand(traffic, "server key", transcript),
	}, nil
}

func expand(key []byte, label string, context []byte) []byte {
	return must(hkdf.Expand(sha256.New, key, "gnista rpc "+label+string(context), keyBytes))
}

// must is for primitives that fail only on a size, where the size is our own constant.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
