package numeric

import (
	"encoding/binary"

	"github.com/google/uuid"

	"github.com/gnista-io/gnista/internal/sql/function/kernel"
)

const twisterWords = 624

// twister is the Mersenne Twister MT19937, from which Spark's uuid and shuffle draw.
type twister struct {
	words [twisterWords]uint32
	at    int
	ready bool
}

// twisterOf returns the call's generator, seeded by argument k if there is one.
func twisterOf(c *kernel.Call, k int) *twister {
	t := kernel.State[twister](c)
	if !t.ready {
		t.seed(uint64(seedOf(c, k)))
	}
	return t
}

// seed is the generator's standard start from a key, which here is the two halves of n.
func (t *twister) seed(n uint64) {
	key, w := [2]uint32{uint32(n >> 32), uint32(n)}, &t.words
	w[0], t.ready = 19650218, true
	for i := 1; i < twisterWords; i++ {
		w[i] = 1812433253*(w[i-1]^w[i-1]>>30) + uint32(i)
	}
	for step, i := 0, 1; step < 2*twisterWords-1; step++ {
		if before := w[i-1] ^ w[i-1]>>30; step < twisterWords {
			w[i] = w[i] ^ before*1664525 + key[step%2] + uint32(step%2)
		} else {
			w[i] = w[i] ^ before*1566083941 - uint32(i)
		}
		if i++; i == twisterWords {
			w[0], i = w[twisterWords-1], 1
		}
	}
	w[0] = 1 << 31
}

func (t *twister) next() uint32 {
	w, i := &t.words, t.at
	t.at = (i + 1) % twisterWords
	joined := w[i]&(1<<31) | w[t.at]&(1<<31-1)
	w[i] = w[(i+397)%twisterWords] ^ joined>>1 ^ joined&1*0x9908b0df
	y := w[i] ^ w[i]>>11
	y ^= y << 7 & 0x9d2c5680
	y ^= y << 15 & 0xefc60000
	return y ^ y>>18
}

// below draws as Java's nextInt(n) does.
func (t *twister) below(n int32) int32 {
	for {
		bits := int32(t.next() >> 1)
		if n&-n == n {
			return int32(int64(n) * int64(bits) >> 31)
		} else if bits-bits%n+(n-1) >= 0 {
			return bits % n
		}
	}
}

func randomUUID(c *kernel.Call) string {
	if len(c.Args) == 0 {
		return uuid.NewString()
	}
	var id uuid.UUID
	for i := range 4 {
		binary.BigEndian.PutUint32(id[4*i:], twisterOf(c, 0).next())
	}
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	return id.String()
}
