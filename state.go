package gnista

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gnista-io/gnista/internal/gorow"
	"github.com/gnista-io/gnista/internal/rowcodec"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/usercode"
	"github.com/gnista-io/gnista/internal/vector"
)

// StateVariable is a [ValueState], a [ListState] or a [MapState]. One variable serves all keys: its
// methods take the Group. Only the exported fields of its type are kept, and neither its type nor
// its TTL may change while a checkpoint holds it. With a TTL that is not zero, each value, element
// or entry is forgotten that long after it was last written, by the time of the batches.
type StateVariable interface{ declared() *variable }

type variable struct {
	spec plan.StateVariable
	err  error
}

// stored is a variable whose entries are values of T.
type stored[T any] struct {
	*variable
	values gorow.Values[T]
}

func newStored[T any](name, shape string, ttl time.Duration) stored[T] {
	values, err := gorow.ValuesOf[T](name)
	if ttl < 0 {
		err = errors.New("a TTL cannot be negative")
	}
	return stored[T]{&variable{plan.StateVariable{Name: name, Shape: shape, Type: values.Type, TTL: ttl.Microseconds()}, err}, values}
}

func (v *variable) declared() *variable { return v }

func (v *variable) entries(g *Group) *map[string]*usercode.Entry {
	i, listed := g.variables[v]
	if !listed {
		g.fail(fmt.Errorf("the variable %s is not listed in the Processor's State", v.spec.Name))
		return new(map[string]*usercode.Entry)
	}
	return &g.state.Variables[i]
}

// keys returns those of the entries that are present, in order.
func (v *variable) keys(g *Group) []string {
	entries := *v.entries(g)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(entries)), func(key string) bool { return !entries[key].Present })
}

// Clear removes all that the variable holds for the key.
func (v *variable) Clear(g *Group) {
	for _, key := range v.keys(g) {
		usercode.Set(v.entries(g), key, nil, false)
	}
}

func (s stored[T]) get(g *Group, key string) (value T, ok bool) {
	if e := (*s.entries(g))[key]; e != nil && e.Present {
		return decodeState(g, s.values, e.Value), true
	}
	return value, false
}

func (s stored[T]) set(g *Group, key string, value T) {
	usercode.Set(s.entries(g), key, encodeState(g, s.values, value, rowcodec.AppendExact), true)
}

func encodeState[T any](g *Group, codec gorow.Values[T], value T, encode func([]byte, *vector.Vector, int) []byte) []byte {
	column, err := codec.Vector([]T{value})
	if g.fail(err); err != nil {
		return nil
	}
	return encode(nil, column, 0)
}

func decodeState[T any](g *Group, codec gorow.Values[T], data []byte) (value T) {
	b := vector.NewBuilder(codec.Type, 1)
	_, err := rowcodec.Decode(b, data)
	if err == nil {
		err = codec.Read(b.Finish(), 0, &value)
	}
	g.fail(err)
	return value
}

// ValueState is one value for each key.
type ValueState[T any] struct{ stored[T] }

// NewValueState returns a variable for a Processor's State.
func NewValueState[T any](name string, ttl time.Duration) *ValueState[T] {
	return &ValueState[T]{newStored[T](name, "value", ttl)}
}

// Get returns a copy of the value, if there is one.
func (s *ValueState[T]) Get(g *Group) (value T, ok bool) { return s.get(g, "") }

// Set keeps a copy of value.
func (s *ValueState[T]) Set(g *Group, value T) { s.set(g, "", value) }

// ListState is a list for each key. Appending writes only what is new.
type ListState[T any] struct{ stored[T] }

// NewListState returns a variable for a Processor's State.
func NewListState[T any](name string, ttl time.Duration) *ListState[T] {
	return &ListState[T]{newStored[T](name, "list", ttl)}
}

// Get returns a copy of the list.
func (s *ListState[T]) Get(g *Group) (values []T) {
	for _, key := range s.keys(g) {
		value, _ := s.get(g, key)
		values = append(values, value)
	}
	return values
}

// Append adds values at the end.
func (s *ListState[T]) Append(g *Group, values ...T) {
	var next uint64
	for key := range *s.entries(g) {
		next = max(next, binary.BigEndian.Uint64([]byte(key))+1)
	}
	for i, value := range values {
		s.set(g, string(binary.BigEndian.AppendUint64(nil, next+uint64(i))), value)
	}
}

// Set replaces the list.
func (s *ListState[T]) Set(g *Group, values []T) {
	s.Clear(g)
	s.Append(g, values...)
}

// MapState is a map for each key. A change writes only that entry.
type MapState[K, V any] struct {
	stored[V]
	keyCodec gorow.Values[K]
}

// NewMapState returns a variable for a Processor's State.
func NewMapState[K, V any](name string, ttl time.Duration) *MapState[K, V] {
	keys, err := gorow.ValuesOf[K]("a key of " + name)
	s := &MapState[K, V]{newStored[V](name, "map", ttl), keys}
	if s.err = cmp.Or(s.err, err); err == nil {
		s.spec.Shape += " by " + keys.Type.SQL()
	}
	return s
}

func (s *MapState[K, V]) encode(g *Group, key K) string {
	return string(encodeState(g, s.keyCodec, key, rowcodec.AppendKey))
}

// Get returns a copy of an entry's value, if there is one.
func (s *MapState[K, V]) Get(g *Group, key K) (value V, ok bool) { return s.get(g, s.encode(g, key)) }

// Set keeps a copy of an entry.
func (s *MapState[K, V]) Set(g *Group, key K, value V) { s.set(g, s.encode(g, key), value) }

// Delete removes an entry.
func (s *MapState[K, V]) Delete(g *Group, key K) {
	usercode.Set(s.entries(g), s.encode(g, key), nil, false)
}

// Keys returns the map's keys, in order.
func (s *MapState[K, V]) Keys(g *Group) (keys []K) {
	for _, key := range s.keys(g) {
		keys = append(keys, decodeState(g, s.keyCodec, []byte(key)))
	}
	return keys
}
