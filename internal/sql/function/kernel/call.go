package kernel

import (
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

const (
	// maxReservedBytes bounds what repeat, sequence and their kin make for one batch.
	maxReservedBytes = 1 << 30
	// maxMemos bounds the patterns or zones that one call keeps when they come from a column.
	maxMemos = 256
	// maxQuotedBytes bounds a value that is quoted in a message.
	maxQuotedBytes = 200
)

// Call is one call in a compiled expression, and the state of its kernel.
type Call struct {
	*Context
	Expr        *expr.Expr
	Type        *types.Type    // of the result
	Zone        *datetime.Zone // the session's
	Clock       *datetime.Zone // ClockOf the first timestamp among the arguments
	Checked     bool           // overflow is a failure and does not wrap around
	IgnoreNulls bool           // of an aggregate

	Args []*vector.Vector
	Rows int
	Row  int // the one being computed

	catalog  Catalog
	input    []expr.Column
	overload *Overload
	try      bool
	err      error
	nulls    []bool
	ownNulls bool
	length   int
	reserved int64
	scratch  []byte
	text     vector.Arena
	state    any
	memo     any
}

// ClockOf returns the zone in which values of a timestamp type show their wall-clock time.
func (c *Call) ClockOf(t *types.Type) *datetime.Zone {
	if t.Kind == types.KindTimestampNTZ {
		return datetime.UTC
	}
	return c.Zone
}

// Begin starts a loop over n rows, of which the given ones are null. The loop sets c.Row and ends with Nulls.
func (c *Call) Begin(n int, nulls []bool) { c.length, c.nulls, c.ownNulls = n, nulls, false }

// BeginArgs is Begin for the rows of the arguments, which are null where an argument is.
func (c *Call) BeginArgs() {
	var nulls []bool
	for i, arg := range c.Args {
		if !c.overload.param(i).seesNulls {
			nulls = vector.EitherNull(nulls, arg.Nulls)
		}
	}
	c.Begin(c.Rows, nulls)
}

// Visit makes row i the current one, and reports whether it needs computing.
func (c *Call) Visit(i int) bool {
	c.Row = i
	return c.nulls == nil || !c.nulls[i] && c.err == nil
}

// Nulls returns the rows that were null or have become so.
func (c *Call) Nulls() []bool { return c.nulls }

// Null makes the current row's result null.
func (c *Call) Null() {
	if !c.ownNulls {
		own := make([]bool, c.length)
		copy(own, c.nulls)
		c.nulls, c.ownNulls = own, true
	}
	c.nulls[c.Row] = true
}

// Lenient reports whether Fail gives null, so that a kernel can skip making a message.
func (c *Call) Lenient() bool { return c.try || !c.Checked }

// Fail fails the current row: an error in ANSI mode, and otherwise or under try_ a null.
func (c *Call) Fail(condition, format string, args ...any) {
	if c.Lenient() {
		c.Null()
		return
	}
	c.Raise(condition, format, args...)
}

// Raise fails the current row in any mode, except under try_.
func (c *Call) Raise(condition, format string, args ...any) {
	if c.Null(); !c.try && c.err == nil {
		c.err = sqlerr.New(condition, format, args...)
	}
}

// Abort fails the whole batch, even under try_.
func (c *Call) Abort(err error) {
	if c.Null(); c.err == nil {
		c.err = err
	}
}

// Overflow fails the current row because its result does not fit.
func (c *Call) Overflow(what string) {
	c.Raise("ARITHMETIC_OVERFLOW", "%s overflows in %s. Use a wider type, or a try_ function for a null.", what, c.Expr)
}

// Err returns the first error since the last call of it.
func (c *Call) Err() error {
	err := c.err
	if c.err = nil; err == nil {
		return nil
	}
	return sqlerr.At(err, c.Expr.Pos)
}

// Finish returns a result, or Err.
func (c *Call) Finish(v *vector.Vector) (*vector.Vector, error) {
	if c.err != nil {
		return nil, c.Err()
	}
	return v, nil
}

// Reserve reports whether the current row may make count things of a size, and fails if not.
func (c *Call) Reserve(count, size int64) bool {
	if count > 0 && size > (maxReservedBytes-c.reserved)/count {
		c.Abort(sqlerr.New("COLLECTION_SIZE_LIMIT_EXCEEDED.FUNCTION",
			"%s would make more than %d MiB for one batch of rows. Ask for smaller values.", c.Expr.Name, maxReservedBytes>>20))
		return false
	}
	c.reserved += max(count, 0) * size
	return true
}

// Buffer returns an empty buffer to append to and then Keep.
func (c *Call) Buffer() []byte { return c.scratch[:0] }

// Keep returns text as a string, and takes it over as the next Buffer.
func (c *Call) Keep(text []byte) string {
	c.scratch = text
	return c.text.Copy(text)
}

// Arg returns argument k of the current row.
func Arg[T vector.Element](c *Call, k int) T { return vector.Values[T](c.Args[k])[c.Row] }

// IsNull reports whether argument k of the current row is null.
func (c *Call) IsNull(k int) bool { return c.Args[k].IsNull(c.Row) }

// Span returns the rows of its children that argument k, an array or map, owns in the current row.
func (c *Call) Span(k int) (from, to int) { return c.Args[k].Span(c.Row) }

// Elements returns the elements of argument k, an array, or the keys of a map.
func (c *Call) Elements(k int) *vector.Vector { return c.Args[k].Children[0] }

// State returns a value that lasts as long as the call, at first zero. A call has one.
func State[T any](c *Call) *T {
	if c.state == nil {
		c.state = new(T)
	}
	return c.state.(*T)
}

type memo[T any] struct {
	key   string
	value T
	known map[string]T
}

// Memo returns what prepare makes of a pattern or a name, without preparing it for each row. An error aborts.
func Memo[T any](c *Call, key string, prepare func(string) (T, error)) (T, bool) {
	if c.memo == nil {
		c.memo = &memo[T]{}
	}
	m := c.memo.(*memo[T])
	if m.known != nil && m.key == key {
		return m.value, true
	}
	value, ok := m.known[key]
	if !ok {
		var err error
		key = strings.Clone(key)
		if value, err = prepare(key); err != nil {
			c.Abort(err)
			return value, false
		}
		if m.known == nil || len(m.known) == maxMemos {
			m.known = map[string]T{}
		}
		m.known[key] = value
	}
	m.key, m.value = key, value
	return value, true
}

// Quote shows a user's value in a message.
func Quote(text string) string {
	if len(text) > maxQuotedBytes {
		text = strings.ToValidUTF8(text[:maxQuotedBytes], "") + "..."
	}
	return String(text).String()
}

// Sequence returns the rows from 0 to n.
func Sequence(n int) []int32 {
	rows := make([]int32, n)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}

// Compact returns arrays or maps whose children hold just the entries of the rows that are not null.
func Compact(v *vector.Vector) *vector.Vector {
	if v.Offsets[0] == 0 && int(v.Offsets[v.Len()]) == v.Children[0].Len() && !slices.Contains(v.Nulls, true) {
		return v
	}
	return v.Take(Sequence(v.Len()))
}

// ZeroIndex fails, even under try_, for an index that counts from 1.
func (c *Call) ZeroIndex() {
	c.Abort(sqlerr.New("INVALID_INDEX_OF_ZERO", "The index in %s is 0. The first is 1, and the last -1.", c.Expr))
}

// Alloc returns n bytes to fill and then freeze.
func (c *Call) Alloc(n int) []byte { return c.text.Alloc(n) }
