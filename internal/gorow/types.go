// Package gorow moves values between vectors and a program's own Go types.
//
// Invariant: whether a Go type suits a SQL type is settled once, by Bind. After that a row can
// fail only for its own value: a null where Go has none, or a number that does not fit.
package gorow

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/gnista-io/gnista/internal/sql/parser"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// maxDepth also ends a type that contains itself.
const maxDepth = 64

var (
	timeType     = reflect.TypeFor[time.Time]()
	durationType = reflect.TypeFor[time.Duration]()
)

var kindTypes = map[reflect.Kind]*types.Type{
	reflect.Bool: types.Boolean, reflect.Int8: types.Byte, reflect.Int16: types.Short, reflect.Int32: types.Int,
	reflect.Int64: types.Long, reflect.Int: types.Long, reflect.Float32: types.Float, reflect.Float64: types.Double,
	reflect.String: types.String,
}

// TypeOf returns the SQL type that a Go type stands for.
func TypeOf(g reflect.Type) (*types.Type, error) { return typeOf(g, 0) }

func typeOf(g reflect.Type, depth int) (*types.Type, error) {
	switch {
	case depth > maxDepth:
		return nil, fmt.Errorf("the Go type %v contains itself, or nests more than %d deep", g, maxDepth)
	case g == timeType:
		return types.Timestamp, nil
	case g == durationType:
		return types.DayTime, nil
	case isBytes(g):
		return types.Binary, nil
	case kindTypes[g.Kind()] != nil:
		return kindTypes[g.Kind()], nil
	}
	switch g.Kind() {
	case reflect.Pointer:
		return typeOf(g.Elem(), depth+1)
	case reflect.Slice:
		elem, err := typeOf(g.Elem(), depth+1)
		return types.Array(elem), err
	case reflect.Map:
		key, keyErr := typeOf(g.Key(), depth+1)
		value, err := typeOf(g.Elem(), depth+1)
		return types.Map(key, value), cmp.Or(keyErr, err)
	case reflect.Struct:
		return structOf(g, depth)
	}
	return nil, fmt.Errorf("the Go type %v has no SQL type: use bool, a signed integer, a float, string, []byte, "+
		"time.Time, time.Duration, or a pointer, slice, map or struct of those", g)
}

func isBytes(g reflect.Type) bool {
	return g.Kind() == reflect.Slice && g.Elem().Kind() == reflect.Uint8
}

// IsRow reports whether a Go type has fields, which stand for columns.
func IsRow(g reflect.Type) bool { return g.Kind() == reflect.Struct && g != timeType }

// field is an exported field with what its tag, `gnista:"name,TYPE"`, says.
type field struct {
	reflect.StructField
	column, sqlType string
}

func fieldsOf(g reflect.Type) (fields []field) {
	for i := range g.NumField() {
		f := g.Field(i)
		column, sqlType, _ := strings.Cut(f.Tag.Get("gnista"), ",")
		if f.IsExported() && column != "-" {
			fields = append(fields, field{f, cmp.Or(column, f.Name), sqlType})
		}
	}
	return fields
}

func structOf(g reflect.Type, depth int) (t *types.Type, err error) {
	t = types.Struct()
	for _, f := range fieldsOf(g) {
		column := types.Field{Name: f.column}
		if f.sqlType != "" {
			column.Type, err = parser.Type(f.sqlType)
		} else {
			column.Type, err = typeOf(f.Type, depth+1)
		}
		if err != nil {
			return nil, fmt.Errorf("%s.%s: %w", g.Name(), f.Name, err)
		}
		t.Fields = append(t.Fields, column)
	}
	if len(t.Fields) == 0 && g.NumField() > 0 {
		return nil, fmt.Errorf("the Go type %v has no exported field, so nothing of it would be kept: begin its fields' names with capitals", g)
	}
	return t, nil
}
