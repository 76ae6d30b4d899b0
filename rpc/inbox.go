package rpc

import (
	"context"
	"fmt"
	"reflect"
	"sync"
)

// An inbox takes no more while it is at either bound. Both are far above what a handler that keeps
// up leaves waiting, and low enough that a stuck one cannot fill the process's memory.
const (
	maxInboxMessages = 1024
	maxInboxBytes    = 32 << 20
)

// An inbox queues an endpoint's messages and runs its handlers.
type inbox struct {
	Endpoint
	env      *Env
	name     string
	types    map[string]reflect.Type
	finished chan struct{} // closed after OnStop

	mu      sync.Mutex
	ready   sync.Cond
	room    signal
	queue   []*Call // a ring
	head    int
	length  int
	bytes   int
	stopped bool
}

func newInbox(e *Env, name string, endpoint Endpoint) (*inbox, error) {
	in := &inbox{Endpoint: endpoint, env: e, name: name, types: map[string]reflect.Type{}, finished: make(chan struct{})}
	in.ready.L = &in.mu
	for _, message := range endpoint.Messages {
		kind, err := typeName(message)
		if err != nil {
			return nil, err
		}
		if in.types[kind] != nil {
			return nil, fmt.Errorf("endpoint %s lists two message types named %s; rename one", name, kind)
		}
		in.types[kind] = reflect.TypeOf(message)
	}
	return in, nil
}

// accepts returns the type of the messages named name, if the endpoint has a handler for them.
func (in *inbox) accepts(kind frameKind, name string) (reflect.Type, error) {
	t := in.types[name]
	switch {
	case t == nil:
		return nil, errorf(ErrBadMessage, "%s does not accept %q: it is not among its Messages", in.name, name)
	case kind == frameSend && in.Receive == nil:
		return nil, errorf(ErrBadMessage, "%s has no Receive, so it cannot be sent %s", in.name, name)
	case kind == frameAsk && in.ReceiveAndReply == nil:
		return nil, errorf(ErrBadMessage, "%s has no ReceiveAndReply, so it cannot be asked %s", in.name, name)
	case kind == frameOpen && in.Stream == nil:
		return nil, errorf(ErrBadMessage, "%s has no Stream, so it cannot be opened with %s", in.name, name)
	}
	return t, nil
}

// post queues call, waiting through wait while the inbox is full.
func (in *inbox) post(call *Call, wait func(room <-chan struct{}) error) error {
	in.mu.Lock()
	for !in.stopped && (in.length >= maxInboxMessages || in.bytes >= maxInboxBytes) {
		room := in.room.next()
		in.mu.Unlock()
		if err := wait(room); err != nil {
			return err
		}
		in.mu.Lock()
	}
	defer in.mu.Unlock()
	if in.stopped {
		return errorf(ErrNoEndpoint, "the endpoint %s has stopped", in.name)
	}
	if in.length == len(in.queue) {
		grown := make([]*Call, max(8, 2*in.length))
		copy(grown[copy(grown, in.queue[in.head:]):], in.queue[:in.head])
		in.queue, in.head = grown, 0
	}
	in.queue[(in.head+in.length)%len(in.queue)] = call
	in.length++
	in.bytes += call.size
	in.ready.Signal()
	return nil
}

// take returns the next call, or nil once the inbox is stopped and empty.
func (in *inbox) take() *Call {
	in.mu.Lock()
	defer in.mu.Unlock()
	for in.length == 0 {
		if in.stopped {
			return nil
		}
		in.ready.Wait()
	}
	call := in.queue[in.head]
	in.queue[in.head] = nil
	in.head = (in.head + 1) % len(in.queue)
	in.length--
	in.bytes -= call.size
	in.room.fire()
	return call
}

func (in *inbox) depth() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.length
}

func (in *inbox) stop() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.stopped = true
	in.ready.Broadcast()
	in.room.fire()
}

func (in *inbox) run() {
	defer close(in.finished)
	if in.OnStart != nil {
		in.guard(func() { in.OnStart(in.env.ctx, in.env.Ref(in.env.address, in.name)) })
	}
	var workers sync.WaitGroup
	for i := 1; in.Concurrent && i < in.env.dispatcherThreads; i++ {
		workers.Go(in.work)
	}
	in.work()
	workers.Wait()
	if in.OnStop != nil {
		in.guard(in.OnStop)
	}
}

func (in *inbox) work() {
	t := &turn{gate: in.env.handlers}
	if in.name == verifierName {
		t.gate = make(gate, 1) // look-ups must not wait for busy handlers
	}
	ctx := context.WithValue(in.env.ctx, turnKey{}, t)
	for call := in.take(); call != nil; call = in.take() {
		t.begin()
		in.handle(ctx, call)
		t.end()
	}
}

func (in *inbox) handle(ctx context.Context, call *Call) {
	if call.event != nil {
		in.guard(call.event)
		return
	}
	reply, err := in.invoke(ctx, call)
	switch {
	case call.asker == nil:
		in.report(err)
	case err != nil || !call.deferred:
		call.asker.reply(call.id, reply, err)
	}
}

func (in *inbox) invoke(ctx context.Context, call *Call) (reply any, err error) {
	defer catch(&err)
	if call.asker == nil {
		return nil, in.Receive(ctx, call)
	}
	return in.ReceiveAndReply(ctx, call)
}

func (in *inbox) guard(hook func()) { in.report(protect(hook)) }

func (in *inbox) report(err error) {
	if err != nil && in.OnError != nil {
		err = protect(func() { in.OnError(err) })
	}
	if err != nil {
		in.env.log.Error("a handler failed", "endpoint", in.name, "error", err)
	}
}

func protect(hook func()) (err error) {
	defer catch(&err)
	hook()
	return nil
}
