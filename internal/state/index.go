package state

import (
	"encoding/binary"
	"math"
)

// index is the part of a run that always stays in memory.
type index struct {
	entries  []block // first and last are hashes; in order
	expiries []block // first and last are times; in no order across blocks
	filter   filter
}

// block is a span of the file, checksum included, and the range of what it holds.
type block struct{ offset, length, first, last uint64 }

const blockWords = 4

// append writes the counts of both kinds of block, the filter's base and step, the blocks, and the filter.
func (x *index) append(dst []byte) []byte {
	put := func(words ...uint64) {
		for _, word := range words {
			dst = binary.LittleEndian.AppendUint64(dst, word)
		}
	}
	put(uint64(len(x.entries)), uint64(len(x.expiries)), x.filter.base, x.filter.step)
	for _, blocks := range [][]block{x.entries, x.expiries} {
		for _, b := range blocks {
			put(b.offset, b.length, b.first, b.last)
		}
	}
	put(x.filter.words...)
	return dst
}

// parse reads an index whose blocks must lie within the first limit bytes of the file.
func (x *index) parse(data []byte, limit uint64) bool {
	words := make([]uint64, len(data)/8)
	for i := range words {
		words[i] = binary.LittleEndian.Uint64(data[8*i:])
	}
	const headerWords = 4
	n := uint64(len(words))
	if n < headerWords || words[0] > n || words[1] > n || headerWords+blockWords*(words[0]+words[1]) >= n || words[3] == 0 {
		return false
	}
	blocks, rest, end := make([]block, words[0]+words[1]), words[headerWords:], uint64(0)
	for i := range blocks {
		if uint64(i) == words[0] {
			end = 0
		}
		b := block{rest[0], rest[1], rest[2], rest[3]}
		if b.offset < end || b.offset > limit || b.length > limit-b.offset {
			return false
		}
		blocks[i], rest, end = b, rest[blockWords:], b.offset+b.length
	}
	*x = index{blocks[:words[0]], blocks[words[0]:], filter{base: words[2], step: words[3], words: rest}}
	return true
}

// filter is a Bloom filter whose words follow the order of the hashes, so sorted look-ups read it front to back.
type filter struct {
	base, step uint64
	words      []uint64
}

func wordsFor(keys int64) uint64 { return uint64(keys*filterBitsPerKey/64 + 2) }

func newFilter(hashes span, keys int64) filter {
	words := wordsFor(keys)
	return filter{hashes.first, (hashes.last-hashes.first)/words + 1, make([]uint64, words)}
}

// extend has the filter reach up to a hash, unless it would then have far too many or too few words for its keys.
func (f *filter) extend(last uint64, keys int64) bool {
	at, wanted := (last-f.base)/f.step, wordsFor(keys)
	if at > 2*wanted || at < wanted*2/3 {
		return false
	}
	f.words = append(f.words, make([]uint64, max(int(at)+1-len(f.words), 0))...)
	return true
}

func (f *filter) locate(hash uint64) (word *uint64, bits uint64) {
	at := min((hash-f.base)/f.step, uint64(len(f.words)-1))
	return &f.words[at], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63) | 1<<(hash>>24&63)
}

func (f *filter) add(hash uint64) {
	word, bits := f.locate(hash)
	*word |= bits
}

func (f *filter) mayHold(hash uint64) bool {
	word, bits := f.locate(hash)
	return *word&bits == bits
}

// orderedTime maps a time to a word that sorts the same way.
func orderedTime(t int64) uint64 { return uint64(t ^ math.MinInt64) }
