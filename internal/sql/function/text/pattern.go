package text

import (
	"strings"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/collection"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/javaregex"
	"github.com/gnista-io/gnista/internal/vector"
)

var patternFuncs = []*kernel.Func{
	kernel.Define("rlike|regexp|regexp_like(text, regex)", "Whether the regular expression is found in the text.", "'abc' RLIKE '^a.c$' => true",
		kernel.On("string, string -> boolean", ifBadPattern(kernel.Row2(func(c *kernel.Call, s, pattern string) (found bool) {
			re, ok := kernel.Memo(c, pattern, javaregex.Compile)
			if ok {
				var err error
				if found, err = re.Match(s); err != nil {
					c.Abort(err)
				}
			}
			return found
		})))),
	kernel.Define("regexp_extract(text, regex[, group])", "A group of the first match, by default the first, or an empty string.",
		"regexp_extract('k=12', '(.)=([0-9]+)', 2) => 12",
		kernel.On("string, string, int=1 -> string", kernel.Row3(func(c *kernel.Call, s, pattern string, n int32) (out string) {
			matches(c, s, pattern, func(groups []int) bool { out = group(c, s, groups, int(n)); return false })
			return out
		}))),
	kernel.Define("regexp_extract_all(text, regex[, group])", "A group of every match.", "regexp_extract_all('1a22', '([0-9]+)') => [1, 22]",
		kernel.On("string, string, int=1 -> array<string>", kernel.Build(func(c *kernel.Call, out *vector.Builder) {
			s := kernel.Arg[string](c, 0)
			matches(c, s, kernel.Arg[string](c, 1), func(groups []int) bool {
				vector.Append(out.Children[0], group(c, s, groups, int(kernel.Arg[int32](c, 2))))
				return true
			})
		}))),
	kernel.Define("regexp_substr(text, regex)", "The first match, or null.", "regexp_substr('a12', '[0-9]+') => 12",
		kernel.Rewrite("string, string", func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
			return b.Call("nullif", b.Call("regexp_extract", a[0], a[1], kernel.Int(0)), kernel.String(""))
		})),
	kernel.Define("regexp_count(text, regex)", "How many matches there are.", "regexp_count('banana', 'an') => 2",
		kernel.On("string, string -> int", ifBadPattern(kernel.Row2(func(c *kernel.Call, s, pattern string) (n int32) {
			matches(c, s, pattern, func([]int) bool { n++; return true })
			return n
		})))),
	kernel.Define("regexp_instr(text, regex)", "Where the first match starts, or 0.", "regexp_instr('ab1', '[0-9]') => 3",
		kernel.On("string, string, int? -> int", ifBadPattern(kernel.Row2(func(c *kernel.Call, s, pattern string) (at int32) {
			matches(c, s, pattern, func(groups []int) bool { at = int32(characters.count(s[:groups[0]])) + 1; return false })
			return at
		})))),
	kernel.Define("regexp_replace(text, regex, new[, start])", "Replaces every match. In new, $1 and ${name} stand for groups.",
		"regexp_replace('a=1', '(.)=(.)', '$2=$1') => 1=a",
		kernel.On("string, string, string, int!=1 -> string", kernel.Row3(replaceMatches)).Then(func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
			if start, ok := kernel.WholeValue(a[3]); ok && start < 1 {
				return b.Mismatch("VALUE_OUT_OF_RANGE", "the start must be positive")
			}
			return b.Same(a)
		})),
	kernel.Define("split(text, regex[, limit])", "The parts between matches; with a positive limit, at most that many.",
		"split('a, b,c', ', *') => [a, b, c]",
		kernel.On("string, string, int=-1 -> array<string>", ifBadPattern(kernel.Failing(splitAll)))),
	kernel.Define("str_to_map(text[, pairRegex[, keyRegex]])", "A map from text such as a:1,b:2.",
		"str_to_map('a=1&b', '&', '=') => {a -> 1, b -> null}",
		kernel.On("string, string=',', string=':' -> map<string,string>", collection.BuildMaps(func(c *kernel.Call, out *vector.Builder) {
			for _, pair := range split(c, nil, kernel.Arg[string](c, 0), kernel.Arg[string](c, 1), 0) {
				parts := split(c, nil, pair, kernel.Arg[string](c, 2), 2)
				if vector.Append(out.Children[0], parts[0]); len(parts) == 2 {
					vector.Append(out.Children[1], parts[1])
				} else {
					out.Children[1].AppendNull()
				}
			}
		}))),
}

