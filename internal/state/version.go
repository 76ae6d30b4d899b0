// Package state keeps the keyed state of stream operators, in memory or beyond it.
//
// A store is a list of runs: immutable files whose entries are sorted by the hash of their key.
// A task reads its parent version's runs and adds one of its own.
//
// Invariant: no file is ever rewritten, and a file counts only once a commit names it. So a failed
// or speculative attempt leaves no trace, and any executor can open any committed version.
package state

import (
	"math"
	"slices"

	"github.com/zeebo/xxh3"
)

// How keys are spread. The checkpoint records both.
const (
	KeyGroups = 1 << groupBits
	HashName  = "xxh3-64"

	groupBits = 10
)

// Never is the expiry of an entry that stays until it is deleted.
const Never = math.MaxInt64

// Hash places a key, in canonical bytes. Its top bits are the key group.
func Hash(key []byte) uint64 { return xxh3.Hash(key) }

// PartitionOf returns which of so many tasks owns a hash.
func PartitionOf(hash uint64, partitions int) int {
	return int(hash>>(64-groupBits)) * partitions / KeyGroups
}

// Groups is a range of key groups, from From up to and without To.
type Groups struct {
	From int `json:"from"`
	To   int `json:"to"`
}

// GroupsOf returns the key groups that one of so many tasks owns.
func GroupsOf(partition, partitions int) Groups {
	first := func(p int) int { return (p*KeyGroups + partitions - 1) / partitions }
	return Groups{first(partition), first(partition + 1)}
}

func (g Groups) hashes() span {
	return span{uint64(g.From) << (64 - groupBits), uint64(g.To)<<(64-groupBits) - 1}
}

// Placer returns a function that puts each key of these groups in one of so many pieces, by rising hash.
func (g Groups) Placer(pieces int) func(key []byte) int {
	owned := g.hashes()
	step := (owned.last-owned.first)/uint64(pieces) + 1
	return func(key []byte) int { return int((Hash(key) - owned.first) / step % uint64(pieces)) }
}

// span is a range of hashes, with both its ends. It is empty if first is the greater.
type span struct{ first, last uint64 }

func (s span) has(hash uint64) bool { return hash >= s.first && hash <= s.last }

func (s span) isSmallPartOf(whole span) bool {
	return s.first <= s.last && s.last-s.first < (whole.last-whole.first)/2
}

// Run names a file, and the key groups of it that count.
type Run struct {
	File      string `json:"file"`
	Groups    Groups `json:"groups"`
	Bytes     int64  `json:"bytes"`   // estimated once the groups have been narrowed
	Entries   int64  `json:"entries"` // likewise
	MaxExpiry int64  `json:"maxExpiry"`
}

// Version is a store, or some key groups of one, after a batch. The zero Version is empty.
type Version struct {
	// Floor is the time up to which entries have expired, if any has.
	Floor *int64 `json:"floor,omitempty"`
	// NextExpiry, in a store of timers, is when the first of them is due, if any is. It may be too early.
	NextExpiry *int64 `json:"nextExpiry,omitempty"`
	// Runs that share a key group stand oldest first.
	Runs []Run `json:"runs,omitempty"`
	// Merging names the files being made in the background, so that clean-up spares them.
	Merging []string `json:"merging,omitempty"`
}

// Narrow returns the part of v that the owner of some key groups needs.
func (v Version) Narrow(groups Groups) Version {
	out := Version{Floor: v.Floor, Merging: v.Merging}
	for _, run := range v.Runs {
		part := Groups{max(run.Groups.From, groups.From), min(run.Groups.To, groups.To)}
		if part.From < part.To {
			kept, all := int64(part.To-part.From), int64(run.Groups.To-run.Groups.From)
			run.Groups, run.Bytes, run.Entries = part, run.Bytes*kept/all, (run.Entries*kept+all-1)/all
			out.Runs = append(out.Runs, run)
		}
	}
	return out
}

// Add joins the version of other key groups to v.
func (v *Version) Add(part Version) {
	v.Floor = part.Floor
	if v.NextExpiry == nil || part.NextExpiry != nil && *part.NextExpiry < *v.NextExpiry {
		v.NextExpiry = part.NextExpiry
	}
	v.Runs = append(v.Runs, part.Runs...)
	v.Merging = append(v.Merging, part.Merging...)
}

// Files returns the names that v keeps from clean-up.
func (v Version) Files() []string {
	files := slices.Clone(v.Merging)
	for _, run := range v.Runs {
		files = append(files, run.File)
	}
	return files
}

// Size returns the entries and bytes in v's files. Replaced and expired entries count until they are merged away.
func (v Version) Size() (entries, bytes int64) {
	for _, run := range v.Runs {
		entries, bytes = entries+run.Entries, bytes+run.Bytes
	}
	return entries, bytes
}

func (v Version) floor() int64 {
	if v.Floor == nil {
		return math.MinInt64
	}
	return *v.Floor
}
