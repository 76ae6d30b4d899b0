// Package variant reads and builds values in the binary encoding that Parquet's VARIANT specifies.
//
// Invariant: a variant in a vector, its metadata and then its value, has come from a Builder or has
// passed Check. Reading one therefore needs no error, and nests at most maxDepth deep.
package variant

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"sort"

	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

const (
	maxDepth = 1000
	maxBytes = 128 << 20 // Spark's limit
	version  = 1
)

// The basic types, in the low two bits of a value's first byte.
const (
	basicPrimitive = iota
	basicShortString
	basicObject
	basicArray
)

// The primitive types, in the other six bits.
const (
	idNull = iota
	idTrue
	idFalse
	idInt8
	idInt16
	idInt32
	idInt64
	idDouble
	idDecimal4
	idDecimal8
	idDecimal16
	idDate
	idTimestamp
	idTimestampNTZ
	idFloat
	idBinary
	idString
	idUUID = 20
)

// primitives gives each one's kind, and the bytes after the first, without the text of a string.
var primitives = map[byte]struct {
	kind types.Kind
	size int
}{
	idNull: {types.KindNull, 0}, idTrue: {types.KindBoolean, 0}, idFalse: {types.KindBoolean, 0},
	idInt8: {types.KindLong, 1}, idInt16: {types.KindLong, 2}, idInt32: {types.KindLong, 4}, idInt64: {types.KindLong, 8},
	idDouble: {types.KindDouble, 8}, idFloat: {types.KindFloat, 4},
	idDecimal4: {types.KindDecimal, 5}, idDecimal8: {types.KindDecimal, 9}, idDecimal16: {types.KindDecimal, 17},
	idDate: {types.KindDate, 4}, idTimestamp: {types.KindTimestamp, 8}, idTimestampNTZ: {types.KindTimestampNTZ, 8},
	idBinary: {types.KindBinary, 4}, idString: {types.KindString, 4}, idUUID: {types.KindString, 16},
}

// Value is a variant, or a part of one.
type Value struct{ metadata, data string }

// Of returns the value of a variant. The empty string, as under a null, reads as JSON's null.
func Of(variant string) Value {
	if variant == "" {
		return Value{"\x01\x00\x00", "\x00"}
	}
	metadata, data := Split(variant)
	return Value{metadata, data}
}

// Split returns the two parts of a variant.
func Split(variant string) (metadata, value string) {
	width := int(variant[0]>>6) + 1
	count := unsigned(variant[1:], width)
	size := 1 + (count+2)*width + unsigned(variant[1+(count+1)*width:], width)
	return variant[:size], variant[size:]
}

func unsigned(data string, width int) int {
	n := 0
	for i := range width {
		n |= int(data[i]) << (8 * i)
	}
	return n
}

func signed(data string) int64 {
	var padded [8]byte
	copy(padded[8-len(data):], data)
	return int64(binary.LittleEndian.Uint64(padded[:])) >> (64 - 8*len(data))
}

// Kind returns KindStruct for an object, KindLong for any integer and KindNull for JSON's null.
func (v Value) Kind() types.Kind {
	switch v.data[0] & 3 {
	case basicShortString:
		return types.KindString
	case basicObject:
		return types.KindStruct
	case basicArray:
		return types.KindArray
	}
	return primitives[v.data[0]>>2].kind
}

// layout is where the parts of an object or an array start.
type layout struct{ count, ids, idWidth, offsets, offsetWidth, values int }

func (v Value) layout() layout {
	header := int(v.data[0] >> 2)
	l, large := layout{offsetWidth: header&3 + 1}, header>>2&1
	if v.data[0]&3 == basicObject {
		l.idWidth, large = header>>2&3+1, header>>4&1
	}
	l.ids = 2 + 3*large
	l.count = unsigned(v.data[1:], l.ids-1)
	l.offsets = l.ids + l.count*l.idWidth
	l.values = l.offsets + (l.count+1)*l.offsetWidth
	return l
}

// Len returns the number of an array's elements or an object's fields.
func (v Value) Len() int { return v.layout().count }

// At returns an array's element, or the value of an object's field in the order of the keys.
func (v Value) At(i int) Value {
	l := v.layout()
	return Value{v.metadata, v.data[l.values+unsigned(v.data[l.offsets+i*l.offsetWidth:], l.offsetWidth):]}
}

// Key returns the name of an object's field.
func (v Value) Key(i int) string {
	l := v.layout()
	id, width := unsigned(v.data[l.ids+i*l.idWidth:], l.idWidth), int(v.metadata[0]>>6)+1
	offsets := v.metadata[1+width:]
	names := offsets[(unsigned(v.metadata[1:], width)+1)*width:]
	return names[unsigned(offsets[id*width:], width):unsigned(offsets[(id+1)*width:], width)]
}

