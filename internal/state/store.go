package state

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/gnista-io/gnista/internal/rowcodec"
)

const (
	// maxUnsortedProbes is how many filters may be probed at random before it is quicker to sort the keys first.
	maxUnsortedProbes = 3
	// scanShare says that once one entry in so many expires, reading all is quicker than looking each up.
	scanShare = 6
	// maxCountedEntries are so few that counting the live ones costs a batch far less than its commit.
	maxCountedEntries = 1024
	// maxEntryBytes is far above any state that performs, and keeps lengths well within 32 bits.
	maxEntryBytes = 1 << 30
)

// Store is one task attempt's view of its key groups. Reads see its own writes.
//
// A key is a prefix, which decides its key group, and a suffix, which may be empty. No prefix may
// be a prefix of another. A key's expiry must never fall, not even across a deletion: expired
// entries are dropped without a trace, which would uncover an older one. To move a time back,
// make it part of the key.
type Store struct {
	ctx       context.Context
	partition *partition
	attempt   Attempt
	floor     int64
	files     int
	readsBack bool // a read has ended a growing run

	stored  []*layer // in files, oldest first
	growing *builder // newer, and not yet to be read; nil if there is an overlay
	overlay []*layer // only in memory, and newer
	writes  writes   // newer still
}

// Attempt makes the names of a task's files unique.
type Attempt struct{ Epoch, Batch, ID int64 }

// ParseFile returns the epoch and batch in which a state file was begun.
func ParseFile(name string) (epoch, batch int64, ok bool) {
	_, err := fmt.Sscanf(name, "%d-%d-", &epoch, &batch)
	return epoch, batch, err == nil
}

func (s *Store) newFileName() string {
	s.files++
	return fmt.Sprintf("%d-%d-%d-%d.run", s.attempt.Epoch, s.attempt.Batch, s.attempt.ID, s.files)
}

// Put sets the value of key, whose first prefix bytes are its prefix.
func (s *Store) Put(key []byte, prefix int, value []byte, expiry int64) error {
	return s.write(Entry{Key: key, Value: value, Expiry: expiry, hash: Hash(key[:prefix])})
}

// Delete removes key, whose entry has the given expiry.
func (s *Store) Delete(key []byte, prefix int, expiry int64) error {
	return s.write(Entry{Key: key, Expiry: expiry, hash: Hash(key[:prefix]), deleted: true})
}

func (s *Store) write(e Entry) error {
	if size := len(e.Key) + len(e.Value); size > maxEntryBytes {
		return fmt.Errorf("the state of one key is %d bytes, over the limit of %d: keep less for each key", size, maxEntryBytes)
	}
	e.Expiry = max(e.Expiry, math.MinInt64+1)
	if s.writes.add(&e); s.writes.bytes < maxOverlayBytes {
		return nil
	}
	return s.seal(ownFileBytes)
}

// Scan visits the entries under each of some distinct prefixes: a prefix's together and by key, the
// prefixes in no order. Writes made meanwhile are not seen.
func (s *Store) Scan(prefixes *rowcodec.Rows, visit func(prefix int, e *Entry) error) error {
	if entries, _ := s.size(); entries == 0 {
		return nil
	}
	wanted, least := hashed(prefixes), uint64(math.MaxUint64)
	for _, p := range wanted {
		least = min(least, p.key)
	}
	m, err := s.merger(least)
	if err != nil {
		return err
	}
	if len(m.cursors) <= maxUnsortedProbes { // so that absent keys need no sorting
		wanted = slices.DeleteFunc(wanted, func(p pair) bool { return !anyMayHold(m.cursors, p.key) })
	}
	return lookupAll(m, wanted, func(p pair, e *Entry) error {
		if !bytes.HasPrefix(e.Key, prefixes.At(int(p.value))) {
			return nil
		}
		return visit(int(p.value), e)
	})
}

// lookupAll visits each wanted hash with each of its live entries.
func lookupAll(m *merger, wanted []pair, visit func(pair, *Entry) error) (err error) {
	sortPairs(wanted)
	var entries []Entry
	for i, p := range wanted {
		if i == 0 || p.key != wanted[i-1].key {
			if entries, err = m.lookup(p.key); err != nil {
				return err
			}
		}
		for e := range entries {
			if entries[e].deleted {
				continue
			}
			if err := visit(p, &entries[e]); err != nil {
				return err
			}
		}
	}
	return nil
}

// All visits every entry.
func (s *Store) All(visit func(*Entry) error) error {
	m, err := s.merger(0)
	if err != nil {
		return err
	}
	return m.all(func(e *Entry) error {
		if e.deleted {
			return nil
		}
		return visit(e)
	})
}

