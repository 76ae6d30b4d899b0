package rpc

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"
)

const (
	// streamBufferBytes gathers small writes of a Stream handler. Larger ones go out without a copy.
	streamBufferBytes = 32 << 10
	// streamPieceBytes is the largest yamux frame. Each costs several wake-ups, but the receiver
	// sees none of it before all of it.
	streamPieceBytes  = 1 << 20
	maxDataFrameBytes = 1 << 30
	// maxSpareStreams is how many finished yamux streams a connection keeps for the next Open.
	// A new one would grow its receive buffer afresh, which costs more than a block of some MiB.
	maxSpareStreams = 8
)

// Open sends a message to the endpoint's Stream handler and returns what that writes. The bytes do
// not pass through MessagePack, have no limit on their size, and take a connection of their own so
// that messages never wait behind them.
//
// Read returns io.EOF only if the handler returned nil and everything arrived. Closing the reader
// or ending ctx stops the handler. The caller must close the reader, but not
// while a Read is under way: to interrupt one, end ctx.
func (r Ref) Open(ctx context.Context, message any) (io.ReadCloser, error) {
	req, err := r.request(ctx)
	if err != nil {
		return nil, err
	}
	if r.isLocal() {
		return r.openLocal(ctx, message)
	}
	c, err := req.connect(true)
	if err != nil {
		return nil, err
	}
	e, err := c.encodeRequest(frameOpen, 0, r.name, message)
	if err != nil {
		return nil, err
	}
	defer e.release()
	p, err := c.takePipe()
	if err != nil {
		return nil, err
	}
	s := &streamReader{ctx: ctx, pipe: p, unwatch: context.AfterFunc(ctx, p.stream.abandon)}
	if _, err := p.stream.Write(e.Bytes()); err != nil {
		s.Close()
		return nil, s.explain(err)
	}
	return s, nil
}

func (r Ref) openLocal(ctx context.Context, message any) (io.ReadCloser, error) {
	in, err := r.localInbox(frameOpen, message)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	started := r.env.spawn(func() {
		defer context.AfterFunc(r.env.ctx, cancel)()
		if err := in.stream(ctx, &Call{Message: message, From: r.address}, writer); err != nil && ctx.Err() == nil {
			writer.CloseWithError(portable(err))
		}
		writer.CloseWithError(ctx.Err())
	})
	if !started {
		cancel()
		return nil, ErrClosed
	}
	return localStream{reader, cancel}, nil
}

type localStream struct {
	io.Reader
	cancel context.CancelFunc
}

func (s localStream) Close() error {
	s.cancel()
	return nil
}

func (in *inbox) stream(ctx context.Context, call *Call, w io.Writer) (err error) {
	defer catch(&err)
	return in.Stream(ctx, call, w)
}

// A pipe is the opening end of a yamux stream, which carries one Open at a time.
type pipe struct {
	stream muxStream
	frames *decoder
}

func (c *conn) takePipe() (pipe, error) {
	select {
	case p := <-c.spare:
		return p, nil
	default:
	}
	stream, err := c.openStream()
	if err != nil {
		return pipe{}, err
	}
	return pipe{stream, newDecoder(c, stream)}, nil
}

// dropSpares frees the buffers of the streams that wait to be used again.
func (c *conn) dropSpares() {
	for {
		select {
		case p := <-c.spare:
			c.spawn(p.stream.abandon)
		default:
			return
		}
	}
}

type streamReader struct {
	pipe
	ctx     context.Context
	unwatch func() bool
	err     error
}

func (s *streamReader) Read(p []byte) (int, error) {
	d := s.frames
	for s.err == nil && d.unread == 0 {
		s.err = s.nextFrame()
	}
	if s.err != nil || len(p) == 0 {
		return 0, s.err
	}
	n, err := d.in.Read(p[:min(len(p), d.unread)])
	d.unread -= n
	if err != nil {
		s.err = s.explain(err)
	}
	return n, s.err
}

