package javaregex

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// set holds characters as sorted ranges that do not touch.
type set [][2]rune

// spans makes a set of pairs of a first and a last character.
func spans(pairs string) (s set) {
	for pair := range slices.Chunk([]rune(pairs), 2) {
		s = append(s, [2]rune(pair))
	}
	return s.or(nil)
}

func ofTables(tables ...*unicode.RangeTable) (s set) {
	add := func(low, high, stride rune) {
		for ; stride > 1 && low < high; low += stride {
			s = append(s, [2]rune{low, low})
		}
		s = append(s, [2]rune{low, high})
	}
	for _, table := range tables {
		for _, r := range table.R16 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
		for _, r := range table.R32 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
	}
	return s.or(nil)
}

// or also sorts and joins the ranges.
func (s set) or(other set) (out set) {
	all := slices.Concat(s, other)
	slices.SortFunc(all, func(a, b [2]rune) int { return cmp.Compare(a[0], b[0]) })
	for _, r := range all {
		if last := len(out) - 1; last >= 0 && r[0] <= out[last][1]+1 {
			out[last][1] = max(out[last][1], r[1])
		} else {
			out = append(out, r)
		}
	}
	return out
}

func (s set) not() (out set) {
	next := rune(0)
	for _, r := range s {
		if r[0] > next {
			out = append(out, [2]rune{next, r[0] - 1})
		}
		next = r[1] + 1
	}
	if next <= unicode.MaxRune {
		out = append(out, [2]rune{next, unicode.MaxRune})
	}
	return out
}

func appendRune(dst []byte, r rune) []byte { return fmt.Appendf(dst, `\x{%x}`, r) }

func (s set) String() string {
	switch {
	case len(s) == 0:
		return `[^\x{0}-\x{10ffff}]`
	case len(s) == 1 && s[0][0] == s[0][1]:
		return string(appendRune(nil, s[0][0]))
	}
	out := []byte{'['}
	for _, r := range s {
		out = appendRune(append(appendRune(out, r[0]), '-'), r[1])
	}
	return string(append(out, ']'))
}

// lastCased is past the last character that has another case.
const lastCased = 0x1f000

// folded adds the other cases of the members, as far as the flags ask.
func (t *translator) folded(s set) set {
	if t.flags&ignoreCase == 0 {
		return s
	}
	limit := rune(unicode.MaxASCII)
	if t.flags&(unicodeCase|unicodeClasses) != 0 {
		limit = lastCased
	}
	var others set
	for _, span := range s {
		for r := span[0]; r <= min(span[1], limit); r++ {
			for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
				if other <= limit {
					others = append(others, [2]rune{other, other})
				}
			}
		}
	}
	return s.or(others)
}

// class reads what follows an opening bracket.
func (t *translator) class() set {
	defer t.descend()()
	negated := t.skip("^")
	var members, excluded set
	for first := true; ; first = false {
		switch t.skipComments(); {
		case t.rest == "":
			t.fail("a [ is not closed")
			return nil
		case !first && t.skip("]"):
			if excluded = excluded.or(members.or(nil).not()); negated {
				return excluded
			}
			return excluded.not()
		case t.skip("&&"):
			members, excluded = nil, excluded.or(members.or(nil).not())
		case t.skip("["):
			members = append(members, t.class()...)
		case t.skip(`\Q`):
			quoted := quote(t.until(`\E`))
			t.rest = quoted + t.rest
		default:
			members = append(members, t.span()...)
		}
		if len(members) > maxPatternBytes {
			t.fail("a class is too large")
		}
	}
}

func (t *translator) span() set {
	members, low := t.member()
	if low < 0 || len(t.rest) < 2 || t.rest[1] == ']' || t.rest[1] == '[' || !t.skip("-") {
		return members
	}
	_, high := t.member()
	if high < low {
		t.fail("a range runs backwards")
		return nil
	}
	return t.folded(set{{low, high}})
}

// member reads one item of a class. single is its character, or -1 if it is a class itself.
func (t *translator) member() (members set, single rune) {
	if single = t.next(); single == '\\' {
		return t.escapedSet()
	}
	return t.folded(set{{single, single}}), single
}

var (
	verticalSpace   = spans("\n\r\u0085\u0085\u2028\u2029")
	horizontalSpace = spans("\t\t  \u00a0\u00a0\u1680\u1680\u180e\u180e\u2000\u200a\u202f\u202f\u205f\u205f\u3000\u3000")
)

func (t *translator) escapedSet() (members set, single rune) {
	r := t.next()
	switch r {
	case 'd', 'D':
		members = t.property("Digit")
	case 's', 'S':
		members = t.property("Space")
	case 'w', 'W':
		members = t.property("Word")
	case 'h', 'H':
		members = horizontalSpace
	case 'v', 'V':
		members = verticalSpace
	case 'p', 'P':
		if t.skip("{") {
			members = t.property(t.until("}"))
		} else {
			members = t.property(string(t.next()))
		}
	default:
		single = t.escapedRune(r)
		return t.folded(set{{single, single}}), single
	}
	if r < 'a' {
		members = members.not()
	}
	return members, -1
}

