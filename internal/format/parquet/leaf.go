package parquet

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// julianEpoch is the Julian day of 1970-01-01, from which INT96 counts.
const julianEpoch = 2440588

var errShort = errors.New("a column ends before its rows do")

// decodeFunc fills up to len(definitions) levels, and returns how many, with the values that are not null.
type decodeFunc func(definitions, repetitions []int16) (int, *vector.Vector, error)

// leaf reads one of a file's columns, some whole rows at a time.
type leaf struct {
	*field
	convert convertFunc
	decode  decodeFunc

	// The rows that advance has passed.
	definitions, repetitions []int16
	values                   *vector.Vector

	// In a list, a row's end shows only in the levels after it, which are kept here.
	aheadDefinitions, aheadRepetitions []int16
	aheadValues                        *vector.Vector
}

func (l *leaf) start(group *file.RowGroupReader) error {
	chunk, err := group.Column(l.column)
	if err != nil {
		return err
	}
	switch r := chunk.(type) {
	case *file.BooleanColumnChunkReader:
		l.decode = decodeFixed(types.Boolean, r.ReadBatch)
	case *file.Int32ColumnChunkReader:
		l.decode = decodeFixed(types.Int, r.ReadBatch)
	case *file.Int64ColumnChunkReader:
		l.decode = decodeFixed(types.Long, r.ReadBatch)
	case *file.Float32ColumnChunkReader:
		l.decode = decodeFixed(types.Float, r.ReadBatch)
	case *file.Float64ColumnChunkReader:
		l.decode = decodeFixed(types.Double, r.ReadBatch)
	case *file.Int96ColumnChunkReader:
		l.decode = decodeInt96(r)
	case *file.ByteArrayColumnChunkReader:
		l.decode = decodeBytes(r.ReadBatchInPage)
	case *file.FixedLenByteArrayColumnChunkReader:
		l.decode = decodeBytes(r.ReadBatch)
	}
	decode := l.decode
	l.decode = func(definitions, repetitions []int16) (int, *vector.Vector, error) {
		n, values, err := decode(definitions, repetitions)
		if err = cmp.Or(err, chunk.Err()); err == nil {
			values, err = l.convert(values)
		}
		return n, values, err
	}
	l.aheadDefinitions, l.aheadRepetitions, l.aheadValues = nil, nil, nil
	return nil
}

func (l *leaf) advance(rows int) (err error) {
	if l.repeat > 0 {
		return l.advanceInList(rows)
	}
	if cap(l.definitions) < rows {
		l.definitions, l.repetitions = make([]int16, rows), make([]int16, rows)
	}
	l.definitions, l.repetitions = l.definitions[:rows], l.repetitions[:rows]
	n, values, err := l.decode(l.definitions, l.repetitions)
	if l.values = values; err == nil && n < rows {
		return errShort
	}
	return err
}

func (l *leaf) advanceInList(rows int) error {
	definitions, repetitions := append(l.definitions[:0], l.aheadDefinitions...), append(l.repetitions[:0], l.aheadRepetitions...)
	var parts []*vector.Vector
	if l.aheadValues != nil {
		parts = append(parts, l.aheadValues)
	}
	end, values, started := 0, 0, 0
	for ; ; end++ {
		if end == len(definitions) {
			definitions, repetitions = slices.Grow(definitions, vector.BatchRows), slices.Grow(repetitions, vector.BatchRows)
			n, part, err := l.decode(definitions[end:end+vector.BatchRows], repetitions[end:end+vector.BatchRows])
			if err != nil {
				return err
			}
			if definitions, repetitions, parts = definitions[:end+n], repetitions[:end+n], append(parts, part); n == 0 {
				break
			}
		}
		if repetitions[end] == 0 {
			if started++; started > rows {
				break
			}
		}
		if definitions[end] == l.present {
			values++
		}
	}
	if started < rows {
		return errShort
	}
	all := vector.Concat(parts...)
	l.definitions, l.repetitions, l.values = definitions[:end], repetitions[:end], all.Slice(0, values)
	l.aheadDefinitions, l.aheadRepetitions, l.aheadValues = definitions[end:], repetitions[end:], all.Slice(values, all.Len())
	return nil
}

type readFunc[T any] func(levels int64, values []T, definitions, repetitions []int16) (int64, int, error)

func decodeFixed[T vector.Element](t *types.Type, read readFunc[T]) decodeFunc {
	return func(definitions, repetitions []int16) (int, *vector.Vector, error) {
		values := make([]T, len(definitions))
		levels, n, err := read(int64(len(values)), values, definitions, repetitions)
		return int(levels), vector.Of(t, values[:n], nil), err
	}
}

func decodeInt96(r *file.Int96ColumnChunkReader) decodeFunc {
	return decodeFixed(types.Long, func(levels int64, micros []int64, definitions, repetitions []int16) (int64, int, error) {
		stored := make([]parquet.Int96, levels)
		levels, n, err := r.ReadBatch(levels, stored, definitions, repetitions)
		for i, value := range stored[:n] {
			day, nanos := int32(binary.LittleEndian.Uint32(value[8:])), int64(binary.LittleEndian.Uint64(value[:]))
			micros[i] = (int64(day)-julianEpoch)*datetime.Day + nanos/1000
		}
		return levels, n, err
	})
}

// decodeBytes copies each page's values into one allocation, before the next page takes their place.
func decodeBytes[T ~[]byte](read readFunc[T]) decodeFunc {
	var views []T
	return func(definitions, repetitions []int16) (int, *vector.Vector, error) {
		views = slices.Grow(views[:0], len(definitions))[:len(definitions)]
		values, filled := make([]string, 0, len(definitions)), 0
		for filled < len(definitions) {
			levels, n, err := read(int64(len(definitions)-filled), views, definitions[filled:], repetitions[filled:])
			if err != nil {
				return 0, nil, err
			}
			if levels == 0 {
				break
			}
			filled, values = filled+int(levels), appendCopies(values, views[:n])
		}
		return filled, vector.Of(types.Binary, values, nil), nil
	}
}

func appendCopies[T ~[]byte](values []string, views []T) []string {
	size := 0
	for _, view := range views {
		size += len(view)
	}
	text := make([]byte, size)
	for _, view := range views {
		n := copy(text, view)
		values, text = append(values, vector.Freeze(text[:n])), text[n:]
	}
	return values
}
