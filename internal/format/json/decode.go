package json

import (
	"bytes"
	"encoding/base64"
	"math"
	"strconv"
	"strings"

	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/format/variant"
	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// decoder reads values of one type into builders.
type decoder struct {
	scanner
	root          *node
	exactText     bool // a STRING takes other values as they stand, not as Jackson prints them again
	arraysAreRows bool

	misfit    string // the first value of the record that had another type
	doubt     string // what was read without a fault, but likely not as it was meant
	recovered bool   // from a syntax error
	text      []byte
	builder   variant.Builder
}

// node is what a decoder knows of one place in its type.
type node struct {
	name     string
	typ      *types.Type
	parse    format.Parse
	children []*node
	names    *names // of a struct
}

func newDecoder(c format.Config, t *types.Type) (*decoder, error) {
	root, err := newNode(c, "value", t)
	return &decoder{scanner: scanner{dialect: dialectOf(c.Options)}, root: root}, err
}

func newNode(c format.Config, name string, t *types.Type) (n *node, err error) {
	n = &node{name: name, typ: t}
	if !t.IsNested() {
		n.parse, err = c.Parser(t)
		return n, err
	}
	if t.Kind == types.KindStruct {
		n.names = newNames(t.Fields)
	}
	for i, childType := range t.Children() {
		if t.Kind == types.KindStruct {
			name = t.Fields[i].Name
		}
		child, err := newNode(c, name, childType)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child)
	}
	return n, nil
}

// Decode takes a column for each field of a struct, and one for any other type.
func (d *decoder) Decode(record []byte, columns []*vector.Builder, held int) (added int, cause string) {
	d.reset(record)
	d.misfit, d.recovered = "", false
	if d.atEnd() && !d.broken() {
		return 0, ""
	}
	if d.root.typ.Kind != types.KindStruct {
		return d.decodeValue(columns, held)
	}
	t, _ := d.value()
	whole := t == objectToken
	if whole {
		d.fields(d.root, columns, held)
		added = 1
	} else if t == arrayToken && d.arraysAreRows {
		added, whole = d.rows(columns, held)
	}
	if whole && !d.broken() {
		return added, d.misfit
	}
	if t == objectToken && d.recovered {
		return added, d.problem()
	}
	for _, column := range columns {
		column.Truncate(held)
		column.AppendNull()
	}
	if d.pos = len(record); d.broken() {
		return 1, d.problem()
	}
	return 1, "not a JSON object"
}

func (d *decoder) rows(columns []*vector.Builder, held int) (added int, ok bool) {
	for ; d.element(added == 0); added++ {
		if t, _ := d.value(); t != objectToken {
			return 0, false
		}
		d.fields(d.root, columns, held+added)
	}
	return added, true
}

// fields reads the object that the scanner has entered as row number row of the columns.
func (d *decoder) fields(n *node, columns []*vector.Builder, row int) {
	filled := 0
	for k := &n.names.start; ; {
		last, quick := d.quickFields(n, k, columns, row)
		if k, filled = d.nextKey(n.names, last), filled+quick; k == nil {
			break
		}
		if k.field < 0 {
			d.skip()
			continue
		}
		column := columns[k.field]
		if column.Len() > row {
			d.reread(n.children[k.field], column)
		} else if d.read(n.children[k.field], column) {
			filled++
		}
	}
	if filled < len(columns) {
		for _, column := range columns {
			if column.Len() == row {
				column.AppendNull()
			}
		}
	}
}

// reread lets the value of a repeated name replace the earlier one, if it fits.
func (d *decoder) reread(n *node, to *vector.Builder) {
	if later := vector.NewBuilder(n.typ, 1); d.read(n, later) {
		to.Truncate(to.Len() - 1)
		to.AppendRow(later.Finish(), 0)
	}
}

// object reads a struct or a map. Spark's parser happens to recover from a bad token one level down,
// and from no other syntax error: the record then keeps the fields before this one.
func (d *decoder) object(n *node, to *vector.Builder) (ok bool) {
	depth, row := d.depth, to.Len()
	if ok = n.typ.Kind == types.KindStruct; ok {
		d.fields(n, to.Children, row)
		to.Close()
	} else {
		ok = d.list(n, objectToken, to)
	}
	if d.broken() && depth == 2 && d.tokenDepth == depth {
		d.recovered = true
		to.Truncate(row)
		return false
	}
	return ok
}

