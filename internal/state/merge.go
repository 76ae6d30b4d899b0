package state

import (
	"bytes"
	"math"
	"slices"
)

// merger reads several layers as one, a hash at a time, in rising order.
type merger struct {
	cursors []*cursor // oldest first
	found   []Entry
}

// newMerger takes layers oldest first.
func newMerger(layers []*layer) *merger {
	m := &merger{}
	for _, l := range layers {
		m.cursors = append(m.cursors, &cursor{layer: l, owned: l.hashes(), block: -1})
	}
	return m
}

// mayHold is right when it says no, and reads no file.
func (c *cursor) mayHold(hash uint64) bool {
	return (!c.valid || c.entry.hash <= hash) && c.owned.has(hash) && c.index.filter.mayHold(hash)
}

func anyMayHold(cursors []*cursor, hash uint64) bool {
	for _, c := range cursors {
		if c.mayHold(hash) {
			return true
		}
	}
	return false
}

// lookup returns the newest entry of each key that has the hash, by key, deletions included.
func (m *merger) lookup(hash uint64) ([]Entry, error) {
	m.found = m.found[:0]
	holders := 0
	for _, c := range m.cursors {
		if !c.mayHold(hash) {
			continue
		}
		before := len(m.found)
		err := c.seek(hash)
		for ; err == nil && c.valid && c.entry.hash == hash; err = c.next() {
			if c.entry.Expiry > c.floor {
				m.found = append(m.found, c.entry)
			}
		}
		if err != nil {
			return nil, err
		}
		if len(m.found) > before {
			holders++
		}
	}
	if holders > 1 {
		m.found = lastOfEachKey(m.found)
	}
	return m.found, nil
}

// all visits the newest entry of every key, deletions included.
func (m *merger) all(visit func(*Entry) error) error {
	return m.allOf(func(*layer) bool { return true }, visit)
}

// allOf is all for the hashes of some layers. The others are read only where they may have the same hash.
func (m *merger) allOf(leads func(*layer) bool, visit func(*Entry) error) error {
	var leaders, others []*cursor
	for _, c := range m.cursors {
		if !leads(c.layer) {
			others = append(others, c)
		} else if err := c.seek(c.owned.first); err != nil {
			return err
		} else {
			leaders = append(leaders, c)
		}
	}
	for {
		least, next := leastHashes(leaders)
		if least == nil {
			return nil
		}
		if err := m.visitHash(least, next, others, visit); err != nil {
			return err
		}
	}
}

// visitHash visits the entries of c's hash, and goes on for as long as c is alone with its hashes, which is below next.
func (m *merger) visitHash(c *cursor, next uint64, others []*cursor, visit func(*Entry) error) error {
	alone := false
	for c.valid && c.entry.hash < next && c.owned.has(c.entry.hash) && !anyMayHold(others, c.entry.hash) {
		if alone = true; c.entry.Expiry > c.floor {
			if err := visit(&c.entry); err != nil {
				return err
			}
		}
		if err := c.next(); err != nil {
			return err
		}
	}
	if alone {
		return nil
	}
	entries, err := m.lookup(c.entry.hash)
	if err != nil {
		return err
	}
	return visitEach(entries, visit)
}

// leastHashes returns a cursor that stands at the least hash, or nil, and the least hash of the others.
func leastHashes(cursors []*cursor) (least *cursor, next uint64) {
	next = math.MaxUint64
	for _, c := range cursors {
		switch hash := c.entry.hash; {
		case !c.valid || !c.owned.has(hash):
		case least == nil:
			least = c
		case hash < least.entry.hash:
			least, next = c, least.entry.hash
		default:
			next = min(next, hash)
		}
	}
	return least, next
}

func visitEach(entries []Entry, visit func(*Entry) error) error {
	for i := range entries {
		if err := visit(&entries[i]); err != nil {
			return err
		}
	}
	return nil
}

// lastOfEachKey sorts entries by key, and keeps of each key the one that stood last.
func lastOfEachKey(entries []Entry) []Entry {
	rising := 1 // as the rows that a join adds to a key are
	for rising < len(entries) && bytes.Compare(entries[rising-1].Key, entries[rising].Key) < 0 {
		rising++
	}
	if rising == len(entries) {
		return entries
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return bytes.Compare(a.Key, b.Key) })
	kept := entries[:0]
	for i, e := range entries {
		if i+1 == len(entries) || !bytes.Equal(e.Key, entries[i+1].Key) {
			kept = append(kept, e)
		}
	}
	return kept
}