func (t *translator) escapedRune(r rune) rune {
	switch control := strings.IndexRune("tnrfae", r); {
	case control >= 0:
		return rune("\t\n\r\f\a\x1b"[control])
	case r == 'c':
		return t.next() ^ 64
	case r == 'x' && t.skip("{"):
		return t.code(t.until("}"), 16)
	case r == 'x':
		return t.code(t.take(2), 16)
	case r == 'u':
		if r = t.code(t.take(4), 16); r >= 0xd800 && r < 0xdc00 && t.skip(`\u`) {
			return 0x10000 + (r-0xd800)<<10 + t.code(t.take(4), 16)&0x3ff
		}
	case r == '0':
		head := t.rest[:min(len(t.rest), 3)]
		n := len(head) - len(strings.TrimLeft(head, "01234567"))
		if n == 3 && head[0] > '3' {
			n = 2
		}
		return t.code(t.take(n), 8)
	case r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)):
		t.fail(fmt.Sprintf(`\%c is not known here`, r))
	}
	return r
}

func (t *translator) take(n int) (text string) {
	for range n {
		text += string(t.next())
	}
	return text
}

func (t *translator) code(digits string, base int) rune {
	n, err := strconv.ParseUint(digits, base, 21)
	if err != nil || n > unicode.MaxRune {
		t.fail(strconv.Quote(digits) + " is no character's code")
		return 0
	}
	return rune(n)
}

type tables = []*unicode.RangeTable

var (
	alphabetic = tables{unicode.L, unicode.Nl, unicode.Other_Alphabetic}
	visible    = tables{unicode.L, unicode.M, unicode.N, unicode.P, unicode.S, unicode.Cf, unicode.Co}
)

// posixClasses gives each class in ASCII, and as the flag U widens it.
var posixClasses = map[string]struct {
	ascii string
	wide  tables
}{
	"Lower": {"az", tables{unicode.Ll, unicode.Other_Lowercase}}, "Upper": {"AZ", tables{unicode.Lu, unicode.Other_Uppercase}},
	"Alpha": {"azAZ", alphabetic}, "Digit": {"09", tables{unicode.Nd}}, "Alnum": {"azAZ09", append(tables{unicode.Nd}, alphabetic...)},
	"Punct": {"!/:@[`{~", tables{unicode.P}}, "Graph": {"!~", visible}, "Print": {" ~", append(tables{unicode.Zs}, visible...)},
	"Blank": {"  \t\t", nil}, "Cntrl": {"\x00\x1f\x7f\x7f", tables{unicode.Cc}}, "XDigit": {"09afAF", tables{unicode.Nd, unicode.Hex_Digit}},
	"Space": {"  \t\r", tables{unicode.White_Space}}, "ASCII": {"\x00\x7f", nil},
	"Word": {"azAZ09__", append(tables{unicode.M, unicode.Nd, unicode.Pc, unicode.Join_Control}, alphabetic...)},
}

// longNames gives the short name of properties that follow Is or java.
var longNames = map[string]string{
	"alphabetic": "Alpha", "letter": "L", "lowercase": "Lower", "uppercase": "Upper", "titlecase": "Lt", "punctuation": "Punct",
	"control": "Cntrl", "whitespace": "Space", "white_space": "Space", "hexdigit": "XDigit", "letterordigit": "Alnum",
}

var blocks = map[string]string{
	"basiclatin": "\x00\x7f", "latin-1supplement": "\u0080\u00ff", "combiningdiacriticalmarks": "\u0300\u036f", "greek": "\u0370\u03ff",
	"cyrillic": "\u0400\u04ff", "hebrew": "\u0590\u05ff", "arabic": "\u0600\u06ff", "hiragana": "\u3040\u309f", "katakana": "\u30a0\u30ff",
	"cjkunifiedideographs": "\u4e00\u9fff", "hangulsyllables": "\uac00\ud7af", "emoticons": "\U0001f600\U0001f64f",
}

func (t *translator) property(written string) set {
	if block, ok := blocks[strings.ToLower(strings.NewReplacer(" ", "", "_", "").Replace(strings.TrimPrefix(written, "In")))]; ok && strings.HasPrefix(written, "In") {
		return spans(block)
	}
	name := strings.TrimPrefix(strings.TrimPrefix(written[strings.IndexByte(written, '=')+1:], "Is"), "java")
	wide := name != written || t.flags&unicodeClasses != 0
	name = cmp.Or(longNames[strings.ToLower(name)], name)
	if class, ok := posixClasses[name]; ok && wide && class.wide != nil {
		return t.folded(ofTables(class.wide...))
	} else if ok {
		return t.folded(spans(class.ascii))
	}
	if table := unicode.Categories[name]; table != nil {
		return t.folded(ofTables(table))
	}
	for script, table := range unicode.Scripts {
		if name != written && strings.EqualFold(script, name) {
			return ofTables(table)
		}
	}
	t.fail("the property " + written + " is not known")
	return nil
}
