package connect

import (
	"context"
	"net/url"

	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/python"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/pycode"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/stream"
	"github.com/gnista-io/gnista/internal/vector"
)

func (x *execution) sinkFunc(m *pb.StreamingForeachFunction, name string, eval pycode.Eval) *pycode.Func {
	code := m.GetPythonFunction()
	if code == nil {
		x.check(sqlerr.Unsupported("Gnista has no JVM, so it does not support %s in Scala or Java. Write it in Python.", name))
	}
	return pycode.Func{Name: name, Eval: eval, Returns: types.Struct()}.WithCode(code.GetCommand(), code.GetPythonVer(), x.client.modules)
}

// foreach makes the writer the plan's last operator, which leaves the driver only the number of rows.
func (x *execution) foreach(d *stream.Definition, m *pb.StreamingForeachFunction) {
	d.Plan = &plan.PythonMap{Input: d.Plan, Func: x.sinkFunc(m, "foreach", pycode.Foreach)}
	d.Sink.Format = "foreach"
	d.Rows = func(connector.Mode) (connector.DriverSink, error) { return written{}, nil }
}

type written struct{}

func (written) AddBatch(context.Context, int64, []*vector.Batch) error { return nil }

// foreachBatch starts the function's worker, and returns what ends it.
func (x *execution) foreachBatch(d *stream.Definition, m *pb.StreamingForeachFunction) (end func()) {
	c := x.client
	session := c.server.URL() + ";session_id=" + c.id + ";user_id=" + url.PathEscape(c.user)
	f, err := python.StartBatchFunc(x.ctx, c.session.Conf(), x.sinkFunc(m, "foreachBatch", pycode.ForeachBatch), session)
	x.check(err)
	sink := batchSink{c, f, d.Plan.Output()}
	d.Sink.Format = "foreachBatch"
	d.Rows = func(connector.Mode) (connector.DriverSink, error) { return sink, nil }
	return f.Close
}

type batchSink struct {
	client  *client
	f       *python.BatchFunc
	columns []expr.Column
}

func (s batchSink) AddBatch(ctx context.Context, batch int64, rows []*vector.Batch) error {
	id := s.client.addRemote(s.client.session.Hold(s.columns, rows))
	defer s.client.removeRemote(id)
	return s.f.Call(ctx, batch, id)
}

// whenOver calls end once q has ended, or at once if it never started.
func (s *Server) whenOver(q *stream.Query, end func()) {
	if q == nil {
		end()
		return
	}
	s.running.Go(func() {
		_ = q.Await(context.Background()) // however it ended
		end()
	})
}
