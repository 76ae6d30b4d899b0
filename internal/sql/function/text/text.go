// Package text holds the functions of strings: cutting, searching, patterns and formats.
//
// Invariant: positions count characters from 1 in a string, and bytes in a binary. A part of a
// value shares its bytes.
package text

import (
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Funcs holds the functions of strings.
var Funcs = slices.Concat(basicFuncs, searchFuncs, patternFuncs, formatFuncs, wordFuncs)

var basicFuncs = []*kernel.Func{
	kernel.Define("length|len|char_length|character_length(text)", "How many characters a string has, or bytes a binary.", "length('né') => 2",
		either(" -> int", kernel.Row1(func(c *kernel.Call, s string) int32 { return int32(unitsOf(c).count(s)) }).Safe())...),
	kernel.Define("octet_length(text)", "The size in bytes.", "octet_length('né') => 3",
		either(" -> int", kernel.Map1(func(s string) int32 { return int32(len(s)) }))...),
	kernel.Define("bit_length(text)", "The size in bits.", "bit_length('né') => 24",
		either(" -> int", kernel.Map1(func(s string) int32 { return int32(8 * len(s)) }))...),
	kernel.Define("lower|lcase(text)", "The text in lower case.", "lower('ÅSA') => åsa", kernel.On("string -> string", kernel.Row1(lower).Safe())),
	kernel.Define("upper|ucase(text)", "The text in upper case.", "upper('straße') => STRASSE",
		kernel.On("string -> string", kernel.Row1(upper).Safe())),
	kernel.Define("concat ||(value, ...)", "Joins strings, binaries or arrays.", "concat('a', 1) => a1",
		kernel.On("any...", kernel.Row(concat).Safe()).Then(bindConcat)),
	kernel.Define("concat_ws(separator, value, ...)", "Joins strings and arrays of strings, leaving out nulls.",
		"concat_ws('-', 'a', NULL, array('b')) => a-b",
		kernel.On("string, any~... -> string", kernel.Row(concatWith).Safe()).Then(func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
			for i, arg := range a {
				if t := arg.Type; t.Kind == types.KindArray && !t.Elem.IsNested() {
					a[i] = b.Cast(arg, types.Array(types.String))
				} else if a[i] = b.Cast(arg, types.String); t.IsNested() {
					return b.Unexpected(i, "string or array<string>")
				}
			}
			return b.Same(a)
		})),
	kernel.Define("substring|substr(text, position[, length])", "A part of the text. A negative position counts from the end.",
		"substring('lighthouse', -5, 3) => hou",
		either(", int, int=2147483647 -> $0", kernel.Row3(func(c *kernel.Call, s string, pos, n int32) string { return unitsOf(c).substring(s, int(pos), int(n)) }).Safe())...),
	kernel.Define("left(text, n)", "The first n characters.", "left('abc', 2) => ab",
		either(", int -> $0", kernel.Row2(func(c *kernel.Call, s string, n int32) string { return s[:unitsOf(c).offset(s, int(n))] }).Safe())...),
	kernel.Define("right(text, n)", "The last n characters.", "right('abc', 2) => bc",
		kernel.On("string, int -> string", kernel.Map2(func(s string, n int32) string { return s[characters.offset(s, characters.count(s)-int(n)):] }))),
	kernel.Define("overlay(text PLACING new FROM position [FOR length])", "Replaces a part of the text.",
		"overlay('abcdef' PLACING '-' FROM 2 FOR 3) => a-ef", either(", $, int, int=-1 -> $0", kernel.Row3(overlay).Safe())...),
	kernel.Define("trim([[BOTH | LEADING | TRAILING] characters FROM] text)", "Removes spaces, or the given characters, from both ends.",
		"trim(BOTH 'x' FROM 'xax') => a", trimming(strings.Trim)...),
	kernel.Define("collation(text)", "The collation of a string, which is always the binary one.", "collation('a') => SYSTEM.BUILTIN.UTF8_BINARY",
		kernel.Rewrite("string~", func(*kernel.Binder, []*expr.Expr) *expr.Expr {
			return expr.Literal(types.String, "SYSTEM.BUILTIN.UTF8_BINARY")
		})),
	kernel.Define("ltrim([characters, ]text)", "Removes spaces, or the given characters, from the start.", "ltrim('  a') => a",
		trimming(strings.TrimLeft)...),
	kernel.Define("rtrim([characters, ]text)", "Removes spaces, or the given characters, from the end.", "rtrim('0', '100') => 1",
		trimming(strings.TrimRight)...),
	kernel.Define("btrim(text[, characters])", "trim, with the characters last.", "btrim('xax', 'x') => a",
		kernel.On("string, string=' ' -> string", kernel.Map2(strings.Trim))),
	kernel.Define("lpad(text, length[, fill])", "Fills the text at its start to a length, or cuts it.", "lpad('7', 3, '0') => 007", padding(true)...),
	kernel.Define("rpad(text, length[, fill])", "Fills the text at its end to a length, or cuts it.", "rpad('a', 4, 'xy') => axyx", padding(false)...),
	kernel.Define("repeat(text, n)", "The text, n times.", "repeat('ab', 2) => abab", kernel.On("string, int -> string", kernel.Row2(repeat))),
	kernel.Define("space(n)", "n spaces.", "length(space(2)) => 2",
		kernel.On("int -> string", kernel.Row1(func(c *kernel.Call, n int32) string { return repeat(c, " ", n) }))),
	kernel.Define("reverse(value)", "The characters or elements, last first.", "reverse('né') => én",
		kernel.On("string -> string", kernel.Map1(func(s string) string { runes := []rune(s); slices.Reverse(runes); return string(runes) })),
		kernel.Rewrite("array<E>", func(b *kernel.Binder, a []*expr.Expr) *expr.Expr { return b.Call("reverse_array", a...) })),
	kernel.Define("ascii(text)", "The code of the first character, or 0.", "ascii('å') => 229",
		kernel.On("string -> int", kernel.Map1(func(s string) int32 {
			for _, r := range s {
				return r
			}
			return 0
		}))),
	kernel.Define("chr|char(code)", "The character with the code modulo 256.", "chr(65) => A",
		kernel.On("long -> string", kernel.Map1(func(n int64) string {
			if n < 0 {
				return ""
			}
			return string(rune(n & 0xff))
		}))),
	kernel.Define("elt(n, text, ...)", "The n-th text, from 1.", "elt(2, 'a', 'b') => b",
		kernel.On("int, string~, string~... -> string", kernel.Row(elt)), kernel.On("int, binary~, binary~... -> binary", kernel.Row(elt))),
}

