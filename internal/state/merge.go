package state

import (
	"bytes"
	"slices"
)

// merger reads several layers as one, a hash at a time, in rising order.
type merger struct {
	cursors []cursor // newest first
	found   []Entry
}

// newMerger takes layers oldest first.
func newMerger(layers []*layer) *merger {
	m := &merger{}
	for _, l := range slices.Backward(layers) {
		m.cursors = append(m.cursors, cursor{layer: l, block: -1})
	}
	return m
}

// lookup returns the newest entry of each key that has the hash, by key, deletions included.
func (m *merger) lookup(hash uint64) ([]Entry, error) {
	m.found = m.found[:0]
	holders := 0
	for i := range m.cursors {
		c := &m.cursors[i]
		if c.valid && c.entry.hash > hash || !c.owns(hash) || !c.index.filter.mayHold(hash) {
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
		m.found = newestOfEachKey(m.found)
	}
	return m.found, nil
}

// all visits the newest entry of every key, deletions included.
func (m *merger) all(visit func(*Entry) error) error {
	for i := range m.cursors {
		if err := m.cursors[i].seek(m.cursors[i].Groups.firstHash()); err != nil {
			return err
		}
	}
	for {
		hash, more := m.leastHash()
		if !more {
			return nil
		}
		entries, err := m.lookup(hash)
		if err != nil {
			return err
		}
		if err := visitEach(entries, visit); err != nil {
			return err
		}
	}
}

func (m *merger) leastHash() (hash uint64, found bool) {
	for i := range m.cursors {
		c := &m.cursors[i]
		if c.valid && c.owns(c.entry.hash) && (!found || c.entry.hash < hash) {
			hash, found = c.entry.hash, true
		}
	}
	return hash, found
}

func visitEach(entries []Entry, visit func(*Entry) error) error {
	for i := range entries {
		if err := visit(&entries[i]); err != nil {
			return err
		}
	}
	return nil
}

// newestOfEachKey sorts entries, which stand newest first, by key, and keeps one of each.
func newestOfEachKey(entries []Entry) []Entry {
	if len(entries) == 1 {
		return entries
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return bytes.Compare(a.Key, b.Key) })
	return slices.CompactFunc(entries, func(a, b Entry) bool { return bytes.Equal(a.Key, b.Key) })
}
