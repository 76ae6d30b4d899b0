// Package console prints rows: a stream's, as Spark's console sink does, and a query's, for the command line.
//
// Invariant: a table shows no control character of the data, so no row can move the cursor or pass
// for another. As JSON and CSV, values are printed whole and exactly.
package console

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// truncatedWidth is the most characters in a cell that Spark truncates.
const truncatedWidth = 20

var options = option.Set{
	{Name: "format", Default: "table", Check: option.OneOf("table", "json"),
		Doc: "`table` prints a table for each batch. `json` prints every row, one a line, as `to_json(struct(*))` would, and nothing else."},
	{Name: "numRows", Default: "20", Check: option.AtLeast(0), Doc: "The most rows in a batch's table."},
	option.Flag("truncate", "true", "Cut a table's cells to 20 characters."),
}

// Spec is the console sink.
var Spec = &connector.Spec{
	Name: "console", Options: options, OpenDriverSink: open,
	Doc: "Prints each batch on the driver's standard output, before it commits. After a crash a batch may be printed again.",
}

type sink struct {
	env     connector.Env
	options option.Values
	schema  []types.Field
}

func open(_ context.Context, env connector.Env, target connector.Target) (connector.DriverSink, error) {
	values, err := options.Parse("the console", target.Table.Options, env.Conf)
	if err != nil {
		return nil, err
	}
	return &sink{env, values, target.Table.Schema}, nil
}

// AddBatch writes whole lines, and a table at once, so that the output of two queries does not mix.
func (s *sink) AddBatch(_ context.Context, batch int64, rows []*vector.Batch) error {
	if strings.EqualFold(s.options.String("format"), "table") {
		return s.printTable(batch, rows)
	}
	return Print(s.env.Stdout, "json", s.schema, rows, s.env.Conf)
}

func (s *sink) printTable(batch int64, rows []*vector.Batch) error {
	var out bytes.Buffer
	rule := strings.Repeat("-", 43)
	fmt.Fprintf(&out, "%s\nBatch: %d\n%s\n", rule, batch, rule)
	t, err := newTable(&out, s.schema, s.env.Conf)
	if err != nil {
		return err
	}
	t.margin, t.minWidth = "", 3
	for i := range t.alignRight {
		t.alignRight[i] = s.options.Bool("truncate")
	}
	if s.options.Bool("truncate") {
		t.maxWidth = truncatedWidth
	}
	limit, total := int(s.options.Int("numRows")), 0
	for _, part := range rows {
		if err := t.Write(part.Slice(0, min(part.Rows, max(limit-total, 0)))); err != nil {
			return err
		}
		total += part.Rows
	}
	if err := t.Close(); err != nil {
		return err
	}
	if total > limit && limit == 1 {
		out.WriteString("only showing top 1 row\n")
	} else if total > limit {
		fmt.Fprintf(&out, "only showing top %d rows\n", limit)
	}
	_, err = io.WriteString(s.env.Stdout, out.String()+"\n")
	return err
}
