package gnista

import (
	"context"

	"github.com/gnista-io/gnista/internal/connector/console"
	"github.com/gnista-io/gnista/internal/gorow"
	"github.com/gnista-io/gnista/internal/session"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

// The methods of DataFrame that check or run it.

func (df DataFrame) analyze(ctx context.Context) (plan.Node, error) {
	if err := df.check(); err != nil {
		return nil, err
	}
	return df.session.inner.Analyze(ctx, df.relation)
}

func (df DataFrame) collect(ctx context.Context) (*session.Rows, error) {
	if err := df.check(); err != nil {
		return nil, err
	}
	return df.session.inner.Collect(ctx, df.relation)
}

// Collect runs a batch query and returns its rows, as the package's comment on Go types describes.
func Collect[T any](ctx context.Context, df DataFrame) ([]T, error) {
	rows, err := df.collect(ctx)
	if err != nil {
		return nil, err
	}
	codec, err := gorow.RowsFrom[T](rows.Schema)
	if err != nil {
		return nil, err
	}
	return codec.Read(rows.Batches...)
}

// Count runs a batch query and returns the number of its rows.
func (df DataFrame) Count(ctx context.Context) (int64, error) {
	counts, err := Collect[int64](ctx, df.GroupBy().Agg(Count(Col("*"))))
	if err != nil {
		return 0, err
	}
	return counts[0], nil
}

// Show runs a batch query and prints all its rows as a table.
func (df DataFrame) Show(ctx context.Context) error {
	rows, err := df.collect(ctx)
	if err != nil {
		return err
	}
	return console.Print(df.session.stdout, "table", rows.Schema, rows.Batches, df.session.inner.Conf())
}

// Field is a column's name, and its type as SQL spells it.
type Field struct{ Name, Type string }

// Schema checks the query and returns its columns.
func (df DataFrame) Schema(ctx context.Context) (fields []Field, err error) {
	analyzed, err := df.analyze(ctx)
	if err != nil {
		return nil, err
	}
	for _, c := range analyzed.Output() {
		fields = append(fields, Field{c.Name, c.Type.SQL()})
	}
	return fields, nil
}

// Explain returns the plan, for people to read. Its wording may change.
func (df DataFrame) Explain(ctx context.Context) (string, error) {
	if err := df.check(); err != nil {
		return "", err
	}
	planned, err := df.session.inner.Plan(ctx, df.relation)
	if err != nil {
		return "", err
	}
	return planned.Explain(false), nil
}

// CreateView lets SQL read the query by a name, in place of whatever had that name.
func (df DataFrame) CreateView(ctx context.Context, name string) error {
	if err := df.check(); err != nil {
		return err
	}
	return df.session.inner.CreateView(ctx, &ast.CreateView{Name: name, Query: df.relation, Replace: true})
}

// Persist runs a batch query now and keeps its rows in the block manager, until release is called or the session ends.
func (df DataFrame) Persist(ctx context.Context) (cached DataFrame, release func(), err error) {
	analyzed, err := df.analyze(ctx)
	if err != nil {
		return cached, nil, err
	}
	held, release, err := df.session.inner.Persist(ctx, analyzed)
	if err != nil {
		return cached, nil, err
	}
	return df.session.fromPlan(held), release, nil
}
