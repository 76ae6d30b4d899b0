package aggregate

import (
	"math/bits"

	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

const (
	bitmapBytes = 4096
	bitmapBits  = 8 * bitmapBytes
	ofBitmaps   = " FROM VALUES (X'03'), (X'06') t(b) => "
)

var bitmapFuncs = []*kernel.Func{
	kernel.Define("bitmap_bucket_number(n)", "Which bitmap holds a number.", "bitmap_bucket_number(32769) => 2",
		kernel.On("long -> long", kernel.Map1(func(n int64) int64 {
			if n > 0 {
				return 1 + (n-1)/bitmapBits
			}
			return n / bitmapBits
		}))),
	kernel.Define("bitmap_bit_position(n)", "Where in its bitmap a number is.", "bitmap_bit_position(32769) => 0",
		kernel.On("long -> long", kernel.Map1(func(n int64) int64 { return max(n-1, -n) % bitmapBits }))),
	kernel.Define("bitmap_count(bitmap)", "How many bits are set.", "bitmap_count(X'0301') => 3",
		kernel.On("binary -> long", kernel.Map1(func(bitmap string) (n int64) {
			for i := range len(bitmap) {
				n += int64(bits.OnesCount8(bitmap[i]))
			}
			return n
		}))),
	define("bitmap_construct_agg(position)", "A bitmap of the positions.", "bitmap_count(bitmap_construct_agg(x))"+of+"3",
		kernel.On("long -> binary", combiningBits(0))),
	define("bitmap_or_agg(bitmap)", "The bits that any bitmap has.", "bitmap_count(bitmap_or_agg(b))"+ofBitmaps+"3",
		kernel.On("binary -> binary", combiningBits(0))),
	define("bitmap_and_agg(bitmap)", "The bits that all bitmaps have.", "bitmap_count(bitmap_and_agg(b))"+ofBitmaps+"1",
		kernel.On("binary -> binary", combiningBits(0xff))),
}

// bitmaps keeps the bits that differ from those of a group without rows, which makes AND an OR.
type bitmaps struct {
	c       *kernel.Call
	initial byte
	changed []byte
}

func combiningBits(initial byte) kernel.Maker {
	return accumulate(func(c *kernel.Call) kernel.Accumulator { return &bitmaps{c: c, initial: initial} })
}

func (a *bitmaps) Grow(groups int)                 { a.changed = grow(a.changed, groups*bitmapBytes) }
func (a *bitmaps) Size() int                       { return sizeOf(a.changed) }
func (a *bitmaps) group(g int32) []byte            { return a.changed[int(g)*bitmapBytes:][:bitmapBytes] }
func (a *bitmaps) Result() (*vector.Vector, error) { return a.State(), nil }

func (a *bitmaps) Update(groups []int32, args []*vector.Vector) error {
	if args[0].Type.Kind == types.KindBinary {
		return a.Merge(groups, args[0])
	}
	a.c.Begin(len(groups), args[0].Nulls)
	for i, position := range vector.Values[int64](args[0]) {
		switch {
		case !a.c.Visit(i):
		case position < 0 || position >= bitmapBits:
			a.c.Raise("INVALID_BITMAP_POSITION", "The position %d is not from 0 to %d. Use bitmap_bit_position.", position, bitmapBits-1)
		default:
			a.group(groups[i])[position/8] |= 1 << (position % 8)
		}
	}
	return a.c.Err()
}

func (a *bitmaps) Merge(groups []int32, states *vector.Vector) error {
	for i, other := range vector.Values[string](states) {
		changed := a.group(groups[i])
		for k := 0; k < bitmapBytes && !states.IsNull(i); k++ {
			if k < len(other) {
				changed[k] |= other[k] ^ a.initial
			} else {
				changed[k] |= a.initial
			}
		}
	}
	return nil
}

func (a *bitmaps) State() *vector.Vector {
	all, states := make([]byte, len(a.changed)), make([]string, len(a.changed)/bitmapBytes)
	for k, b := range a.changed {
		all[k] = b ^ a.initial
	}
	for g := range states {
		states[g] = vector.Freeze(all[g*bitmapBytes:][:bitmapBytes])
	}
	return vector.Of(types.Binary, states, nil)
}
