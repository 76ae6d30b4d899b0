package rpc

import (
	"context"
	"io"
	"sync"
)

// Endpoint is a set of handlers; any may be nil. Unless Concurrent is set they run one at a time,
// Stream apart, so they need no lock. OnStart comes first and OnStop last.
//
// The handlers of an Env share spark.rpc.netty.dispatcher.numThreads turns. One that passes its
// context to an Ask or a Send gives up its turn while it waits there.
type Endpoint struct {
	// Messages holds a value of each type that the endpoint accepts; nothing else is decoded.
	// A type is known on the wire by its name without the package, and its fields by theirs.
	Messages []any
	// Concurrent lets several messages be handled at once, and so out of order.
	Concurrent bool

	// Receive handles a message from Send. Its error or panic goes to OnError.
	Receive func(ctx context.Context, call *Call) error
	// ReceiveAndReply handles a message from Ask. Its reply, error or panic goes to the asker.
	ReceiveAndReply func(ctx context.Context, call *Call) (any, error)
	// Stream handles a message from Open, on a goroutine of its own. What it writes reaches the
	// opener as it is, followed by its error or panic. ctx ends when the opener loses interest.
	Stream func(ctx context.Context, call *Call, w io.Writer) error

	OnStart func(ctx context.Context, self Ref)
	OnStop  func()
	// OnError receives the errors and panics that no asker waits for. Without it they are logged.
	OnError func(err error)
	// OnConnected and OnDisconnected report each connection for messages, whichever end opened it.
	// OnDisconnected comes after the last message that arrived on the connection.
	OnConnected    func(peer Address)
	OnDisconnected func(peer Address, cause error)
}

// Call is a message in the hands of its handler.
type Call struct {
	// Message has one of the types in the endpoint's Messages. If it comes from the same Env it is
	// the sender's very value, so neither side may change what it points to.
	Message any
	// From is the sending Env.
	From Address

	size     int     // encoded; 0 within an Env
	asker    replier // nil for a one-way message
	id       uint64
	deferred bool
	event    func() // set instead of Message for OnConnected and OnDisconnected
}

type replier interface {
	reply(id uint64, value any, err error)
}

// ReplyLater lets ReceiveAndReply return before it has the answer; its results are then ignored,
// unless it fails. The first call of the returned function, from any goroutine, answers the ask.
func (c *Call) ReplyLater() func(reply any, err error) {
	if c.asker == nil {
		return func(any, error) {}
	}
	once := &onceReplier{to: c.asker}
	c.asker, c.deferred = once, true
	return func(reply any, err error) { once.reply(c.id, reply, err) }
}

type onceReplier struct {
	once sync.Once
	to   replier
}

func (o *onceReplier) reply(id uint64, value any, err error) {
	o.once.Do(func() { o.to.reply(id, value, err) })
}

const verifierName = "RpcEndpointVerifier"

// checkExistence asks the verifier whether an endpoint is registered.
type checkExistence struct{ Name string }

func (e *Env) verifier() Endpoint {
	return Endpoint{
		Messages: []any{checkExistence{}},
		ReceiveAndReply: func(_ context.Context, call *Call) (any, error) {
			_, err := e.inbox(call.Message.(checkExistence).Name)
			return err == nil, nil
		},
	}
}
