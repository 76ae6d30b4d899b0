package rpc

import (
	"errors"
	"reflect"
)

// A responder is the answering end of a lane.
type responder struct {
	conn *conn
	out  *outbox
}

// serve reads a yamux stream that the peer opened: a lane, or a stream of bytes.
func (c *conn) serve(stream muxStream) {
	d := newDecoder(c, stream)
	f, err := d.next()
	if err != nil {
		stream.Close()
		return
	}
	if f.kind == frameOpen {
		c.serveStreams(stream, d, f)
		return
	}
	r := &responder{conn: c, out: c.addOutbox()}
	c.spawn(func() { r.out.writeTo(stream) })
	for ; err == nil; f, err = d.next() {
		if err := r.dispatch(d, f); err != nil {
			c.close(err)
			return
		}
	}
	c.close(c.lost(err))
}

// dispatch hands one message to its inbox. An error ends the connection.
func (r *responder) dispatch(d *decoder, f frame) error {
	env := r.conn.env
	// Handlers never wait to reply. Instead, a peer that leaves its replies unread is not listened to.
	if err := r.out.awaitBelow(maxOutboxBytes, waitForEver); err != nil {
		return err
	}
	if f.kind == frameFlush {
		r.reply(f.id, nil, nil)
		return nil
	}
	if f.kind != frameSend && f.kind != frameAsk {
		return r.conn.unexpected(f)
	}
	in, call, err := d.call(f)
	if err == nil {
		if f.kind == frameAsk {
			call.asker = r
		}
		err = in.post(call, waitForEver)
	}
	switch {
	case err == nil:
	case f.kind == frameAsk:
		r.reply(f.id, nil, err)
	case errors.Is(err, ErrNoEndpoint) && env.ctx.Err() == nil:
		env.warn("dropped a message", "peer", r.conn.peer, "error", err)
	}
	return nil
}

// waitForEver suits queues that fire their signal when they close.
func waitForEver(ready <-chan struct{}) error {
	<-ready
	return nil
}

// call decodes the request f for the endpoint that it names.
func (d *decoder) call(f frame) (*inbox, *Call, error) {
	env := d.conn.env
	in, err := env.inbox(f.endpoint)
	if err != nil {
		return nil, nil, err
	}
	t, err := in.accepts(f.kind, f.typeName)
	if err != nil {
		return nil, nil, env.refuseFrame("unexpected", d.conn.peer, err)
	}
	message := reflect.New(t)
	if err := d.decode(message.Interface()); err != nil {
		return nil, nil, err
	}
	return in, &Call{Message: message.Elem().Interface(), From: d.conn.peer, size: f.size, id: f.id}, nil
}

func (r *responder) reply(id uint64, value any, err error) {
	_ = r.out.put(r.conn.encodeReply(id, value, err)) // on a lost connection the ask has failed already
}
