package numeric

import (
	"encoding/binary"
	"math"
	"math/rand/v2"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/function/murmur"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

var randomFuncs = []*kernel.Func{
	kernel.Define("rand|random([seed])", "A random number from 0 up to 1.", "rand(0) => 0.7604953758285915",
		kernel.On("long!? -> double", kernel.Row(func(c *kernel.Call) float64 { return generator(c, 0).uniform() }).Safe()).Then(seeded)).Varying(kernel.PerRow),
	kernel.Define("randn([seed])", "A random number from the standard normal distribution.", "round(randn(0), 6) => 1.603499",
		kernel.On("long!? -> double", kernel.Row(func(c *kernel.Call) float64 { return generator(c, 0).normal() }).Safe()).Then(seeded)).Varying(kernel.PerRow),
	kernel.Define("uniform(low, high[, seed])", "A random number from low up to high, of their type.", "uniform(10, 20, 0) => 17",
		kernel.Rewrite("numeric!, numeric!, long!?", func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
			t, low := b.Unify(a[:2], 0, 1), b.Cast(a[0], types.Double)
			return b.Cast(b.Call("+", low, b.Call("*", b.Call("-", b.Cast(a[1], types.Double), low), b.Call("rand", a[2:]...))), t)
		})),
	kernel.Define("randstr(length[, seed])", "Random letters and digits.", "length(randstr(3)) => 3",
		kernel.On("int!, long!? -> string", kernel.Row1(randomText)).Then(seeded)).Varying(kernel.PerRow),
	kernel.Define("shuffle(array[, seed])", "The elements in random order.", "sort_array(shuffle(array(2, 1))) => [1, 2]",
		kernel.On("array<E>, long!? -> $0", kernel.Build(shuffle).Safe()).Then(seeded)).Varying(kernel.PerRow),
	kernel.Define("uuid([seed])", "A random UUID.", "length(uuid()) => 36",
		kernel.On("long!? -> string", kernel.Row(randomUUID).Safe()).Then(seeded)).Varying(kernel.PerRow),
	kernel.Define("monotonically_increasing_id()", "A number that grows from row to row of a task, and that no other task of the stage gives.",
		"monotonically_increasing_id() => 0",
		kernel.On("-> long", kernel.Row(func(c *kernel.Call) int64 { n := kernel.State[int64](c); *n++; return int64(c.Partition)<<33 + *n - 1 }).Safe())).Varying(kernel.PerRow),
	kernel.Define("spark_partition_id()", "The number of the task that computes the row.", "spark_partition_id() => 0",
		kernel.On("-> int", kernel.Row(func(c *kernel.Call) int32 { return int32(c.Partition) }).Safe())).Varying(kernel.PerRow),
}

// seeded makes a null seed zero.
func seeded(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	if n := len(a) - 1; n >= 0 && a[n].Type.Kind == types.KindLong && a[n].Value == nil {
		a[n] = expr.Literal(types.Long, int64(0))
	}
	return b.Same(a)
}

// seedOf returns the task's seed, from argument k if there is one. As in Spark, each batch of a stream draws anew.
func seedOf(c *kernel.Call, k int) int64 {
	if k >= len(c.Args) {
		return rand.Int64()
	}
	seed := kernel.Arg[int64](c, k)
	if c.Streaming {
		seed = rand.New(rand.NewPCG(uint64(seed), uint64(c.Now+c.Batch))).Int64()
	}
	return seed + int64(c.Partition)
}

// xorshift gives the numbers that Spark gives for the same seed and partition.
type xorshift struct {
	state    uint64
	spare    float64
	hasSpare bool
}

// generator returns the call's generator, seeded by argument k if there is one.
func generator(c *kernel.Call, k int) *xorshift {
	g := kernel.State[xorshift](c)
	if g.state == 0 {
		text := string(binary.BigEndian.AppendUint64(nil, uint64(seedOf(c, k))))
		low := murmur.Bytes(text, 0x3c074a61)
		g.state = uint64(murmur.Bytes(text, low))<<32 | uint64(low)
	}
	return g
}

func (g *xorshift) bits(n int) uint64 {
	g.state ^= g.state << 21
	g.state ^= g.state >> 35
	g.state ^= g.state << 4
	return g.state & (1<<n - 1)
}

func (g *xorshift) uniform() float64 {
	high := g.bits(26)
	return float64(high<<27+g.bits(27)) / (1 << 53)
}

// normal uses the polar method, which makes two numbers at a time.
func (g *xorshift) normal() float64 {
	if g.hasSpare = !g.hasSpare; !g.hasSpare {
		return g.spare
	}
	for {
		x, y := 2*g.uniform()-1, 2*g.uniform()-1
		if s := x*x + y*y; s < 1 && s != 0 {
			factor := math.Sqrt(-2 * math.Log(s) / s)
			g.spare = y * factor
			return x * factor
		}
	}
}

func randomText(c *kernel.Call, length int32) string {
	const alphabet = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	if length < 0 {
		c.Raise("INVALID_PARAMETER_VALUE.LENGTH", "The length of randstr must not be negative.")
	}
	if !c.Reserve(int64(length), 1) {
		return ""
	}
	out, g := c.Buffer(), generator(c, 1)
	for range length {
		n := int32(g.bits(32)) % int32(len(alphabet))
		out = append(out, alphabet[max(n, -n)])
	}
	return c.Keep(out)
}

func shuffle(c *kernel.Call, out *vector.Builder) {
	from, to := c.Span(0)
	order := make([]int, to-from)
	for i := range order {
		j := twisterOf(c, 1).below(int32(i + 1))
		order[i] = order[j]
		order[j] = i
	}
	for _, i := range order {
		out.Children[0].AppendRow(c.Elements(0), from+i)
	}
}
