package json

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/sql/floattext"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Printer returns how values of any type are written as JSON, which is as Spark's to_json writes them.
func Printer(c format.Config, t *types.Type) (format.Print, error) {
	var children []format.Print
	for _, child := range t.Children() {
		p, err := Printer(c, child)
		if err != nil {
			return nil, err
		}
		children = append(children, p)
	}
	switch t.Kind {
	case types.KindStruct:
		return structPrinter(t.Fields, children, c.Options.Bool("ignoreNullFields")), nil
	case types.KindArray:
		return func(v *vector.Vector) format.AppendRow {
			return listRows(v, '[', ']', orNull(children[0], v.Children[0]))
		}, nil
	case types.KindMap:
		return mapPrinter(children[1]), nil
	case types.KindString:
		return textPrinter(appendQuoted), nil
	case types.KindBinary:
		return textPrinter(func(out, data []byte) []byte {
			return append(base64.StdEncoding.AppendEncode(append(out, '"'), data), '"')
		}), nil
	case types.KindVariant:
		return textPrinter(func(out, data []byte) []byte { return AppendVariant(out, vector.Freeze(data), c.Zone) }), nil
	}
	plain, err := c.Printer(t)
	if err != nil || t.Kind <= types.KindLong || t.Kind == types.KindDecimal {
		return plain, err
	}
	return func(v *vector.Vector) format.AppendRow {
		appendPlain, number := plain(v), t.IsNumeric()
		return func(out []byte, row int) []byte {
			start := len(out)
			if out = appendPlain(out, row); number && out[len(out)-1] <= '9' { // NaN and the infinities get quotes
				return out
			}
			return quoteTail(out, start)
		}
	}, nil
}

// quoteTail makes a JSON string of out[start:].
func quoteTail(out []byte, start int) []byte {
	end := len(out)
	out = appendQuoted(out, out[start:])
	return append(out[:start], out[end:]...)
}

func textPrinter(appendText func(out, text []byte) []byte) format.Print {
	return func(v *vector.Vector) format.AppendRow {
		values := vector.Values[string](v)
		return func(out []byte, row int) []byte { return appendText(out, vector.Bytes(values[row])) }
	}
}

func orNull(p format.Print, v *vector.Vector) format.AppendRow {
	appendValue := p(v)
	if v.Nulls == nil {
		return appendValue
	}
	return func(out []byte, row int) []byte {
		if v.Nulls[row] {
			return append(out, "null"...)
		}
		return appendValue(out, row)
	}
}

func structPrinter(fields []types.Field, printers []format.Print, skipNulls bool) format.Print {
	type member struct {
		lead    []byte
		skipped []bool
		value   format.AppendRow
	}
	leads := make([][]byte, len(fields))
	for i, f := range fields {
		leads[i] = append(appendQuoted([]byte{','}, []byte(f.Name)), ':')
	}
	return func(v *vector.Vector) format.AppendRow {
		members := make([]member, len(fields))
		for i, child := range v.Children {
			if members[i] = (member{leads[i], nil, orNull(printers[i], child)}); skipNulls {
				members[i].skipped = child.Nulls
			}
		}
		return func(out []byte, row int) []byte {
			start := len(out)
			for i := range members {
				if m := &members[i]; m.skipped == nil || !m.skipped[row] {
					out = m.value(append(out, m.lead...), row)
				}
			}
			if len(out) == start {
				return append(out, "{}"...)
			}
			out[start] = '{' // in place of the first comma
			return append(out, '}')
		}
	}
}

func listRows(v *vector.Vector, opening, closing byte, item format.AppendRow) format.AppendRow {
	return func(out []byte, row int) []byte {
		out = append(out, opening)
		from, to := v.Span(row)
		for i := from; i < to; i++ {
			if i > from {
				out = append(out, ',')
			}
			out = item(out, i)
		}
		return append(out, closing)
	}
}

func mapPrinter(values format.Print) format.Print {
	return func(v *vector.Vector) format.AppendRow {
		keys, appendValue := v.Children[0], orNull(values, v.Children[1])
		return listRows(v, '{', '}', func(out []byte, i int) []byte {
			return appendValue(append(quoteTail(appendKey(out, keys, i), len(out)), ':'), i)
		})
	}
}

// appendKey follows Spark, which prints a key as it holds it: a date as its number of days.
func appendKey(out []byte, keys *vector.Vector, i int) []byte {
	switch t := keys.Type; {
	case keys.IsNull(i):
		return append(out, "null"...)
	case t.Kind == types.KindString:
		return append(out, vector.Values[string](keys)[i]...)
	case t.Kind == types.KindStruct:
		var fields [][]byte
		for _, child := range keys.Children {
			fields = append(fields, appendKey(nil, child, i))
		}
		return fmt.Appendf(out, "[%s]", bytes.Join(fields, []byte(",")))
	case t.IsNested():
		return listRows(keys, '[', ']', func(out []byte, e int) []byte { return appendKey(out, keys.Children[0], e) })(out, i)
	case t.IsNumeric():
		plain, _ := format.Config{}.Printer(t) // only times depend on options
		return plain(keys)(out, i)
	}
	return fmt.Append(out, keys.Get(i))
}

// appendValue copies the value that the scanner has just read or entered, as Jackson prints it again:
// without white space, and with fractions as doubles.
func (s *scanner) appendValue(out []byte, t token, text []byte) []byte {
	switch t {
	case stringToken:
		return appendQuoted(out, text)
	case integerToken:
		digits := strings.TrimLeft(vector.Freeze(text), "-0")
		if digits == "" {
			return append(out, '0')
		}
		if text[0] == '-' {
			out = append(out, '-')
		}
		return append(out, digits...)
	case floatToken:
		value, _ := strconv.ParseFloat(vector.Freeze(text), 64)
		return appendDouble(out, value, 64)
	case arrayToken:
		out = append(out, '[')
		for first := true; s.element(first); first = false {
			out = s.appendNext(appendComma(out, first))
		}
		return append(out, ']')
	case objectToken:
		out = append(out, '{')
		for first := true; ; first = false {
			name, more := s.member(first)
			if !more {
				return append(out, '}')
			}
			out = s.appendNext(append(appendQuoted(appendComma(out, first), name), ':'))
		}
	}
	return append(out, text...)
}

func (s *scanner) appendNext(out []byte) []byte {
	t, text := s.value()
	return s.appendValue(out, t, text)
}

func appendComma(out []byte, first bool) []byte {
	if first {
		return out
	}
	return append(out, ',')
}

func appendDouble(out []byte, value float64, bits int) []byte {
	if value-value != 0 {
		return quoteTail(floattext.Append(out, value, bits), len(out))
	}
	return floattext.Append(out, value, bits)
}
