package parquet

import (
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// emitFunc takes one leaf's levels, and its values that are not null.
type emitFunc func(column int, values *vector.Vector, definitions, repetitions []int16) error

// shredder takes nested vectors apart into Parquet's leaves, laid out as by nodeOf.
type shredder struct {
	column int
	emit   emitFunc
	ones   []int16
}

// entries is a leaf's levels as far as they are known at a field above it.
type entries struct {
	rows                     []int32 // of the field's vector, or -1 where something above it is null or empty
	definitions, repetitions []int16
	repeat                   int16
}

func (s *shredder) shred(batch *vector.Batch, emit emitFunc) error {
	s.column, s.emit = 0, emit
	if len(s.ones) < batch.Rows {
		s.ones = slices.Repeat([]int16{1}, batch.Rows)
	}
	var top entries
	for _, v := range batch.Columns {
		var err error
		if v.Type.Kind < types.KindVariant && !slices.Contains(v.Nulls, true) {
			err = s.leaf(v, s.ones[:batch.Rows], nil)
		} else {
			for row := len(top.rows); row < batch.Rows; row++ {
				top.add(int32(row), 0, 0)
			}
			err = s.field(v, top, true)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *entries) add(row int32, defined, repeated int16) {
	e.rows, e.definitions, e.repetitions = append(e.rows, row), append(e.definitions, defined), append(e.repetitions, repeated)
}

func (s *shredder) leaf(values *vector.Vector, definitions, repetitions []int16) error {
	s.column++
	return s.emit(s.column-1, values, definitions, repetitions)
}

func (s *shredder) field(v *vector.Vector, e entries, optional bool) error {
	if optional {
		e.rows, e.definitions = slices.Clone(e.rows), slices.Clone(e.definitions)
		for i, row := range e.rows {
			if row >= 0 && !v.IsNull(int(row)) {
				e.definitions[i]++
			} else {
				e.rows[i] = -1
			}
		}
	}
	kind := v.Type.Kind
	switch kind {
	case types.KindArray, types.KindMap:
		e = e.inside(v)
	case types.KindVariant:
		v = splitVariants(v)
	case types.KindStruct:
	default:
		return s.leaf(v.Take(slices.DeleteFunc(slices.Clone(e.rows), func(row int32) bool { return row < 0 })), e.definitions, e.repetitions)
	}
	for i, child := range v.Children {
		if err := s.field(child, e, kind != types.KindVariant && (kind != types.KindMap || i > 0)); err != nil {
			return err
		}
	}
	return nil
}

// inside returns an entry for each element of the lists, and one for each list without any.
func (e entries) inside(lists *vector.Vector) entries {
	inner := entries{repeat: e.repeat + 1}
	for i, row := range e.rows {
		from, to, repeated := 0, 0, e.repetitions[i]
		if row >= 0 {
			from, to = lists.Span(int(row))
		}
		if from == to {
			inner.add(-1, e.definitions[i], repeated)
		}
		for ; from < to; from, repeated = from+1, inner.repeat {
			inner.add(int32(from), e.definitions[i]+1, repeated)
		}
	}
	return inner
}

// encoder hands values to the library in its types, through buffers that it reuses.
type encoder struct {
	ints  []int32
	longs []int64
	texts []parquet.ByteArray
	fixed []parquet.FixedLenByteArray
}

func (e *encoder) encode(chunk file.ColumnChunkWriter, values *vector.Vector, definitions, repetitions []int16) (err error) {
	switch w := chunk.(type) {
	case *file.BooleanColumnChunkWriter:
		_, err = w.WriteBatch(vector.Values[bool](values), definitions, repetitions)
	case *file.Int32ColumnChunkWriter:
		_, err = w.WriteBatch(integers(&e.ints, values), definitions, repetitions)
	case *file.Int64ColumnChunkWriter:
		_, err = w.WriteBatch(integers(&e.longs, values), definitions, repetitions)
	case *file.Float32ColumnChunkWriter:
		_, err = w.WriteBatch(vector.Values[float32](values), definitions, repetitions)
	case *file.Float64ColumnChunkWriter:
		_, err = w.WriteBatch(vector.Values[float64](values), definitions, repetitions)
	case *file.ByteArrayColumnChunkWriter:
		e.texts = e.texts[:0]
		for _, text := range vector.Values[string](values) {
			if text == "" {
				e.texts = append(e.texts, parquet.ByteArray{}) // the statistics would pass over nil
			} else {
				e.texts = append(e.texts, vector.Bytes(text))
			}
		}
		_, err = w.WriteBatch(e.texts, definitions, repetitions)
	case *file.FixedLenByteArrayColumnChunkWriter:
		_, err = w.WriteBatch(e.decimals(values, w.Descr().TypeLength()), definitions, repetitions)
	}
	return err
}

func integers[T int32 | int64](buffer *[]T, values *vector.Vector) []T {
	out := (*buffer)[:0]
	switch data := values.Data().(type) {
	case []T:
		return data
	case []int8:
		for _, v := range data {
			out = append(out, T(v))
		}
	case []int16:
		for _, v := range data {
			out = append(out, T(v))
		}
	case []decimal.Int128:
		for _, v := range data {
			out = append(out, T(v.Int64()))
		}
	}
	*buffer = out
	return out
}

// decimals makes new bytes each time, as the library's statistics may keep them.
func (e *encoder) decimals(values *vector.Vector, length int) []parquet.FixedLenByteArray {
	e.fixed = e.fixed[:0]
	data := make([]byte, 0, 16*values.Len())
	for _, v := range vector.Values[decimal.Int128](values) {
		data = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(data, uint64(v.Hi)), v.Lo)
		e.fixed = append(e.fixed, data[len(data)-length:len(data):len(data)])
	}
	return e.fixed
}
