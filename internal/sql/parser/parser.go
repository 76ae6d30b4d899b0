package parser

import (
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

const (
	syntaxError = "PARSE_SYNTAX_ERROR"
	tooComplex  = "FAILED_TO_PARSE_TOO_COMPLEX"
)

// Statement parses one statement, in which ${key} stands for what lookup gives. With a nil lookup it is plain text.
func Statement(src Source, lookup func(key string) (string, bool)) (ast.Statement, error) {
	if src.Pos == (sqlerr.Pos{}) {
		src.Pos = sqlerr.Pos{Line: 1, Column: 1}
	}
	return parse(src, lookup, func(p *parser) ast.Statement {
		s := p.statement()
		for p.accept(";") {
		}
		return s
	})
}

// Expression parses an expression, which may have an alias.
func Expression(text string) (ast.Expr, error) {
	return parse(Source{Text: text}, nil, (*parser).namedExpression)
}

// Type parses a type such as ARRAY<INT>.
func Type(text string) (*types.Type, error) {
	return parse(Source{Text: text}, nil, (*parser).dataType)
}

// Schema parses a list of columns such as `a INT, b STRING`, or a STRUCT type.
func Schema(ddl string) ([]types.Field, error) {
	return parse(Source{Text: ddl}, nil, func(p *parser) []types.Field {
		if p.at("STRUCT", "<") || p.at("STRUCT", "<>") {
			return p.dataType().Fields
		}
		return list(p, p.field)
	})
}

// Name parses a name of one or more parts, such as t.`unit price`.
func Name(text string) ([]string, error) {
	return parse(Source{Text: text}, nil, (*parser).qualifiedName)
}

type parser struct {
	text       string
	tokens     []token // ends with endOfText
	next       int
	nesting    int
	parameters int // how many ? have been read
}

// refusal unwinds the parser to parse, and no further.
type refusal struct{ err *sqlerr.Error }

// parse applies rule to all of src. If src has no place, as with text inside a string, neither has what comes of it.
func parse[T any](src Source, lookup func(string) (string, bool), rule func(*parser) T) (result T, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case refusal:
			var zero T
			result, err = zero, r.err
		default:
			panic(r)
		}
	}()
	p := &parser{text: src.Text}
	where := &locator{script: cursor{text: src.Text, pos: src.Pos}}
	if lookup != nil && len(src.Text) <= maxStatementBytes {
		if p.text, where.pending, err = substitute(src, lookup); err != nil {
			return result, err
		}
	}
	if len(p.text) > maxStatementBytes {
		failAt(ast.Place(src.Pos), tooComplex, "The statement is longer than %d MiB. Split it, or put its data in a file.", maxStatementBytes>>20)
	}
	p.tokenize(0, len(p.text), where)
	p.tokens = append(p.tokens, token{start: int32(len(p.text)), place: where.place(len(p.text))})
	if src.Pos == (sqlerr.Pos{}) {
		for i := range p.tokens {
			p.tokens[i].place = ast.Place{}
		}
	}
	p.matchParentheses()
	result = rule(p)
	if p.peek(0).kind != endOfText {
		p.unexpected("the end of the statement")
	}
	return result, nil
}

func failAt(place ast.Place, condition, format string, args ...any) {
	err := sqlerr.New(condition, format, args...)
	err.Pos = place.Pos()
	panic(refusal{err})
}

func failTooDeep(place ast.Place) {
	failAt(place, tooComplex, "The statement is nested more than %d levels deep. Flatten it.", maxNesting)
}

func (p *parser) unsupported(what string) {
	failAt(p.place(), "UNSUPPORTED_FEATURE", "%s is not supported.", what)
}