// read moves past one value. It appends the value, or else nothing and returns false.
func (d *decoder) read(n *node, to *vector.Builder) bool {
	d.peek()
	start := d.pos
	t, text := d.value()
	switch kind := n.typ.Kind; {
	case t == stringToken && kind == types.KindString:
		to.AppendBytes(text)
		return true
	case t == invalidToken:
		return false
	case kind == types.KindVariant:
		return d.variant(n, t, text, start, to)
	case t == nullToken:
		to.AppendNull()
		return true
	case kind == types.KindString:
		to.AppendBytes(d.anyText(t, text, start))
		return true
	case t == objectToken && kind >= types.KindMap:
		return d.object(n, to)
	case t == arrayToken && kind == types.KindArray:
		return d.list(n, t, to)
	case t < objectToken && kind < types.KindArray && d.scalar(n, t, text, to):
		return true
	}
	d.leave(t, true)
	if d.misfit == "" {
		d.misfit = format.Misfit(n.name, n.typ, d.data[start:d.pos])
	}
	return false
}

func (d *decoder) anyText(t token, text []byte, start int) []byte {
	if d.exactText {
		d.leave(t, true)
		return d.data[start:d.pos]
	}
	d.text = d.appendValue(d.text[:0], t, text)
	return d.text
}

// list gives up on the whole array or map if one of its values has another type.
func (d *decoder) list(n *node, t token, to *vector.Builder) bool {
	last := len(n.children) - 1
	for first := true; ; first = false {
		more := false
		if t == arrayToken {
			more = d.element(first)
		} else if key, ok := d.member(first); ok {
			if more = true; !n.children[0].parse(key, to.Children[0]) {
				d.misfit = format.Misfit(n.name, n.children[0].typ, key)
				d.skip()
				break
			}
		}
		if !more {
			to.Close()
			return true
		}
		if !d.read(n.children[last], to.Children[last]) {
			break
		}
	}
	to.Truncate(to.Len())
	d.leave(t, false)
	return false
}

func (d *decoder) scalar(n *node, t token, text []byte, to *vector.Builder) bool {
	switch n.typ.Kind {
	case types.KindLong, types.KindInt, types.KindShort:
		return t == integerToken && n.parse(text, to)
	case types.KindByte:
		value, ok := format.ParseInt(text)
		if ok = ok && t == integerToken && value >= math.MinInt8 && value <= math.MaxUint8; ok { // Jackson takes unsigned bytes too
			vector.Append(to, int8(value))
		}
		return ok
	case types.KindBoolean:
		return (t == trueToken || t == falseToken) && n.parse(text, to)
	case types.KindFloat:
		return appendFloat[float32](d, t, text, 32, to)
	case types.KindDouble:
		return appendFloat[float64](d, t, text, 64, to)
	case types.KindDecimal:
		if doubt := format.DecimalComma(text); doubt != "" {
			d.doubt = doubt
		}
		return t >= integerToken && n.parse(text, to)
	case types.KindBinary:
		return t == stringToken && d.binary(text, to)
	case types.KindNull:
		return false
	}
	if t == integerToken && n.typ.Kind == types.KindTimestamp {
		seconds, ok := format.ParseInt(text)
		if ok {
			vector.Append(to, seconds*datetime.Second)
		}
		return ok
	}
	return t == stringToken && n.parse(text, to)
}

func appendFloat[T float32 | float64](d *decoder, t token, text []byte, bits int, to *vector.Builder) bool {
	ok := t == integerToken || t == floatToken
	if t == stringToken && d.nonNumeric {
		for _, w := range words {
			ok = ok || w.token == floatToken && w.text == string(text)
		}
	}
	if ok {
		value, _ := strconv.ParseFloat(vector.Freeze(text), bits) // one too large is infinite, as in Java
		if value == 0 && t == integerToken {
			value = 0 // an integer has no negative zero
		}
		vector.Append(to, T(value))
	}
	return ok
}

func (d *decoder) binary(text []byte, to *vector.Builder) bool {
	if bytes.ContainsAny(text, " \t") {
		text = []byte(strings.Join(strings.Fields(string(text)), ""))
	}
	var err error
	if d.text, err = base64.StdEncoding.AppendDecode(d.text[:0], text); err == nil {
		to.AppendBytes(d.text)
	}
	return err == nil
}
