package json

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/types"
)

const (
	// maxLearnedNames bounds the names outside the schema that one struct remembers.
	maxLearnedNames = 512
	// maxLeadBytes bounds a remembered lead, and so a remembered name.
	maxLeadBytes = 128
)

// names finds the fields of a struct. Records mostly list their keys in one order, so each key
// remembers the bytes that came after its value last time, and the key that they led to.
type names struct {
	keys    map[string]*key
	folded  map[string]string // the fields' names, by their lower case
	start   key
	unknown key // stands for all that are not remembered
	learned int
}

type key struct {
	field int        // or -1
	kind  types.Kind // of the field

	next       *key
	lead       []byte // such as `, "price": `
	word, mask [2]uint64
}

func newNames(fields []types.Field) *names {
	n := &names{keys: map[string]*key{}, folded: map[string]string{}, unknown: key{field: -1}}
	for i, f := range fields {
		n.keys[f.Name], n.folded[strings.ToLower(f.Name)] = &key{field: i, kind: f.Type.Kind}, f.Name
	}
	return n
}

// nextKey moves to the value that follows that of the last key, or leaves the object and returns nil.
func (d *decoder) nextKey(n *names, last *key) *key {
	if rest := d.data[d.pos:]; last.next != nil && last.leads(rest) {
		d.pos += len(last.lead)
		return last.next
	}
	from := d.pos
	name, more := d.member(last == &n.start)
	if !more {
		return nil
	}
	d.peek()
	k := n.keys[string(name)]
	if k == nil {
		k = d.learn(n, name)
	}
	if lead := d.data[from:d.pos]; len(lead) <= maxLeadBytes && !d.comments {
		last.predict(lead, k)
	}
	return k
}

func (k *key) leads(text []byte) bool {
	if len(text) < 16 || len(k.lead) > 16 {
		return len(text) >= len(k.lead) && string(text[:len(k.lead)]) == string(k.lead)
	}
	return (binary.LittleEndian.Uint64(text)^k.word[0])&k.mask[0]|(binary.LittleEndian.Uint64(text[8:])^k.word[1])&k.mask[1] == 0
}

func (k *key) predict(lead []byte, next *key) {
	var padded [16]byte
	n := copy(padded[:], lead)
	k.next, k.lead = next, append(k.lead[:0], lead...)
	k.word = [2]uint64{binary.LittleEndian.Uint64(padded[:]), binary.LittleEndian.Uint64(padded[8:])}
	k.mask = [2]uint64{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
}

func (d *decoder) learn(n *names, name []byte) *key {
	if n.learned == maxLearnedNames || len(name) > maxLeadBytes {
		return &n.unknown
	}
	if field, ok := n.folded[strings.ToLower(string(name))]; ok {
		d.doubt = fmt.Sprintf("the key %q is not read as the column %s, since letter case counts in JSON; spell the column as the key", name, types.QuoteIfNeeded(field))
	}
	k := &key{field: -1}
	n.keys[string(name)] = k
	n.learned++
	return k
}
