package parser

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gnista-io/gnista/internal/sql/ast"
)

type tokenKind uint8

const (
	endOfText tokenKind = iota
	blank               // white space or a comment
	word
	quotedName
	stringLiteral
	number
	symbol
	hint     // a whole /*+ ... */
	unclosed // a quote or a comment that never ends
)

type token struct {
	text    string
	key     string // a word in upper case, or a symbol; otherwise empty
	place   ast.Place
	start   int32
	closing int32 // of an opening parenthesis: the index of its match, or of the end
	kind    tokenKind
}

// ">>" and ">>>" are absent because they also close nested types; the expression parser joins them.
var longSymbols = []string{"<=>", "<=", ">=", "<>", "!=", "==", "!<", "!>", "<<", "||", "|>", "::", "->", "=>"}

// scan returns the kind and the end of the token that starts at text[at].
func scan(text string, at int) (tokenKind, int) {
	rest := text[at:]
	r, size := utf8.DecodeRuneInString(rest)
	switch {
	case isSpace(r):
		return blank, at + size
	case strings.HasPrefix(rest, "--"):
		if n := strings.IndexAny(rest, "\r\n"); n >= 0 {
			return blank, at + n
		}
		return blank, len(text)
	case strings.HasPrefix(rest, "/*"):
		return scanComment(text, at)
	case r == '\'' || r == '"':
		return scanQuoted(text, at, stringLiteral, true)
	case r == '`':
		return scanQuoted(text, at, quotedName, false)
	case (r == 'r' || r == 'R') && len(rest) > 1 && (rest[1] == '\'' || rest[1] == '"'):
		if n := strings.IndexByte(rest[2:], rest[1]); n >= 0 {
			return stringLiteral, at + n + 3
		}
		return unclosed, len(text)
	}
	if n := numberLength(rest); n > 0 {
		return number, at + n
	}
	if n := wordLength(rest); n > 0 {
		return word, at + n
	}
	for _, s := range longSymbols {
		if strings.HasPrefix(rest, s) {
			return symbol, at + len(s)
		}
	}
	return symbol, at + size
}

func scanComment(text string, at int) (tokenKind, int) {
	kind := blank
	if strings.HasPrefix(text[at:], "/*+") {
		kind = hint
	}
	for depth, i := 0, at; i+1 < len(text); i++ {
		switch text[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			depth--
			i++
			if depth == 0 {
				return kind, i + 1
			}
		}
	}
	return unclosed, len(text)
}

func scanQuoted(text string, at int, kind tokenKind, escapes bool) (tokenKind, int) {
	quote := text[at]
	for i := at + 1; i < len(text); i++ {
		switch {
		case escapes && text[i] == '\\', text[i] == quote && i+1 < len(text) && text[i+1] == quote:
			i++
		case text[i] == quote:
			return kind, i + 1
		}
	}
	return unclosed, len(text)
}

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func wordLength(s string) int { return len(s) - len(strings.TrimLeftFunc(s, isWordRune)) }

func digitsLength(s string) int {
	n := 0
	for n < len(s) && s[n] >= '0' && s[n] <= '9' {
		n++
	}
	return n
}

// numberLength measures a number with its suffix. It gives 0 for a name that starts with digits.
func numberLength(s string) int {
	n := digitsLength(s)
	whole := n
	if strings.HasPrefix(s[n:], ".") {
		if fraction := digitsLength(s[n+1:]); n+fraction > 0 {
			n += 1 + fraction
		}
	}
	if n == 0 {
		return 0
	}
	if n < len(s) && s[n]|0x20 == 'e' {
		digits := n + 1
		if digits < len(s) && (s[digits] == '+' || s[digits] == '-') {
			digits++
		}
		if exponent := digitsLength(s[digits:]); exponent > 0 {
			n = digits + exponent
		}
	}
	suffix := s[n : n+wordLength(s[n:])]
	switch strings.ToUpper(suffix) {
	case "", "F", "D", "BD":
		return n + len(suffix)
	case "L", "S", "Y":
		if n == whole {
			return n + len(suffix)
		}
	}
	return 0
}

// tokenize appends the tokens of p.text[from:to]. A hint after SELECT becomes its own tokens between "/*+" and "*/".
func (p *parser) tokenize(from, to int, where *locator) {
	for at := from; at < to; {
		kind, end := scan(p.text[:to], at)
		add := func(kind tokenKind, start, end int) {
			t := token{kind: kind, text: p.text[start:end], start: int32(start), place: where.place(start)}
			if kind == word || kind == symbol {
				t.key = strings.ToUpper(t.text)
			}
			if p.tokens = append(p.tokens, t); len(p.tokens) > maxTokens {
				failAt(t.place, tooComplex, "The statement has more than %d words and symbols. Split it, or put its data in a file.", maxTokens)
			}
		}
		switch kind {
		case blank:
		case hint:
			if n := len(p.tokens); from == 0 && n > 0 && (p.tokens[n-1].key == "SELECT" || p.tokens[n-1].key == "*/") {
				add(symbol, at, at+3)
				p.tokenize(at+3, end-2, where)
				add(symbol, end-2, end)
			}
		default:
			add(kind, at, end)
		}
		at = end
	}
}

func (p *parser) matchParentheses() {
	var open []int
	for i := range p.tokens {
		switch p.tokens[i].key {
		case "(":
			p.tokens[i].closing = int32(len(p.tokens) - 1)
			if open = append(open, i); len(open) > maxNesting {
				failTooDeep(p.tokens[i].place)
			}
		case ")":
			if len(open) > 0 {
				p.tokens[open[len(open)-1]].closing = int32(i)
				open = open[:len(open)-1]
			}
		}
	}
}