func (s *streamReader) nextFrame() error {
	switch f, err := s.frames.next(); {
	case err != nil:
		return s.explain(err) // yamux reports a dead connection as io.EOF
	case f.kind == frameData:
		return nil
	case f.kind == frameEnd:
		return io.EOF
	case f.kind == frameError:
		return s.frames.failure()
	default:
		return s.frames.conn.unexpected(f)
	}
}

func (s *streamReader) explain(err error) error {
	if s.ctx.Err() != nil {
		return s.ctx.Err()
	}
	return s.frames.conn.lost(err)
}

func (s *streamReader) Close() error {
	d := s.frames
	if s.err == nil && d.unread == 0 && d.in.Buffered() == frameHeaderBytes {
		s.err = s.nextFrame() // probably the trailer, which a caller that knew the size has not read
	}
	finished := s.err == io.EOF //nolint:errorlint // only the trailer gives this very error
	s.err = errStreamOver
	if !s.unwatch() {
		return nil // closed before, or abandoned when ctx ended
	}
	if finished {
		select {
		case d.conn.spare <- s.pipe:
			return nil
		default:
		}
	}
	s.stream.abandon()
	return nil
}

// serveStreams answers one Open after another, until the opener half-closes. Only then does this
// end close, since yamux resets a stream that is half-closed for long, and drops what is unread.
func (c *conn) serveStreams(stream muxStream, d *decoder, f frame) {
	defer stream.Close()
	ctx, cancel := context.WithCancel(c.env.ctx)
	defer cancel()
	for f.kind == frameOpen {
		in, call, err := d.call(f)
		answered := make(chan struct{})
		go func() {
			defer close(answered)
			w := &streamWriter{stream: stream, buf: streamBuffers.Get().(*[]byte)}
			if err == nil {
				err = in.stream(ctx, call, w)
			}
			w.end(err)
		}()
		var over error
		if f, over = d.next(); over != nil || f.kind != frameOpen {
			cancel()
			_ = stream.SetWriteDeadline(time.Now())
		}
		<-answered
	}
}

var (
	streamBuffers = sync.Pool{New: func() any { return new([]byte) }}
	errStreamOver = errors.New("the stream has ended")
)

// A streamWriter frames what a Stream handler writes. A handler that pauses between small writes
// can push them out with Flush, through interface{ Flush() error }.
type streamWriter struct {
	stream muxStream
	buf    *[]byte
	err    error
}

func (w *streamWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0 && w.err == nil; {
		data := rest[:min(len(rest), maxDataFrameBytes)]
		rest = rest[len(data):]
		*w.buf = frame{kind: frameData, size: len(data)}.appendTo(*w.buf)
		if len(data) < streamBufferBytes {
			*w.buf, data = append(*w.buf, data...), nil
		}
		if (data != nil || len(*w.buf) >= streamBufferBytes) && w.Flush() == nil {
			w.write(data)
		}
	}
	if w.err != nil {
		return 0, w.err
	}
	return len(p), nil
}

func (w *streamWriter) Flush() error {
	if w.err == nil {
		w.write(*w.buf)
		*w.buf = (*w.buf)[:0]
	}
	return w.err
}

func (w *streamWriter) write(p []byte) {
	for piece := range slices.Chunk(p, streamPieceBytes) {
		var err error
		if len(piece) >= streamBufferBytes {
			err = w.stream.writeLent(piece)
		} else {
			_, err = w.stream.Write(piece)
		}
		if err != nil {
			w.err = w.stream.conn.lost(err)
			return
		}
	}
}

// end writes the trailer, without which the opener takes the stream for cut.
func (w *streamWriter) end(err error) {
	if err == nil {
		*w.buf = frame{kind: frameEnd}.appendTo(*w.buf)
	} else {
		e := w.stream.conn.encodeReply(0, nil, err)
		*w.buf = append(*w.buf, e.Bytes()...)
		e.release()
	}
	if w.Flush() == nil {
		streamBuffers.Put(w.buf)
	}
	w.buf, w.err = nil, errStreamOver
}
