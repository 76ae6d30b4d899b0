package json

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/gnista-io/gnista/internal/vector"
)

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// plainUntil returns the first place from pos on with a double quote, a backslash, a control character
// or a byte outside ASCII, or else len(data). It tests eight bytes at a time.
func plainUntil(data []byte, pos int) int {
	for ; pos+8 <= len(data); pos += 8 {
		word := binary.LittleEndian.Uint64(data[pos:])
		// Flipping bit 1 puts the quote next to the control characters, so one subtraction finds both.
		// A borrow can only mark bytes after a true match.
		if found := ((word ^ lowBits*2 - lowBits*0x21) | (word ^ lowBits*'\\' - lowBits) | word) & highBits; found != 0 {
			return pos + bits.TrailingZeros64(found)>>3
		}
	}
	for pos < len(data) && data[pos]-' ' < 0x60 && data[pos] != '"' && data[pos] != '\\' {
		pos++
	}
	return pos
}

// quoted reads the string whose opening quote the scanner stands at.
func (s *scanner) quoted() []byte {
	data, start := s.data, s.pos+1
	if end := plainUntil(data, start); end < len(data) && data[end] == '"' && data[start-1] == '"' {
		s.pos = end + 1
		return data[start:end]
	}
	return s.unescape()
}

func (s *scanner) unescape() []byte {
	quote, out := s.data[s.pos], s.scratch[:0]
	for s.pos++; s.pos < len(s.data); {
		size := 1
		switch c := s.data[s.pos]; {
		case c == quote:
			s.pos++
			s.scratch = out
			return out
		case c == '\\':
			out = s.escape(out)
			continue
		case c < ' ' && !s.controlChars:
			s.fail("an escape in place of the control character")
			return nil
		case c >= utf8.RuneSelf:
			if _, size = utf8.DecodeRune(s.data[s.pos:]); size == 1 {
				s.fail("text")
				return nil
			}
		case quote == '"':
			size = plainUntil(s.data, s.pos+1) - s.pos
		}
		out = append(out, s.data[s.pos:s.pos+size]...)
		s.pos += size
	}
	s.fail("a closing quote")
	return nil
}

// escape appends the character that the backslash at pos starts.
func (s *scanner) escape(out []byte) []byte {
	if r, ok := s.codeUnit(); ok {
		if after := s.pos; utf16.IsSurrogate(r) {
			low, _ := s.codeUnit()
			if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
				r, s.pos = '?', after // as Java encodes half a pair
			}
		}
		return utf8.AppendRune(out, r)
	}
	s.pos++
	r, size := utf8.DecodeRune(s.data[s.pos:])
	if i := strings.IndexRune(`"\/bfnrt`, r); i >= 0 {
		r = rune("\"\\/\b\f\n\r\t"[i])
	} else if r == 'u' || !s.anyEscape && (r != '\'' || !s.singleQuotes) {
		s.fail("a known escape")
		return out
	}
	s.pos += size
	return utf8.AppendRune(out, r)
}

// codeUnit reads \uXXXX, if that is next.
func (s *scanner) codeUnit() (rune, bool) {
	rest := s.data[s.pos:]
	if len(rest) < 6 || rest[0] != '\\' || rest[1] != 'u' {
		return 0, false
	}
	unit, err := strconv.ParseUint(vector.Freeze(rest[2:6]), 16, 16)
	if err != nil {
		return 0, false
	}
	s.pos += 6
	return rune(unit), true
}

// appendQuoted appends text as a JSON string, with Jackson's escapes.
func appendQuoted(out, text []byte) []byte {
	out = append(out, '"')
	for pos := 0; ; {
		end := plainUntil(text, pos)
		if out = append(out, text[pos:end]...); end == len(text) {
			return append(out, '"')
		}
		r, size := utf8.DecodeRune(text[end:])
		if i := strings.IndexRune("\"\\\b\f\n\r\t", r); i >= 0 {
			out = append(out, '\\', `"\bfnrt`[i])
		} else if r < ' ' {
			out = append(out, '\\', 'u', '0', '0', '0'+byte(r>>4), "0123456789ABCDEF"[r&15])
		} else {
			out = utf8.AppendRune(out, r)
		}
		pos = end + size
	}
}
