package gnista

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/gnista-io/gnista/internal/gorow"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/parser"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// Reader describes outside data. It never changes: each method returns a new one.
type Reader struct {
	session   *Session
	streaming bool
	table     plan.Table
	err       error
}

// Read starts to describe data of a format, such as json or parquet, to be read as a batch.
func (s *Session) Read(format string) Reader {
	return Reader{session: s, table: plan.Table{Format: strings.ToLower(format)}}
}

// ReadStream is Read for a stream.
func (s *Session) ReadStream(format string) Reader {
	r := s.Read(format)
	r.streaming = true
	return r
}

// StreamTable returns a table by its name, as a stream.
func (s *Session) StreamTable(name string) DataFrame { return s.table(name, true) }

// Option sets one of the format's options, under Spark's name.
func (r Reader) Option(name string, value any) Reader {
	r.table = withOption(r.table, name, value)
	return r
}

func withOption(t plan.Table, name string, value any) plan.Table {
	options := map[string]string{}
	maps.Copy(options, t.Options)
	options[strings.ToLower(name)], t.Options = fmt.Sprint(value), options
	return t
}

func withPath(t plan.Table, path string) plan.Table {
	if path == "" {
		return t
	}
	return withOption(t, "path", path)
}

// Schema declares the columns, as in "id BIGINT, name STRING". See [SchemaOf].
func (r Reader) Schema(ddl string) Reader {
	schema, err := parser.Schema(ddl)
	r.table.Schema, r.err = schema, cmp.Or(r.err, err)
	return r
}

// SchemaOf spells the columns of a Go type for [Reader.Schema]. JSON's names are case-sensitive, so tag the fields.
func SchemaOf[T any]() string {
	rows, err := gorow.RowsOf[T]()
	if err != nil { // as a schema that fails to parse, and shows why
		return "'" + strings.ReplaceAll(err.Error(), "'", "") + "'"
	}
	return types.Struct(rows.Schema...).SQL()
}

// Load checks the options, finds the schema if none is declared, and returns the data at a path, which is "" for a format without one.
func (r Reader) Load(ctx context.Context, path string) DataFrame {
	if r.err != nil {
		return DataFrame{session: r.session, err: r.err}
	}
	table, err := r.session.inner.Resolve(ctx, withPath(r.table, path))
	return DataFrame{r.session, &ast.Source{Table: table, Streaming: r.streaming}, err}
}
