package csv

import (
	"fmt"
	"unicode/utf8"

	"github.com/gnista-io/gnista/internal/format"
)

// source yields a file's records: not its blank lines and comments, and under multiLine several lines as one.
type source struct {
	*format.Lines
	config    format.Config
	splitter  splitter
	multiLine bool
	joined    []byte
	warned    map[string]bool
}

func openSource(c format.Config, in format.Input) (*source, error) {
	lines, err := format.OpenLines(c, in)
	return &source{Lines: lines, config: c, splitter: newSplitter(c.Options), multiLine: c.Options.Bool("multiLine")}, err
}

// warn reports each kind of fault once a file.
func (s *source) warn(message string, args ...any) {
	if s.warned == nil {
		s.warned = map[string]bool{}
	}
	if !s.warned[message] {
		s.warned[message] = true
		s.config.Warn(s.Place(), fmt.Sprintf(message, args...))
	}
}

func (s *source) Next() ([]byte, bool) {
	for {
		record, more := s.Lines.Next()
		if !more {
			return nil, false
		}
		if len(record) == 0 || int(record[0]) == s.splitter.comment || !s.multiLine && len(trimStart(record)) == 0 {
			continue
		}
		if s.multiLine {
			record = s.join(record)
		}
		if !utf8.Valid(record) {
			s.warn("bytes that are not UTF-8 are read as \uFFFD; set the option encoding, for example to 'windows-1252'")
			record = []byte(string([]rune(string(record))))
		}
		return record, true
	}
}

// join adds lines while a quote is open. Each is split alone behind a quote, which keeps the work linear.
func (s *source) join(line []byte) []byte {
	if s.splitter.split(line); !s.splitter.open {
		return line
	}
	s.joined = append(s.joined[:0], line...)
	for s.splitter.open && len(s.joined) < format.MaxRecordBytes {
		line, more := s.Lines.Next()
		if !more {
			s.warn("a quote is never closed, so one field holds the rest of the file")
			return append(s.joined, '\n')
		}
		end := len(s.joined)
		s.joined = append(append(s.joined, byte(s.splitter.quote)), line...)
		s.splitter.split(s.joined[end:])
		s.joined[end] = '\n'
	}
	return s.joined
}
