// Package keytable numbers distinct keys from zero, in the order of their arrival.
//
// Invariant: a Table holds no pointers to its keys, so the collector never scans it.
package keytable

import (
	"bytes"
	"hash/maphash"

	"github.com/gnista-io/gnista/internal/rowcodec"
	"github.com/gnista-io/gnista/internal/vector"
)

const (
	initialSlots = 64
	lookAhead    = 32
)

// The seed differs in every process, so no input can be made to collide.
var seed = maphash.MakeSeed()

// Table is an open-addressing hash table. The zero Table is empty. Find is safe for concurrent use.
type Table struct {
	Keys    rowcodec.Rows // by number; read only
	slots   []slot        // a power of two, at most half full
	touched int32         // keeps the compiler from dropping the loads that only warm the cache
}

type slot struct {
	hash uint32
	next int32 // the key's number plus one, or zero if the slot is free
}

// Len returns the number of keys.
func (t *Table) Len() int { return t.Keys.Len() }

// Size returns the bytes that t holds.
func (t *Table) Size() int { return t.Keys.Size() + 8*len(t.slots) }

// Add returns the number of key, and whether the key is new.
func (t *Table) Add(key []byte) (number int32, added bool) {
	t.reserve(1)
	return t.add(hashOf(key), key)
}

func hashOf(key []byte) uint32 { return uint32(maphash.Bytes(seed, key)) }

func (t *Table) add(hash uint32, key []byte) (number int32, added bool) {
	s := t.probe(hash, key)
	if added = s.next == 0; added {
		t.Keys.Add(key)
		*s = slot{hash, int32(t.Len())}
	}
	return s.next - 1, added
}

// AddAll appends the number of each key to numbers.
func (t *Table) AddAll(numbers []int32, keys *rowcodec.Rows) []int32 {
	numbers = vector.Room(numbers, keys.Len())
	var hashes [lookAhead]uint32
	for first := 0; first < keys.Len(); first += lookAhead {
		some := hashes[:min(lookAhead, keys.Len()-first)]
		t.reserve(len(some))
		for i := range some {
			some[i] = hashOf(keys.At(first + i))
		}
		for _, hash := range some { // loads that depend on nothing miss the cache side by side
			t.touched += t.slots[hash&uint32(len(t.slots)-1)].next
		}
		for i, hash := range some {
			number, _ := t.add(hash, keys.At(first+i))
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// Find returns the number of key, or -1.
func (t *Table) Find(key []byte) int32 {
	if t.slots == nil {
		return -1
	}
	return t.probe(hashOf(key), key).next - 1
}

// probe returns the slot that holds key, or the free one where it belongs.
func (t *Table) probe(hash uint32, key []byte) *slot {
	mask := uint32(len(t.slots) - 1)
	for at := hash & mask; ; at = (at + 1) & mask {
		s := &t.slots[at]
		if s.next == 0 || s.hash == hash && bytes.Equal(t.Keys.At(int(s.next-1)), key) {
			return s
		}
	}
}

func (t *Table) reserve(keys int) {
	if 2*(t.Len()+keys) > len(t.slots) {
		t.grow()
	}
}

func (t *Table) grow() {
	old := t.slots
	t.slots = make([]slot, max(2*len(old), initialSlots))
	mask := uint32(len(t.slots) - 1)
	for _, s := range old {
		if s.next == 0 {
			continue
		}
		at := s.hash & mask
		for t.slots[at].next != 0 {
			at = (at + 1) & mask
		}
		t.slots[at] = s
	}
}
