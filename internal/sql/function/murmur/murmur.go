// Package murmur computes the 32-bit MurmurHash3 as Spark does.
//
// Invariant: results never change, for users store them. They differ from the standard hash
// only for bytes past the last multiple of four.
package murmur

import (
	"encoding/binary"
	"math/bits"

	"github.com/gnista-io/gnista/internal/vector"
)

func mix(h, word uint32) uint32 {
	h ^= bits.RotateLeft32(word*0xcc9e2d51, 15) * 0x1b873593
	return bits.RotateLeft32(h, 13)*5 + 0xe6546b64
}

// Bytes hashes text.
func Bytes(text string, seed uint32) uint32 {
	h, data := seed, vector.Bytes(text)
	for ; len(data) >= 4; data = data[4:] {
		h = mix(h, binary.LittleEndian.Uint32(data))
	}
	for _, b := range data {
		h = mix(h, uint32(int8(b)))
	}
	h ^= uint32(len(text))
	h = (h ^ h>>16) * 0x85ebca6b
	h = (h ^ h>>13) * 0xc2b2ae35
	return h ^ h>>16
}
