package session

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/stream"
	"github.com/gnista-io/gnista/internal/usercode"
	"github.com/gnista-io/gnista/internal/vector"
)

const (
	memoryFormat = "memory"
	// maxEndedStreams is how many queries that have ended a session remembers.
	maxEndedStreams = 100
)

// StartStream starts a query under the session's settings and listeners. If it has a name,
// SQL can read its output by that name, from the memory sink or from files.
func (s *Session) StartStream(ctx context.Context, d stream.Definition) (*stream.Query, error) {
	d, output := s.completeStream(d)
	for _, q := range s.Streams() {
		if q.Active() && output.name != "" && strings.EqualFold(q.Name, output.name) {
			return nil, sqlerr.New("STREAMING_QUERY_ALREADY_ACTIVE", "A query named %s is running. Stop it, or choose another name.", q.Name)
		}
	}
	q, err := stream.Start(ctx, s.engine, d)
	if err != nil {
		output.release()
		return nil, err
	}
	s.defineOutput(output)
	s.mu.Lock()
	defer s.mu.Unlock()
	if oldest := slices.IndexFunc(s.streams, func(q *stream.Query) bool { return !q.Active() }); oldest >= 0 && len(s.streams) > maxEndedStreams {
		s.streams = slices.Delete(s.streams, oldest, oldest+1)
	}
	s.streams = append(s.streams, q)
	return q, nil
}

// completeStream adds what the session gives to a query, and returns the table that will read its output.
func (s *Session) completeStream(d stream.Definition) (stream.Definition, *table) {
	d.Conf, d.Listener = s.Conf(), listeners{s}
	output := &table{name: cmp.Or(d.Sink.Name, d.Sink.Options["queryname"])}
	if d.Sink.Format == memoryFormat {
		output.held = s.hold(output.name, d.Plan.Output())
		d.Rows = func(mode connector.Mode) (connector.DriverSink, error) {
			if output.name == "" {
				return nil, sqlerr.New("QUERY_NAME_NOT_SPECIFIED", "The memory sink needs a queryName, which becomes the name of its table.")
			}
			return memorySink{output.held, mode == connector.Complete}, nil
		}
	} else if d.Sink.Options["path"] != "" && d.Sink.Name != "" {
		output.external = &plan.Table{
			Name: output.name, Format: d.Sink.Format, Schema: expr.Fields(d.Plan.Output()), PartitionBy: d.Sink.PartitionBy,
			Options: stream.SinkOptions(d.Sink.Options),
		}
	}
	return d, output
}

func (s *Session) defineOutput(output *table) {
	if output.held != nil || output.external != nil {
		output.key, output.ofStream = s.keyFor(output.name, output.held != nil), true
		s.define(output)
	}
}

type memorySink struct {
	rows    *heldRows
	replace bool
}

func (m memorySink) AddBatch(_ context.Context, _ int64, rows []*vector.Batch) error {
	m.rows.Add(rows, m.replace)
	return nil
}

// streamOf returns nil if IF NOT EXISTS leaves nothing to do.
func (s *Session) streamOf(ctx context.Context, st *ast.CreateStreamingTable) (*stream.Definition, error) {
	old := s.lookUp(st.Table.Name)
	if ok, err := mayDefine(old, old != nil && old.ofStream && !st.IfNotExists, st.IfNotExists, "TABLE_OR_VIEW_ALREADY_EXISTS"); !ok {
		return nil, err
	}
	query, err := s.Analyze(ctx, st.Query)
	if err != nil {
		return nil, err
	}
	d := &stream.Definition{Plan: query, Sink: st.Table}
	d.Sink.Format = cmp.Or(d.Sink.Format, s.DefaultFormat())
	return d, nil
}

func (s *Session) createStreamingTable(ctx context.Context, st *ast.CreateStreamingTable) error {
	d, err := s.streamOf(ctx, st)
	if d == nil {
		return err
	}
	q, err := s.StartStream(ctx, *d)
	if err != nil || !q.Finite {
		return err
	}
	_ = q.Await(ctx) // either way it is over, and Err says how
	q.Stop()
	return q.Err()
}

// Streams returns the running queries and those that have ended lately, oldest first.
func (s *Session) Streams() []*stream.Query {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.streams)
}

// StreamFailure returns the error of the latest query that has failed and not been started again.
func (s *Session) StreamFailure() error {
	later := map[string]bool{}
	for _, q := range slices.Backward(s.Streams()) {
		name := cmp.Or(q.Name, q.ID)
		if q.Err() != nil && !later[name] {
			return q.Err()
		}
		later[name] = true
	}
	return nil
}

func (s *Session) stopStream(name string) error {
	for _, q := range s.Streams() {
		if q.Active() && strings.EqualFold(q.Name, name) {
			q.Stop()
			return q.Err()
		}
	}
	return sqlerr.New("STREAM_NOT_FOUND", "No query named %s is running. SHOW STREAMS lists them.", name)
}

func (s *Session) showStreams() *Rows {
	var rows [][]any
	for _, q := range s.Streams() {
		row := []any{q.Name, q.Status().Message, nil, nil, nil, nil}
		if err := q.Err(); err != nil {
			row[1] = "Failed: " + err.Error()
		}
		if p := q.LastProgress(); p != nil {
			row[2], row[3] = strconv.FormatInt(p.BatchID, 10), strconv.FormatFloat(p.ProcessedRowsPerSecond, 'f', 0, 64)
			row[4], row[5] = p.Backlog(), p.EventTime["watermark"]
		}
		rows = append(rows, row)
	}
	return TextRows([]string{"name", "status", "batch", "rows_per_second", "backlog", "watermark"}, rows...)
}

// AddListener tells l of every query's events until remove is called.
func (s *Session) AddListener(l stream.Listener) (remove func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	added := &struct{ stream.Listener }{l} // comparable, whatever l is
	s.listeners = append(slices.Clip(s.listeners), added)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.listeners = slices.DeleteFunc(slices.Clone(s.listeners), func(l stream.Listener) bool { return l == added })
	}
}

// listeners passes a query's events on to whoever listens at the time.
type listeners struct{ session *Session }

func (l listeners) each(tell func(stream.Listener)) {
	l.session.mu.Lock()
	all := l.session.listeners
	l.session.mu.Unlock()
	for _, listener := range all {
		if err := usercode.Guard("A listener", func() error { tell(listener); return nil }); err != nil {
			l.session.logger.Error("a listener failed, and the query goes on", "error", err)
		}
	}
}

func (l listeners) Started(q *stream.Query) { l.each(func(to stream.Listener) { to.Started(q) }) }

func (l listeners) Progressed(q *stream.Query, p *stream.Progress) {
	l.each(func(to stream.Listener) { to.Progressed(q, p) })
}

func (l listeners) Terminated(q *stream.Query, err error) {
	l.each(func(to stream.Listener) { to.Terminated(q, err) })
}
