package state

import (
	"cmp"
	"math/bits"
	"slices"
)

// pair is a hash with a position, or an expiry with a hash.
type pair struct{ key, value uint64 }

const (
	maxSortBucketBits = 11 // so that the ends of all buckets stay in the cache
	smallSort         = 24
)

// sortPairs orders by key, and keeps the order of equal keys. It is a radix sort from the top, which hashes suit.
func sortPairs(pairs []pair) { radixSort(pairs, make([]pair, len(pairs))) }

func radixSort(pairs, scratch []pair) {
	if len(pairs) <= smallSort {
		slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Compare(a.key, b.key) })
		return
	}
	low, high := pairs[0].key, pairs[0].key
	for _, p := range pairs {
		low, high = min(low, p.key), max(high, p.key)
	}
	if low == high {
		return
	}
	bucketBits := min(bits.Len(uint(len(pairs))), maxSortBucketBits)
	shift := max(bits.Len64(high-low)-bucketBits, 0)
	var space [1<<maxSortBucketBits + 1]int32
	starts := space[:1<<bucketBits+1]
	for _, p := range pairs {
		starts[(p.key-low)>>shift+1]++
	}
	for i := range starts[1:] {
		starts[i+1] += starts[i]
	}
	for _, p := range pairs {
		at := &starts[(p.key-low)>>shift]
		scratch[*at] = p
		*at++
	}
	copy(pairs, scratch)
	from := int32(0)
	for _, to := range starts {
		if to-from > 1 {
			radixSort(pairs[from:to], scratch[from:to])
		}
		from = to
	}
}