// either declares a function whose first argument, and any marked $, are strings or else binaries.
func either(rest string, m kernel.Maker) (both []*kernel.Overload) {
	for _, t := range []string{"string", "binary"} {
		both = append(both, kernel.On(t+strings.Replace(rest, ", $", ", "+t, 1), m))
	}
	return both
}

// units is what positions count.
type units bool

const characters units = true

func unitsOf(c *kernel.Call) units { return c.Args[0].Type.Kind == types.KindString }

func (u units) count(s string) int {
	if u == characters {
		return utf8.RuneCountInString(s)
	}
	return len(s)
}

// offset returns the bytes in the first n units of s.
func (u units) offset(s string, n int) int {
	if u != characters || n <= 0 || n >= len(s) {
		return min(max(n, 0), len(s))
	}
	for i := range s {
		if n--; n < 0 {
			return i
		}
	}
	return len(s)
}

func (u units) substring(s string, position, length int) string {
	start := max(position-1, 0)
	if position < 0 {
		start = u.count(s) + position
	}
	s = s[u.offset(s, start):]
	return s[:u.offset(s, length+min(start, 0))]
}

// flipCase changes the case of the 26 ASCII letters from first on, unless s has other than ASCII.
func flipCase(c *kernel.Call, s string, first byte) (string, bool) {
	var all byte
	changes := false
	for i := range len(s) {
		all, changes = all|s[i], changes || s[i]-first < 26
	}
	if all >= utf8.RuneSelf || !changes {
		return s, all < utf8.RuneSelf
	}
	out := c.Alloc(len(s))
	for i := range out {
		if out[i] = s[i]; s[i]-first < 26 {
			out[i] ^= 'a' ^ 'A'
		}
	}
	return vector.Freeze(out), true
}

