// Package socket reads lines of text from a TCP connection, for trials.
//
// Invariant: a range holds its lines, so a batch that has been planned replays. The server cannot
// repeat anything, so lines that were sent and not yet planned are lost when the query stops.
package socket

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/connector/remote"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

const (
	storedVersion = 1
	maxLineBytes  = 1 << 20
	// fullRangeBytes ends a range, which the checkpoint's log must hold.
	fullRangeBytes = 1 << 20
	// maxQueuedBytes is what waits for a batch. Beyond it TCP makes the server wait.
	maxQueuedBytes = 16 << 20
	// lineOverhead is about what a line costs beside its text, in memory and in a range.
	lineOverhead = 48
	// boundWait is how long the trigger availableNow listens to a server that stays connected.
	boundWait = time.Second
)

var options = option.Set{
	{Name: "host", Check: option.NotEmpty, Doc: "The server that the driver connects to. Required."},
	{Name: "port", Check: option.Between(1, 65535), Doc: "Its port. Required."},
	option.Flag("includeTimestamp", "false", "Adds the column `timestamp`, the time at which the line arrived."),
	{Name: "connectTimeoutMs", Default: "10000", Check: option.Between(1, 3_600_000), Doc: "How long to try to connect. Not in Spark."},
}

// Spec is the connector.
var Spec = &connector.Spec{
	Name: "socket", Options: options, Resolve: resolve, OpenStream: openStream, Read: read,
	Doc: "A stream of the lines of UTF-8 text that a TCP server sends, in the column `value`. It is for trials, and **not replayable**: " +
		"lines that no batch has taken are lost when the query stops. As in Spark, it does not connect again after the server has closed. " +
		"The trigger `availableNow` listens for one second, or until then.",
}

func parse(env connector.Env, table *plan.Table) (option.Values, error) {
	values, err := options.Parse("the source socket", table.Options, env.Conf)
	if err == nil && (!values.Has("host") || !values.Has("port")) {
		err = option.Invalid("The source socket needs the options host and port.")
	}
	return values, err
}

func resolve(_ context.Context, env connector.Env, table plan.Table) (*plan.Table, error) {
	values, err := parse(env, &table)
	schema := []types.Field{{Name: "value", Type: types.String}}
	if values.Bool("includeTimestamp") {
		schema = append(schema, types.Field{Name: "timestamp", Type: types.Timestamp})
	}
	if err == nil && len(table.Schema) > 0 && !types.Struct(table.Schema...).Equal(types.Struct(schema...)) {
		err = option.Invalid("The source socket has the columns %s. Declare none.", types.Struct(schema...).SQL())
	}
	table.Schema = schema
	return &table, err
}

// lines is a range and a split. JSON replaces the bytes that are not UTF-8, as Spark does.
type lines struct {
	Version int      `json:"version"`
	Texts   []string `json:"lines"`
	Times   []int64  `json:"times"` // microseconds since the epoch
}

func decode(data []byte) (l lines, err error) {
	if err := json.Unmarshal(data, &l); err != nil || l.Version != storedVersion || len(l.Texts) != len(l.Times) {
		return l, errors.New("the socket source's lines in the checkpoint are damaged, or from another release")
	}
	return l, nil
}

type stream struct {
	env      connector.Env
	address  string
	patience time.Duration
	inbox    *inbox // nil until the first look
	offered  int    // the lines in the last Next's range
	backlog  int
}

func openStream(_ context.Context, env connector.Env, table *plan.Table) (connector.Stream, error) {
	values, err := parse(env, table)
	if err != nil {
		return nil, err
	}
	address := net.JoinHostPort(values.String("host"), values.String("port"))
	return &stream{env: env, address: address, patience: time.Duration(values.Int("connectTimeoutMs")) * time.Millisecond}, nil
}

func (s *stream) connect(ctx context.Context) error {
	if s.inbox != nil {
		return nil
	}
	retry := remote.Retry{Patience: s.patience, MaxPause: time.Second, Logger: s.env.Logger, Explain: func(err error) error {
		return fmt.Errorf("cannot connect to %s: %w; check the options host and port", s.address, err)
	}}
	return retry.Do(ctx, func(bool) error {
		connection, err := (&net.Dialer{Timeout: s.patience}).DialContext(ctx, "tcp", s.address)
		if err == nil {
			s.inbox = listen(connection, func() {
				s.env.Logger.Warn("the server has closed the socket, so no more lines will come", "address", s.address)
			})
		}
		return err
	})
}

func (s *stream) Bound(ctx context.Context) error {
	if err := s.connect(ctx); err != nil {
		return err
	}
	select {
	case <-s.inbox.done:
	case <-time.After(boundWait):
	case <-ctx.Done():
	}
	s.inbox.close()
	return nil
}

func (s *stream) Next(ctx context.Context, _ bool) (connector.Range, error) {
	if err := s.connect(ctx); err != nil {
		return nil, err
	}
	next, left, err := s.inbox.peek()
	s.offered, s.backlog = len(next.Texts), left
	switch {
	case s.offered > 0:
		return json.Marshal(next)
	case errors.Is(err, bufio.ErrTooLong):
		return nil, sqlerr.New("SOCKET_LINE_TOO_LONG", "%s has sent a line of over %d bytes. Check that it sends lines of text.", s.address, maxLineBytes)
	case err != nil:
		return nil, fmt.Errorf("the connection to %s broke: %w", s.address, err)
	}
	return nil, nil
}

// Advance has nothing to drop for the ranges of an earlier run.
func (s *stream) Advance(r connector.Range) error {
	if s.offered == 0 {
		_, err := decode(r)
		return err
	}
	s.inbox.drop(s.offered)
	s.offered = 0
	return nil
}

func (s *stream) Splits(_ context.Context, r connector.Range, _ *plan.Scan, _ int) ([]connector.Split, error) {
	return []connector.Split{{Data: slices.Clone(r), Bytes: int64(len(r))}}, nil
}

func (s *stream) Identity() string                                 { return "socket " + s.address }
func (s *stream) Committed(context.Context, connector.Range) error { return nil }
func (s *stream) Backlog() (int64, string)                         { return int64(s.backlog), "lines" }
func (s *stream) Snapshot() ([]byte, error)                        { return json.Marshal(lines{Version: storedVersion}) }
func (s *stream) Restore(snapshot []byte) error                    { return s.Advance(snapshot) }

func (s *stream) Close() error {
	if s.inbox != nil {
		s.inbox.close()
	}
	return nil
}

func read(_ context.Context, _ connector.Env, scan *plan.Scan, split []byte, to connector.Receiver) error {
	l, err := decode(split)
	if err != nil {
		return err
	}
	batch := &vector.Batch{Rows: len(l.Texts)}
	for _, column := range scan.Columns {
		if column.Type.IsTimestamp() {
			batch.Columns = append(batch.Columns, vector.Of(column.Type, l.Times, nil))
		} else {
			batch.Columns = append(batch.Columns, vector.Of(column.Type, l.Texts, nil))
		}
	}
	return to.Rows(batch)
}
