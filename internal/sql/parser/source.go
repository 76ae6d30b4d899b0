// Package parser turns Spark SQL into the trees of package ast.
//
// Invariant: any text gives a tree or an error with a place in the script, in time that grows
// with its length alone. The parser never backtracks, and its recursion is bounded by maxNesting.
package parser

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

// Limits on one statement, each far above what people and generators write.
const (
	maxStatementBytes = 16 << 20
	maxTokens         = 1_000_000
	maxNesting        = 500  // of parentheses, calls, subqueries and types
	maxGroupingSets   = 4096 // a CUBE of twelve columns
	maxSetColumns     = 256
)

const byteOrderMark = '\uFEFF'

// Source is the text of one statement and where it starts in its script.
type Source struct {
	Text string
	Pos  sqlerr.Pos
}

// Split cuts a script at the semicolons outside quotes and comments. It leaves out empty
// statements and the comments before a statement. An open quote or comment runs to the end.
func Split(script string) []Source {
	script = strings.TrimPrefix(script, string(byteOrderMark))
	var out []Source
	lines := cursor{text: script, pos: sqlerr.Pos{Line: 1, Column: 1}}
	start, end := -1, 0
	flush := func() {
		if start >= 0 {
			out = append(out, Source{Text: script[start:end], Pos: lines.advance(start)})
		}
		start = -1
	}
	for at := 0; at < len(script); {
		kind, next := scan(script, at)
		switch {
		case kind == blank:
		case script[at] == ';':
			flush()
		default:
			if start < 0 {
				start = at
			}
			end = next
		}
		at = next
	}
	flush()
	return out
}

// cursor finds the places of offsets that never decrease.
type cursor struct {
	text   string
	offset int
	pos    sqlerr.Pos
}

func (c *cursor) advance(to int) sqlerr.Pos {
	for c.offset < to {
		r, size := utf8.DecodeRuneInString(c.text[c.offset:])
		c.offset += size
		c.pos.Column++
		if r == '\n' || r == '\r' && !strings.HasPrefix(c.text[c.offset:], "\n") {
			c.pos = sqlerr.Pos{Line: c.pos.Line + 1, Column: 1}
		}
	}
	return c.pos
}

// substitution says that the text from start to end stands for the script's from oldStart to oldEnd.
type substitution struct{ start, end, oldStart, oldEnd int }

// locator finds the places in the script of offsets in the substituted text.
type locator struct {
	script  cursor
	pending []substitution
	shift   int
}

func (l *locator) place(offset int) ast.Place {
	for len(l.pending) > 0 && l.pending[0].end <= offset {
		l.shift = l.pending[0].oldEnd - l.pending[0].end
		l.pending = l.pending[1:]
	}
	if len(l.pending) > 0 && l.pending[0].start <= offset {
		return ast.Place(l.script.advance(l.pending[0].oldStart))
	}
	return ast.Place(l.script.advance(offset + l.shift))
}

var variablePattern = regexp.MustCompile(`\$\{(?:(?:spark|sparkconf|hivevar|hiveconf):)?([^\s{}]+)\}`)

// substitute replaces each ${key} outside comments.
func substitute(src Source, lookup func(string) (string, bool)) (string, []substitution, error) {
	var out strings.Builder
	var done []substitution
	copied, scanned, inComment := 0, 0, false
	for _, m := range variablePattern.FindAllStringSubmatchIndex(src.Text, -1) {
		for scanned <= m[0] {
			var kind tokenKind
			kind, scanned = scan(src.Text, scanned)
			inComment = kind == blank
		}
		if inComment {
			continue
		}
		key := src.Text[m[2]:m[3]]
		value, ok := lookup(key)
		if !ok {
			lines := cursor{text: src.Text, pos: src.Pos}
			return "", nil, sqlerr.At(sqlerr.New("UNRESOLVED_VARIABLE",
				"${%s} has no value. Give it one with --conf %[1]s=VALUE, or with SET %[1]s = VALUE earlier in the script.", key),
				lines.advance(m[0]))
		}
		out.WriteString(src.Text[copied:m[0]])
		done = append(done, substitution{out.Len(), out.Len() + len(value), m[0], m[1]})
		out.WriteString(value)
		copied = m[1]
		if out.Len() > maxStatementBytes {
			break
		}
	}
	return out.String() + src.Text[copied:], done, nil
}

func isSpace(r rune) bool { return unicode.IsSpace(r) || r == byteOrderMark }
