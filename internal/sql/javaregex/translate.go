package javaregex

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxPatternBytes    = 256 << 10
	maxTranslatedBytes = 16 << 20
	maxDepth           = 200

	lineEnds = "\n\r\u0085\u2028\u2029"
)

// anchors says which anchors a pattern has, for the linear engine knows only their simple cases.
type anchors uint8

const (
	atEnd anchors = 1 << iota
	atLine
	atWord
	looksBack
)

// flagLetters gives the letter of each bit of flags.
const flagLetters = "idmsuxU"

type flags uint8

const (
	ignoreCase flags = 1 << iota
	unixLines
	multiline
	dotAll
	unicodeCase
	comments
	unicodeClasses
)

// translator rewrites a pattern for both engines. It applies the flags and spells out every
// class itself, so that it relies on none of the engines' own notions.
type translator struct {
	rest   string
	flags  flags
	depth  int
	err    error
	simple []byte // for the linear engine
	full   []byte // for the backtracking one

	groups     int
	names      map[string]int
	anchors    anchors
	backtracks bool
}

func translate(pattern string) (*translator, error) {
	if len(pattern) > maxPatternBytes {
		return nil, fmt.Errorf("it is longer than %d bytes", maxPatternBytes)
	}
	t := &translator{rest: pattern, names: map[string]int{}}
	if t.sequence(); t.rest != "" {
		t.fail("a ) has no (")
	}
	return t, t.err
}

// fail also ends the input, which ends every loop.
func (t *translator) fail(why string) {
	if t.rest = ""; t.err == nil {
		t.err = errors.New(why)
	}
}

func (t *translator) skip(prefix string) (ok bool) {
	t.rest, ok = strings.CutPrefix(t.rest, prefix)
	return ok
}

func (t *translator) next() rune {
	r, size := utf8.DecodeRuneInString(t.rest)
	if t.rest = t.rest[size:]; size == 0 {
		t.fail("it ends too early")
	}
	return r
}

// until returns the text before a closing mark, and skips both.
func (t *translator) until(mark string) string {
	text, rest, ok := strings.Cut(t.rest, mark)
	if t.rest = rest; !ok {
		t.fail("a " + mark + " is missing")
	}
	return text
}

func (t *translator) emit(text string) { t.emitEach(text, text) }

func (t *translator) emitEach(simple, full string) {
	if t.simple, t.full = append(t.simple, simple...), append(t.full, full...); len(t.full) > maxTranslatedBytes {
		t.fail("it is too large")
	}
}

func (t *translator) skipComments() {
	for t.flags&comments != 0 {
		if t.rest = strings.TrimLeft(t.rest, " \t\n\v\f\r"); !t.skip("#") {
			return
		}
		_, t.rest, _ = strings.Cut(t.rest, "\n")
	}
}

func (t *translator) descend() (ascend func()) {
	if t.depth++; t.depth > maxDepth {
		t.fail("it is nested too deeply")
	}
	return func() { t.depth-- }
}

// sequence reads up to a closing parenthesis.
func (t *translator) sequence() {
	for t.skipComments(); t.rest != "" && t.rest[0] != ')'; t.skipComments() {
		if t.skip("|") {
			t.emit("|")
			continue
		}
		if t.skip(`\Q`) {
			var text string
			text, t.rest, _ = strings.Cut(t.rest, `\E`)
			t.rest = quote(text) + t.rest
			continue
		}
		start := len(t.full)
		if t.atom() {
			t.quantifier(start)
		}
	}
}

// quote returns a pattern for text, which may also stand in a class.
func quote(text string) string {
	var out []byte
	for _, r := range text {
		out = appendRune(out, r)
	}
	return string(out)
}

var counted = regexp.MustCompile(`^(?:[*+?]|\{\d{1,9}(?:,\d{0,9})?\})`)

func (t *translator) quantifier(start int) {
	t.skipComments()
	count := counted.FindString(t.rest[:min(len(t.rest), 32)])
	if count == "" {
		return
	}
	t.rest = t.rest[len(count):]
	if t.emit(count); t.skip("?") {
		t.emit("?")
	} else if t.skip("+") {
		t.full, t.backtracks = fmt.Appendf(t.full[:start:start], "(?>%s)", t.full[start:]), true
	}
}

// atom reports false if it only changed the flags.
func (t *translator) atom() bool {
	switch r := t.next(); r {
	case '(':
		return t.group()
	case '[':
		t.emit(t.class().String())
	case '.':
		t.emit(t.lineEnds(dotAll).not().String())
	case '^':
		t.lineStart()
	case '$':
		t.lineEnd(t.flags&multiline != 0)
	case '*', '+', '?', '{':
		t.fail(fmt.Sprintf("%c repeats nothing; write \\%[1]c for the character", r))
	case '\\':
		t.escape()
	default:
		t.emit(t.folded(set{{r, r}}).String())
	}
	return true
}

