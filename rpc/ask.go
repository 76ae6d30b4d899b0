package rpc

import (
	"context"
	"reflect"
	"time"
)

// Ask sends a message to the endpoint's ReceiveAndReply and waits for a reply of type R, at most
// for spark.rpc.askTimeout. It fails at once if the connection is lost. It never sends twice; after
// a timeout or a lost connection the message may or may not have been handled.
func Ask[R any](ctx context.Context, to Ref, message any) (R, error) {
	f := begin[R](ctx, to, message)
	f.finish()
	return f.result()
}

// AskAsync is Ask without the wait for the reply. Like Send it returns once the message is queued,
// so a goroutine's messages keep their order.
func AskAsync[R any](ctx context.Context, to Ref, message any) *Future[R] {
	f := begin[R](ctx, to, message)
	f.done = make(chan struct{})
	f.turn, _ = ctx.Value(turnKey{}).(*turn)
	f.ctx = context.WithValue(ctx, turnKey{}, nil) // a handler keeps its turn until it calls Wait
	go func() {
		defer close(f.done)
		f.finish()
	}()
	return f
}

// Future is the outcome of AskAsync.
type Future[R any] struct {
	ask
	value R
	err   error
	done  chan struct{}
	turn  *turn
}

// Done is closed when Wait would not block.
func (f *Future[R]) Done() <-chan struct{} { return f.done }

// Wait returns what Ask would have.
func (f *Future[R]) Wait() (R, error) {
	if f.turn != nil && f.turn.lend() {
		defer f.turn.reclaim()
	}
	<-f.done
	return f.result()
}

func begin[R any](ctx context.Context, to Ref, message any) *Future[R] {
	f := new(Future[R])
	f.into = &f.value
	if f.request, f.err = to.request(ctx); f.err == nil {
		f.err = f.send(message)
	}
	return f
}

func (f *Future[R]) finish() {
	if f.err == nil {
		f.err = f.await()
	}
}

func (f *Future[R]) result() (value R, err error) {
	if f.err != nil {
		return value, f.err // a late reply may still be writing f.value
	}
	return f.value, nil
}

// An ask is a request that waits for its reply.
type ask struct {
	request
	into     any // points to where the reply goes
	failure  error
	answered chan struct{} // closed once into or failure is set

	lane *lane // nil within an Env
	id   uint64
}

func (a *ask) do(message any) error {
	if err := a.send(message); err != nil {
		return err
	}
	return a.await()
}

func (a *ask) send(message any) (err error) {
	a.answered = make(chan struct{})
	if a.to.isLocal() {
		in, err := a.to.localInbox(frameAsk, message)
		if err != nil {
			return err
		}
		return in.post(&Call{Message: message, From: a.to.address, asker: a}, a.waitForRoom)
	}
	if a.lane, err = a.request.lane(); err != nil {
		return err
	}
	return a.lane.ask(a, frameAsk, message)
}

func (a *ask) await() error {
	if err := a.wait(a.answered, "no reply from"); err != nil {
		if a.lane != nil {
			a.lane.take(a.id)
		}
		return err
	}
	a.to.env.metrics.observeAsk(a.to.name, time.Since(a.start))
	return a.failure
}

func (a *ask) settle(err error) {
	a.failure = err
	close(a.answered)
}

// reply answers an ask within one Env.
func (a *ask) reply(_ uint64, value any, err error) {
	into := reflect.ValueOf(a.into).Elem()
	switch {
	case err != nil:
		err = portable(err)
	case value == nil:
	case reflect.TypeOf(value).AssignableTo(into.Type()):
		into.Set(reflect.ValueOf(value))
	default:
		err = errorf(ErrBadMessage, "%s replied with %T, not %v", a.to.name, value, into.Type())
	}
	a.settle(err)
}
