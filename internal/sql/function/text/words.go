package text

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/vector"
)

var wordFuncs = []*kernel.Func{
	kernel.Define("initcap(text)", "Upper case for the first letter after each space, and lower case for the rest.", "initcap('åsa LUND') => Åsa Lund",
		kernel.On("string -> string", kernel.Row1(initcap).Safe())),
	kernel.Define("levenshtein(a, b[, limit])", "How many characters must be inserted, removed or replaced to turn a into b; -1 past the limit.",
		"levenshtein('kitten', 'sitting') => 3",
		kernel.On("string, string, int=2147483647 -> int", kernel.Map3(levenshtein))),
	kernel.Define("soundex(text)", "The Soundex code of a name.", "soundex('Robert') => R163", kernel.On("string -> string", kernel.Map1(soundex))),
	kernel.Define("mask(text[, upper[, lower[, digit[, other]]]])",
		"Replaces each kind of character, by default letters by X and x and digits by n. Null keeps a kind.", "mask('Ab-12') => Xx-nn",
		kernel.On("string, string!~='X', string!~='x', string!~='n', string!~=null -> string", kernel.Row(mask).Safe()).Then(func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
			for _, arg := range a[1:] {
				if s, ok := arg.Value.(string); ok && characters.count(s) != 1 {
					return b.Mismatch("INPUT_SIZE_NOT_ONE", "%s must be one character", arg)
				}
			}
			return b.Same(a)
		})),
	kernel.Define("sentences(text[, language[, country]])", "The words of each sentence, by the rules of English.",
		"sentences('Hi there! Bye.') => [[Hi, there], [Bye]]",
		kernel.On("string, string~?, string~? -> array<array<string>>", kernel.Build(sentences).Safe())),
	kernel.Define("luhn_check(digits)", "Whether the last digit is the check digit of card numbers.", "luhn_check('79927398713') => true",
		kernel.On("string -> boolean", kernel.Map1(luhn))),
	kernel.Define("quote(text)", "The text in single quotes, with a backslash before any inside.", `quote("it's") => 'it\'s'`,
		kernel.On("string -> string", kernel.Map1(func(s string) string { return "'" + strings.ReplaceAll(s, "'", `\'`) + "'" }))),
	kernel.Define("is_valid_utf8(text)", "Whether the bytes are UTF-8.", "is_valid_utf8(X'80') => false",
		kernel.On("string -> boolean", kernel.Map1(utf8.ValidString))),
	kernel.Define("make_valid_utf8(text)", "Replaces bytes that are not UTF-8 by U+FFFD.", "make_valid_utf8(X'6180') => a\ufffd",
		kernel.On("string -> string", kernel.Map1(func(s string) string { return string([]rune(s)) }))),
	kernel.Define("validate_utf8(text)", "The text, or an error if it is not UTF-8.", "validate_utf8('né') => né",
		kernel.On("string -> string", kernel.Row1(func(c *kernel.Call, s string) string {
			if !utf8.ValidString(s) {
				c.Raise("INVALID_UTF8_STRING", "The value %.100q is not UTF-8. Use make_valid_utf8 or try_validate_utf8.", s)
			}
			return s
		}))),
	kernel.Define("try_validate_utf8(text)", "The text, or null if it is not UTF-8.", "try_validate_utf8(X'80') => NULL", kernel.TryOf("validate_utf8")),
}

func initcap(c *kernel.Call, s string) string {
	previous := ' '
	return strings.Map(func(r rune) rune {
		if previous == ' ' {
			r = unicode.ToTitle(r)
		}
		previous = r
		return r
	}, lower(c, s))
}

func levenshtein(a, b string, limit int32) int32 {
	others := []rune(b)
	costs := kernel.Sequence(len(others) + 1)
	for _, r := range a {
		diagonal := costs[0]
		costs[0]++
		for j, other := range others {
			if r != other {
				diagonal = 1 + min(diagonal, costs[j], costs[j+1])
			}
			diagonal, costs[j+1] = costs[j+1], diagonal
		}
	}
	if costs[len(others)] > limit {
		return -1
	}
	return costs[len(others)]
}

func soundex(s string) string {
	const codes = "0123012-02245501262301-202" // by letter; H and W do not part equal codes
	if s == "" || s[0]|0x20-'a' >= 26 {
		return s
	}
	out, last := []byte{s[0] &^ 0x20}, codes[s[0]|0x20-'a']
	for i := 1; i < len(s) && len(out) < 4; i++ {
		code := byte('0')
		if letter := s[i] | 0x20 - 'a'; letter < 26 {
			code = codes[letter]
		}
		if code != '-' && code != '0' && code != last {
			out = append(out, code)
		}
		if code != '-' {
			last = code
		}
	}
	return string(append(out, "000"...)[:4])
}

func mask(c *kernel.Call) string {
	out := c.Buffer()
	for _, r := range kernel.Arg[string](c, 0) {
		k := 4
		switch {
		case unicode.IsUpper(r):
			k = 1
		case unicode.IsLower(r):
			k = 2
		case unicode.IsDigit(r):
			k = 3
		}
		if c.IsNull(k) {
			out = utf8.AppendRune(out, r)
		} else {
			out = append(out, kernel.Arg[string](c, k)...)
		}
	}
	return c.Keep(out)
}

var (
	sentencePattern = regexp.MustCompile(`(?s).+?(?:[!?]+\s*|\.\s+(?:\P{Ll}|$)|$)`)
	wordPattern     = regexp.MustCompile(`[\pL\pN]+(?:['.\-_][\pL\pN]+)*`)
)

func sentences(c *kernel.Call, out *vector.Builder) {
	for s := kernel.Arg[string](c, 0); s != ""; {
		sentence := sentencePattern.FindString(s)
		if last, size := utf8.DecodeLastRuneInString(sentence); len(sentence) < len(s) && unicode.In(last, unicode.L, unicode.N) {
			sentence = sentence[:len(sentence)-size] // it starts the next one
		}
		for _, word := range wordPattern.FindAllString(sentence, -1) {
			vector.Append(out.Children[0].Children[0], word)
		}
		out.Children[0].Close()
		s = s[len(sentence):]
	}
}

func luhn(s string) bool {
	sum := 0
	for i := range len(s) {
		digit := int(s[len(s)-1-i] - '0')
		if digit > 9 {
			return false
		}
		digit <<= i & 1
		sum += digit/10 + digit%10
	}
	return s != "" && sum%10 == 0
}
