package avro

import (
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/avro"

	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

const secondsPerDay = 24 * 60 * 60

// appender adds a value that the library has decoded, with tagged unions.
type appender func(b *vector.Builder, value any)

func appendNull(b *vector.Builder, _ any) { b.AppendNull() }

// readAs returns how values of an Avro type become those of a SQL type. path names them in errors.
func readAs(n *node, t *types.Type, path string) (appender, error) {
	switch {
	case n.Type == "null":
		return appendNull, nil
	case n.Type == "union":
		return readUnion(n, t, path)
	case (n.Type == "record" || n.Type == "error") && t.Kind == types.KindStruct:
		return readRecord(n, t, path)
	case n.Type == "array" && t.Kind == types.KindArray:
		element, err := readAs(n.Items, t.Elem, path)
		return func(b *vector.Builder, value any) {
			for _, item := range value.([]any) {
				element(b.Children[0], item)
			}
			b.Close()
		}, err
	case n.Type == "map" && t.Kind == types.KindMap && t.Key.Kind == types.KindString:
		element, err := readAs(n.Values, t.Elem, path)
		return func(b *vector.Builder, value any) {
			entries := value.(map[string]any)
			for _, key := range slices.Sorted(maps.Keys(entries)) {
				vector.Append(b.Children[0], key)
				element(b.Children[1], entries[key])
			}
			b.Close()
		}, err
	}
	own, err := sqlType(n)
	if err != nil {
		return nil, err
	}
	if !widens(own, t) {
		return nil, incompatible("%s is %s in the Avro data, and cannot be read as %s. Declare it as it is, and cast it.", path, own.SQL(), t.SQL())
	}
	return func(b *vector.Builder, value any) { b.AppendValue(widen(plain(n, t, value), t)) }, nil
}

// widens reports whether every value of one flat type is a value of another.
func widens(from, to *types.Type) bool {
	wider := map[types.Kind][]types.Kind{
		types.KindInt: {types.KindLong, types.KindDouble, types.KindYearMonth}, types.KindLong: {types.KindDayTime}, types.KindFloat: {types.KindDouble},
		types.KindString: {types.KindBinary}, types.KindBinary: {types.KindString},
	}
	if from.Kind == types.KindDecimal && to.Kind == types.KindDecimal {
		return to.Scale >= from.Scale && to.Precision-to.Scale >= from.Precision-from.Scale
	}
	return from.Kind == to.Kind && !from.IsNested() || slices.Contains(wider[from.Kind], to.Kind)
}

func widen(value any, t *types.Type) any {
	switch v := value.(type) {
	case int32:
		switch t.Kind {
		case types.KindLong:
			return int64(v)
		case types.KindDouble:
			return float64(v)
		}
	case float32:
		if t.Kind == types.KindDouble {
			return float64(v)
		}
	}
	return value
}

// plain turns what the library makes of logical types into SQL's values. Those that SQL lacks are their stored numbers or bytes.
func plain(n *node, t *types.Type, value any) any {
	switch v := value.(type) {
	case []byte:
		return string(v)
	case [16]byte:
		return string(v[:])
	case avro.Duration:
		raw := v.Bytes()
		return string(raw[:])
	case *big.Rat:
		unscaled := new(big.Int).Mul(v.Num(), decimal.BigPow10(t.Scale))
		if unscaled.Quo(unscaled, v.Denom()).CmpAbs(decimal.BigPow10(t.Precision)) >= 0 {
			return nil // as in Spark, where the bytes exceed their own declared precision
		}
		d, _ := decimal.FromBig(unscaled)
		return d
	case time.Duration:
		if n.Type == "int" {
			return int32(v.Milliseconds())
		}
		return v.Microseconds()
	case time.Time:
		if n.Type == "int" {
			return int32(v.Unix() / secondsPerDay)
		} else if strings.HasSuffix(n.LogicalType, "nanos") {
			return v.UnixNano()
		}
		return v.UnixMicro()
	}
	return value
}

// readRecord binds fields by name, in any letter case. One that the data lacks is null.
func readRecord(n *node, t *types.Type, path string) (appender, error) {
	fields, names := make([]appender, len(t.Fields)), make([]string, len(t.Fields))
	for i, f := range t.Fields {
		at := fieldNamed(n, f.Name)
		if fields[i] = appendNull; at < 0 {
			continue
		}
		var err error
		if fields[i], err = readAs(&n.Fields[at].Type, f.Type, strings.TrimPrefix(path+"."+f.Name, ".")); err != nil {
			return nil, err
		}
		names[i] = n.Fields[at].Name
	}
	return func(b *vector.Builder, value any) {
		for i, read := range fields {
			read(b.Children[i], value.(map[string]any)[names[i]])
		}
		b.Close()
	}, nil
}

func fieldNamed(n *node, name string) int {
	if at := slices.IndexFunc(n.Fields, func(f avro.SchemaField) bool { return f.Name == name }); at >= 0 {
		return at
	}
	return slices.IndexFunc(n.Fields, func(f avro.SchemaField) bool { return strings.EqualFold(f.Name, name) })
}

func readUnion(n *node, t *types.Type, path string) (appender, error) {
	members, byTag := branches(n), map[string]appender{}
	for i := range members {
		read, err := readAs(&members[i], t, path)
		if len(members) > 1 && t.Kind == types.KindStruct {
			read, err = readMember(&members[i], "member"+strconv.Itoa(i), t, path)
		}
		if err != nil {
			return nil, err
		}
		byTag[tag(&members[i])] = read
	}
	return func(b *vector.Builder, value any) {
		tagged, _ := value.(map[string]any)
		for name, inner := range tagged {
			byTag[name](b, inner)
			return
		}
		b.AppendNull()
	}, nil
}

// readMember reads one branch of a union into a struct that has a field for each.
func readMember(n *node, name string, t *types.Type, path string) (appender, error) {
	record, err := readRecord(&node{Fields: []avro.SchemaField{{Name: name, Type: *n}}}, t, path)
	return func(b *vector.Builder, value any) { record(b, map[string]any{name: value}) }, err
}