// lineEnds returns the characters that end a line, or none if a given flag is set.
func (t *translator) lineEnds(unless flags) set {
	switch {
	case t.flags&unless != 0:
		return nil
	case t.flags&unixLines != 0:
		return spans("\n\n")
	}
	return spans("\n\n\r\r\u0085\u0085\u2028\u2029")
}

func (t *translator) anchor(kind anchors, simple, full string) {
	t.anchors |= kind
	t.emitEach("(?:"+simple+")", "(?:"+full+")")
}

// crlf returns what keeps an anchor from between CR and LF, and what matches the pair, unless only LF ends lines.
func (t *translator) crlf() (notInside, pair string) {
	if t.flags&unixLines != 0 {
		return "", ""
	}
	return `(?!(?<=\r)\n)`, `\r\n|`
}

func (t *translator) lineStart() {
	if t.flags&multiline == 0 {
		t.anchor(looksBack, `\A`, `\A`)
		return
	}
	notInside, _ := t.crlf()
	t.anchor(looksBack|atLine, `(?m:^)`, `(?:\A|(?<=`+t.lineEnds(0).String()+`))(?!\z)`+notInside)
}

func (t *translator) lineEnd(anyLine bool) {
	notInside, pair := t.crlf()
	if ends := t.lineEnds(0).String(); anyLine {
		t.anchor(atLine, `(?m:$)`, `(?=`+ends+`|\z)`+notInside)
	} else {
		t.anchor(atEnd, `\z`, `(?=(?:`+pair+ends+`)?\z)`+notInside)
	}
}

func (t *translator) group() bool {
	defer t.descend()()
	outer, opening := t.flags, ""
	for _, special := range [...]string{"?=", "?!", "?<=", "?<!", "?>"} {
		if opening == "" && t.skip(special) {
			opening, t.backtracks = special, true
		}
	}
	switch {
	case opening != "":
	case t.skip("?<"):
		t.groups++
		name := t.until(">")
		if _, taken := t.names[name]; taken || !groupName.MatchString(name) {
			t.fail("a group's name must be new, and only letters and digits")
		}
		t.names[name] = t.groups
	case t.skip("?"):
		if t.readFlags(); t.skip(")") {
			return false
		}
		if opening = "?:"; !t.skip(":") {
			t.fail("(? starts no known kind of group")
		}
	default:
		t.groups++
	}
	t.emit("(" + opening)
	if t.sequence(); !t.skip(")") {
		t.fail("a ( is not closed")
	}
	t.emit(")")
	t.flags = outer
	return true
}

var groupName = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9]*$`)

func (t *translator) readFlags() {
	for on := true; t.rest != ""; t.rest = t.rest[1:] {
		switch bit := strings.IndexByte(flagLetters, t.rest[0]); {
		case t.rest[0] == '-' && on:
			on = false
		case bit < 0:
			return
		case on:
			t.flags |= 1 << bit
		default:
			t.flags &^= 1 << bit
		}
	}
}

func (t *translator) escape() {
	const word = `[\p{L}\p{Nd}\p{Mn}_]`
	const boundary = `(?<=` + word + `)(?!` + word + `)|(?<!` + word + `)(?=` + word + `)`
	switch {
	case t.skip("A"):
		t.anchor(looksBack, `\A`, `\A`)
	case t.skip("z"):
		t.anchor(0, `\z`, `\z`)
	case t.skip("Z"):
		t.lineEnd(false)
	case t.skip("b"):
		t.anchor(looksBack|atWord, `\b`, boundary)
	case t.skip("B"):
		t.anchor(looksBack|atWord, `\B`, `(?!`+boundary+`)`)
	case t.skip("G"):
		t.backtracks = true
		t.emit(`(?:\G)`)
	case t.skip("R"):
		t.emit(`(?:\r\n|` + verticalSpace.String() + `)`)
	case t.skip("k<"):
		t.backreference(t.names[t.until(">")])
	case t.rest != "" && t.rest[0] >= '1' && t.rest[0] <= '9':
		n := int(t.next() - '0')
		for t.rest != "" && unicode.IsDigit(rune(t.rest[0])) && n*10+int(t.rest[0]-'0') <= t.groups {
			n = n*10 + int(t.next()-'0')
		}
		t.backreference(n)
	default:
		members, _ := t.escapedSet()
		t.emit(members.String())
	}
}

func (t *translator) backreference(n int) {
	switch t.backtracks = true; {
	case n == 0:
		t.fail("a backreference names no group")
	case n > t.groups:
		t.emit(set(nil).String())
	case t.flags&ignoreCase != 0:
		t.emit(fmt.Sprintf(`(?i:\%d)`, n))
	default:
		t.emit(fmt.Sprintf(`(?:\%d)`, n))
	}
}
