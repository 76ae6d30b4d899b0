package rpc

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync/atomic"
)

const (
	muxHeaderBytes = 12
	// smallWriteBytes is the largest body that is cheaper to copy behind its header than to send apart.
	smallWriteBytes = 4 << 10

	recordHeaderBytes = 4
	recordTagBytes    = 16
	// maxRecordBytes bounds a record's plain text, and so what is buffered before its tag is checked.
	maxRecordBytes = 64 << 10
	// sealBatchBytes is how much is encrypted for one write: little enough to stay in the CPU's cache.
	sealBatchBytes = 256 << 10
	// rekeyBytes is how much one key seals, tags included. It allows at most 2^26 records, far inside
	// the bounds of AES-GCM.
	rekeyBytes = 1 << 30
)

// A link is the socket as yamux sees it. It joins yamux's separate writes of header and body into
// one, and after protect it carries everything in AES-GCM records.
// One goroutine may read while another writes.
type link struct {
	env    *Env
	socket net.Conn
	peer   Address
	io     gate
	heard  atomic.Bool           // bytes have arrived since watch last cleared this
	broken atomic.Pointer[Error] // why a record was refused
	open   openStreams

	sealer *direction
	held   []byte // a yamux header whose body comes with the next Write
	out    []byte
	loans  loans

	opener *direction
	buffer []byte // holds sealed and plain
	sealed []byte // received and not yet opened
	plain  []byte // opened and not yet read
}

func (l *link) protect(sendKey, receiveKey []byte) {
	if l.env.encrypt {
		l.sealer, l.opener = newDirection(sendKey), newDirection(receiveKey)
	}
}

// Close also covers the shutdowns that yamux decides on by itself.
func (l *link) Close() error {
	l.open.expire()
	return l.socket.Close()
}

func (l *link) Write(p []byte) (int, error) {
	var err error
	switch {
	case len(l.held) > 0:
		if lent := l.loans.find(l.held, p); lent != nil {
			err = lent.pay(len(p), l.sendBody)
		} else {
			err = l.sendBody(p)
		}
	case announcesBody(p):
		l.held = append(l.held, p...)
	default:
		err = l.send(nil, p)
	}
	if err != nil {
		l.open.expire()
		return 0, err
	}
	return len(p), nil
}

// sendBody sends the held header with its body.
func (l *link) sendBody(body []byte) error {
	head := l.held
	if len(body) <= smallWriteBytes {
		l.held = append(l.held, body...)
		head, body = nil, l.held
	}
	l.held = l.held[:0]
	return l.send(head, body)
}

// announcesBody reports whether p is the header of a yamux data frame that is not empty.
func announcesBody(p []byte) bool {
	return len(p) == muxHeaderBytes && p[1] == 0 && binary.BigEndian.Uint32(p[8:]) > 0
}

func (l *link) send(head, body []byte) error {
	if l.sealer == nil {
		return l.write(head, body)
	}
	for len(body) > 0 {
		batch := body[:min(len(body), sealBatchBytes)]
		l.io.enter()
		l.out = l.sealer.seal(l.sealer.seal(l.out[:0], head), batch)
		l.io.leave()
		if err := l.write(nil, l.out); err != nil {
			return err
		}
		head, body = nil, body[len(batch):]
	}
	return nil
}

func (l *link) write(head, body []byte) (err error) {
	if len(head) == 0 {
		_, err = l.socket.Write(body)
	} else {
		_, err = (&net.Buffers{head, body}).WriteTo(l.socket)
	}
	if err == nil {
		l.env.metrics.sent.Add(float64(len(head) + len(body)))
	}
	return err
}

func (l *link) read(p []byte) (int, error) {
	n, err := l.socket.Read(p)
	if n > 0 {
		l.heard.Store(true)
		l.env.metrics.received.Add(float64(n))
	}
	return n, err
}

