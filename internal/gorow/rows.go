package gorow

import (
	"reflect"

	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Values converts between a column and values of T.
type Values[T any] struct {
	Type  *types.Type
	codec Codec
}

// ValuesOf returns the converter for T's own SQL type.
func ValuesOf[T any](name string) (Values[T], error) {
	t, err := TypeOf(reflect.TypeFor[T]())
	if err != nil {
		return Values[T]{}, err
	}
	return ValuesFrom[T](name, t)
}

// ValuesFrom returns a converter that reads a column of any type that suits T.
func ValuesFrom[T any](name string, t *types.Type) (Values[T], error) {
	codec, err := Bind(name, t, reflect.TypeFor[T]())
	return Values[T]{t, codec}, err
}

// Read sets *to from a row.
func (c Values[T]) Read(v *vector.Vector, row int, to *T) error {
	return c.codec.Read(v, row, reflect.ValueOf(to).Elem())
}

// Write appends *from.
func (c Values[T]) Write(b *vector.Builder, from *T) error {
	return c.codec.Write(b, reflect.ValueOf(from).Elem())
}

// Vector returns values as a column.
func (c Values[T]) Vector(values []T) (*vector.Vector, error) {
	b := vector.NewBuilder(c.Type, len(values))
	for i := range values {
		if err := c.Write(b, &values[i]); err != nil {
			return nil, err
		}
	}
	return b.Finish(), nil
}

// Rows converts between batches and values of T: a struct or a map[string]any for whole rows, or any type for a single column.
type Rows[T any] struct {
	Schema []types.Field
	values Values[T]
	whole  bool
}

// RowsOf returns the converter for T's own columns. A T without fields is the column "value".
func RowsOf[T any]() (Rows[T], error) {
	values, err := ValuesOf[T]("the row")
	if err != nil || !IsRow(reflect.TypeFor[T]()) {
		return Rows[T]{[]types.Field{{Name: "value", Type: values.Type}}, values, false}, err
	}
	return Rows[T]{values.Type.Fields, values, true}, nil
}

// RowsFrom returns a converter that reads rows of a schema.
func RowsFrom[T any](schema []types.Field) (Rows[T], error) {
	values, err := ValuesFrom[T]("the row", types.Struct(schema...))
	if err != nil && len(schema) == 1 && (schema[0].Type.Kind == types.KindStruct || !IsRow(reflect.TypeFor[T]())) {
		values, err = ValuesFrom[T](schema[0].Name, schema[0].Type)
		return Rows[T]{schema, values, false}, err
	}
	return Rows[T]{schema, values, true}, err
}

// Read returns all rows of some batches.
func (c Rows[T]) Read(batches ...*vector.Batch) (rows []T, err error) {
	for _, b := range batches {
		column := vector.OfStruct(c.values.Type, b.Rows, b.Columns, nil)
		if !c.whole {
			column = b.Columns[0]
		}
		start := len(rows)
		rows = append(rows, make([]T, b.Rows)...)
		for i := range b.Rows {
			if err := c.values.Read(column, i, &rows[start+i]); err != nil {
				return nil, err
			}
		}
	}
	return rows, nil
}

// Batch returns rows as a batch.
func (c Rows[T]) Batch(rows []T) (*vector.Batch, error) {
	column, err := c.values.Vector(rows)
	if err != nil {
		return nil, err
	}
	if c.whole {
		return &vector.Batch{Rows: len(rows), Columns: column.Children}, nil
	}
	return &vector.Batch{Rows: len(rows), Columns: []*vector.Vector{column}}, nil
}
