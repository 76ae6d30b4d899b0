package json

import (
	"encoding/base64"
	"errors"
	"strconv"

	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/format/variant"
	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// VariantParser turns standard JSON into variants. The zero VariantParser is ready.
type VariantParser struct {
	scanner
	builder variant.Builder
}

// Parse returns the variant for the first value in text. The result is valid until the next call.
func (p *VariantParser) Parse(text string) ([]byte, error) {
	p.reset(vector.Bytes(text))
	t, first := p.value()
	return p.buildVariant(&p.builder, t, first)
}

func (d *decoder) variant(n *node, t token, text []byte, start int, to *vector.Builder) bool {
	data, err := d.buildVariant(&d.builder, t, text)
	if err == nil {
		to.AppendBytes(data)
	} else if d.misfit == "" {
		d.misfit = format.Misfit(n.name, n.typ, d.data[start:d.pos]) + ": " + err.Error()
	}
	return err == nil
}

func (s *scanner) buildVariant(b *variant.Builder, t token, text []byte) ([]byte, error) {
	b.Reset()
	if s.addToVariant(b, t, text); s.broken() {
		return nil, errors.New(s.problem())
	}
	return b.Finish()
}

func (s *scanner) addToVariant(b *variant.Builder, t token, text []byte) {
	switch t {
	case trueToken, falseToken:
		b.Bool(t == trueToken)
	case integerToken, floatToken:
		addNumber(b, text)
	case stringToken:
		b.String(vector.Freeze(text))
	case arrayToken:
		array := b.Begin()
		for first := true; s.element(first); first = false {
			b.Element()
			t, text := s.value()
			s.addToVariant(b, t, text)
		}
		b.EndArray(array)
	case objectToken:
		object := b.Begin()
		for name, more := s.member(true); more; name, more = s.member(false) {
			b.Field(vector.Freeze(name))
			t, text := s.value()
			s.addToVariant(b, t, text)
		}
		b.EndObject(object)
	default:
		b.Null()
	}
}

func addNumber(b *variant.Builder, text []byte) {
	if value, ok := format.ParseInt(text); ok {
		b.Long(value)
		return
	}
	plain := true
	for _, c := range text {
		plain = plain && c <= '9'
	}
	if value, _, scale, err := decimal.ParseExact(vector.Freeze(text)); plain && err == nil {
		b.Decimal(value, scale)
		return
	}
	value, _ := strconv.ParseFloat(vector.Freeze(text), 64)
	b.Double(value)
}

// AppendVariant appends a variant as JSON.
func AppendVariant(out []byte, data string, zone *datetime.Zone) []byte {
	return AppendVariantValue(out, variant.Of(data), zone)
}

// AppendVariantValue appends a part of a variant as JSON.
func AppendVariantValue(out []byte, v variant.Value, zone *datetime.Zone) []byte {
	switch kind := v.Kind(); kind {
	case types.KindArray, types.KindStruct:
		brackets := "[]"
		if kind == types.KindStruct {
			brackets = "{}"
		}
		out = append(out, brackets[0])
		for i := range v.Len() {
			if out = appendComma(out, i == 0); kind == types.KindStruct {
				out = append(appendQuoted(out, vector.Bytes(v.Key(i))), ':')
			}
			out = AppendVariantValue(out, v.At(i), zone)
		}
		return append(out, brackets[1])
	case types.KindNull:
		return append(out, "null"...)
	}
	t, value := v.Scalar()
	switch start := len(out); t.Kind {
	case types.KindBoolean:
		return strconv.AppendBool(out, value.(bool))
	case types.KindLong:
		return strconv.AppendInt(out, value.(int64), 10)
	case types.KindFloat:
		return appendDouble(out, float64(value.(float32)), 32)
	case types.KindDouble:
		return appendDouble(out, value.(float64), 64)
	case types.KindDecimal:
		return decimal.Append(out, value.(decimal.Int128), t.Scale)
	case types.KindDate:
		return quoteTail(datetime.AppendDate(out, value.(int32)), start)
	case types.KindTimestampNTZ:
		return quoteTail(datetime.AppendTimestamp(out, value.(int64)), start)
	case types.KindTimestamp:
		offset, _ := datetime.CompilePattern("xxx", false)
		return quoteTail(offset.Append(datetime.AppendTimestamp(out, zone.ToLocal(value.(int64))), value.(int64), zone), start)
	case types.KindBinary:
		return quoteTail(base64.StdEncoding.AppendEncode(out, vector.Bytes(value.(string))), start)
	}
	return appendQuoted(out, vector.Bytes(value.(string)))
}
