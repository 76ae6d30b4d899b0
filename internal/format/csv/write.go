package csv

import (
	"bytes"
	"fmt"
	"io"

	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Encoder writes rows as records.
type Encoder struct {
	dialect
	printers                                     []format.Print
	null, empty                                  string
	trimStarts, trimEnds, quoteAll, escapeQuotes bool
}

// NewEncoder returns an Encoder of rows that have the schema.
func NewEncoder(c format.Config, schema []types.Field) (*Encoder, error) {
	o := c.Options
	onByDefault := func(name string) bool { return !o.Has(name) || o.Bool(name) }
	e := &Encoder{dialect: dialectOf(o), null: o.String("nullValue"), empty: `""`, quoteAll: o.Bool("quoteAll"), escapeQuotes: o.Bool("escapeQuotes"),
		trimStarts: onByDefault("ignoreLeadingWhiteSpace"), trimEnds: onByDefault("ignoreTrailingWhiteSpace")}
	if o.Has("emptyValue") {
		e.empty = o.String("emptyValue")
	}
	if e.comment == none {
		e.comment = '#' // which other readers may skip
	}
	for _, f := range schema {
		p, err := printer(c, f.Type)
		if err != nil {
			return nil, err
		}
		e.printers = append(e.printers, p)
	}
	return e, nil
}

func newWriter(c format.Config, schema []types.Field, w io.Writer) (format.Writer, error) {
	e, err := NewEncoder(c, schema)
	if err != nil {
		return nil, err
	}
	var header []byte
	if c.Options.Bool("header") {
		for i, f := range schema {
			header = e.appendField(header, []byte(f.Name), i)
		}
	}
	return format.NewLineWriter(c, w, header, e.Records)
}

// Records returns what appends the records of a batch.
func (e *Encoder) Records(batch *vector.Batch) format.AppendRow {
	texts := make([]format.AppendRow, len(batch.Columns))
	for i, column := range batch.Columns {
		texts[i] = e.printers[i](column)
	}
	var text []byte
	return func(out []byte, row int) []byte {
		for i, column := range batch.Columns {
			if !column.IsNull(row) {
				text = texts[i](text[:0], row)
				out = e.appendField(out, text, i)
			} else if out = e.appendSeparator(out, i); e.quoteAll && e.quote != none {
				out = e.appendQuoted(out, []byte(e.null))
			} else {
				out = append(out, e.null...)
			}
		}
		return out
	}
}

func (e *Encoder) appendSeparator(out []byte, position int) []byte {
	if position == 0 {
		return out
	}
	return append(out, e.separator...)
}

func (e *Encoder) appendField(out, text []byte, position int) []byte {
	out = e.appendSeparator(out, position)
	if e.trimStarts {
		text = trimStart(text)
	}
	if e.trimEnds {
		text = trimEnd(text)
	}
	switch {
	case len(text) == 0 && (!e.quoteAll || e.empty == `""`):
		return append(out, e.empty...)
	case len(text) == 0:
		text = []byte(e.empty)
	}
	if e.quote != none && (e.quoteAll || e.needsQuotes(text, position)) {
		return e.appendQuoted(out, text)
	}
	return append(out, text...)
}

func (e *Encoder) needsQuotes(text []byte, position int) bool {
	for i, c := range text {
		if c == '\n' || c == '\r' || int(c) == e.quote && (e.escapeQuotes || i == 0) || c == e.separator[0] && bytes.HasPrefix(text[i:], e.separator) {
			return true
		}
	}
	return position == 0 && int(text[0]) == e.comment
}

func (e *Encoder) appendQuoted(out, text []byte) []byte {
	out = append(out, byte(e.quote))
	for _, c := range text {
		if int(c) == e.quote && e.escape != none {
			out = append(out, byte(e.escape))
		} else if int(c) == e.escape && e.escapeEscape != none {
			out = append(out, byte(e.escapeEscape))
		}
		out = append(out, c)
	}
	return append(out, byte(e.quote))
}

// printer also takes nested types, which to_csv writes and files cannot hold.
func printer(c format.Config, t *types.Type) (format.Print, error) {
	if t.Kind == types.KindBinary {
		return func(v *vector.Vector) format.AppendRow {
			return func(out []byte, row int) []byte { return fmt.Appendf(out, "[% X]", vector.Values[string](v)[row]) }
		}, nil
	}
	if !t.IsNested() {
		return c.Printer(t)
	}
	var printers []format.Print
	for _, child := range t.Children() {
		p, err := printer(c, child)
		if err != nil {
			return nil, err
		}
		printers = append(printers, p)
	}
	return func(v *vector.Vector) format.AppendRow {
		n := nested{v, make([]format.AppendRow, len(printers)), c.Options.String("nullValue")}
		for i, p := range printers {
			n.children[i] = p(v.Children[i])
		}
		return n.appendRow
	}, nil
}

type nested struct {
	*vector.Vector
	children []format.AppendRow
	null     string
}

func (n nested) appendRow(out []byte, row int) []byte {
	brackets, from, to := "{}", 0, len(n.children)
	if n.Type.Kind != types.KindStruct {
		if from, to = n.Span(row); n.Type.Kind == types.KindArray {
			brackets = "[]"
		}
	}
	out = append(out, brackets[0])
	for i := from; i < to; i++ {
		space := ""
		if i > from {
			out, space = append(out, ','), " "
		}
		if n.Type.Kind == types.KindStruct {
			out = n.appendChild(out, space, i, row)
		} else if out = n.appendChild(out, space, 0, i); n.Type.Kind == types.KindMap {
			out = n.appendChild(append(out, " ->"...), " ", 1, i)
		}
	}
	return append(out, brackets[1])
}

func (n nested) appendChild(out []byte, space string, child, row int) []byte {
	if !n.Children[child].IsNull(row) {
		return n.children[child](append(out, space...), row)
	}
	if n.null == "" {
		return out
	}
	return append(append(out, space...), n.null...)
}
