package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gnista-io/gnista/internal/checkpoint"
	"github.com/gnista-io/gnista/internal/sql/parser"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/stream"
)

const (
	maxScriptBytes = 64 << 20
	// excerptReach is how many characters are shown on each side of an error's place.
	excerptReach = 60
)

// mayHoldSecret matches the lines that an error must not repeat.
var mayHoldSecret = regexp.MustCompile(`(?i)secret|passw|token|credential|jaas|access.?key|private.?key|://[^/\s]*@`)

// script is a job's SQL, and the name that errors call it by.
type script struct{ name, text string }

func readScript(path string) (*script, error) {
	in, name := os.Stdin, "the standard input"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read the script: %w", err)
		}
		defer file.Close()
		in, name = file, path
	}
	data, err := io.ReadAll(io.LimitReader(decodeScript(in), maxScriptBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read the script: %w", err)
	case len(data) > maxScriptBytes:
		return nil, fmt.Errorf("%s is over the limit of %d MiB for a script: put its data in files", name, maxScriptBytes>>20)
	}
	job := &script{name, string(data)}
	for number, line := range job.lines() {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return nil, failed(fmt.Errorf("[PARSE_SYNTAX_ERROR] Line %d of %s is not UTF-8 text. Save the script as UTF-8", number+1, name))
		}
	}
	return job, nil
}

// decodeScript follows a byte order mark, and drops it.
func decodeScript(in io.Reader) io.Reader {
	return transform.NewReader(in, unicode.BOMOverride(transform.Nop))
}

func (s *script) lines() []string { return strings.Split(s.text, "\n") }

// checkSyntax finds a slip late in a script before anything has run. Statements with variables must wait for their turn.
func (s *script) checkSyntax() error {
	for _, source := range parser.Split(s.text) {
		if strings.Contains(source.Text, "${") {
			continue
		}
		if _, err := parser.Statement(source, nil); err != nil {
			return s.explainAt(err, source.Pos)
		}
	}
	return nil
}

func (s *script) explain(err error) error { return s.explainAt(err, sqlerr.Pos{}) }

// explainAt adds an error's place to it, or if it has none that of its statement.
func (s *script) explainAt(err error, pos sqlerr.Pos) error {
	var failure *sqlerr.Error
	if errors.As(err, &failure) && failure.Pos != (sqlerr.Pos{}) {
		pos = failure.Pos
	} else if failure == nil {
		err = fmt.Errorf("[%s] %w", conditionOf(err), err)
	}
	lines := s.lines()
	if pos.Line < 1 || int(pos.Line) > len(lines) {
		return err
	}
	return fmt.Errorf("%w\n  at line %d, column %d of %s%s", err, pos.Line, pos.Column, s.name, excerpt(lines[pos.Line-1], int(pos.Column)))
}

// conditionOf names an error that did not come from SQL.
func conditionOf(err error) string {
	switch {
	case errors.Is(err, checkpoint.ErrDamaged):
		return "CHECKPOINT_DAMAGED"
	case errors.Is(err, checkpoint.ErrFenced):
		return "CONCURRENT_STREAM_LOG_UPDATE"
	case errors.As(err, new(*stream.Failure)):
		return "STREAM_FAILED"
	}
	return "JOB_FAILED"
}

func excerpt(line string, column int) string {
	if mayHoldSecret.MatchString(line) {
		return ""
	}
	text := []rune(strings.NewReplacer("\t", " ", "\r", "").Replace(line))
	at := min(max(column-1, 0), len(text))
	from, to := max(at-excerptReach, 0), min(at+excerptReach, len(text))
	return "\n    " + string(text[from:to]) + "\n    " + strings.Repeat(" ", at-from) + "^"
}