// Expired visits the entries that expire by limit. The store must have IndexExpiry.
func (s *Store) Expired(limit int64, visit func(*Entry) error) error {
	m, err := s.merger(0)
	if err != nil {
		return err
	}
	ifExpired := func(e *Entry) error {
		if e.Expiry > limit || e.deleted {
			return nil
		}
		return visit(e)
	}
	var due, all int64
	for _, c := range m.cursors {
		if most := c.mostExpired(limit); most > 0 {
			due, all = due+most, all+c.Entries
		}
	}
	if due > all/scanShare {
		return m.allOf(func(l *layer) bool { return l.mostExpired(limit) > 0 }, ifExpired)
	}
	hashes := make([]pair, 0, due)
	for _, c := range m.cursors {
		if hashes, err = c.appendExpired(hashes, limit); err != nil {
			return err
		}
	}
	sortPairs(hashes)
	return lookupAll(m, slices.Compact(hashes), func(_ pair, e *Entry) error { return ifExpired(e) })
}

// Evict makes Finish drop every entry that expires by limit, at no cost for each.
func (s *Store) Evict(limit int64) { s.floor = max(s.floor, limit) }

// merger reads all that has been written with hashes from least on.
func (s *Store) merger(least uint64) (*merger, error) {
	err := s.seal(ownFileBytes)
	if err == nil && s.growing != nil && !s.growing.isBefore(least) {
		s.readsBack, err = true, s.endGrowing()
	}
	return newMerger(slices.Concat(s.stored, s.overlay)), err
}

// Finish makes the attempt's writes durable, and returns the version for a commit to name.
func (s *Store) Finish() (Version, error) {
	fileBytes := int64(ownFileBytes)
	if s.partition.inlineMergeFrom(s.stored) == len(s.stored) {
		fileBytes = 0
	}
	if err := s.seal(fileBytes); err != nil {
		return Version{}, err
	}
	if err := s.endGrowing(); err != nil {
		return Version{}, err
	}
	expired := func(l *layer) bool { return l.MaxExpiry <= s.floor }
	s.stored, s.overlay = slices.DeleteFunc(s.stored, expired), slices.DeleteFunc(s.overlay, expired)
	if len(s.overlay) > 0 {
		if err := s.flush(s.partition.inlineMergeFrom(s.stored), s.floor); err != nil {
			return Version{}, err
		}
	}
	version := Version{Merging: s.partition.merging()}
	if floor := s.floor; floor != math.MinInt64 {
		version.Floor = &floor
	}
	for _, l := range s.stored {
		version.Runs = append(version.Runs, l.Run)
	}
	if !s.partition.Timers {
		return version, nil
	}
	return version, s.findNextExpiry(&version)
}

func (s *Store) findNextExpiry(v *Version) error {
	for _, l := range s.stored {
		next, err := l.firstExpiryAfter(s.floor)
		if err != nil {
			return err
		}
		if next != Never && (v.NextExpiry == nil || next < *v.NextExpiry) {
			v.NextExpiry = &next
		}
	}
	return nil
}

// size counts the entries of all layers and writes, and says whether they are few enough to read in each batch.
func (s *Store) size() (entries int64, small bool) {
	layers := slices.Concat(s.stored, s.overlay)
	entries = int64(len(s.writes.order))
	for _, l := range layers {
		entries += l.Entries
	}
	if s.growing != nil {
		return entries + s.growing.writer.run.Entries, false
	}
	return entries, entries <= maxCountedEntries && totalBytes(layers)+s.writes.bytes <= maxInlineMerge
}

// Evicted returns, before Finish, how many entries Evict drops. It does not read a large store, and returns 0 for one.
func (s *Store) Evicted() (evicted int64, err error) {
	if _, small := s.size(); !small || len(s.stored) == 0 || s.stored[0].floor == s.floor {
		return 0, nil
	}
	err = s.All(func(e *Entry) error {
		if e.Expiry <= s.floor {
			evicted++
		}
		return nil
	})
	return evicted, err
}

// Stale returns, after Finish, how many entries of the version are replaced, deleted or expired.
// It does not read a large store, and returns 0 for one.
func (s *Store) Stale() (stale int64, err error) {
	stale, small := s.size()
	if !small {
		return 0, nil
	}
	err = newMerger(s.stored).all(func(e *Entry) error {
		if !e.deleted && e.Expiry > s.floor {
			stale--
		}
		return nil
	})
	return stale, err
}

// Close ends the attempt, finished or not.
func (s *Store) Close() {
	if s.growing != nil {
		s.growing.out.abort()
	}
	s.partition.unlock()
}
