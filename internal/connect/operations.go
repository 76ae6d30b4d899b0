package connect

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"
	"google.golang.org/grpc"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

// The calls that start, resume, release and interrupt a session's operations.

var errAbandoned = sqlerr.New("INVALID_HANDLE.OPERATION_ABANDONED",
	"The operation was cancelled, as no client was attached to it for longer than %s.", conf.ConnectDetached.Key)

func (c *client) execute(r *pb.ExecutePlanRequest, call grpc.ServerStream) error {
	ctx, cancel := context.WithCancelCause(context.Background())
	op := &operation{id: cmp.Or(r.GetOperationId(), uuid.NewString()), tags: r.Tags, cancel: cancel}
	for _, option := range r.RequestOptions {
		op.reattachable = op.reattachable || option.GetReattachOptions().GetReattachable()
	}
	if err := c.startOperation(op, func() {
		defer cancel(nil)
		err := c.server.guard(func() error { return newExecution(ctx, c, op).run(r.Plan) })
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		op.end(err)
	}); err != nil {
		cancel(nil)
		return err
	}
	if !op.reattachable {
		defer c.removeOperation(op.id)
	}
	return op.stream(call, 0)
}

func (c *client) startOperation(op *operation, work func()) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch _, abandoned := c.abandoned.get(op.id); {
	case c.closed:
		return errSessionClosed
	case abandoned:
		return errAbandoned
	case c.operations[op.id] != nil:
		return sqlerr.New("INVALID_HANDLE.OPERATION_ALREADY_EXISTS", "The operation %s has been started before.", op.id)
	case len(c.operations) >= conf.ConnectOperations.Get(c.server.conf):
		return sqlerr.New(limitExceeded, "The session has %d operations. Read their results to the end, or raise %s.", len(c.operations), conf.ConnectOperations.Key)
	}
	c.operations[op.id] = op
	c.working.Go(work)
	return nil
}

func (c *client) operation(id string) *operation {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.operations[id]
}

func (c *client) removeOperation(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if op := c.operations[id]; op != nil {
		op.abandon(errInterrupted)
		delete(c.operations, id)
	}
}

func (c *client) expireOperations(limit time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, op := range c.operations {
		if op.detachedFor(limit) {
			op.abandon(errAbandoned)
			delete(c.operations, id)
			c.abandoned.put(id, true) // or its client would take it for never started, and run it again
		}
	}
}

func (c *client) reattach(r *pb.ReattachExecuteRequest, call grpc.ServerStream) error {
	op := c.operation(r.OperationId)
	position, err := strconv.Atoi(cmp.Or(r.GetLastResponseId(), "0"))
	switch _, abandoned := c.abandoned.get(r.OperationId); {
	case abandoned:
		return errAbandoned
	case op == nil:
		return sqlerr.New("INVALID_HANDLE.OPERATION_NOT_FOUND", "There is no operation %s.", r.OperationId)
	case !op.reattachable:
		return sqlerr.New("INVALID_CURSOR.NOT_REATTACHABLE", "The operation was not started as reattachable.")
	case err != nil || position < 0:
		return errNoSuchResponse
	}
	return op.stream(call, position)
}

func (c *client) releaseExecute(_ context.Context, r *pb.ReleaseExecuteRequest) (*pb.ReleaseExecuteResponse, error) {
	answer := &pb.ReleaseExecuteResponse{SessionId: c.id, ServerSideSessionId: c.serverID}
	op := c.operation(r.OperationId)
	if op == nil { // releases arrive in any order
		return answer, nil
	}
	switch answer.OperationId = &op.id; release := r.Release.(type) {
	case *pb.ReleaseExecuteRequest_ReleaseAll:
		c.removeOperation(op.id)
	case *pb.ReleaseExecuteRequest_ReleaseUntil:
		position, err := strconv.Atoi(release.ReleaseUntil.GetResponseId())
		if err != nil {
			return nil, errNoSuchResponse
		}
		op.releaseUntil(position)
	default:
		return nil, unserved(r)
	}
	return answer, nil
}

// interrupt also stops the streaming queries that the chosen operations have started, as Spark does.
func (c *client) interrupt(_ context.Context, r *pb.InterruptRequest) (*pb.InterruptResponse, error) {
	var chosen func(id string, tags []string) bool
	switch r.InterruptType {
	case pb.InterruptRequest_INTERRUPT_TYPE_ALL:
		chosen = func(string, []string) bool { return true }
	case pb.InterruptRequest_INTERRUPT_TYPE_TAG:
		chosen = func(_ string, tags []string) bool { return slices.Contains(tags, r.GetOperationTag()) }
	case pb.InterruptRequest_INTERRUPT_TYPE_OPERATION_ID:
		chosen = func(id string, _ []string) bool { return id == r.GetOperationId() }
	default:
		return nil, sqlerr.Unsupported("Gnista does not support the interrupt type %s.", r.InterruptType)
	}
	answer := &pb.InterruptResponse{SessionId: c.id, ServerSideSessionId: c.serverID}
	c.mu.Lock()
	for id, op := range c.operations {
		if chosen(id, op.tags) && op.interrupt() {
			answer.InterruptedIds = append(answer.InterruptedIds, id)
		}
	}
	c.mu.Unlock()
	if r.InterruptType != pb.InterruptRequest_INTERRUPT_TYPE_OPERATION_ID {
		for q, from := range c.queries.origins() {
			if chosen(from.id, from.tags) {
				q.Stop()
				answer.InterruptedIds = append(answer.InterruptedIds, from.id)
			}
		}
	}
	return answer, nil
}
