package rpc

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"reflect"
	"slices"
	"sync"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/gnista-io/gnista/internal/conf"
)

type frameKind byte

const (
	frameSend frameKind = 1 + iota
	frameAsk
	frameReply
	frameError
	frameOpen
	frameFlush // answered as soon as all frames before it are in their inboxes
	frameData  // its body is raw bytes
	frameEnd
)

const (
	// A frame starts with the sizes of its body (4), its kind (1), the sizes of its two names (1, 1) and its id (8).
	frameHeaderBytes = 15
	frameBufferBytes = 8 << 10
	// keptBufferBytes is the largest buffer that is reused, so that one huge message is not held for ever.
	keptBufferBytes = 1 << 20
)

// A frame is the head of a message on a yamux stream. Its body follows it.
type frame struct {
	kind     frameKind
	id       uint64
	endpoint string
	typeName string
	size     int
}

func (f frame) appendTo(b []byte) []byte {
	b = binary.BigEndian.AppendUint32(b, uint32(f.size))
	b = append(b, byte(f.kind), byte(len(f.endpoint)), byte(len(f.typeName)))
	b = binary.BigEndian.AppendUint64(b, f.id)
	return append(append(b, f.endpoint...), f.typeName...)
}

func typeName(message any) (string, error) {
	t := reflect.TypeOf(message)
	if t == nil {
		return "", errorf(ErrBadMessage, "a message cannot be nil")
	}
	name := t.Name()
	if t.Kind() == reflect.Pointer {
		name = t.Elem().Name()
	}
	if name == "" {
		name = t.String()
	}
	if len(name) > 255 {
		return "", errorf(ErrBadMessage, "the name of %v is longer than 255 bytes; declare a type for it", t)
	}
	return name, nil
}

// An encoder holds one encoded frame. Refs inside the body find their connection through it.
type encoder struct {
	bytes.Buffer
	conn *conn
	pack *msgpack.Encoder
}

var encoders = sync.Pool{New: func() any {
	e := new(encoder)
	e.pack = msgpack.NewEncoder(e)
	e.pack.UseCompactInts(true)
	return e
}}

// encode returns f with its body. The caller releases the encoder.
func (c *conn) encode(f frame, body any) (*encoder, error) {
	e := encoders.Get().(*encoder)
	e.conn = c
	e.Write(f.appendTo(e.AvailableBuffer()))
	head := e.Len()
	if err := e.encodeBody(body); err != nil {
		e.release()
		return nil, errorf(ErrBadMessage, "encode %T: %v", body, err)
	}
	size := e.Len() - head
	if size > c.env.maxMessageBytes {
		e.release()
		return nil, c.env.tooLarge(size)
	}
	binary.BigEndian.PutUint32(e.Bytes(), uint32(size))
	return e, nil
}

// encodeRequest is encode for a frame that names an endpoint and its message's type.
func (c *conn) encodeRequest(kind frameKind, id uint64, endpoint string, message any) (*encoder, error) {
	name, err := typeName(message)
	if err != nil {
		return nil, err
	}
	if len(endpoint) > 255 {
		return nil, checkName(endpoint)
	}
	return c.encode(frame{kind: kind, id: id, endpoint: endpoint, typeName: name}, message)
}

// encodeReply never fails: a reply that cannot be sent becomes the error that says why.
func (c *conn) encodeReply(id uint64, value any, err error) *encoder {
	if err == nil {
		var e *encoder
		if e, err = c.encode(frame{kind: frameReply, id: id}, value); err == nil {
			return e
		}
	}
	e, _ := c.encode(frame{kind: frameError, id: id}, portable(err))
	return e
}

func (e *encoder) encodeBody(body any) (err error) {
	defer catch(&err)
	return e.pack.Encode(body)
}

func (e *encoder) release() {
	e.conn = nil
	if e.Cap() <= keptBufferBytes {
		e.Reset()
		encoders.Put(e)
	}
}

func (e *Env) tooLarge(size int) *Error {
	return errorf(ErrTooLarge, "a message of %d bytes exceeds %s (%d MiB); raise that, or stream the data",
		size, conf.RPCMessageMaxSize.Key, e.maxMessageBytes>>20)
}

// A decoder reads the frames of one yamux stream. Refs inside a body find their connection through it.
type decoder struct {
	bytes.Reader // the body being decoded
	conn         *conn
	in           *bufio.Reader
	unpack       *msgpack.Decoder
	last         frame // its names are reused while they repeat
	unread       int   // what is left of last's body
}

func newDecoder(c *conn, stream io.Reader) *decoder {
	d := &decoder{conn: c, in: bufio.NewReaderSize(stream, frameBufferBytes)}
	d.unpack = msgpack.NewDecoder(d)
	return d
}

// next skips what is left of the last frame and returns the head of the next.
func (d *decoder) next() (frame, error) {
	if _, err := d.in.Discard(d.unread); err != nil {
		return frame{}, err
	}
	d.unread = 0
	head, err := d.in.Peek(frameHeaderBytes)
	if err != nil {
		return frame{}, err
	}
	middle := frameHeaderBytes + int(head[5])
	if head, err = d.in.Peek(middle + int(head[6])); err != nil {
		return frame{}, err
	}
	f := &d.last
	f.size, f.kind, f.id = int(binary.BigEndian.Uint32(head)), frameKind(head[4]), binary.BigEndian.Uint64(head[7:])
	if name := head[frameHeaderBytes:middle]; string(name) != f.endpoint {
		f.endpoint = string(name)
	}
	if name := head[middle:]; string(name) != f.typeName {
		f.typeName = string(name)
	}
	d.unread = f.size
	_, err = d.in.Discard(len(head))
	return *f, err
}

// decode reads the last frame's body into what into points to. After ErrTooLarge or ErrBadMessage,
// which are counted and logged, the stream is still in step.
func (d *decoder) decode(into any) error {
	env := d.conn.env
	if d.unread > env.maxMessageBytes {
		return env.refuseFrame("too_large", d.conn.peer, env.tooLarge(d.unread))
	}
	body, err := d.body()
	if err != nil {
		return d.conn.lost(err)
	}
	d.conn.io.enter()
	err = d.unmarshal(body, into)
	d.conn.io.leave()
	if err != nil {
		return env.refuseFrame("malformed", d.conn.peer, errorf(ErrBadMessage, "decode %v: %v", reflect.TypeOf(into).Elem(), err))
	}
	return nil
}

// failure returns the error that the last frame, a frameError, carries.
func (d *decoder) failure() error {
	failure := new(Error)
	if err := d.decode(failure); err != nil {
		return err
	}
	return failure
}

// body allocates only as bytes arrive: the size is the peer's claim.
func (d *decoder) body() ([]byte, error) {
	if d.unread <= frameBufferBytes {
		return d.in.Peek(d.unread)
	}
	var body []byte
	for d.unread > 0 {
		have, step := len(body), min(d.unread, max(3*len(body), keptBufferBytes))
		body = slices.Grow(body, step)[:have+step]
		if _, err := io.ReadFull(d.in, body[have:]); err != nil {
			return nil, err
		}
		d.unread -= step
	}
	return body, nil
}

func (d *decoder) unmarshal(body []byte, into any) (err error) {
	if err := checkShape(body); err != nil {
		return err
	}
	defer catch(&err)
	defer d.Reset(nil)
	d.Reset(body)
	if len(body) > keptBufferBytes {
		return msgpack.NewDecoder(d).Decode(into) // a decoder keeps a buffer as large as its longest string
	}
	return d.unpack.Decode(into)
}
