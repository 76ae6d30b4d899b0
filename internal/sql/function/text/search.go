package text

import (
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

var searchFuncs = []*kernel.Func{
	kernel.Define("contains(text, part)", "Whether the text holds the part.", "contains('abc', 'b') => true",
		either(", $ -> boolean", kernel.Map2(strings.Contains))...),
	kernel.Define("startswith(text, part)", "Whether the text starts with the part.", "startswith('abc', 'b') => false",
		either(", $ -> boolean", kernel.Map2(strings.HasPrefix))...),
	kernel.Define("endswith(text, part)", "Whether the text ends with the part.", "endswith('abc', 'c') => true",
		either(", $ -> boolean", kernel.Map2(strings.HasSuffix))...),
	kernel.Define("instr(text, part)", "Where the part first is, or 0.", "instr('åsa', 's') => 2",
		kernel.On("string, string -> int", kernel.Map2(func(s, part string) int32 { return locate(part, s, 1) }))),
	kernel.Define("locate|position(part, text[, start])", "Where the part first is from a start on, or 0.", "locate('a', 'banana', 3) => 4",
		kernel.On("string, string, int~=1 -> int", kernel.Row3(func(c *kernel.Call, part, s string, start int32) int32 {
			if c.IsNull(2) {
				return 0
			}
			return locate(part, s, start)
		}).Safe())),
	kernel.Define("replace(text, old[, new])", "Replaces or removes every occurrence of old.", "replace('a.b', '.', '-') => a-b",
		kernel.On("string, string, string='' -> string", kernel.Row3(func(c *kernel.Call, s, old, replacement string) string {
			if old == "" || len(replacement) > len(old) && !c.Reserve(int64(strings.Count(s, old)), int64(len(replacement))) {
				return s
			}
			return strings.ReplaceAll(s, old, replacement)
		}).Safe())),
	kernel.Define("translate(text, from, to)", "Replaces each character of from by the one at its place in to, or removes it.",
		"translate('a-b', 'ab-', 'AB') => AB",
		kernel.On("string, string, string -> string", kernel.Map3(translate))),
	kernel.Define("substring_index(text, separator, n)", "What precedes the n-th separator, or follows the n-th from the end if n is negative.",
		"substring_index('a.b.c', '.', -2) => b.c",
		kernel.On("string, string, int -> string", kernel.Map3(substringIndex))),
	kernel.Define("split_part(text, separator, n)", "The n-th field, from 1 or from the end, or an empty string.", "split_part('a.b.c', '.', 2) => b",
		kernel.On("string, string, int -> string", kernel.Row3(splitPart))),
	kernel.Define("find_in_set(text, list)", "Where the text is in a list with commas, from 1, or 0.", "find_in_set('b', 'a,b') => 2",
		kernel.On("string, string -> int", kernel.Map2(func(s, list string) int32 { return int32(slices.Index(strings.Split(list, ","), s) + 1) }))),
	kernel.Define("like(text, pattern[, escape])", "Whether the whole text fits a pattern in which _ is any character and % any text.",
		"'abc' LIKE 'a%' => true",
		kernel.On(`string, string, string!='\' -> boolean`, like).Then(checkEscape)),
	kernel.Define("ilike(text, pattern[, escape])", "like, in any letter case.", "'ABC' ILIKE 'a_c' => true",
		kernel.Rewrite("string, string, string?", func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
			a[0], a[1] = b.Call("lower", a[0]), b.Call("lower", a[1])
			return b.Call("like", a...)
		})),
}

func locate(part, s string, start int32) int32 {
	if start < 1 {
		return 0
	}
	if part == "" {
		return 1
	}
	from := characters.offset(s, int(start)-1)
	found := strings.Index(s[from:], part)
	if found < 0 {
		return 0
	}
	return start + int32(characters.count(s[from:from+found]))
}

func translate(s, from, to string) string {
	return strings.Map(func(r rune) rune {
		i := strings.IndexRune(from, r)
		if i < 0 {
			return r
		}
		for _, replacement := range to[characters.offset(to, characters.count(from[:i])):] {
			return replacement
		}
		return -1
	}, s)
}

