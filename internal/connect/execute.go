package connect

import (
	"context"
	"strings"
	"sync"

	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/engine"
	"github.com/gnista-io/gnista/internal/format/arrowipc"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// responseBytes is about how many rows a response carries. A client takes 128 MiB, so only a single row can be too large.
const responseBytes = 1 << 20

// execution is the work of one operation. Its methods fail as a translator's do.
type execution struct {
	*translator
	op *operation

	mu       sync.Mutex
	observed []engine.Observation
}

func newExecution(ctx context.Context, c *client, op *operation) *execution {
	x := &execution{op: op}
	x.translator = &translator{client: c, runs: true, ctx: engine.WithObserver(ctx, func(o engine.Observation) {
		x.mu.Lock()
		defer x.mu.Unlock()
		x.observed = append(x.observed, o)
	})}
	return x
}

func (x *execution) run(p *pb.Plan) error {
	switch op := p.GetOpType().(type) {
	case *pb.Plan_Root:
		x.query(x.planOf(op.Root))
	case *pb.Plan_Command:
		x.command(op.Command)
	default:
		x.refuse(p)
	}
	x.sendObservations()
	x.send(&pb.ExecutePlanResponse{ResponseType: &pb.ExecutePlanResponse_ResultComplete{ResultComplete: &pb.Empty{}}})
	return nil
}

func (x *execution) trySend(r *pb.ExecutePlanResponse) error {
	r.SessionId, r.ServerSideSessionId = x.client.id, x.client.serverID
	return x.op.add(x.ctx, r)
}

func (x *execution) send(r *pb.ExecutePlanResponse) { x.check(x.trySend(r)) }

func (x *execution) query(query plan.Node) {
	x.mustBeBatch(query)
	x.send(&pb.ExecutePlanResponse{Schema: x.schemaOf(query)})
	out := &resultWriter{execution: x, fields: expr.Fields(query.Output()), zone: x.settings().TimeZone}
	if values, ok := query.(*plan.Values); ok { // the answers of show and of the catalog need no task
		x.check(out.write(vector.BatchOf(types.OfFields(out.fields), values.Rows...)))
	} else {
		x.check(x.client.server.engine.Deliver(x.ctx, query, x.client.session.Conf(), out.write))
	}
	if len(out.pending) > 0 || out.offset == 0 {
		x.check(out.flush())
	}
}

// resultWriter gathers and cuts batches into responses.
type resultWriter struct {
	*execution
	fields  []types.Field
	zone    string
	pending []*vector.Batch
	bytes   int
	offset  int64
}

func (w *resultWriter) write(b *vector.Batch) error {
	size := b.Size()
	if size > 2*responseBytes && b.Rows > 1 {
		if err := w.write(b.Slice(0, b.Rows/2).Compact()); err != nil {
			return err
		}
		return w.write(b.Slice(b.Rows/2, b.Rows).Compact())
	}
	if w.pending, w.bytes = append(w.pending, b), w.bytes+size; w.bytes < responseBytes {
		return nil
	}
	return w.flush()
}

func (w *resultWriter) flush() error {
	rows := vector.ConcatBatches(types.OfFields(w.fields), w.pending)
	data, err := arrowipc.Encode(w.fields, rows, w.zone)
	if err != nil {
		return err
	}
	batch := &pb.ArrowBatch{RowCount: int64(rows.Rows), Data: data, StartOffset: new(w.offset)}
	w.pending, w.bytes, w.offset = nil, 0, w.offset+batch.RowCount
	return w.trySend(&pb.ExecutePlanResponse{ResponseType: &pb.ExecutePlanResponse_ArrowBatch{ArrowBatch: batch}})
}

func (x *execution) sendObservations() {
	x.mu.Lock()
	defer x.mu.Unlock()
	var all []*pb.ObservedMetrics
	for _, o := range x.observed {
		metrics := &pb.ObservedMetrics{Name: o.Name, PlanId: x.observers[o.Name]}
		for i, value := range o.Row.Row(0) {
			metrics.Keys, metrics.Values = append(metrics.Keys, o.Schema[i].Name), append(metrics.Values, x.protoLiteral(o.Schema[i].Type, value))
		}
		all = append(all, metrics)
	}
	if all != nil {
		x.send(&pb.ExecutePlanResponse{ObservedMetrics: all})
	}
}

func (x *execution) command(command *pb.Command) {
	switch c := command.GetCommandType().(type) {
	case *pb.Command_SqlCommand:
		x.sqlCommand(c.SqlCommand.Input)
	case *pb.Command_CreateDataframeView:
		x.createView(c.CreateDataframeView)
	case *pb.Command_RegisterFunction:
		x.registerFunction(c.RegisterFunction)
	case *pb.Command_RegisterTableFunction:
		x.execute(&ast.CreateFunction{Name: c.RegisterTableFunction.GetFunctionName(), Replace: true, Python: x.tableFunc(c.RegisterTableFunction)})
	case *pb.Command_WriteOperation:
		x.write(c.WriteOperation)
	case *pb.Command_WriteOperationV2:
		x.writeTo(c.WriteOperationV2)
	case *pb.Command_WriteStreamOperationStart:
		x.startStream(c.WriteStreamOperationStart)
	case *pb.Command_StreamingQueryCommand:
		x.queryCommand(c.StreamingQueryCommand)
	case *pb.Command_StreamingQueryManagerCommand:
		x.managerCommand(c.StreamingQueryManagerCommand)
	case *pb.Command_StreamingQueryListenerBusCommand:
		x.listenerCommand(c.StreamingQueryListenerBusCommand)
	case *pb.Command_CheckpointCommand:
		x.checkpoint(c.CheckpointCommand)
	case *pb.Command_RemoveCachedRemoteRelationCommand:
		x.client.removeRemote(c.RemoveCachedRemoteRelationCommand.Relation.GetRelationId())
	default:
		x.refuse(command)
	}
}

// createView keeps the plan as it now stands, so that the view does not follow later changes of the names in it.
func (x *execution) createView(c *pb.CreateDataFrameViewCommand) {
	parts := x.nameParts(c.Name)
	if len(parts) > 1 {
		x.fail("TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS", "A temporary view's name has one part, and %s has %d.", c.Name, len(parts))
	}
	name := choose(c.IsGlobal, globalName(parts[0]), parts[0])
	view := &ast.CreateView{Name: name, Query: &ast.Resolved{Plan: x.lastingPlan(c.Input)}, Replace: c.Replace}
	p := x.client.persistedAs(c.Input)
	if p != nil && !c.IsGlobal {
		view.Query = &ast.Tagged{Input: view.Query, Cached: p.cached}
	}
	x.check(x.client.session.CreateView(x.ctx, view))
	x.client.views.put(strings.ToLower(name), p)
}

func (x *execution) checkpoint(c *pb.CheckpointCommand) {
	query := x.planOf(c.Relation)
	x.mustBeBatch(query)
	rows, release, err := x.client.session.Persist(x.ctx, query)
	x.check(err)
	x.send(&pb.ExecutePlanResponse{ResponseType: &pb.ExecutePlanResponse_CheckpointCommandResult{
		CheckpointCommandResult: &pb.OfRemoteRelation{Relation: &pb.CachedRemoteRelation{RelationId: x.client.addRemote(rows, release)}},
	}})
}

func (t *translator) mustBeBatch(query plan.Node) {
	if plan.IsStreaming(query) {
		t.fail("UNSUPPORTED_STREAMING_OPERATION", "Queries with streaming sources must be executed with writeStream.start().")
	}
}
