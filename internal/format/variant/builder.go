package variant

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Builder makes one variant at a time. The zero Builder is ready.
type Builder struct {
	data    []byte
	ids     map[string]int
	names   []string
	members []member // of the containers that are open
	header  []byte
	out     []byte
	depth   int
	err     error
}

type member struct{ id, offset int }

// Container marks where an array or an object began.
type Container struct{ data, members int }

// Reset starts the next variant.
func (b *Builder) Reset() {
	clear(b.ids)
	b.data, b.names, b.members, b.depth, b.err = b.data[:0], b.names[:0], b.members[:0], 0, nil
}

func (b *Builder) primitive(id byte, value uint64, width int) {
	b.data = appendUnsigned(append(b.data, id<<2), value, width)
}

func appendUnsigned[T int | uint64](out []byte, value T, width int) []byte {
	return binary.LittleEndian.AppendUint64(out, uint64(value))[:len(out)+width]
}

func widthOf(value int) int { return max(1, (bits.Len(uint(value))+7)/8) }

// Null adds JSON's null.
func (b *Builder) Null() { b.primitive(idNull, 0, 0) }

// Bool adds a boolean.
func (b *Builder) Bool(value bool) {
	if value {
		b.primitive(idTrue, 0, 0)
	} else {
		b.primitive(idFalse, 0, 0)
	}
}

// Long adds an integer in the fewest bytes.
func (b *Builder) Long(value int64) {
	step := 0
	for step < 3 && value<<(64-8<<step)>>(64-8<<step) != value {
		step++
	}
	b.primitive(idInt8+byte(step), uint64(value), 1<<step)
}

// Double adds a DOUBLE.
func (b *Builder) Double(value float64) { b.primitive(idDouble, math.Float64bits(value), 8) }

// Decimal adds a DECIMAL.
func (b *Builder) Decimal(value decimal.Int128, scale int) {
	id, width := byte(idDecimal16), 8
	if digits := max(value.Digits(), scale); digits <= 9 {
		id, width = idDecimal4, 4
	} else if digits <= 18 {
		id = idDecimal8
	}
	if b.data = appendUnsigned(append(b.data, id<<2, byte(scale)), value.Lo, width); id == idDecimal16 {
		b.data = appendUnsigned(b.data, uint64(value.Hi), 8)
	}
}

// String adds a copy of text.
func (b *Builder) String(text string) {
	if len(text) < 64 {
		b.data = append(b.data, byte(len(text))<<2|basicShortString)
	} else {
		b.primitive(idString, uint64(len(text)), 4)
	}
	b.data = append(b.data, text...)
}

// Scalar adds the Go value of a type that is not nested. Intervals have no encoding, and add a null.
func (b *Builder) Scalar(t *types.Type, value any) {
	if value == nil {
		t = types.Null
	}
	switch t.Kind {
	case types.KindBoolean:
		b.Bool(value.(bool))
	case types.KindByte:
		b.Long(int64(value.(int8)))
	case types.KindShort:
		b.Long(int64(value.(int16)))
	case types.KindInt:
		b.Long(int64(value.(int32)))
	case types.KindLong:
		b.Long(value.(int64))
	case types.KindFloat:
		b.primitive(idFloat, uint64(math.Float32bits(value.(float32))), 4)
	case types.KindDouble:
		b.Double(value.(float64))
	case types.KindDecimal:
		b.Decimal(value.(decimal.Int128), t.Scale)
	case types.KindString:
		b.String(value.(string))
	case types.KindBinary:
		b.primitive(idBinary, uint64(len(value.(string))), 4)
		b.data = append(b.data, value.(string)...)
	case types.KindDate:
		b.primitive(idDate, uint64(value.(int32)), 4)
	case types.KindTimestamp:
		b.primitive(idTimestamp, uint64(value.(int64)), 8)
	case types.KindTimestampNTZ:
		b.primitive(idTimestampNTZ, uint64(value.(int64)), 8)
	case types.KindVariant:
		b.Copy(Of(value.(string)))
	default:
		b.Null()
	}
}

