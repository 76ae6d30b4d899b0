// Package javaregex runs Java's regular expressions.
//
// Invariant: a match takes time linear in the text, or else it runs on a backtracking engine and
// ends within maxMatchTime. Only lookaround, backreferences, possessive and atomic groups, huge
// counts, and anchors next to unusual line ends or non-ASCII letters need that engine.
package javaregex

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"

	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

const (
	maxMatchTime = 10 * time.Second
	// maxCached bounds the patterns that a process keeps compiled between tasks.
	maxCached = 512
)

// Regexp is a compiled pattern. It is safe for concurrent use.
type Regexp struct {
	// Groups counts the capturing groups.
	Groups int

	source       string
	names        map[string]int
	anchors      anchors
	linear       *regexp.Regexp // nil if the pattern needs backtracking
	afterOne     *regexp.Regexp // linear after any one character, which anchors look back at
	backtracking func() (*regexp2.Regexp, error)
	timeLimit    time.Duration // of backtracking in one text

	literal string // every match holds it...
	lead    int    // ...at most this many bytes from its start, or anywhere if negative
	plain   bool   // the pattern is just the literal
}

var cache struct {
	sync.Mutex
	patterns map[string]*Regexp
}

// Compile checks and prepares a pattern.
func Compile(pattern string) (*Regexp, error) {
	cache.Lock()
	defer cache.Unlock()
	if re := cache.patterns[pattern]; re != nil {
		return re, nil
	}
	re, err := compile(pattern, maxMatchTime)
	if err != nil {
		return nil, sqlerr.New("INVALID_PARAMETER_VALUE.PATTERN", "The regular expression '%.200s' is not valid: %v.", pattern, err)
	}
	if cache.patterns == nil || len(cache.patterns) == maxCached {
		cache.patterns = map[string]*Regexp{}
	}
	cache.patterns[pattern] = re
	return re, nil
}

func compile(pattern string, timeLimit time.Duration) (*Regexp, error) {
	t, err := translate(pattern)
	if err != nil {
		return nil, err
	}
	re := &Regexp{Groups: t.groups, source: pattern, names: t.names, anchors: t.anchors, timeLimit: timeLimit}
	re.backtracking = sync.OnceValues(func() (*regexp2.Regexp, error) {
		compiled, err := regexp2.Compile(string(t.full))
		if err == nil {
			compiled.MatchTimeout = timeLimit
		}
		return compiled, err
	})
	if !t.backtracks {
		if re.afterOne, err = regexp.Compile(`(?s:.)(` + string(t.simple) + `)`); err == nil {
			re.linear = regexp.MustCompile(string(t.simple))
			tree, _ := syntax.Parse(string(t.simple), syntax.Perl)
			re.findLiteral(tree, new(int))
			re.plain = tree.Op == syntax.OpLiteral && re.literal != ""
			return re, nil
		}
	}
	_, err = re.backtracking()
	return re, err
}

// findLiteral notes the longest text that every match holds. lead is the most bytes before node.
func (re *Regexp) findLiteral(node *syntax.Regexp, lead *int) {
	if node.Op == syntax.OpConcat || node.Op == syntax.OpCapture {
		for _, sub := range node.Sub {
			re.findLiteral(sub, lead)
		}
		return
	}
	text := string(node.Rune)
	if node.Op == syntax.OpLiteral && node.Flags&syntax.FoldCase == 0 && len(text) > len(re.literal) && !strings.ContainsRune(text, utf8.RuneError) {
		re.literal, re.lead = text, *lead
	}
	if width := maxWidth(node); width < 0 || *lead < 0 {
		*lead = -1
	} else {
		*lead += width
	}
}

// maxWidth returns at least the most bytes that node matches, or -1.
func maxWidth(node *syntax.Regexp) (width int) {
	switch node.Op {
	case syntax.OpLiteral, syntax.OpCharClass:
		if len(node.Rune) == 1 && node.Rune[0] < 'A' {
			return 1
		}
		if node.Op == syntax.OpLiteral {
			return utf8.UTFMax * len(node.Rune)
		}
		return utf8.UTFMax
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return utf8.UTFMax
	case syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		return -1
	}
	for _, sub := range node.Sub {
		w := maxWidth(sub)
		if w < 0 {
			return -1
		}
		width += w
	}
	return width
}

