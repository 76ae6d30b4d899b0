package json

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/gnista-io/gnista/internal/option"
)

// Jackson's limits, which Spark keeps.
const (
	maxDepth        = 1000
	maxNumberLength = 1000
)

// dialect is what a scanner accepts beyond standard JSON.
type dialect struct {
	comments     bool
	bareNames    bool
	singleQuotes bool
	leadingZeros bool
	nonNumeric   bool // NaN and the infinities
	anyEscape    bool
	controlChars bool
}

func dialectOf(o option.Values) dialect {
	return dialect{
		comments: o.Bool("allowComments"), bareNames: o.Bool("allowUnquotedFieldNames"), singleQuotes: o.Bool("allowSingleQuotes"),
		leadingZeros: o.Bool("allowNumericLeadingZeros"), nonNumeric: o.Bool("allowNonNumericNumbers"),
		anyEscape: o.Bool("allowBackslashEscapingAnyCharacter"), controlChars: o.Bool("allowUnquotedControlChars"),
	}
}

// token is the kind of a value.
type token uint8

const (
	invalidToken token = iota
	nullToken
	trueToken
	falseToken
	integerToken
	floatToken
	stringToken
	objectToken
	arrayToken
)

// scanner walks one JSON text. After a syntax error it stands at the end, so every loop over it stops.
type scanner struct {
	dialect
	data    []byte
	pos     int
	depth   int
	scratch []byte // holds the last string that had escapes

	expected string // what should have stood at failedAt; "" while the syntax is right
	failedAt int
	// tokenDepth is the depth of a syntax error that lies between a name and the end of a bare value, or else -1.
	tokenDepth int
}

func (s *scanner) reset(data []byte) { s.data, s.pos, s.depth, s.expected = data, 0, 0, "" }

func (s *scanner) broken() bool { return s.expected != "" }

func (s *scanner) fail(expected string) {
	if !s.broken() {
		s.expected, s.failedAt, s.tokenDepth = expected, s.pos, -1
	}
	s.pos = len(s.data)
}

func (s *scanner) failToken(expected string) {
	first := !s.broken()
	if s.fail(expected); first {
		s.tokenDepth = s.depth
	}
}

// problem describes the syntax error.
func (s *scanner) problem() string {
	found := "the end"
	if r, size := utf8.DecodeRune(s.data[s.failedAt:]); r == utf8.RuneError && size == 1 {
		found = "bytes that are not UTF-8 (set the option encoding)"
	} else if size > 0 {
		found = fmt.Sprintf("%q", r)
	}
	before := s.data[:s.failedAt]
	place := fmt.Sprint("column ", utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])+1)
	if line := bytes.Count(before, []byte("\n")); line > 0 {
		place = fmt.Sprintf("line %d, %s", line+1, place)
	}
	return fmt.Sprintf("not JSON: expected %s at %s, found %s", s.expected, place, found)
}

// peek moves past white space, and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	if s.pos < len(s.data) && s.data[s.pos] > ' ' && s.data[s.pos] != '/' {
		return s.data[s.pos]
	}
	return s.skipSpace()
}

func (s *scanner) skipSpace() byte {
	for s.pos < len(s.data) {
		switch c := s.data[s.pos]; {
		case c == ' ' || c == '\t' || c == '\n' || c == '\r':
			s.pos++
		case c == '/' && s.comments:
			s.skipComment()
		default:
			return c
		}
	}
	return 0
}

func (s *scanner) atEnd() bool { return s.peek() == 0 && s.pos == len(s.data) }

func (s *scanner) skipComment() {
	switch rest := s.data[s.pos:]; {
	case bytes.HasPrefix(rest, []byte("//")):
		if n := bytes.IndexAny(rest, "\r\n"); n >= 0 {
			s.pos += n
		} else {
			s.pos = len(s.data)
		}
	case bytes.HasPrefix(rest, []byte("/*")) && bytes.Contains(rest[2:], []byte("*/")):
		s.pos += bytes.Index(rest[2:], []byte("*/")) + 4
	default:
		s.fail("a whole comment")
	}
}

// value reads a scalar and returns its text, or enters an object or an array.
// The text is valid until the next call.
func (s *scanner) value() (token, []byte) {
	switch c := s.peek(); {
	case c == '"' || c == '\'' && s.singleQuotes:
		if text := s.quoted(); !s.broken() {
			return stringToken, text
		}
		return invalidToken, nil
	case c-'0' < 10 || c == '-':
		return s.number()
	case c == '{':
		return s.enter(objectToken), nil
	case c == '[':
		return s.enter(arrayToken), nil
	}
	return s.word()
}

