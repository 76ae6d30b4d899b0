package console

import (
	"fmt"
	"io"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/format/csv"
	"github.com/gnista-io/gnista/internal/format/json"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Printer prints the rows of one result. Some show only at Close.
type Printer interface {
	Write(batch *vector.Batch) error
	Close() error
}

// NewPrinter returns a Printer for the style table, json or csv. The last follows RFC 4180, with a header.
func NewPrinter(w io.Writer, style string, schema []types.Field, c conf.Conf) (Printer, error) {
	settings, err := function.SettingsFrom(c)
	if err != nil {
		return nil, err
	}
	switch style {
	case "table":
		return newTable(w, schema, c)
	case "json":
		return newWriter(json.Format, w, schema, c, nil)
	case "csv":
		texts := make([]types.Field, len(schema))
		for i, f := range schema {
			texts[i] = types.Field{Name: f.Name, Type: types.String}
		}
		writer, err := newWriter(csv.Format, w, texts, c,
			map[string]string{"header": "true", "escape": `"`, "ignoreLeadingWhiteSpace": "false", "ignoreTrailingWhiteSpace": "false"})
		return textPrinter{writer, settings}, err
	}
	return nil, fmt.Errorf("there is no output format %q; use table, json or csv", style)
}

func newWriter(f *format.Format, w io.Writer, schema []types.Field, c conf.Conf, options map[string]string) (Printer, error) {
	config, err := format.NewConfig("the console", f.Options, options, c)
	if err != nil {
		return nil, err
	}
	return f.NewWriter(config, schema, w)
}

// textPrinter casts every column to STRING first.
type textPrinter struct {
	Printer
	settings expr.Settings
}

func (p textPrinter) Write(batch *vector.Batch) error {
	texts, err := textOf(batch, p.settings)
	if err != nil {
		return err
	}
	return p.Printer.Write(texts)
}

func textOf(batch *vector.Batch, settings expr.Settings) (texts *vector.Batch, err error) {
	texts = &vector.Batch{Rows: batch.Rows, Columns: make([]*vector.Vector, len(batch.Columns))}
	for i, column := range batch.Columns {
		if texts.Columns[i], err = function.Text(column, settings); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

// Print prints a whole result.
func Print(w io.Writer, style string, schema []types.Field, rows []*vector.Batch, c conf.Conf) error {
	printer, err := NewPrinter(w, style, schema, c)
	if err != nil {
		return err
	}
	for _, batch := range rows {
		if err := printer.Write(batch); err != nil {
			return err
		}
	}
	return printer.Close()
}