func (l *link) Read(p []byte) (int, error) {
	n, err := l.readPlain(p)
	if err != nil {
		l.open.expire()
	}
	return n, err
}

func (l *link) readPlain(p []byte) (int, error) {
	if l.opener == nil {
		return l.read(p)
	}
	if len(l.plain) == 0 {
		record, err := l.nextRecord()
		if err != nil {
			return 0, err
		}
		fits := len(record)-recordHeaderBytes-recordTagBytes <= len(p)
		into := record[recordHeaderBytes:recordHeaderBytes]
		if fits {
			into = p[:0]
		}
		l.io.enter()
		plain, err := l.opener.open(into, record)
		l.io.leave()
		if err != nil {
			return 0, l.refuse("bad_record", "was changed, replayed or reordered on its way")
		}
		if fits {
			return len(plain), nil
		}
		l.plain = plain
	}
	n := copy(p, l.plain)
	l.plain = l.plain[n:]
	return n, nil
}

func (l *link) nextRecord() ([]byte, error) {
	if err := l.fill(recordHeaderBytes); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(l.sealed)
	if size == 0 || size > maxRecordBytes {
		return nil, l.refuse("bad_record", "has an impossible size")
	}
	whole := recordHeaderBytes + int(size) + recordTagBytes
	if err := l.fill(whole); err != nil {
		return nil, err
	}
	record := l.sealed[:whole]
	l.sealed = l.sealed[whole:]
	return record, nil
}

// fill reads until sealed has n bytes. The buffer grows with the records, so idle peers cost little.
func (l *link) fill(n int) error {
	if len(l.sealed) >= n {
		return nil
	}
	if len(l.buffer) < 2*n {
		l.buffer = make([]byte, max(4*n, smallWriteBytes))
	}
	if len(l.sealed) == 0 || cap(l.sealed) < n {
		l.sealed = l.buffer[:copy(l.buffer, l.sealed)]
	}
	for len(l.sealed) < n {
		got, err := l.read(l.sealed[len(l.sealed):cap(l.sealed)])
		l.sealed = l.sealed[:len(l.sealed)+got]
		if got > 0 || err == nil {
			continue
		}
		if errors.Is(err, io.EOF) && len(l.sealed) > 0 {
			return l.refuse("cut_record", "was cut short")
		}
		return err
	}
	return nil
}

func (l *link) refuse(reason, what string) error {
	err := errorf(ErrDisconnected, "an encrypted record from %s %s", l.peer, what)
	l.broken.Store(err)
	return l.env.refuseFrame(reason, l.peer, err)
}

// A direction is the cipher of one direction of a link. The nonce counts records and is never sent,
// so a record opens only in its own place. Both ends replace the key at the same record.
type direction struct {
	key   []byte
	aead  cipher.AEAD
	nonce [12]byte
	used  int
}

func newDirection(key []byte) *direction {
	return &direction{key: key, aead: must(cipher.NewGCM(must(aes.NewCipher(key))))}
}

// seal appends plain to out, as records.
func (d *direction) seal(out, plain []byte) []byte {
	for len(plain) > 0 {
		n := min(len(plain), maxRecordBytes)
		out = binary.BigEndian.AppendUint32(out, uint32(n))
		out = d.aead.Seal(out, d.nonce[:], plain[:n], out[len(out)-recordHeaderBytes:])
		plain = plain[n:]
		d.advance(n)
	}
	return out
}

func (d *direction) open(into, record []byte) ([]byte, error) {
	plain, err := d.aead.Open(into, d.nonce[:], record[recordHeaderBytes:], record[:recordHeaderBytes])
	d.advance(len(plain))
	return plain, err
}

func (d *direction) advance(n int) {
	binary.BigEndian.PutUint64(d.nonce[4:], binary.BigEndian.Uint64(d.nonce[4:])+1)
	if d.used += n + recordTagBytes; d.used >= rekeyBytes {
		old := d.key
		*d = *newDirection(expand(old, "next key", nil))
		clear(old)
	}
}
