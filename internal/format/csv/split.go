package csv

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/gnista-io/gnista/internal/option"
)

// splitter cuts a record into fields, as the univocity parser does under Spark's settings.
type splitter struct {
	dialect
	trimStarts, trimEnds bool
	onStray              string
	empty                []byte
	maxFields, maxChars  int

	fields   [][]byte // nil for a field that is empty and has no quotes
	unquoted []byte   // holds the fields that are not part of the record as it stands
	open     bool     // the record ends inside quotes
	stray    bool     // a field goes on after its closing quote
	doubled  bool     // a field has two quotes in a row, and they are not one escaped quote
}

func newSplitter(o option.Values) splitter {
	return splitter{
		dialect: dialectOf(o), trimStarts: o.Bool("ignoreLeadingWhiteSpace"), trimEnds: o.Bool("ignoreTrailingWhiteSpace"),
		onStray: strings.ToUpper(o.String("unescapedQuoteHandling")), empty: append([]byte{}, o.String("emptyValue")...),
		maxFields: int(o.Int("maxColumns")), maxChars: int(o.Int("maxCharsPerColumn")),
	}
}

// split fills fields, which are valid until the next call. It returns why it could not, or "".
func (s *splitter) split(rest []byte) (cause string) {
	s.fields, s.unquoted, s.open, s.stray, s.doubled = s.fields[:0], s.unquoted[:0], false, false, false
	for {
		if s.trimStarts {
			rest = s.skipSpace(rest)
		}
		var field []byte
		if len(rest) > 0 && int(rest[0]) == s.quote {
			field, rest = s.quoted(rest)
		} else if field, rest = s.plain(rest); len(field) == 0 {
			field = nil
		}
		s.fields = append(s.fields, field)
		switch {
		case len(s.fields) > s.maxFields:
			return fmt.Sprintf("it has more than maxColumns, %d, fields", s.maxFields)
		case s.maxChars >= 0 && utf8.RuneCount(field) > s.maxChars:
			return fmt.Sprintf("a field has more than maxCharsPerColumn, %d, characters", s.maxChars)
		case s.stray && s.onStray == raiseError:
			return "a field has a stray quote"
		case len(rest) == 0:
			return ""
		}
		rest = rest[len(s.separator):]
	}
}

func (s *splitter) atEnd(rest []byte) bool {
	return len(rest) == 0 || bytes.HasPrefix(rest, s.separator)
}

func (s *splitter) skipSpace(rest []byte) []byte {
	for !s.atEnd(rest) && isSpace(rest[0]) {
		rest = rest[1:]
	}
	return rest
}

// plain returns the text before the next separator, and the rest from there on.
func (s *splitter) plain(text []byte) (field, rest []byte) {
	end := bytes.Index(text, s.separator)
	if end < 0 {
		end = len(text)
	}
	if s.trimEnds {
		return trimEnd(text[:end]), text[end:]
	}
	return text[:end], text[end:]
}

// quoted reads the field whose opening quote starts text.
func (s *splitter) quoted(text []byte) (field, rest []byte) {
	if s.open = len(text) == 1; s.open {
		return text, nil
	}
	start := len(s.unquoted)
	for rest = text[1:]; ; {
		if rest = s.untilQuote(rest); len(rest) == 0 {
			s.open = true
			break
		}
		for rest = rest[1:]; len(rest) > 0 && int(rest[0]) == s.quote; rest = rest[1:] {
			s.unquoted, s.doubled = append(s.unquoted, rest[0]), true
		}
		after := s.skipSpace(rest)
		if s.atEnd(after) {
			rest = after
			break
		}
		if s.stray = true; s.onStray == backToDelimiter {
			continue
		}
		s.unquoted = append(s.unquoted, text[0])
		switch s.onStray {
		case stopAtClosingQuote:
			s.unquoted, rest = append(s.unquoted, rest[:len(rest)-len(after)+1]...), after[1:]
			continue
		case skipValue:
			_, rest = s.plain(rest)
			return nil, rest
		}
		tail, rest := s.plain(rest)
		return bytes.Join([][]byte{text[:1], s.unquoted[start:], tail}, nil), rest
	}
	if len(s.unquoted) == start {
		return s.empty, rest
	}
	return s.unquoted[start:], rest
}

// untilQuote copies text, undoing escapes, and returns the rest from the first quote that is not escaped.
func (s *splitter) untilQuote(text []byte) []byte {
	copied := 0
	for i := 0; i < len(text); i++ {
		c := int(text[i])
		if c != s.quote && c != s.escape && c != s.escapeEscape {
			continue
		}
		next := none - 1
		if i+1 < len(text) {
			next = int(text[i+1])
		}
		if c == s.escape && next == s.quote || c == s.escapeEscape && next == s.escape {
			s.unquoted, copied = append(s.unquoted, text[copied:i]...), i+1
			i++
		} else if c == s.quote {
			s.unquoted = append(s.unquoted, text[copied:i]...)
			return text[i:]
		} else if c == s.escape && i+1 == len(text) {
			text = text[:i]
		}
	}
	s.unquoted = append(s.unquoted, text[copied:]...)
	return nil
}
