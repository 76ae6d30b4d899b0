package json

import "github.com/gnista-io/gnista/internal/sql/types"

// maxSteps is the most values in a line that has a layout.
const maxSteps = 2048

// layout is what lines that one program wrote mostly share: all but their scalar values.
type layout struct {
	steps  []step
	root   *slot
	unread []int // the steps of bare values that no column takes, and that only have to be JSON
}

// slot says where the value of a field is. It is nil for a field that the lines lack.
type slot struct {
	step   int
	fields []*slot // of a struct
}

// surveyor finds the layout of a line.
type surveyor struct {
	*decoder
	layout
	from int // where the lead of the next step starts
}

// survey returns the layout of a well-formed line, or nil if it has values that cannot be read a column at a time.
func (d *decoder) survey(line, ending []byte) *layout {
	s := surveyor{decoder: d}
	if d.reset(line); d.comments || d.peek() != '{' {
		return nil
	}
	var ok bool
	if s.layout.root, ok = s.visit(d.root); !ok || !d.atEnd() || d.broken() {
		return nil
	}
	s.addStep(append(line[s.from:len(line):len(line)], ending...), noValue)
	return &s.layout
}

// visit moves past a value, which belongs to n unless that is nil.
func (s *surveyor) visit(n *node) (_ *slot, ok bool) {
	first := s.peek()
	start := s.pos
	t, _ := s.value()
	switch {
	case t == invalidToken || first == '\'' || len(s.steps) >= maxSteps:
		return nil, false
	case t == objectToken:
		return s.visitObject(n)
	case t == arrayToken:
		for more := n == nil && s.element(true); more; more = s.element(false) {
			if _, ok := s.visit(nil); !ok {
				return nil, false
			}
		}
		return nil, n == nil
	case n != nil && (n.typ.IsNested() || n.typ.Kind == types.KindVariant):
		return nil, t == nullToken && n.typ.IsNested()
	case t == stringToken:
		s.addStep(s.data[s.from:start+1], quotedValue)
		s.from = s.pos - 1
	default:
		s.addStep(s.data[s.from:start], bareValue)
		if s.from = s.pos; n == nil {
			s.unread = append(s.unread, len(s.steps)-1)
		}
	}
	return &slot{step: len(s.steps) - 1}, true
}

func (s *surveyor) visitObject(n *node) (object *slot, ok bool) {
	if object = (&slot{}); n != nil {
		if n.typ.Kind != types.KindStruct {
			return nil, false
		}
		object.fields = make([]*slot, len(n.children))
	}
	seen := make([]bool, len(object.fields))
	for name, more := s.member(true); more; name, more = s.member(false) {
		var k *key
		if n != nil {
			k = n.names.keys[string(name)]
		}
		if k == nil || k.field < 0 {
			_, ok = s.visit(nil)
		} else if ok = !seen[k.field]; ok {
			seen[k.field] = true
			object.fields[k.field], ok = s.visit(n.children[k.field])
		}
		if !ok {
			return nil, false
		}
	}
	return object, true
}

func (s *surveyor) addStep(lead []byte, value valueKind) {
	for ; len(lead) > window; lead = lead[window:] {
		s.addStep(lead[:window], noValue)
	}
	next := step{mask: uint32(uint64(1)<<len(lead) - 1), length: uint32(len(lead)), value: value}
	copy(next.lead[:], lead)
	s.steps = append(s.steps, next)
}
