package json

import (
	"strconv"
	"strings"

	"github.com/gnista-io/gnista/internal/vector"
)

// The values of Step.Index that are no index.
const (
	ByName = -1
	Every  = -2 // [*]
)

// Step is one step of a path: into an object by Name, or into an array by Index.
type Step struct {
	Name  string
	Index int
}

// ParsePath reads a path such as $.a[0]['b c'][*].
func ParsePath(path string) (steps []Step, ok bool) {
	rest, ok := strings.CutPrefix(path, "$")
	for ok && rest != "" && len(steps) <= maxDepth {
		step := Step{Index: ByName}
		switch {
		case rest[0] == '.':
			end := strings.IndexAny(rest[1:], ".[") + 1
			if end == 0 {
				end = len(rest)
			}
			step.Name, rest, ok = strings.TrimLeft(rest[1:end], " "), rest[end:], end > 1
		case strings.HasPrefix(rest, "['"), strings.HasPrefix(rest, `["`):
			step.Name, rest, ok = strings.Cut(rest[2:], rest[1:2]+"]")
		case strings.HasPrefix(rest, "[*]"):
			step.Index, rest = Every, rest[3:]
		default:
			digits, after, closed := strings.Cut(rest[1:], "]")
			index, err := strconv.ParseUint(digits, 10, 31)
			step.Index, rest, ok = int(index), after, rest[0] == '[' && closed && err == nil
		}
		steps = append(steps, step)
	}
	return steps, ok && rest == ""
}

// Picker takes parts out of JSON text without a schema. The zero Picker is ready.
type Picker struct{ scanner }

func (p *Picker) start(text string) (token, []byte) {
	p.dialect = dialect{singleQuotes: true, controlChars: true}
	p.reset(vector.Bytes(text))
	return p.value()
}

// Length counts the elements of an array.
func (p *Picker) Length(text string) (n int, ok bool) {
	t, _ := p.start(text)
	for ; t == arrayToken && p.element(n == 0); n++ {
		p.skip()
	}
	return n, t == arrayToken && !p.broken()
}

// Keys appends the names in an object.
func (p *Picker) Keys(text string, to *vector.Builder) bool {
	if t, _ := p.start(text); t != objectToken {
		return false
	}
	for name, more := p.member(true); more; name, more = p.member(false) {
		to.AppendBytes(name)
		p.skip()
	}
	return !p.broken()
}

// style says how a match is written. Spark inherits these from Hive.
type style uint8

const (
	rawStyle     style = iota // a string without its quotes
	quotedStyle               // as JSON
	flattenStyle              // an array without its brackets
)

// Pick fills out with what get_json_object gives for a path, and reports whether anything matched.
func (p *Picker) Pick(out []byte, text string, path []Step) ([]byte, bool) {
	t, first := p.start(text)
	out, found := p.pick(out[:0], t, first, path, rawStyle)
	return out, found && !p.broken()
}

func separate(out []byte) []byte { return appendComma(out, len(out) == 0 || out[len(out)-1] == '[') }

func (p *Picker) pick(out []byte, t token, text []byte, path []Step, s style) ([]byte, bool) {
	switch {
	case len(path) == 0 && t == stringToken && s == rawStyle:
		return append(out, text...), true
	case len(path) == 0 && t == arrayToken && s == flattenStyle:
		out, matches := p.pickEach(out, path, s)
		return out, matches > 0
	case len(path) == 0:
		return p.appendValue(separate(out), t, text), true
	case t == objectToken && path[0].Index == ByName:
		return p.pickMember(out, path, s)
	case t == arrayToken && path[0].Index == Every:
		return p.pickEvery(out, path[1:], s)
	case t == arrayToken && path[0].Index >= 0:
		return p.pickElement(out, path, s)
	}
	p.leave(t, true)
	return out, false
}

func (p *Picker) pickMember(out []byte, path []Step, s style) (_ []byte, found bool) {
	for name, more := p.member(true); more; name, more = p.member(false) {
		if found || string(name) != path[0].Name {
			p.skip()
		} else if t, text := p.value(); t != nullToken {
			out, found = p.pick(out, t, text, path[1:], s)
		}
	}
	return out, found
}

func (p *Picker) pickElement(out []byte, path []Step, s style) (_ []byte, found bool) {
	if len(path) > 1 && path[1].Index == Every {
		s = quotedStyle
	}
	for i := 0; p.element(i == 0); i++ {
		if t, text := p.value(); i == path[0].Index {
			out, found = p.pick(out, t, text, path[1:], s)
		} else {
			p.leave(t, true)
		}
	}
	return out, found
}

func (p *Picker) pickEach(out []byte, path []Step, s style) (_ []byte, matches int) {
	for first := true; p.element(first); first = false {
		t, text := p.value()
		found := false
		if out, found = p.pick(out, t, text, path, s); found {
			matches++
		}
	}
	return out, matches
}

// pickEvery makes an array of the matches, except that the outermost wildcard gives a single match as it is.
func (p *Picker) pickEvery(out []byte, path []Step, s style) ([]byte, bool) {
	before, keepBrackets := len(out), s == quotedStyle
	if len(path) > 0 && path[0].Index == Every {
		path, s, keepBrackets = path[1:], flattenStyle, true
	}
	out = separate(out)
	start := len(out)
	out, matches := p.pickEach(append(out, '['), path, max(s, quotedStyle))
	switch {
	case keepBrackets || matches > 1:
		return append(out, ']'), matches > 0
	case matches == 1:
		return append(out[:start], out[start+1:]...), true
	}
	return out[:before], false
}
