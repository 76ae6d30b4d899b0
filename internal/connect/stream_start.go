package connect

import (
	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/stream"
)

func (x *execution) startStream(w *pb.WriteStreamOperationStart) {
	if len(w.ClusteringColumnNames) > 0 {
		x.check(sqlerr.Unsupported("Gnista does not support clusterBy. Use partitionBy."))
	}
	d := stream.Definition{Plan: x.lastingPlan(w.Input), Sink: x.streamSink(w)}
	if !plan.IsStreaming(d.Plan) {
		x.fail("WRITE_STREAM_NOT_ALLOWED", "writeStream needs a streaming DataFrame. Read with readStream, or write with write.")
	}
	var q *stream.Query
	switch {
	case w.ForeachBatch != nil:
		end := x.foreachBatch(&d, w.ForeachBatch)
		defer func() { x.client.server.whenOver(q, end) }()
	case w.ForeachWriter != nil:
		x.foreach(&d, w.ForeachWriter)
	case w.GetTableName() != "":
		x.intoTable(&d, x.client.session.Qualified(x.tableName(w.GetTableName())), w.Format != "")
	}
	x.client.queries.starting.Lock()
	defer x.client.queries.starting.Unlock()
	q, err := x.client.session.StartStream(x.ctx, d)
	x.check(err)
	x.client.queries.setOrigin(q, origin{x.op.id, x.op.tags})
	result := &pb.WriteStreamOperationStartResult{QueryId: instanceID(q), Name: q.Name, QueryStartedEventJson: new(startedEvent(q, x.op.tags))}
	x.send(&pb.ExecutePlanResponse{ResponseType: &pb.ExecutePlanResponse_WriteStreamOperationStartResult{WriteStreamOperationStartResult: result}})
}

// streamSink spells the writer's calls as the options that the engine reads.
func (x *execution) streamSink(w *pb.WriteStreamOperationStart) plan.Table {
	sink := x.describeTable(w.Format, w.Options, w.GetPath())
	sink.PartitionBy = w.PartitioningColumnNames
	if w.OutputMode != "" {
		sink.Options["outputmode"] = w.OutputMode
	}
	if w.QueryName != "" {
		sink.Options["queryname"] = w.QueryName
	}
	switch trigger := w.Trigger.(type) {
	case *pb.WriteStreamOperationStart_ProcessingTimeInterval:
		sink.Options["trigger"] = trigger.ProcessingTimeInterval
	case *pb.WriteStreamOperationStart_AvailableNow:
		sink.Options["trigger"] = "availableNow"
	case *pb.WriteStreamOperationStart_Once:
		sink.Options["trigger"] = "once"
	case *pb.WriteStreamOperationStart_ContinuousCheckpointInterval:
		x.check(sqlerr.Unsupported("Gnista does not support the continuous trigger. Without a trigger, batches run as data arrives."))
	}
	return sink
}

// intoTable serves toTable, which creates the table if it is missing.
func (x *execution) intoTable(d *stream.Definition, name string, formatGiven bool) {
	described := d.Sink
	described.Name, described.Schema, described.Options = name, expr.Fields(d.Plan.Output()), stream.SinkOptions(d.Sink.Options)
	x.execute(&ast.CreateTable{Table: described, IfNotExists: true})
	target := x.mustFind(name).External
	if target == nil {
		x.fail("EXPECT_TABLE_NOT_VIEW", "%s is a view, and toTable needs a table.", name)
	} else if formatGiven && target.Format != d.Sink.Format {
		x.fail("INVALID_OPTIONS", "The table %s is %s, but the query writes %s.", name, target.Format, d.Sink.Format)
	}
	d.Sink.Format, d.Sink.PartitionBy = target.Format, target.PartitionBy
	for key, value := range target.Options {
		d.Sink.Options[key] = value
	}
}
