package state

import (
	"math/bits"

	"github.com/gnista-io/gnista/internal/rowcodec"
)

// pair is a hash with a position, or an expiry with a hash.
type pair struct{ key, value uint64 }

const (
	maxSortBucketBits = 11 // so that the ends of all buckets stay in the cache
	smallSort         = 16
)

// hashed pairs the hash of each prefix with its number.
func hashed(prefixes *rowcodec.Rows) []pair {
	pairs := make([]pair, prefixes.Len())
	for i := range pairs {
		pairs[i] = pair{Hash(prefixes.At(i)), uint64(i)}
	}
	return pairs
}

// Order returns the numbers of some prefixes in the order in which a store has them.
func Order(prefixes *rowcodec.Rows) []int {
	pairs := hashed(prefixes)
	sortPairs(pairs)
	numbers := make([]int, len(pairs))
	for i, p := range pairs {
		numbers[i] = int(p.value)
	}
	return numbers
}

// sortPairs orders by key, and keeps the order of equal keys.
func sortPairs(pairs []pair) {
	if len(pairs) > smallSort {
		radixSort(pairs, make([]pair, len(pairs)))
	}
	for i := 1; i < len(pairs); i++ {
		p, at := pairs[i], i
		for ; at > 0 && pairs[at-1].key > p.key; at-- {
			pairs[at] = pairs[at-1]
		}
		pairs[at] = p
	}
}

// radixSort leaves each pair within smallSort places of its own. It starts from the top bits, which suits hashes.
func radixSort(pairs, scratch []pair) {
	low, high, sorted := pairs[0].key, pairs[0].key, true
	for _, p := range pairs {
		low, high, sorted = min(low, p.key), max(high, p.key), sorted && p.key >= high
	}
	if sorted {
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
		if to-from > smallSort {
			radixSort(pairs[from:to], scratch[from:to])
		}
		from = to
	}
}