func lower(c *kernel.Call, s string) string {
	if out, ok := flipCase(c, s, 'A'); ok {
		return out
	}
	if !strings.ContainsAny(s, "Σİ") { // the only letters whose lower case is not one fixed letter
		return strings.ToLower(s)
	}
	return cases.Lower(language.Und).String(s)
}

func upper(c *kernel.Call, s string) string {
	if out, ok := flipCase(c, s, 'a'); ok {
		return out
	}
	return cases.Upper(language.Und).String(s)
}

func bindConcat(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	if slices.ContainsFunc(a, func(e *expr.Expr) bool { return e.Type.IsNested() }) {
		return b.Call("concat_arrays", a...)
	}
	t := types.Binary
	if len(a) == 0 || slices.ContainsFunc(a, func(e *expr.Expr) bool { return e.Type.Kind != types.KindBinary }) {
		t = types.String
	}
	for i, arg := range a {
		a[i] = b.Cast(arg, t)
	}
	return b.Result(t, a...)
}

func concat(c *kernel.Call) string {
	out := c.Buffer()
	for k := range c.Args {
		out = append(out, kernel.Arg[string](c, k)...)
	}
	return c.Keep(out)
}

func concatWith(c *kernel.Call) string {
	out, separator := c.Buffer(), ""
	for _, v := range c.Args[1:] {
		from, to := c.Row, c.Row+1
		if v.Offsets != nil && !v.IsNull(c.Row) {
			from, to = v.Span(c.Row)
			v = v.Children[0]
		}
		for i := from; i < to; i++ {
			if !v.IsNull(i) {
				out, separator = append(append(out, separator...), vector.Values[string](v)[i]...), kernel.Arg[string](c, 0)
			}
		}
	}
	return c.Keep(out)
}

func overlay(c *kernel.Call, s, replacement string, position int32) string {
	u, length := unitsOf(c), int(kernel.Arg[int32](c, 3))
	if length < 0 {
		length = u.count(replacement)
	}
	return u.substring(s, 1, int(position)-1) + replacement + u.substring(s, int(position)+length, 1<<31)
}

func trimming(trim func(s, characters string) string) []*kernel.Overload {
	return []*kernel.Overload{
		kernel.On("string -> string", kernel.Map1(func(s string) string { return trim(s, " ") })),
		kernel.On("string, string -> string", kernel.Map2(func(characters, s string) string { return trim(s, characters) })),
	}
}

func padding(atStart bool) []*kernel.Overload {
	m := kernel.Row3(func(c *kernel.Call, s string, length int32, fill string) string {
		u := unitsOf(c)
		missing := int(length) - u.count(s)
		if missing <= 0 || fill == "" || !c.Reserve(int64(missing), 1) {
			return s[:u.offset(s, int(length))]
		}
		out, each := c.Buffer(), u.count(fill)
		for ; missing > 0; missing -= each {
			out = append(out, fill[:u.offset(fill, missing)]...)
		}
		if atStart {
			return c.Keep(append(out, s...))
		}
		return c.Keep(slices.Insert(out, 0, vector.Bytes(s)...))
	})
	return []*kernel.Overload{kernel.On("string, int, string=' ' -> string", m), kernel.On("binary, int, binary='\x00' -> binary", m)}
}

func repeat(c *kernel.Call, s string, n int32) string {
	if n <= 0 || !c.Reserve(int64(n), int64(len(s))) {
		return ""
	}
	return strings.Repeat(s, int(n))
}

func elt(c *kernel.Call) string {
	switch n := int(kernel.Arg[int32](c, 0)); {
	case n < 1 || n >= len(c.Args):
		c.Fail("INVALID_ARRAY_INDEX", "The index %d is not from 1 to %d.", n, len(c.Args)-1)
	case c.IsNull(n):
		c.Null()
	default:
		return kernel.Arg[string](c, n)
	}
	return ""
}
