package gnista

import (
	"cmp"
	"context"
	"maps"
	"strings"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/connector/offsets"
	"github.com/gnista-io/gnista/internal/connector/registry"
	"github.com/gnista-io/gnista/internal/gorow"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/usercode"
	"github.com/gnista-io/gnista/internal/vector"
)

// Source is a program's own input: partitions, each a log of rows that are numbered from zero. If the
// same numbers always give the same rows, a query reads each row exactly once.
type Source[T any] interface {
	// End runs on the driver. It returns, for each partition, the number after its last row.
	End(ctx context.Context) (map[string]int64, error)
	// Read runs on an executor. It emits a partition's rows from one number up to and without another.
	Read(ctx context.Context, partition string, from, to int64, emit func(T) error) error
}

// DeclareSource declares a format, and returns its name for Read, ReadStream and SQL's USING. open is
// called on the driver and in each task, with the options
// by their names in lower case. The option maxOffsetsPerTrigger limits a batch's rows from each partition, and the
// option path, if given, tells two such sources apart in a checkpoint.
func DeclareSource[T any](name string, open func(options map[string]string) (Source[T], error)) string {
	codec, err := gorow.RowsOf[T]()
	s := ownSource[T]{name, codec, open}
	spec := offsets.Spec(strings.ToLower(name), codec.Schema, s.end, s.read)
	return declareFormat(spec, err)
}

// declareFormat leaves the name unknown if there is a mistake, which NewSession reports.
func declareFormat(spec *connector.Spec, mistake error) string {
	_ = declarations.add(spec.Name, func() error {
		if mistake != nil {
			return mistake
		}
		return takenUnless(registry.Register(spec))
	})
	return spec.Name
}

type ownSource[T any] struct {
	name  string
	codec gorow.Rows[T]
	open  func(map[string]string) (Source[T], error)
}

func (s ownSource[T]) use(table *plan.Table, work func(Source[T]) error) error {
	return usercode.Guard(s.name, func() error {
		source, err := s.open(maps.Clone(table.Options))
		if err != nil {
			return err
		}
		return work(source)
	})
}

func (s ownSource[T]) end(ctx context.Context, table *plan.Table) (end map[string]int64, err error) {
	err = s.use(table, func(source Source[T]) (err error) {
		end, err = source.End(ctx)
		return err
	})
	return end, err
}

func (s ownSource[T]) read(ctx context.Context, table *plan.Table, span offsets.Span, emit func(*vector.Batch) error) error {
	var rows []T
	var downstream error // is not the source's failure, even if the source passes it on
	flush := func() error {
		batch, err := s.codec.Batch(rows)
		if rows = rows[:0]; err == nil {
			err = emit(batch)
		}
		downstream = cmp.Or(downstream, err)
		return downstream
	}
	err := s.use(table, func(source Source[T]) error {
		return source.Read(ctx, span.Partition, span.From, span.To, func(row T) error {
			if rows = append(rows, row); len(rows) < vector.BatchRows {
				return nil
			}
			return flush()
		})
	})
	if err = cmp.Or(downstream, err); err != nil {
		return err
	}
	return flush()
}
