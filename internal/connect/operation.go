package connect

import (
	"context"
	"strconv"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

const (
	// maxUnsentBytes is how far an operation runs ahead of its client before it waits.
	maxUnsentBytes = 4 << 20
	// maxUnreleasedBytes bounds what is kept for a reattachment. It is above what gRPC can have in flight to a client.
	maxUnreleasedBytes = 64 << 20
)

// operation holds the responses of one ExecutePlan, between the goroutine that makes them and whichever call is attached.
// A response's id is its position, counted from 1.
type operation struct {
	id           string
	tags         []string
	reattachable bool
	cancel       context.CancelCauseFunc

	mu        sync.Mutex
	changed   signal
	responses []response // those after position dropped
	dropped   int
	sent      int // the last position that has been sent
	unsent    int // bytes
	kept      int // bytes
	ended     bool
	err       error
	reader    int       // counts the calls that have attached
	detached  time.Time // zero while one is attached
}

type response struct {
	*pb.ExecutePlanResponse
	size int
}

// signal wakes all who wait for something to change. Its owner's lock guards it.
type signal struct{ waiting chan struct{} }

func (s *signal) raise() {
	if s.waiting != nil {
		close(s.waiting)
		s.waiting = nil
	}
}

// await gives the lock up until the signal is raised or ctx ends.
func (s *signal) await(ctx context.Context, lock sync.Locker) error {
	if s.waiting == nil {
		s.waiting = make(chan struct{})
	}
	raised := s.waiting
	lock.Unlock()
	defer lock.Lock()
	select {
	case <-raised:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// add waits until the client has caught up.
func (op *operation) add(ctx context.Context, r *pb.ExecutePlanResponse) error {
	op.mu.Lock()
	defer op.mu.Unlock()
	for op.unsent >= maxUnsentBytes && !op.ended {
		if err := op.changed.await(ctx, &op.mu); err != nil {
			return err
		}
	}
	if op.ended {
		return op.err
	}
	r.OperationId, r.ResponseId = op.id, strconv.Itoa(op.dropped+len(op.responses)+1)
	size := proto.Size(r)
	op.responses, op.unsent, op.kept = append(op.responses, response{r, size}), op.unsent+size, op.kept+size
	op.changed.raise()
	return nil
}

// end says that no response will follow. Only the first call counts.
func (op *operation) end(err error) {
	op.mu.Lock()
	defer op.mu.Unlock()
	if !op.ended {
		op.ended, op.err = true, err
	}
	op.changed.raise()
}

// abandon stops the work, and gives up the responses.
func (op *operation) abandon(why error) {
	op.cancel(why)
	op.mu.Lock()
	defer op.mu.Unlock()
	op.ended, op.err, op.responses = true, why, nil
	op.changed.raise()
}

// interrupt reports whether there was anything left to stop.
func (op *operation) interrupt() bool {
	op.mu.Lock()
	defer op.mu.Unlock()
	op.cancel(errInterrupted)
	return !op.ended
}

var errInterrupted = sqlerr.New("OPERATION_CANCELED", "The operation has been interrupted.")

func (op *operation) releaseUntil(position int) {
	op.mu.Lock()
	defer op.mu.Unlock()
	for op.dropped < min(position, op.sent) && len(op.responses) > 0 {
		op.dropOldest()
	}
}

func (op *operation) dropOldest() {
	op.kept, op.dropped = op.kept-op.responses[0].size, op.dropped+1
	op.responses[0], op.responses = response{}, op.responses[1:]
}

// stream sends the responses after a position, until they end or another call attaches.
func (op *operation) stream(call grpc.ServerStream, position int) error {
	op.mu.Lock()
	defer op.mu.Unlock()
	if position > op.sent {
		return errNoSuchResponse
	}
	op.reader, op.detached = op.reader+1, time.Time{}
	op.changed.raise()
	reader := op.reader
	defer func() {
		if op.reader == reader {
			op.detached = time.Now()
		}
	}()
	for {
		var err error
		switch {
		case op.reader != reader:
			return sqlerr.New("INVALID_CURSOR.DISCONNECTED", "Another call has attached to the operation.")
		case position < op.dropped:
			return sqlerr.New("INVALID_CURSOR.POSITION_NOT_AVAILABLE", "The responses after that one have been released. Run the query again.")
		case position < op.dropped+len(op.responses):
			position++
			err = op.send(call, position)
		case op.ended:
			return op.err
		default:
			err = op.changed.await(call.Context(), &op.mu)
		}
		if err != nil {
			return err
		}
	}
}

var errNoSuchResponse = sqlerr.New("INVALID_CURSOR.POSITION_NOT_FOUND", "The operation has sent no response with that id.")

// send gives the lock up while gRPC's flow control holds it back.
func (op *operation) send(call grpc.ServerStream, position int) error {
	next := op.responses[position-op.dropped-1]
	if position > op.sent {
		op.sent, op.unsent = position, op.unsent-next.size
		op.changed.raise()
	}
	for op.dropped < position-1 && (op.kept > maxUnreleasedBytes || !op.reattachable) {
		op.dropOldest()
	}
	op.mu.Unlock()
	defer op.mu.Lock()
	return call.SendMsg(next.ExecutePlanResponse)
}

func (op *operation) detachedFor(limit time.Duration) bool {
	op.mu.Lock()
	defer op.mu.Unlock()
	return !op.detached.IsZero() && time.Since(op.detached) > limit
}
