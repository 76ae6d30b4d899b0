package json

import (
	"encoding/binary"
	"math"
	"unicode/utf8"

	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

const (
	// maxSpans keeps the lines of one run, and the places of their values, in the processor's nearest cache.
	maxSpans = 1024
	// surveyInterval is how seldom lines are surveyed once it has not paid for a while.
	surveyInterval = 1024
)

// lineDecoder reads runs of lines that share a layout, a column at a time. It only shortens the way:
// a line that differs, or that has a value which does not fit, ends the run and is left to the full rules.
type lineDecoder struct {
	d      *decoder
	layout *layout
	misses int // calls in a row that found no run
	stride int // the most rows to try, which is few while runs are short

	data  []byte
	spans []span
}

// DecodeLines implements format.LineDecoder.
func (r *lineDecoder) DecodeLines(last, ending, ahead []byte, columns []*vector.Builder, held, room int) (rows, bytes int) {
	if r.layout == nil && r.misses == 0 || r.misses > 1 && r.misses&(r.misses-1) == 0 || r.misses%surveyInterval == surveyInterval-1 {
		r.layout = r.d.survey(last, ending)
	}
	for r.layout != nil && rows < room {
		steps := len(r.layout.steps)
		most := min(max(r.stride, 2), max(maxSpans/steps, 1), room-rows)
		r.data, r.spans = ahead[bytes:], vector.Room(r.spans[:0], most*steps)[:most*steps]
		n := r.run(columns, held+rows)
		if r.stride = 2 * n; n > 0 {
			rows, bytes = rows+n, bytes+int(r.spans[n*steps-1].end)
		}
		if n < most {
			break
		}
	}
	if r.misses++; rows > 0 {
		r.misses = 0
	}
	return rows, bytes
}

func (r *lineDecoder) run(columns []*vector.Builder, held int) int {
	rows, ascii := match(r.data, r.layout.steps, r.spans)
	if rows == 0 || !ascii && !utf8.Valid(r.data[:r.spans[rows*len(r.layout.steps)-1].end]) {
		return 0
	}
	for _, step := range r.layout.unread {
		rows = r.check(step, rows)
	}
	rows = r.fillFields(r.layout.root, r.d.root, columns, rows)
	for _, column := range columns {
		column.Truncate(held + rows)
	}
	return rows
}

func (r *lineDecoder) at(step, row int) span { return r.spans[row*len(r.layout.steps)+step] }

// check returns how many of the rows have a JSON scalar at a step.
func (r *lineDecoder) check(step, rows int) int {
	for row := range rows {
		s := r.at(step, row)
		if _, ok := r.fewDigits(s); ok {
			continue
		}
		if t, _ := r.scan(s).value(); t == invalidToken || t >= objectToken || r.d.pos < len(r.d.data) {
			return row
		}
	}
	return rows
}

// scan turns the decoder to one bare value.
func (r *lineDecoder) scan(s span) *decoder {
	r.d.reset(r.data[s.start:s.end])
	r.d.depth = 1
	return r.d
}

// fewDigits reports whether a bare value is a number of up to eight digits, and returns these, one in each byte, the last highest.
func (r *lineDecoder) fewDigits(s span) (digits uint64, ok bool) {
	length := s.end - s.start
	word := binary.LittleEndian.Uint64(r.data[s.start:]) ^ lowBits*'0'
	digits = word << ((64 - 8*length) & 63)
	return digits, length-1 < 8 && (digits+lowBits*(0x80-10)|digits)&highBits == 0 && (word&0xff != 0 || length == 1)
}

// The fill methods append up to so many rows, and return how many were good. They may leave more.
func (r *lineDecoder) fillFields(object *slot, n *node, columns []*vector.Builder, rows int) int {
	for i, field := range object.fields {
		rows = r.fill(field, n.children[i], columns[i], rows)
	}
	return rows
}

func (r *lineDecoder) fill(from *slot, n *node, to *vector.Builder, rows int) int {
	switch {
	case from == nil:
		for range rows {
			to.AppendNull()
		}
		return rows
	case n.typ.Kind == types.KindStruct:
		rows = r.fillFields(from, n, to.Children, rows)
		for range rows {
			to.Close()
		}
		return rows
	case r.layout.steps[from.step].value == bareValue:
		return r.fillBare(from.step, n, to, rows)
	case n.typ.Kind == types.KindString:
		r.fillText(from.step, vector.Extend[string](to, rows))
		return rows
	}
	for row := range rows {
		if s := r.at(from.step, row); !r.d.scalar(n, stringToken, r.data[s.start:s.end], to) || r.d.doubt != "" {
			return row
		}
	}
	return rows
}

func (r *lineDecoder) fillText(step int, out []string) {
	size := 0
	for row := range out {
		s := r.at(step, row)
		size += int(s.end - s.start)
	}
	text := make([]byte, size+window)
	for row := range out {
		s := r.at(step, row)
		length := int(s.end - s.start)
		if length <= window { // a fixed size needs no call
			*(*[window]byte)(text) = [window]byte(r.data[s.start:])
		} else {
			copy(text, r.data[s.start:s.end])
		}
		out[row], text = vector.Freeze(text[:length]), text[length:]
	}
}

func (r *lineDecoder) fillBare(step int, n *node, to *vector.Builder, rows int) int {
	for row := 0; row < rows; row++ {
		switch n.typ.Kind {
		case types.KindLong:
			row = fillWhole[int64](r, step, to, row, rows, math.MaxInt64)
		case types.KindInt:
			row = fillWhole[int32](r, step, to, row, rows, math.MaxInt32)
		}
		if row == rows {
			break
		}
		if d := r.scan(r.at(step, row)); !d.read(n, to) || d.broken() || d.pos < len(d.data) || d.doubt != "" {
			return row
		}
	}
	return rows
}

// fillWhole appends whole numbers from a row on, and returns the first row that has something else.
func fillWhole[T int32 | int64](r *lineDecoder, step int, to *vector.Builder, from, rows int, most int64) int {
	out := vector.Extend[T](to, rows-from)
	for i := range out {
		s := r.at(step, from+i)
		digits, ok := r.fewDigits(s)
		value := eightDigits(digits)
		if !ok {
			var end int
			if value, end = wholeNumber(r.data, int(s.start)); end == int(s.start) || end != int(s.end) || value > most {
				to.Truncate(to.Len() - len(out) + i)
				return from + i
			}
		}
		out[i] = T(value)
	}
	return rows
}