// ifBadPattern says that m fails only if its second argument is no regular expression.
func ifBadPattern(m kernel.Maker) kernel.Maker {
	m.Fails = func(e *expr.Expr, _ expr.Settings) bool {
		pattern, constant := e.Args[1].Value.(string)
		_, err := javaregex.Compile(pattern)
		return !constant || err != nil
	}
	return m
}

func matches(c *kernel.Call, s, pattern string, yield func(groups []int) bool) {
	if re, ok := kernel.Memo(c, pattern, javaregex.Compile); ok {
		if err := re.Each(s, yield); err != nil {
			c.Abort(err)
		}
	}
}

func group(c *kernel.Call, s string, groups []int, n int) string {
	if n < 0 || 2*n >= len(groups) {
		c.Raise("INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX", "There is no group %d in %s: they run from 0, the whole match, to %d.", n, c.Expr, len(groups)/2-1)
		return ""
	}
	return s[max(groups[2*n], 0):max(groups[2*n+1], 0)]
}

func replaceMatches(c *kernel.Call, s, pattern, replacement string) string {
	start := characters.offset(s, int(kernel.Arg[int32](c, 3))-1)
	if int(kernel.Arg[int32](c, 3)) > max(len(s), 1) || start == len(s) && s != "" {
		return s
	}
	out, rest, done := append(c.Buffer(), s[:start]...), s[start:], 0
	matches(c, rest, pattern, func(groups []int) bool {
		out = append(out, rest[done:groups[0]]...)
		before := len(out)
		out, done = expand(c, out, replacement, rest, groups), groups[1]
		return c.Reserve(1, int64(len(out)-before)) && c.Visit(c.Row)
	})
	return c.Keep(append(out, rest[done:]...))
}

func expand(c *kernel.Call, out []byte, template, s string, groups []int) []byte {
	for i := 0; i < len(template); i++ {
		n, ok := 0, i+1 < len(template)
		switch b := template[i]; {
		case b != '$' && b != '\\':
			out = append(out, b)
			continue
		case ok && b == '\\':
			i++
			out = append(out, template[i])
			continue
		case ok && template[i+1] == '{':
			re, _ := kernel.Memo(c, kernel.Arg[string](c, 1), javaregex.Compile)
			name, _, closed := strings.Cut(template[i+2:], "}")
			n, ok = re.Group(name)
			i, ok = i+len(name)+2, ok && closed
		default:
			ok = false
			for ; i+1 < len(template) && template[i+1]-'0' <= 9 && 2*(n*10+int(template[i+1]-'0')) < len(groups); i++ {
				n, ok = n*10+int(template[i+1]-'0'), true
			}
		}
		if !ok {
			c.Raise("INVALID_REGEXP_REPLACE", `The replacement %s names no group after a $, or ends with a backslash. Write \$ for a dollar sign.`, kernel.Quote(template))
			break
		}
		out = append(out, group(c, s, groups, n)...)
	}
	return out
}

func splitAll(c *kernel.Call) *vector.Vector {
	c.BeginArgs()
	lastSize := kernel.State[int](c)
	parts, offsets := make([]string, 0, min(*lastSize+*lastSize/8, 64*c.Rows)), make([]int32, c.Rows+1)
	patterns, limits := vector.Values[string](c.Args[1]), vector.Values[int32](c.Args[2])
	for i, s := range vector.Values[string](c.Args[0]) {
		if c.Visit(i) {
			parts = split(c, parts, s, patterns[i], int(limits[i]))
		}
		offsets[i+1] = int32(len(parts))
	}
	*lastSize = len(parts)
	return vector.OfList(c.Type, offsets, c.Nulls(), vector.Of(c.Type.Elem, parts, nil))
}

// split appends at least one part.
func split(c *kernel.Call, parts []string, s, pattern string, limit int) []string {
	re, ok := kernel.Memo(c, pattern, javaregex.Compile)
	if !ok {
		return append(parts, s)
	}
	if separator, plain := re.Literal(); plain {
		for ; limit != 1; limit-- {
			at := strings.Index(s, separator)
			if at < 0 {
				break
			}
			parts, s = append(parts, s[:at]), s[at+len(separator):]
		}
		return append(parts, s)
	}
	done := 0
	matches(c, s, pattern, func(groups []int) bool {
		if limit != 1 && groups[1] > 0 && (pattern != "" || groups[0] < len(s)) {
			parts, done, limit = append(parts, s[done:groups[0]]), groups[1], limit-1
		}
		return limit != 1
	})
	return append(parts, s[done:])
}
