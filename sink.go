package gnista

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/gorow"
	"github.com/gnista-io/gnista/internal/usercode"
	"github.com/gnista-io/gnista/internal/vector"
)

// Task is one try at writing one partition of one batch.
type Task struct {
	// Query names the checkpoint, or for a batch query this one write. It changes after a rewind that republishes.
	Query     string
	Batch     int64
	Partition int
	// Attempt differs from that of every other try of the query.
	Attempt string
}

// Sink is a program's own output, which gets each row exactly once. Tasks stage rows where nobody sees them, the
// checkpoint commits the receipts of the tries that won, and then the sink makes those visible.
type Sink[T any] interface {
	// Stage runs on an executor, for a task that has rows.
	Stage(ctx context.Context, task Task) (Staged[T], error)
	// Publish runs on the driver, batch after batch. It makes the rows of the receipts visible, and notes the
	// batch for Published. After a crash the same call is made again, and must finish the work.
	Publish(ctx context.Context, query string, batch int64, receipts []string) error
	// Published runs on the driver. It returns the last batch that Publish has finished for the query, or -1.
	Published(ctx context.Context, query string) (int64, error)
	// Sweep runs on the driver, now and then, while no task runs. It may delete all that is staged for the query.
	Sweep(ctx context.Context, query string) error
}

// Staged is one task's rows on their way.
type Staged[T any] interface {
	Write(rows []T) error
	// Finish makes the rows durable. The checkpoint stores the receipt, so it should be short and hold no secret.
	Finish() (receipt string, err error)
	// Abort is called when the task fails, also after Finish.
	Abort()
}

// DeclareSink declares a format, and returns its name for Write, WriteStream and SQL's USING. open is
// called on the driver and in each task, with the options by their names in lower case.
func DeclareSink[T any](name string, open func(options map[string]string) (Sink[T], error)) string {
	return declareFormat(sinkSpec(name, open), nil)
}

// Foreach declares a sink that calls write on the executors, for some rows at a time, and returns its name for
// Write and WriteStream. Rows are written before their batch commits, so after a failure they come again.
func Foreach[T any](name string, write func(ctx context.Context, task Task, rows []T) error) string {
	spec := sinkSpec(name, func(map[string]string) (Sink[T], error) { return foreachSink[T]{write: write}, nil })
	spec.AtLeastOnce = true
	return declareFormat(spec, nil)
}

type foreachSink[T any] struct {
	write func(context.Context, Task, []T) error
	ctx   context.Context
	task  Task
}

func (s foreachSink[T]) Stage(ctx context.Context, task Task) (Staged[T], error) {
	return foreachSink[T]{s.write, ctx, task}, nil
}

func (s foreachSink[T]) Write(rows []T) error                                 { return s.write(s.ctx, s.task, rows) }
func (foreachSink[T]) Finish() (string, error)                                { return "", nil }
func (foreachSink[T]) Abort()                                                 {}
func (foreachSink[T]) Publish(context.Context, string, int64, []string) error { return nil }
func (foreachSink[T]) Published(context.Context, string) (int64, error)       { return -1, nil }
func (foreachSink[T]) Sweep(context.Context, string) error                    { return nil }

func sinkSpec[T any](name string, open func(map[string]string) (Sink[T], error)) *connector.Spec {
	begin := func(target connector.Target) (s *ownSink[T], err error) {
		s = &ownSink[T]{name: name, query: target.Owner}
		if target.Generation > 0 {
			s.query = fmt.Sprintf("%s-%d", target.Owner, target.Generation)
		}
		if s.codec, err = gorow.RowsFrom[T](target.Table.Schema); err != nil {
			return nil, err
		}
		return s, s.guard(func() (err error) { s.sink, err = open(maps.Clone(target.Table.Options)); return err })
	}
	return &connector.Spec{
		Name: strings.ToLower(name),
		OpenSink: func(_ context.Context, _ connector.Env, target connector.Target) (connector.Sink, error) {
			return begin(target)
		},
		NewWriter: func(ctx context.Context, _ connector.Env, target connector.Target, a connector.Attempt) (connector.Writer, error) {
			s, err := begin(target)
			if err != nil {
				return nil, err
			}
			task := Task{Query: s.query, Batch: a.Batch, Partition: a.Partition, Attempt: fmt.Sprintf("%d-%d", target.Epoch, a.ID)}
			return s, s.guard(func() (err error) { s.staged, err = s.sink.Stage(ctx, task); return err })
		},
	}
}

// ownSink is a Sink as the engine sees it: on the driver a connector.Sink, and in a task a connector.Writer.
type ownSink[T any] struct {
	name, query string
	codec       gorow.Rows[T]
	sink        Sink[T]
	staged      Staged[T]
}

// receipt is what the checkpoint stores.
type receipt struct {
	Version int    `json:"version"`
	Receipt []byte `json:"receipt"`
}

func (s *ownSink[T]) guard(code func() error) error { return usercode.Guard(s.name, code) }

func (s *ownSink[T]) Write(b *vector.Batch) error {
	rows, err := s.codec.Read(b)
	if err != nil {
		return err
	}
	return s.guard(func() error { return s.staged.Write(rows) })
}

func (s *ownSink[T]) Finish() (connector.Pending, error) {
	var text string
	if err := s.guard(func() (err error) { text, err = s.staged.Finish(); return err }); err != nil || text == "" {
		return nil, err
	}
	return json.Marshal(receipt{1, []byte(text)})
}

func (s *ownSink[T]) Abort() { s.staged.Abort() }

func (s *ownSink[T]) Claim(ctx context.Context) (batch int64, err error) {
	err = s.guard(func() (err error) { batch, err = s.sink.Published(ctx, s.query); return err })
	return batch, err
}

func (s *ownSink[T]) Publish(ctx context.Context, batch int64, pending []connector.Pending) error {
	var receipts []string
	for _, p := range pending {
		var r receipt
		if err := json.Unmarshal(p, &r); err != nil || r.Version != 1 {
			return fmt.Errorf("batch %d was staged for another kind of sink than %s: finish it with that one", batch, s.name)
		}
		receipts = append(receipts, string(r.Receipt))
	}
	return s.guard(func() error { return s.sink.Publish(ctx, s.query, batch, receipts) })
}

func (s *ownSink[T]) Sweep(ctx context.Context) error {
	return s.guard(func() error { return s.sink.Sweep(ctx, s.query) })
}

func (s *ownSink[T]) Close() error { return nil }