func (p *parser) unexpected(wanted string) {
	t := p.peek(0)
	switch {
	case t.kind == endOfText:
		failAt(t.place, syntaxError, "Syntax error at the end of the input: expected %s.", wanted)
	case t.kind == unclosed && strings.HasPrefix(t.text, "/*"):
		failAt(t.place, "UNCLOSED_BRACKETED_COMMENT", "This comment never ends. Close it, and each comment inside it, with */.")
	case t.kind == unclosed:
		failAt(t.place, syntaxError, "Syntax error: this quote is never closed.")
	case t.kind == symbol && strings.ContainsAny(t.text, "‘’“”"):
		failAt(t.place, syntaxError, "Syntax error at %s, a typographic quote. Write ' in its place.", t.text)
	case t.text == "\x00" || t.text == "\xff" || t.text == "\xfe":
		failAt(t.place, syntaxError, "Syntax error: the text is not UTF-8, but perhaps UTF-16. Save it as UTF-8.")
	}
	failAt(t.place, syntaxError, "Syntax error at or near '%.40s': expected %s.", t.text, wanted)
}

// nest counts a level of recursion: defer p.nest()().
func (p *parser) nest() func() {
	if p.nesting++; p.nesting > maxNesting {
		failTooDeep(p.place())
	}
	return p.unnest
}

func (p *parser) unnest() { p.nesting-- }

func (p *parser) peek(ahead int) *token { return &p.tokens[min(p.next+ahead, len(p.tokens)-1)] }

func (p *parser) place() ast.Place { return p.peek(0).place }

func (p *parser) take() *token {
	t := p.peek(0)
	p.next = min(p.next+1, len(p.tokens)-1)
	return t
}

// at reports whether these keywords or symbols come next.
func (p *parser) at(keys ...string) bool {
	for i, key := range keys {
		if p.peek(i).key != key {
			return false
		}
	}
	return true
}

func (t *token) is(keys ...string) bool { return slices.Contains(keys, t.key) }

func (t *token) isName() bool { return t.kind == word || t.kind == quotedName }

func (p *parser) accept(keys ...string) bool {
	if !p.at(keys...) {
		return false
	}
	p.next += len(keys)
	return true
}

// acceptAny takes and returns the next token's key if it is one of keys, and otherwise returns "".
func (p *parser) acceptAny(keys ...string) string {
	if !p.peek(0).is(keys...) {
		return ""
	}
	return p.take().key
}

func (p *parser) expect(keys ...string) {
	for _, key := range keys {
		if !p.accept(key) {
			p.unexpected("'" + key + "'")
		}
	}
}

func (p *parser) expectAny(keys ...string) string {
	key := p.acceptAny(keys...)
	if key == "" {
		p.unexpected(strings.Join(keys, " or "))
	}
	return key
}

// afterGroup returns the token after the parentheses that open at peek(ahead).
func (p *parser) afterGroup(ahead int) *token { return p.peek(int(p.peek(ahead).closing) + 1 - p.next) }

// touches reports whether no space parts peek(ahead) from the token before it.
func (p *parser) touches(ahead int) bool {
	before := p.peek(ahead - 1)
	return int(before.start)+len(before.text) == int(p.peek(ahead).start)
}

func (p *parser) name() string {
	if !p.peek(0).isName() {
		p.unexpected("a name")
	}
	t := p.take()
	if t.kind == quotedName {
		return strings.ReplaceAll(t.text[1:len(t.text)-1], "``", "`")
	}
	return t.text
}

// declaredName is a name in a place where a hyphen cannot be a minus.
func (p *parser) declaredName() string {
	place, name := p.place(), p.name()
	if p.at("-") && p.peek(1).isName() {
		failAt(place, "INVALID_IDENTIFIER", "A name with a hyphen needs backquotes: `%s-%s`.", name, p.peek(1).text)
	}
	return name
}

func (p *parser) qualifiedName() []string {
	parts := []string{p.declaredName()}
	for p.accept(".") {
		parts = append(parts, p.declaredName())
	}
	return parts
}

func (p *parser) nameList() []string { return parenthesized(p, p.declaredName) }

func list[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}

func parenthesized[T any](p *parser, item func() T) []T {
	p.expect("(")
	items := list(p, item)
	p.closeList()
	return items
}

func parenthesizedOrEmpty[T any](p *parser, item func() T) []T {
	if p.accept("(", ")") {
		return nil
	}
	return parenthesized(p, item)
}

func (p *parser) closeList() {
	if !p.accept(")") {
		p.unexpected("',' or ')'")
	}
}
