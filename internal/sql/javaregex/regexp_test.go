package javaregex

import (
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func collect(each func(string, func([]int) bool) error, text string) (all [][2]int, err error) {
	err = each(text, func(groups []int) bool { all = append(all, [2]int(groups)); return true })
	return all, err
}

func TestMatches(t *testing.T) {
	for _, tc := range [][3]string{ // pattern, text, matches
		{`x*`, "axb", "|x||"}, {`a$`, "a\r\n", "a"}, {`(?m)^.`, "a\rb\nc\n", "a|b|c"}, {`.+`, "a\u2028b", "a|b"},
		{`[a-z&&[^b]]+`, "abc", "a|c"}, {`(?i)å|k`, "ÅK\u212a", "K"}, {`(?iu)å`, "Å", "Å"}, {`\w+`, "aåb", "a|b"}, {`(?U)\w+`, "aåb", "aåb"},
		{`\bb`, "åb b", "b"}, {`(?<n>.)\k<n>`, "abb", "bb"}, {`a++a`, "aaa", ""}, {`\Qa.\E+`, "a.. ab", "a.."}, {`(?x) a \  b # c`, "a b", "a b"},
		{`\p{IsLatin}\h\p{Punct}`, "é !", "é !"}, {`\x41\u0042\0103`, "ABC", "ABC"}, {`(&|^)id=[^&]*`, "xid=1&id=2", "&id=2"}, {`[]-]`, "]-", "]|-"},
	} {
		re, err := Compile(tc[0])
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		spans, err := collect(re.Each, tc[1])
		for _, span := range spans {
			got = append(got, tc[1][span[0]:span[1]])
		}
		if err != nil || strings.Join(got, "|") != tc[2] {
			t.Errorf("%s in %q: got %q, %v", tc[0], tc[1], got, err)
		}
	}
}

func TestBadPatterns(t *testing.T) {
	for _, pattern := range []string{`(`, `)`, `[a`, `*a`, `a**`, `a{`, `[b-a]`, `\y`, `\p{Nope}`, `\k<x>`, `(?z)`, `\`, `a{2,1}`, strings.Repeat("(", 1e5), strings.Repeat("[", 1e5)} {
		if _, err := Compile(pattern); err == nil {
			t.Errorf("%.20s passed", pattern)
		}
	}
}

func TestNestedRepetitionIsLinear(t *testing.T) {
	re, _ := Compile(`^(a+)+$`)
	if found, err := re.Match(strings.Repeat("a", 1e4) + "!"); found || err != nil {
		t.Errorf("got %v, %v", found, err)
	}
}

// FuzzEnginesAgree checks the linear engine, with its shortcuts, against the backtracking one.
func FuzzEnginesAgree(f *testing.F) {
	f.Add(`(&|^)id=([^&]*)`, "éid=1&id=2")
	f.Add(`(?im)\bA.?b|^$|[^\d-]{2}$`, "a-b\n\nab xy")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		re, err := compile(pattern, maxMatchTime)
		repeatsGroup := strings.Contains(pattern, ")*") || strings.Contains(pattern, ")+") || strings.Contains(pattern, "){") // the engines end empty loops differently
		if err != nil || len(text) > 20 || !utf8.ValidString(text) || repeatsGroup {
			return
		}
		got, _ := collect(re.Each, text)
		if want, err := collect(re.backtrack, text); err != nil || !slices.Equal(got, want) {
			t.Errorf("linear %v, backtracking %v, %v", got, want, err)
		}
	})
}

func TestEndlessBacktrackingIsStopped(t *testing.T) {
	re, err := compile(`^(a+)+\1b`, 20*time.Millisecond)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := collect(re.Each, strings.Repeat("a", 100)+"-b"); err == nil || !strings.Contains(err.Error(), "[REGEX_TIMEOUT]") {
		t.Errorf("got %v, want REGEX_TIMEOUT", err)
	}
	if spans, err := collect(re.Each, "aab"); err != nil || len(spans) != 1 {
		t.Errorf("after the timeout, got %v, %v; want one match", spans, err)
	}
}
