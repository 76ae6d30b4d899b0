package gorow

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Codec converts between one SQL type and one Go type. Only a Go type's own SQL type can be written.
type Codec struct {
	Read  func(v *vector.Vector, row int, to reflect.Value) error
	Write func(b *vector.Builder, from reflect.Value) error
}

// Nullable reports whether a Go type has a value for null.
func Nullable(g reflect.Type) bool {
	return slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface}, g.Kind())
}

// Bind returns the codec between a column, which name stands for in errors, and a Go type.
func Bind(name string, t *types.Type, g reflect.Type) (Codec, error) {
	present, err := bindPresent(name, t, g)
	if err != nil {
		return Codec{}, err
	}
	nullable := Nullable(g)
	return Codec{
		Read: func(v *vector.Vector, row int, to reflect.Value) error {
			if !v.IsNull(row) {
				return present.Read(v, row, to)
			}
			if to.SetZero(); !nullable {
				return fmt.Errorf("%s is null, which the Go type %v cannot hold: use *%[2]v, or filter the nulls out", name, g)
			}
			return nil
		},
		Write: func(b *vector.Builder, from reflect.Value) error {
			if nullable && from.IsNil() {
				b.AppendNull()
				return nil
			}
			return present.Write(b, from)
		},
	}, nil
}

func bindPresent(name string, t *types.Type, g reflect.Type) (Codec, error) {
	switch kind := g.Kind(); {
	case t.Kind == types.KindNull:
		return Codec{}, nil
	case kind == reflect.Interface && g.NumMethod() == 0:
		return bindAny(name, t)
	case kind == reflect.Pointer:
		return bindPointer(name, t, g)
	case kind == reflect.Slice && t.Kind == types.KindArray:
		return bindSlice(name, t, g)
	case kind == reflect.Map && t.Kind == types.KindMap:
		return bindMap(name, t, g)
	case IsRow(g) && t.Kind == types.KindStruct:
		return bindStruct(name, t, g)
	case kind == reflect.Map && g.Key().Kind() == reflect.String && t.Kind == types.KindStruct:
		return bindFieldMap(t, g)
	}
	if codec := bindScalar(name, t, g); codec.Read != nil {
		return codec, nil
	}
	return Codec{}, fmt.Errorf("%s is %s, which the Go type %v cannot hold: cast it, or use %v", name, t.SQL(), g, goTypeOf(t))
}

func bindAny(name string, t *types.Type) (Codec, error) {
	g := goTypeOf(t)
	inner, err := bindPresent(name, t, g)
	return Codec{Read: func(v *vector.Vector, row int, to reflect.Value) error {
		value := reflect.New(g).Elem()
		err := inner.Read(v, row, value)
		to.Set(value)
		return err
	}}, err
}

func bindPointer(name string, t *types.Type, g reflect.Type) (Codec, error) {
	inner, err := Bind(name, t, g.Elem())
	return Codec{
		Read: func(v *vector.Vector, row int, to reflect.Value) error {
			to.Set(reflect.New(g.Elem()))
			return inner.Read(v, row, to.Elem())
		},
		Write: func(b *vector.Builder, from reflect.Value) error { return inner.Write(b, from.Elem()) },
	}, err
}

func bindSlice(name string, t *types.Type, g reflect.Type) (Codec, error) {
	elem, err := Bind("an element of "+name, t.Elem, g.Elem())
	return Codec{
		Read: func(v *vector.Vector, row int, to reflect.Value) (err error) {
			from, end := v.Span(row)
			to.Set(reflect.MakeSlice(g, end-from, end-from))
			for i := from; i < end && err == nil; i++ {
				err = elem.Read(v.Children[0], i, to.Index(i-from))
			}
			return err
		},
		Write: func(b *vector.Builder, from reflect.Value) (err error) {
			for i := 0; i < from.Len() && err == nil; i++ {
				err = elem.Write(b.Children[0], from.Index(i))
			}
			b.Close()
			return err
		},
	}, err
}

func bindMap(name string, t *types.Type, g reflect.Type) (Codec, error) {
	keys, keyErr := Bind("a key of "+name, t.Key, g.Key())
	values, err := Bind("a value of "+name, t.Elem, g.Elem())
	return Codec{
		Read: func(v *vector.Vector, row int, to reflect.Value) error {
			to.Set(reflect.MakeMap(g))
			for i, end := v.Span(row); i < end; i++ {
				key, value := reflect.New(g.Key()).Elem(), reflect.New(g.Elem()).Elem()
				if err := cmp.Or(keys.Read(v.Children[0], i, key), values.Read(v.Children[1], i, value)); err != nil {
					return err
				}
				if !key.Comparable() {
					return fmt.Errorf("a Go map cannot have the keys of %s: read it through map_entries", name)
				}
				to.SetMapIndex(key, value)
			}
			return nil
		},
		Write: func(b *vector.Builder, from reflect.Value) (err error) {
			// In an order that a retry repeats.
			sorted := slices.SortedFunc(slices.Values(from.MapKeys()), func(a, b reflect.Value) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
			for _, key := range sorted {
				err = cmp.Or(err, keys.Write(b.Children[0], key), values.Write(b.Children[1], from.MapIndex(key)))
			}
			b.Close()
			return err
		},
	}, cmp.Or(keyErr, err)
}

// bindStruct matches fields to columns by name, whatever their case and underscores. Other columns are passed over.
func bindStruct(name string, t *types.Type, g reflect.Type) (Codec, error) {
	type member struct {
		Codec
		column, field int
	}
	var members []member
	fold := func(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }
	for _, f := range fieldsOf(g) {
		column := slices.IndexFunc(t.Fields, func(c types.Field) bool { return c.Name == f.column })
		if column < 0 {
			column = slices.IndexFunc(t.Fields, func(c types.Field) bool { return fold(c.Name) == fold(f.column) })
		}
		if column < 0 {
			return Codec{}, fmt.Errorf("%s, which is %s, has no %s for the Go field %s.%s: name one in the tag `gnista:\"name\"`, or skip the field with `gnista:\"-\"`",
				name, t.SQL(), f.column, g.Name(), f.Name)
		}
		codec, err := Bind(t.Fields[column].Name, t.Fields[column].Type, f.Type)
		if err != nil {
			return Codec{}, err
		}
		members = append(members, member{codec, column, f.Index[0]})
	}
	return Codec{
		Read: func(v *vector.Vector, row int, to reflect.Value) (err error) {
			for _, m := range members {
				err = cmp.Or(err, m.Read(v.Children[m.column], row, to.Field(m.field)))
			}
			return err
		},
		Write: func(b *vector.Builder, from reflect.Value) (err error) {
			for _, m := range members {
				err = cmp.Or(err, m.Write(b.Children[m.column], from.Field(m.field)))
			}
			b.Close()
			return err
		},
	}, nil
}

// bindFieldMap reads a struct into a map by field name.
func bindFieldMap(t *types.Type, g reflect.Type) (c Codec, err error) {
	fields := make([]Codec, len(t.Fields))
	for i, f := range t.Fields {
		if fields[i], err = Bind(f.Name, f.Type, g.Elem()); err != nil {
			return c, err
		}
	}
	c.Read = func(v *vector.Vector, row int, to reflect.Value) (err error) {
		to.Set(reflect.MakeMap(g))
		for i, f := range t.Fields {
			value := reflect.New(g.Elem()).Elem()
			err = cmp.Or(err, fields[i].Read(v.Children[i], row, value))
			to.SetMapIndex(reflect.ValueOf(f.Name).Convert(g.Key()), value)
		}
		return err
	}
	return c, nil
}