// Row adds a row of a vector. A struct becomes an object, and so does a map, whose keys must be strings.
func (b *Builder) Row(v *vector.Vector, row int) {
	if v.IsNull(row) || !v.Type.IsNested() {
		b.Scalar(v.Type, v.Get(row))
		return
	}
	c := b.Begin()
	switch v.Type.Kind {
	case types.KindArray:
		for from, to := v.Span(row); from < to; from++ {
			b.Element()
			b.Row(v.Children[0], from)
		}
		b.EndArray(c)
		return
	case types.KindMap:
		for from, to := v.Span(row); from < to; from++ {
			b.Field(vector.Values[string](v.Children[0])[from])
			b.Row(v.Children[1], from)
		}
	default:
		for i, child := range v.Children {
			b.Field(v.Type.Fields[i].Name)
			b.Row(child, row)
		}
	}
	b.EndObject(c)
}

// Copy adds a part of another variant.
func (b *Builder) Copy(v Value) {
	if v.data[0]&3 < basicObject {
		b.data = append(b.data, v.data[:v.size()]...)
		return
	}
	c, object := b.Begin(), v.data[0]&3 == basicObject
	for i := range v.Len() {
		if object {
			b.Field(v.Key(i))
		} else {
			b.Element()
		}
		b.Copy(v.At(i))
	}
	if object {
		b.EndObject(c)
	} else {
		b.EndArray(c)
	}
}

// Begin opens an array or an object. Each value in it follows a call of Element or of Field.
func (b *Builder) Begin() Container {
	if b.depth++; b.depth > maxDepth {
		b.err = fmt.Errorf("a variant may nest %d levels at most", maxDepth)
	}
	return Container{len(b.data), len(b.members)}
}

// Element announces the next value of an array.
func (b *Builder) Element() { b.members = append(b.members, member{0, len(b.data)}) }

// Field announces the next value of an object.
func (b *Builder) Field(name string) {
	id, known := b.ids[name]
	if !known {
		if b.ids == nil {
			b.ids = map[string]int{}
		}
		id, b.names = len(b.names), append(b.names, strings.Clone(name))
		b.ids[b.names[id]] = id
	}
	b.members = append(b.members, member{id, len(b.data)})
}

// EndArray closes an array.
func (b *Builder) EndArray(c Container) { b.end(c, basicArray, 0, 2) }

// EndObject closes an object.
func (b *Builder) EndObject(c Container) {
	members, maxID := b.members[c.members:], 0
	slices.SortFunc(members, func(x, y member) int { return strings.Compare(b.names[x.id], b.names[y.id]) })
	for i, m := range members {
		if maxID = max(maxID, m.id); i > 0 && m.id == members[i-1].id {
			b.err = sqlerr.New("VARIANT_DUPLICATE_KEY", "A variant cannot hold the key %q twice in one object.", b.names[m.id])
		}
	}
	b.end(c, basicObject, widthOf(maxID), 4)
}

// end puts a container's header before its values.
func (b *Builder) end(c Container, basic, idWidth, largeBit int) {
	members, size := b.members[c.members:], len(b.data)-c.data
	offsetWidth, countWidth := widthOf(size), 1
	flags := offsetWidth - 1 | max(idWidth-1, 0)<<2
	if len(members) > math.MaxUint8 {
		flags, countWidth = flags|1<<largeBit, 4
	}
	header := appendUnsigned(append(b.header[:0], byte(flags<<2|basic)), len(members), countWidth)
	for _, m := range members {
		header = appendUnsigned(header, m.id, idWidth)
	}
	for _, m := range members {
		header = appendUnsigned(header, m.offset-c.data, offsetWidth)
	}
	b.header = appendUnsigned(header, size, offsetWidth)
	b.data, b.members = slices.Insert(b.data, c.data, b.header...), b.members[:c.members]
	b.depth--
}

// Finish returns the variant, which is valid until the next Reset.
func (b *Builder) Finish() ([]byte, error) {
	size := 0
	for _, name := range b.names {
		size += len(name)
	}
	if size+len(b.data) > maxBytes {
		return nil, sqlerr.New("VARIANT_SIZE_LIMIT", "A variant may hold %d MiB at most.", maxBytes>>20)
	}
	width, offset := widthOf(max(size, len(b.names))), 0
	out := appendUnsigned(append(b.out[:0], version|byte(width-1)<<6), len(b.names), width)
	for _, name := range b.names {
		out, offset = appendUnsigned(out, offset, width), offset+len(name)
	}
	out = appendUnsigned(out, size, width)
	for _, name := range b.names {
		out = append(out, name...)
	}
	b.out = append(out, b.data...)
	return b.out, b.err
}
