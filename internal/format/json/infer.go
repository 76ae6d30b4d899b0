package json

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// shape is what the values seen so far at one place have in common. The zero shape has seen only nulls.
type shape struct {
	scalar  *types.Type // STRING once values of different kinds have met
	element *shape
	fields  map[string]*shape
}

type inference struct {
	scanner
	config      format.Config
	isTimestamp func([]byte) bool // nil unless timestamps are inferred
	asStrings   bool
	decimals    bool
	fields      int
}

func newInference(c format.Config) (n *inference, err error) {
	n = &inference{scanner: scanner{dialect: dialectOf(c.Options)}, config: c,
		asStrings: c.Options.Bool("primitivesAsString"), decimals: c.Options.Bool("prefersDecimal")}
	if c.Options.Bool("inferTimestamp") {
		n.isTimestamp, err = c.Recognizer(types.Timestamp)
	}
	return n, err
}

func inferSchema(ctx context.Context, c format.Config, files iter.Seq2[format.Input, error]) ([]types.Field, error) {
	if c.Options.Has("singleVariantColumn") {
		return []types.Field{{Name: c.Options.String("singleVariantColumn"), Type: types.Variant}}, nil
	}
	n, err := newInference(c)
	if err != nil {
		return nil, err
	}
	root := &shape{fields: map[string]*shape{}}
	for in, err := range files {
		if err == nil {
			err = n.readFile(ctx, in, root)
		}
		if err != nil {
			return nil, err
		}
	}
	if t := n.typeOf(root); t != nil {
		return t.Fields, nil
	}
	return nil, nil
}

func (n *inference) readFile(ctx context.Context, in format.Input, root *shape) error {
	source, err := openRecords(n.config, in)
	if err != nil {
		return err
	}
	defer source.Close()
	records := format.NewRecords(n.config, nil)
	for record, more := source.Next(); more && ctx.Err() == nil; record, more = source.Next() {
		if cause := n.readRecord(record, root); cause != "" {
			if err := records.Refuse(source.Place(), record, cause); err != nil {
				return err
			}
			if !strings.EqualFold(n.config.Options.String("mode"), "DROPMALFORMED") {
				root.fields[n.config.Options.String(format.CorruptColumnOption.Name)] = &shape{scalar: types.String}
			}
		}
		if n.fields > format.MaxInferredFields {
			return format.TooManyFields(source.Place())
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return source.Err()
}

// readRecord checks the syntax first, so that a broken record adds no field.
func (n *inference) readRecord(record []byte, root *shape) (cause string) {
	if n.reset(record); n.atEnd() {
		return ""
	}
	if n.skip(); n.broken() {
		return n.problem()
	}
	n.reset(record)
	if !n.readRows(root) {
		return "not a JSON object"
	}
	return ""
}

func (n *inference) readRows(root *shape) bool {
	if n.peek() == '{' {
		n.read(root)
		return true
	}
	t, _ := n.value()
	ok := t == arrayToken || t == nullToken
	for first := true; t == arrayToken && n.element(first); first = false {
		ok = n.readRows(root) && ok
	}
	return ok
}

func (n *inference) read(s *shape) {
	switch t, text := n.value(); {
	case t == objectToken && s.scalar == nil && s.element == nil:
		if s.fields == nil {
			s.fields = map[string]*shape{}
		}
		for name, more := n.member(true); more && n.fields <= format.MaxInferredFields; name, more = n.member(false) {
			field := s.fields[string(name)]
			if field == nil {
				field = &shape{}
				s.fields[string(name)] = field
				n.fields++
			}
			n.read(field)
		}
	case t == arrayToken && s.scalar == nil && s.fields == nil:
		if s.element == nil {
			s.element = &shape{}
		}
		for first := true; n.element(first); first = false {
			n.read(s.element)
		}
	case t <= nullToken || t == stringToken && len(text) == 0:
	case t >= objectToken || s.element != nil || s.fields != nil:
		n.leave(t, true)
		*s = shape{scalar: types.String}
	case s.scalar == nil:
		s.scalar = n.scalarType(t, text)
	case s.scalar.Kind != types.KindString:
		s.scalar = format.Widen(s.scalar, n.scalarType(t, text))
	}
}

func (n *inference) scalarType(t token, text []byte) *types.Type {
	if t != stringToken && n.asStrings {
		return types.String
	}
	if t < integerToken {
		return types.Boolean
	}
	if _, fits := format.ParseInt(text); fits && t == integerToken {
		return types.Long
	}
	if t == integerToken || n.decimals {
		if _, precision, scale, err := decimal.ParseExact(vector.Freeze(text)); err == nil {
			return types.Decimal(precision, scale)
		}
	}
	if t != stringToken {
		return types.Double
	}
	if n.isTimestamp != nil && n.isTimestamp(text) {
		return types.Timestamp
	}
	return types.String
}

// typeOf returns nil for a shape that gives no column, such as an object without fields.
func (n *inference) typeOf(s *shape) *types.Type {
	switch {
	case s.scalar != nil:
		return s.scalar
	case s.element != nil:
		if element := n.typeOf(s.element); element != nil {
			return types.Array(element)
		}
	case s.fields != nil:
		var fields []types.Field
		for _, name := range slices.Sorted(maps.Keys(s.fields)) {
			if t := n.typeOf(s.fields[name]); t != nil && name != "" {
				fields = append(fields, types.Field{Name: name, Type: t})
			}
		}
		if fields != nil {
			return types.Struct(fields...)
		}
	case !n.config.Options.Bool("dropFieldIfAllNull"):
		return types.String
	}
	return nil
}
