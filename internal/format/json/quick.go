package json

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// quickFields reads on from the last key for as long as keys come as predicted, with strings that
// have no escapes or with whole numbers. It returns the last key read, and how many columns it filled.
// It only shortens the way: where it stops, it has changed nothing, and the full rules go on.
func (d *decoder) quickFields(n *node, last *key, columns []*vector.Builder, row int) (_ *key, filled int) {
	data, pos := d.data, d.pos
	for ; last.next != nil && last.leads(data[pos:]); last = last.next {
		k, start := last.next, pos+len(last.lead)
		var to *vector.Builder
		if k.field >= 0 {
			if to = columns[k.field]; to.Len() > row {
				break
			}
		}
		if start >= len(data) {
			break
		}
		if data[start] == '"' {
			end := plainUntil(data, start+1)
			if end == len(data) || data[end] != '"' {
				break
			}
			if k.kind == types.KindString {
				to.AppendBytes(data[start+1 : end])
			} else if to != nil && (k.kind < types.KindDate || k.kind > types.KindTimestampNTZ || !n.children[k.field].parse(data[start+1:end], to)) {
				break
			}
			pos = end + 1
		} else {
			value, end := wholeNumber(data, start)
			if end == start {
				break
			}
			if k.kind == types.KindLong {
				vector.Append(to, value)
			} else if k.kind == types.KindInt && value <= math.MaxInt32 {
				vector.Append(to, int32(value))
			} else if to != nil {
				break
			}
			pos = end
		}
		if to != nil {
			filled++
		}
	}
	d.pos = pos
	return last, filled
}

// eightDigits returns the number whose digits are the bytes of word, the last highest.
func eightDigits(word uint64) int64 {
	word = (word*10 + word>>8) & 0x00ff00ff00ff00ff
	word = (word*100 + word>>16) & 0x0000ffff0000ffff
	return int64(uint32(word*10000 + word>>32))
}

// wholeNumber reads up to 18 digits that a comma or a brace follows, the first eight of them at once.
// For any other text it returns start.
func wholeNumber(data []byte, start int) (value int64, end int) {
	const maxDigits = 18
	end = start
	if start+8 <= len(data) {
		word := binary.LittleEndian.Uint64(data[start:]) ^ lowBits*'0'
		count := bits.TrailingZeros64((word+lowBits*(0x80-10)|word)&highBits) >> 3
		value, end = eightDigits(word<<(64-8*count)), start+count // the places that the shift empties are leading zeros
	}
	for ; end < len(data) && data[end]-'0' < 10; end++ {
		value = value*10 + int64(data[end]-'0')
	}
	if end == len(data) || data[end] != ',' && data[end] != '}' || end-start > maxDigits || data[start] == '0' && end > start+1 {
		return 0, start
	}
	return value, end
}
