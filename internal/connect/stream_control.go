package connect

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/stream"
)

func instanceID(q *stream.Query) *pb.StreamingQueryInstanceId {
	return &pb.StreamingQueryInstanceId{Id: q.ID, RunId: q.RunID}
}

func instance(q *stream.Query) *pb.StreamingQueryInstance {
	return &pb.StreamingQueryInstance{Id: instanceID(q), Name: choose(q.Name == "", nil, &q.Name)}
}

func (x *execution) queryCommand(c *pb.StreamingQueryCommand) {
	all := x.client.session.Streams()
	i := slices.IndexFunc(all, func(q *stream.Query) bool { return q.ID == c.QueryId.GetId() && q.RunID == c.QueryId.GetRunId() })
	if i < 0 {
		x.fail("STREAM_NOT_FOUND", "The session has no run %s of the query %s, or that ended long ago.", c.QueryId.GetRunId(), c.QueryId.GetId())
	}
	q, result := all[i], &pb.StreamingQueryCommandResult{QueryId: c.QueryId}
	switch ask := c.Command.(type) {
	case *pb.StreamingQueryCommand_Status:
		active, s := x.client.queries.active(q), q.Status()
		if q.Err() != nil {
			s.Message = "Terminated with exception: " + describe(errors.Unwrap(q.Err())).Message
		}
		result.ResultType = &pb.StreamingQueryCommandResult_Status{Status: &pb.StatusResult{
			StatusMessage: s.Message, IsDataAvailable: s.IsDataAvailable, IsTriggerActive: s.IsTriggerActive, IsActive: active,
		}}
	case *pb.StreamingQueryCommand_LastProgress, *pb.StreamingQueryCommand_RecentProgress:
		reports := q.RecentProgress()
		if c.GetLastProgress() {
			reports = reports[max(0, len(reports)-1):]
		}
		result.ResultType = &pb.StreamingQueryCommandResult_RecentProgress{RecentProgress: &pb.RecentProgressResult{RecentProgressJson: mapSlice(reports, jsonOf)}}
	case *pb.StreamingQueryCommand_Stop:
		q.Stop()
	case *pb.StreamingQueryCommand_ProcessAllAvailable:
		x.check(q.ProcessAllAvailable(x.ctx))
	case *pb.StreamingQueryCommand_AwaitTermination:
		result.ResultType = &pb.StreamingQueryCommandResult_AwaitTermination{AwaitTermination: x.await(ask.AwaitTermination.TimeoutMs, q.Await)}
	case *pb.StreamingQueryCommand_Explain:
		result.ResultType = &pb.StreamingQueryCommandResult_Explain{Explain: &pb.ExplainResult{Result: q.Planned.Explain(ask.Explain.Extended)}}
	case *pb.StreamingQueryCommand_Exception:
		exception := &pb.ExceptionResult{}
		if !x.client.queries.active(q) && q.Err() != nil {
			d := describe(q.Err())
			exception.ExceptionMessage, exception.ErrorClass = new(d.ErrorTypeHierarchy[0]+": "+d.Message), d.SparkThrowable.ErrorClass
		}
		result.ResultType = &pb.StreamingQueryCommandResult_Exception{Exception: exception}
	default:
		x.refuse(c)
	}
	x.send(&pb.ExecutePlanResponse{ResponseType: &pb.ExecutePlanResponse_StreamingQueryCommandResult{StreamingQueryCommandResult: result}})
}

// await reports whether wait returned in time, and fails as it does.
func (x *execution) await(milliseconds *int64, wait func(context.Context) error) *pb.Awaited {
	ctx := x.ctx
	if milliseconds != nil {
		const century = 100 * 365 * 24 * time.Hour
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(min(*milliseconds, century.Milliseconds()))*time.Millisecond)
		defer cancel()
	}
	err := wait(ctx)
	if _, failed := errors.AsType[*stream.Failure](err); !failed && errors.Is(err, context.DeadlineExceeded) {
		return &pb.Awaited{}
	}
	x.check(err)
	return &pb.Awaited{Terminated: true}
}

func (x *execution) managerCommand(c *pb.StreamingQueryManagerCommand) {
	active := slices.DeleteFunc(x.client.session.Streams(), func(q *stream.Query) bool { return !x.client.queries.active(q) })
	result := &pb.StreamingQueryManagerCommandResult{}
	switch ask := c.Command.(type) {
	case *pb.StreamingQueryManagerCommand_Active:
		result.ResultType = &pb.StreamingQueryManagerCommandResult_Active{Active: &pb.ActiveResult{ActiveQueries: mapSlice(active, instance)}}
	case *pb.StreamingQueryManagerCommand_GetQuery:
		if i := slices.IndexFunc(active, func(q *stream.Query) bool { return q.ID == ask.GetQuery }); i >= 0 {
			result.ResultType = &pb.StreamingQueryManagerCommandResult_Query{Query: instance(active[i])}
		}
	case *pb.StreamingQueryManagerCommand_AwaitAnyTermination:
		awaited := x.await(ask.AwaitAnyTermination.TimeoutMs, x.client.queries.awaitAny)
		result.ResultType = &pb.StreamingQueryManagerCommandResult_AwaitAnyTermination{AwaitAnyTermination: awaited}
	case *pb.StreamingQueryManagerCommand_ResetTerminated:
		x.client.queries.resetTerminated()
		result.ResultType = &pb.StreamingQueryManagerCommandResult_ResetTerminated{ResetTerminated: true}
	default:
		x.refuse(c)
	}
	x.send(&pb.ExecutePlanResponse{ResponseType: &pb.ExecutePlanResponse_StreamingQueryManagerCommandResult{StreamingQueryManagerCommandResult: result}})
}