// Literal returns the text that the pattern stands for, if it is no more than that.
func (re *Regexp) Literal() (string, bool) { return re.literal, re.plain }

// Group returns the number of a named group.
func (re *Regexp) Group(name string) (int, bool) { n, ok := re.names[name]; return n, ok }

// isLinear reports whether the linear engine gives Java's answer for text.
func (re *Regexp) isLinear(text string) bool {
	last, _ := utf8.DecodeLastRuneInString(text)
	switch {
	case re.linear == nil, re.anchors&atEnd != 0 && strings.ContainsRune(lineEnds, last):
		return false
	case re.anchors&atLine != 0 && (text == "" || last == '\n' || strings.ContainsAny(text, lineEnds[1:])):
		return false
	}
	return re.anchors&atWord == 0 || utf8.RuneCountInString(text) == len(text)
}

// Match reports whether the pattern is found in text.
func (re *Regexp) Match(text string) (found bool, err error) {
	if re.isLinear(text) {
		return strings.Contains(text, re.literal) && (re.plain || re.linear.MatchString(text)), nil
	}
	err = re.Each(text, func([]int) bool { found = true; return false })
	return found, err
}

// Each yields, for one match after another, the start and end in bytes of the whole and of each
// group, or -1 for a group that took no part.
func (re *Regexp) Each(text string, yield func(groups []int) bool) error {
	if !re.isLinear(text) {
		return re.backtrack(text, yield)
	}
	for at := 0; at <= len(text); {
		groups := re.find(text, at)
		if groups == nil || !yield(groups) {
			break
		}
		if at = groups[1]; at == groups[0] {
			_, size := utf8.DecodeRuneInString(text[at:])
			at += max(size, 1)
		}
	}
	return nil
}

func (re *Regexp) find(text string, at int) (groups []int) {
	found := strings.Index(text[at:], re.literal)
	if found < 0 {
		return nil
	}
	if start := at + found - re.lead; re.lead >= 0 && start > at {
		for start > at && !utf8.RuneStart(text[start]) {
			start--
		}
		at = start
	}
	if at == 0 || re.anchors&looksBack == 0 {
		groups = re.linear.FindStringSubmatchIndex(text[at:])
	} else {
		_, size := utf8.DecodeLastRuneInString(text[:at])
		at -= size
		if groups = re.afterOne.FindStringSubmatchIndex(text[at:]); groups != nil {
			groups = groups[2:]
		}
	}
	for i, offset := range groups {
		if offset >= 0 {
			groups[i] += at
		}
	}
	return groups
}

func (re *Regexp) backtrack(text string, yield func(groups []int) bool) error {
	compiled, err := re.backtracking()
	runes, offsets := []rune(text), make([]int, 0, len(text)+1)
	for offset := range text {
		offsets = append(offsets, offset)
	}
	offsets = append(offsets, len(text))
	groups, deadline := make([]int, 2*re.Groups+2), time.Now().Add(re.timeLimit)
	for at := 0; err == nil && time.Now().Before(deadline); {
		var m *regexp2.Match
		if at > len(runes) {
			return nil
		}
		if m, err = compiled.FindRunesMatchStartingAt(runes, at); err != nil {
			break
		}
		if m == nil {
			return nil
		}
		for i, g := range m.Groups() {
			if groups[2*i], groups[2*i+1] = -1, -1; len(g.Captures) > 0 {
				groups[2*i], groups[2*i+1] = offsets[g.RuneIndex], offsets[g.RuneIndex+g.RuneLength]
			}
		}
		if !yield(groups) {
			return nil
		}
		at = m.RuneIndex + max(m.RuneLength, 1)
	}
	return sqlerr.New("REGEX_TIMEOUT", "The regular expression '%.200s' backtracked too far, or for more than %v, on a value of %d bytes. "+
		"Remove its nested repetition, lookaround or backreferences.", re.source, re.timeLimit, len(text))
}