// Field returns the value of an object's field.
func (v Value) Field(name string) (Value, bool) {
	n := v.Len()
	if i := sort.Search(n, func(i int) bool { return v.Key(i) >= name }); i < n && v.Key(i) == name {
		return v.At(i), true
	}
	if n > 0 && !isASCII(name) { // Java sorts such names in another order
		for i := range n {
			if v.Key(i) == name {
				return v.At(i), true
			}
		}
	}
	return Value{}, false
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= 0x80 {
			return false
		}
	}
	return true
}

// payload returns the bytes of a primitive or a string, after its header and length.
func (v Value) payload() string {
	id := v.data[0] >> 2
	if v.data[0]&3 == basicShortString {
		return v.data[1 : 1+id]
	}
	if id == idBinary || id == idString {
		return v.data[5 : 5+unsigned(v.data[1:], 4)]
	}
	return v.data[1 : 1+primitives[id].size]
}

// Scalar returns the type and the Go value of what is neither an array nor an object.
// A decimal comes without trailing zeros, as in Spark.
func (v Value) Scalar() (*types.Type, any) {
	switch data := v.payload(); v.Kind() {
	case types.KindBoolean:
		return types.Boolean, v.data[0]>>2 == idTrue
	case types.KindLong:
		return types.Long, signed(data)
	case types.KindFloat:
		return types.Float, math.Float32frombits(uint32(signed(data)))
	case types.KindDouble:
		return types.Double, math.Float64frombits(uint64(signed(data)))
	case types.KindDecimal:
		return decimalOf(data)
	case types.KindDate:
		return types.Date, int32(signed(data))
	case types.KindTimestamp:
		return types.Timestamp, signed(data)
	case types.KindTimestampNTZ:
		return types.TimestampNTZ, signed(data)
	case types.KindBinary:
		return types.Binary, data
	case types.KindString:
		if v.data[0] == idUUID<<2 {
			data = fmt.Sprintf("%x-%x-%x-%x-%x", data[:4], data[4:6], data[6:8], data[8:10], data[10:])
		}
		return types.String, data
	}
	return types.Null, nil
}

func decimalOf(data string) (*types.Type, decimal.Int128) {
	scale, value := int(data[0]), decimal.FromInt64(signed(data[1:min(len(data), 9)]))
	if len(data) > 9 {
		value.Hi = signed(data[9:])
	}
	for ; scale > 0; scale-- {
		shorter, _ := decimal.Rescale(value, scale, scale-1, decimal.Down)
		if decimal.Compare(shorter, scale-1, value, scale) != 0 {
			break
		}
		value = shorter
	}
	return types.Decimal(max(value.Digits(), scale), scale), value
}

// size returns the bytes that the value takes.
func (v Value) size() int {
	if v.data[0]&3 >= basicObject {
		l := v.layout()
		return l.values + unsigned(v.data[l.offsets+l.count*l.offsetWidth:], l.offsetWidth)
	}
	if v.data[0] == idBinary<<2 || v.data[0] == idString<<2 {
		return 5 + len(v.payload())
	}
	return 1 + len(v.payload())
}

// AppendTo appends the value as a variant of its own.
func (v Value) AppendTo(out []byte) []byte {
	if v.data[0]&3 < basicObject {
		out = append(out, version, 0, 0)
	} else {
		out = append(out, v.metadata...)
	}
	return append(out, v.data[:v.size()]...)
}

var errMalformed = errors.New("a variant is malformed")

// Check joins the parts of a variant from outside, if they are well formed.
func Check(metadata, value string) (variant string, err error) {
	defer func() { // every read is checked against its string's bounds, so one guard serves for all
		if recover() != nil {
			variant, err = "", errMalformed
		}
	}()
	metadata, _ = Split(metadata)
	budget := len(value) // values that share bytes could otherwise multiply without bound
	if metadata[0]&15 != version || !(Value{metadata, value}).check(0, &budget) {
		return "", errMalformed
	}
	return vector.Freeze(append([]byte(metadata), value...)), nil
}

func (v Value) check(depth int, budget *int) bool {
	if *budget--; *budget < 0 || depth > maxDepth {
		return false
	}
	if v.data = v.data[:v.size()]; v.data[0]&3 < basicObject {
		_, known := primitives[v.data[0]>>2]
		if v.Kind() == types.KindDecimal && v.data[1] > types.MaxPrecision {
			return false
		}
		t, _ := v.Scalar()
		return (known || v.data[0]&3 == basicShortString) && t.Precision <= types.MaxPrecision
	}
	for i := range v.Len() {
		if v.data[0]&3 == basicObject {
			v.Key(i)
		}
		if !v.At(i).check(depth+1, budget) {
			return false
		}
	}
	return true
}
