// Package encoding holds the functions that turn values into bytes and back: hashes, ciphers,
// character sets, Base64, hex and URLs.
//
// Invariant: results are Spark's bit for bit, because users store them and join on them.
package encoding

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/binary"
	"encoding/hex"
	"hash"
	"hash/crc32"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/function/murmur"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Funcs holds the hashes and encodings.
var Funcs = slices.Concat(hashFuncs, codecFuncs, urlFuncs, cipherFuncs)

// Seed is where Spark's hashes of values start.
const Seed = 42

var hashFuncs = []*kernel.Func{
	kernel.Define("md5(bytes)", "The MD5 digest, in hex.", "md5('') => d41d8cd98f00b204e9800998ecf8427e",
		kernel.On("binary -> string", kernel.Row1(func(c *kernel.Call, s string) string { return digest(c, md5.New(), s) }).Safe())),
	kernel.Define("sha1|sha(bytes)", "The SHA-1 digest, in hex.", "left(sha1(''), 8) => da39a3ee",
		kernel.On("binary -> string", kernel.Row1(func(c *kernel.Call, s string) string { return digest(c, sha1.New(), s) }).Safe())),
	kernel.Define("sha2(bytes, bits)", "The SHA-2 digest of 224, 256, 384 or 512 bits, in hex; null for other sizes.",
		"left(sha2('', 256), 8) => e3b0c442", kernel.On("binary, int -> string", kernel.Row2(sha2).Safe())),
	kernel.Define("crc32(bytes)", "The CRC-32 checksum.", "crc32('123456789') => 3421780262",
		kernel.On("binary -> long", kernel.Map1(func(s string) int64 { return int64(crc32.ChecksumIEEE(vector.Bytes(s))) }))),
	kernel.Define("hash(value, ...)", "The 32-bit Murmur3 hash of the values.", "hash(1) => -559580957",
		hashing[int32]("int", func(data []byte, seed uint64) uint64 {
			return uint64(murmur.Bytes(vector.Freeze(data), uint32(seed)))
		})),
	kernel.Define("xxhash64(value, ...)", "The 64-bit xxHash of the values.", "xxhash64(1) => -6698625589789238999", hashing[int64]("long", XXHash)),
}

func digest(c *kernel.Call, h hash.Hash, s string) string {
	h.Write(vector.Bytes(s))
	sum := h.Sum(c.Buffer())
	return c.Keep(hex.AppendEncode(sum, sum))[len(sum):]
}

var sha2Sizes = map[int32]func() hash.Hash{0: sha256.New, 224: sha256.New224, 256: sha256.New, 384: sha512.New384, 512: sha512.New}

func sha2(c *kernel.Call, s string, bits int32) string {
	if start := sha2Sizes[bits]; start != nil {
		return digest(c, start(), s)
	}
	c.Null()
	return ""
}

// XXHash is a Hasher's Mix.
func XXHash(data []byte, seed uint64) uint64 {
	var d xxhash.Digest
	d.ResetWithSeed(seed)
	_, _ = d.Write(data) // it cannot fail
	return d.Sum64()
}

func hashing[T int32 | int64](result string, mix func([]byte, uint64) uint64) *kernel.Overload {
	return kernel.On("any, any... -> "+result, kernel.Whole(func(c *kernel.Call) *vector.Vector {
		out, h := make([]T, c.Rows), Hasher{Mix: mix}
		for i := range out {
			out[i] = T(h.all(c.Args, i, Seed))
		}
		return vector.Of(c.Type, out, nil)
	})).Then(func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
		if slices.ContainsFunc(a, func(e *expr.Expr) bool { return !kernel.Comparable(e.Type) }) {
			return b.Mismatch("HASH_MAP_TYPE", "equal maps or variants may hash differently; hash array_sort(map_entries(m)) or a cast")
		}
		return b.Same(a)
	})
}

// Hasher hashes values by their bytes, each with the hash so far as its seed.
type Hasher struct {
	Mix func(data []byte, seed uint64) uint64
	buf [16]byte
}

func (h *Hasher) all(vectors []*vector.Vector, i int, seed uint64) uint64 {
	for _, v := range vectors {
		seed = h.Value(v, i, seed)
	}
	return seed
}

func (h *Hasher) word(n uint64, size int, seed uint64) uint64 {
	return h.Mix(binary.LittleEndian.AppendUint64(h.buf[:0], n)[:size], seed)
}

// Value hashes row i of v. A null leaves the seed as it is.
func (h *Hasher) Value(v *vector.Vector, i int, seed uint64) uint64 {
	if v.IsNull(i) {
		return seed
	}
	switch values := v.Data().(type) {
	case []bool:
		if values[i] {
			return h.word(1, 4, seed)
		}
		return h.word(0, 4, seed)
	case []int8:
		return h.word(uint64(values[i]), 4, seed)
	case []int16:
		return h.word(uint64(values[i]), 4, seed)
	case []int32:
		return h.word(uint64(values[i]), 4, seed)
	case []int64:
		return h.word(uint64(values[i]), 8, seed)
	case []float32:
		if math.IsNaN(float64(values[i])) {
			return h.word(0x7fc00000, 4, seed)
		}
		return h.word(uint64(math.Float32bits(values[i]+0)), 4, seed) // adding zero drops the sign of -0
	case []float64:
		if math.IsNaN(values[i]) {
			return h.word(0x7ff8<<48, 8, seed)
		}
		return h.word(math.Float64bits(values[i]+0), 8, seed)
	case []string:
		return h.Mix(vector.Bytes(values[i]), seed)
	case []decimal.Int128:
		if v.Type.Precision <= 18 {
			return h.word(values[i].Lo, 8, seed)
		}
		return h.Mix(values[i].AppendBytes(h.buf[:0]), seed)
	case []types.CalendarInterval:
		return h.word(uint64(values[i].Months), 4, h.word(uint64(values[i].Micros), 8, seed))
	}
	if v.Offsets == nil {
		return h.all(v.Children, i, seed)
	}
	for e, to := v.Span(i); e < to; e++ {
		seed = h.all(v.Children, e, seed)
	}
	return seed
}
