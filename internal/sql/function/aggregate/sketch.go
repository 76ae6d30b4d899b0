package aggregate

import (
	"math"
	"math/bits"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/encoding"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// The bounds of the bits that pick a register. At the upper one a group takes a mebibyte.
const minIndexBits, maxIndexBits = 4, 20

var sketchFuncs = []*kernel.Func{
	define("approx_count_distinct(x[, error])", "About how many distinct values there are, by HyperLogLog with a relative error of 0.05 by default.",
		"approx_count_distinct(s)"+of+"3",
		kernel.On("any, double!? -> long", accumulate(func(c *kernel.Call) kernel.Accumulator { return &sketch{indexBits: indexBits(c.Expr.Args)} })).Then(func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
			if n := indexBits(a); n < minIndexBits || n > maxIndexBits {
				return b.Mismatch("VALUE_OUT_OF_RANGE", "the error must be from 0.0011 to 0.39")
			}
			return b.Same(a)
		})),
}

func indexBits(args []*expr.Expr) int {
	relativeError := 0.05
	if len(args) > 1 {
		relativeError, _ = args[1].Value.(float64)
	}
	return int(math.Ceil(2 * math.Log2(1.106/relativeError)))
}

// sketch is a HyperLogLog for each group, with a byte for each register.
type sketch struct {
	indexBits int
	registers []byte
}

func (a *sketch) Grow(groups int)    { a.registers = grow(a.registers, groups<<a.indexBits) }
func (a *sketch) Size() int          { return sizeOf(a.registers) }
func (a *sketch) group(g int) []byte { return a.registers[g<<a.indexBits:][:1<<a.indexBits] }

func (a *sketch) Update(groups []int32, args []*vector.Vector) error {
	hasher := encoding.Hasher{Mix: encoding.XXHash}
	for i, g := range groups {
		if !args[0].IsNull(i) {
			hash := hasher.Value(args[0], i, encoding.Seed)
			register := &a.group(int(g))[hash>>(64-a.indexBits)]
			*register = max(*register, byte(bits.LeadingZeros64(hash<<a.indexBits|1<<(a.indexBits-1))+1))
		}
	}
	return nil
}

func (a *sketch) Merge(groups []int32, states *vector.Vector) error {
	for i, other := range vector.Values[string](states) {
		registers := a.group(int(groups[i]))
		for k := 0; k < min(len(other), len(registers)) && !states.IsNull(i); k++ {
			registers[k] = max(registers[k], other[k])
		}
	}
	return nil
}

func (a *sketch) State() *vector.Vector {
	states := make([]string, len(a.registers)>>a.indexBits)
	for g := range states {
		states[g] = vector.Freeze(a.group(g))
	}
	return vector.Of(types.Binary, states, nil)
}

func (a *sketch) Result() (*vector.Vector, error) {
	counts, m := make([]int64, len(a.registers)>>a.indexBits), float64(int(1)<<a.indexBits)
	for g := range counts {
		var sum, empty float64
		for _, register := range a.group(g) {
			if sum += math.Ldexp(1, -int(register)); register == 0 {
				empty++
			}
		}
		estimate := 0.7213 / (1 + 1.079/m) * m * m / sum
		if empty > 0 && estimate <= 2.5*m { // few values: count the empty registers instead
			estimate = m * math.Log(m/empty)
		}
		counts[g] = int64(math.Round(estimate))
	}
	return vector.Of(types.Long, counts, nil), nil
}
