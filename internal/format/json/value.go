package json

import (
	"errors"

	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// NewDecoder returns the Decoder of from_json. It fills a struct's fields, or one column of any other type.
// Blank text adds no row.
func NewDecoder(c format.Config, t *types.Type) (format.Decoder, error) {
	if t.Kind == types.KindStruct {
		t = types.Struct(format.DataFields(c, t.Fields)...)
	}
	return newDecoder(c, t)
}

// decodeValue reads a record whose type is no struct into the one column, if that is wanted.
func (d *decoder) decodeValue(columns []*vector.Builder, held int) (int, string) {
	if len(columns) == 0 {
		columns, held = []*vector.Builder{vector.NewBuilder(d.root.typ, 1)}, 0
	}
	to, ok := columns[0], false
	if t := d.root.typ; t.Kind == types.KindArray && t.Elem.Kind == types.KindStruct && d.peek() == '{' {
		ok = d.read(d.root.children[0], to.Children[0])
		to.Close()
	} else {
		ok = d.read(d.root, to)
	}
	if !ok || d.broken() {
		to.Truncate(held)
		to.AppendNull()
	}
	if d.broken() {
		return 1, d.problem()
	}
	return 1, d.misfit
}

// SchemaOf returns the type of one value.
func SchemaOf(c format.Config, text string) (*types.Type, error) {
	n, err := newInference(c)
	if err != nil {
		return nil, err
	}
	var s shape
	if n.reset(vector.Bytes(text)); !n.atEnd() {
		n.read(&s)
	}
	switch t := n.typeOf(&s); {
	case n.broken():
		return nil, errors.New(n.problem())
	case t != nil:
		return t, nil
	case s.fields != nil:
		return types.Struct(), nil
	case s.element != nil && s.element.fields != nil:
		return types.Array(types.Struct()), nil
	}
	return types.String, nil
}

// Indent appends standard JSON over several lines, as Jackson's pretty printer lays it out.
func Indent(out, text []byte) []byte {
	var s scanner
	s.reset(text)
	return s.appendIndented(out, "\n")
}

func (s *scanner) appendIndented(out []byte, newLine string) []byte {
	start := s.pos
	switch t, _ := s.value(); t {
	case arrayToken:
		out = append(out, '[')
		for first := true; s.element(first); first = false {
			out = s.appendIndented(append(appendComma(out, first), ' '), newLine)
		}
		return append(out, " ]"...)
	case objectToken:
		out = append(out, '{')
		closing := " "
		for name, more := s.member(true); more; name, more = s.member(false) {
			out = appendQuoted(append(appendComma(out, closing == " "), newLine+"  "...), name)
			out, closing = s.appendIndented(append(out, " : "...), newLine+"  "), newLine
		}
		return append(append(out, closing...), '}')
	}
	return append(out, s.data[start:s.pos]...)
}