func (s *scanner) enter(t token) token {
	if s.depth++; s.depth > maxDepth {
		s.fail(fmt.Sprintf("at most %d levels of nesting", maxDepth))
		return invalidToken
	}
	s.pos++
	return t
}

var words = [...]struct {
	text  string
	token token
}{
	{"null", nullToken}, {"true", trueToken}, {"false", falseToken},
	{"NaN", floatToken}, {"Infinity", floatToken}, {"+Infinity", floatToken}, {"-Infinity", floatToken}, {"+INF", floatToken}, {"-INF", floatToken},
}

func (s *scanner) word() (token, []byte) {
	rest := s.data[s.pos:]
	for i := range words {
		w := &words[i]
		n := len(w.text)
		if len(rest) >= n && string(rest[:n]) == w.text && (w.token != floatToken || s.nonNumeric) && (len(rest) == n || !isNameByte(rest[n])) {
			s.pos += n
			return w.token, rest[:n]
		}
	}
	s.failToken("a value")
	return invalidToken, nil
}

func isNameByte(c byte) bool {
	return c|0x20-'a' < 26 || c-'0' < 10 || c == '_' || c == '$' || c >= utf8.RuneSelf
}

func (s *scanner) number() (token, []byte) {
	start, kind := s.pos, integerToken
	if s.data[s.pos] == '-' {
		if s.pos+1 < len(s.data) && s.data[s.pos+1] == 'I' {
			return s.word()
		}
		s.pos++
	}
	if first := s.pos; s.digits() > 1 && s.data[first] == '0' && !s.leadingZeros {
		s.pos = first
		s.failToken("a number without leading zeros")
	}
	if s.pos < len(s.data) && s.data[s.pos] == '.' {
		s.pos++
		s.digits()
		kind = floatToken
	}
	if s.pos < len(s.data) && s.data[s.pos]|0x20 == 'e' {
		if s.pos++; s.pos < len(s.data) && (s.data[s.pos] == '+' || s.data[s.pos] == '-') {
			s.pos++
		}
		s.digits()
		kind = floatToken
	}
	if s.pos-start > maxNumberLength {
		s.fail(fmt.Sprintf("a number of at most %d digits", maxNumberLength))
	} else if s.depth == 0 && s.pos < len(s.data) && s.data[s.pos] > ' ' {
		s.fail("the end of the number")
	}
	if s.broken() {
		return invalidToken, nil
	}
	return kind, s.data[start:s.pos]
}

// digits moves past one or more digits, and counts them.
func (s *scanner) digits() int {
	data, start, pos := s.data, s.pos, s.pos
	for pos < len(data) && data[pos]-'0' < 10 {
		pos++
	}
	if s.pos = pos; pos == start {
		s.failToken("a digit")
	}
	return pos - start
}

// element moves to the next value of an array, or leaves the array and returns false.
func (s *scanner) element(first bool) bool {
	switch c := s.peek(); {
	case c == ']':
		s.pos++
		s.depth--
		return false
	case first:
		return !s.broken()
	case c == ',':
		s.pos++
		return true
	}
	s.fail("',' or ']'")
	return false
}

// member moves to the next value of an object and returns its name, or leaves the object and returns false.
func (s *scanner) member(first bool) ([]byte, bool) {
	c := s.peek()
	if c == '}' {
		s.pos++
		s.depth--
		return nil, false
	}
	if !first {
		if c != ',' {
			s.fail("',' or '}'")
			return nil, false
		}
		s.pos++
	}
	name := s.name()
	if s.peek() != ':' {
		s.failToken("':'")
		return nil, false
	}
	s.pos++
	return name, true
}

func (s *scanner) name() []byte {
	if c := s.peek(); c == '"' || c == '\'' && s.singleQuotes {
		return s.quoted()
	}
	start := s.pos
	for s.bareNames && s.pos < len(s.data) && (isNameByte(s.data[s.pos]) || bytes.IndexByte([]byte("@#*+-"), s.data[s.pos]) >= 0) {
		s.pos++
	}
	if s.pos == start {
		s.fail("a name in quotes")
	}
	return s.data[start:s.pos]
}

// skip moves past a value, checking its syntax.
func (s *scanner) skip() {
	if t, _ := s.value(); t >= objectToken {
		s.leave(t, true)
	}
}

// leave moves past the rest of the object or array that the scanner is in. For a scalar it does nothing.
func (s *scanner) leave(t token, first bool) {
	for ; t == arrayToken && s.element(first); first = false {
		s.skip()
	}
	for ; t == objectToken; first = false {
		if _, more := s.member(first); !more {
			return
		}
		s.skip()
	}
}