func substringIndex(s, separator string, n int32) string {
	if n == 0 || separator == "" {
		return ""
	}
	if n > 0 {
		at := -1
		for ; n > 0; n-- {
			found := strings.Index(s[at+1:], separator)
			if found < 0 {
				return s
			}
			at += found + 1
		}
		return s[:at]
	}
	end := len(s) + 1
	for ; n < 0; n++ {
		found := strings.LastIndex(s[:end-1], separator)
		if found < 0 {
			return s
		}
		end = found + len(separator)
	}
	return s[end:]
}

func splitPart(c *kernel.Call, s, separator string, index int32) string {
	n, fields := int(index), 1
	if n == 0 {
		c.ZeroIndex()
	}
	if n < 0 && separator != "" {
		fields += strings.Count(s, separator)
	}
	if n < 0 {
		n += fields + 1
	}
	for more := true; more && n > 0; n-- {
		field := s
		if more = separator != ""; more {
			field, s, more = strings.Cut(s, separator)
		}
		if n == 1 {
			return field
		}
	}
	return ""
}

func checkEscape(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	if escape, _ := a[2].Value.(string); characters.count(escape) != 1 {
		return b.Fail(sqlerr.New("INVALID_ESCAPE_CHAR", "The escape of LIKE must be one character, not %s.", a[2]))
	}
	return b.Same(a)
}

var like = func() kernel.Maker {
	m := kernel.Row3(func(c *kernel.Call, s, pattern, escape string) bool {
		p, ok := kernel.Memo(c, pattern, func(pattern string) (likePattern, error) { return compileLike(pattern, escape) })
		return ok && p.matches(s)
	})
	m.Fails = func(e *expr.Expr, _ expr.Settings) bool {
		pattern, constant := e.Args[1].Value.(string)
		_, err := compileLike(pattern, e.Args[2].Value.(string))
		return !constant || err != nil
	}
	return m
}()

// likePattern holds the runs between the % signs. Each holds the texts between its _ signs.
type likePattern [][]string

func compileLike(pattern, escape string) (likePattern, error) {
	var p likePattern
	var run []string
	var text []rune
	escaped := false
	for _, r := range pattern {
		switch isEscape := string(r) == escape; {
		case escaped && !isEscape && r != '%' && r != '_':
			return nil, sqlerr.New("INVALID_FORMAT.ESC_IN_THE_MIDDLE", "In the pattern %s, only %%, _ or the escape may follow the escape.", kernel.Quote(pattern))
		case isEscape && !escaped:
			escaped = true
		case r == '%' && !escaped:
			p, run, text = append(p, append(run, string(text))), nil, nil
		case r == '_' && !escaped:
			run, text = append(run, string(text)), nil
		default:
			text, escaped = append(text, r), false
		}
	}
	if escaped {
		return nil, sqlerr.New("INVALID_FORMAT.ESC_AT_THE_END", "The pattern %s ends with its escape. Write it twice.", kernel.Quote(pattern))
	}
	return append(p, append(run, string(text))), nil
}

// cutRun returns what follows a run at the start of s.
func cutRun(s string, run []string) (rest string, ok bool) {
	s, ok = strings.CutPrefix(s, run[0])
	for _, text := range run[1:] {
		if !ok || s == "" {
			return "", false
		}
		s, ok = strings.CutPrefix(s[characters.offset(s, 1):], text)
	}
	return s, ok
}

// matches takes the first place for each run, which is never a wrong choice.
func (p likePattern) matches(s string) bool {
	s, ok := cutRun(s, p[0])
	if !ok || len(p) == 1 {
		return ok && s == ""
	}
	for i, run := range p[1:] {
		last := i == len(p)-2
		if last && len(run) == 1 {
			return strings.HasSuffix(s, run[0])
		}
		for {
			found := strings.Index(s, run[0])
			if found < 0 {
				return false
			}
			if rest, ok := cutRun(s[found:], run); ok && (!last || rest == "") {
				s = rest
				break
			}
			if s = s[found:]; s == "" {
				return false
			}
			s = s[characters.offset(s, 1):]
		}
	}
	return true
}
