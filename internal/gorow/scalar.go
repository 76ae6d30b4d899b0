package gorow

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

const secondsPerDay = 24 * 60 * 60

// goTypeOf returns the Go type that holds any value of a SQL type.
func goTypeOf(t *types.Type) reflect.Type {
	if sample, ok := map[types.Kind]any{
		types.KindBoolean: false, types.KindByte: int8(0), types.KindShort: int16(0), types.KindInt: int32(0), types.KindLong: int64(0),
		types.KindFloat: float32(0), types.KindDouble: 0.0, types.KindBinary: []byte(nil), types.KindYearMonth: int32(0),
		types.KindDate: time.Time{}, types.KindTimestamp: time.Time{}, types.KindTimestampNTZ: time.Time{}, types.KindDayTime: time.Duration(0),
		types.KindArray: []any(nil), types.KindMap: map[any]any(nil), types.KindStruct: map[string]any(nil),
	}[t.Kind]; ok {
		return reflect.TypeOf(sample)
	}
	return reflect.TypeFor[string]()
}

// scalar makes a codec from conversions that cannot fail.
func scalar[T vector.Element](set func(reflect.Value, T), get func(reflect.Value) T) Codec {
	return Codec{
		Read: func(v *vector.Vector, row int, to reflect.Value) error {
			set(to, vector.Values[T](v)[row])
			return nil
		},
		Write: func(b *vector.Builder, from reflect.Value) error {
			vector.Append(b, get(from))
			return nil
		},
	}
}

// bindScalar returns the zero Codec if the types do not suit each other.
func bindScalar(name string, t *types.Type, g reflect.Type) Codec {
	zero := reflect.Zero(g)
	switch {
	case g == timeType:
		return bindTime(t)
	case g == durationType && t.Kind == types.KindDayTime:
		return scalar(func(to reflect.Value, micros int64) { to.SetInt(micros * 1000) }, func(from reflect.Value) int64 { return from.Int() / 1000 })
	case g.Kind() == reflect.Bool && t.Kind == types.KindBoolean:
		return scalar(reflect.Value.SetBool, reflect.Value.Bool)
	case g.Kind() == reflect.String && t.Kind == types.KindString:
		// A copy, since the program may keep it, and with it would keep its whole batch.
		return scalar(func(to reflect.Value, s string) { to.SetString(strings.Clone(s)) }, reflect.Value.String)
	case isBytes(g) && t.Kind == types.KindBinary:
		return scalar(func(to reflect.Value, s string) { to.SetBytes([]byte(s)) }, func(from reflect.Value) string { return string(from.Bytes()) })
	case g.Kind() == reflect.String && t.Kind == types.KindDecimal:
		return bindDecimal(name, t)
	case zero.CanFloat() && t.Kind == types.KindDouble:
		return scalar(reflect.Value.SetFloat, reflect.Value.Float)
	case zero.CanFloat() && t.Kind == types.KindFloat:
		return scalar(func(to reflect.Value, f float32) { to.SetFloat(float64(f)) }, func(from reflect.Value) float32 { return float32(from.Float()) })
	case !zero.CanInt():
		return Codec{}
	}
	return map[types.Kind]Codec{
		types.KindByte: bindInteger[int8](name), types.KindShort: bindInteger[int16](name), types.KindInt: bindInteger[int32](name),
		types.KindLong: bindInteger[int64](name), types.KindYearMonth: bindInteger[int32](name),
	}[t.Kind]
}

func bindInteger[T int8 | int16 | int32 | int64](name string) Codec {
	return Codec{
		Read: func(v *vector.Vector, row int, to reflect.Value) error {
			value := int64(vector.Values[T](v)[row])
			if to.OverflowInt(value) {
				return fmt.Errorf("%s is %d, which does not fit the Go type %v: use int64", name, value, to.Type())
			}
			to.SetInt(value)
			return nil
		},
		Write: func(b *vector.Builder, from reflect.Value) error {
			if vector.Append(b, T(from.Int())); int64(T(from.Int())) != from.Int() {
				return fmt.Errorf("%d does not fit %s, which is %s", from.Int(), name, b.Type.SQL())
			}
			return nil
		},
	}
}

// bindTime gives all times in UTC. A date, or a timestamp without a zone, is what the Go value's own clock shows.
func bindTime(t *types.Type) Codec {
	set := func(to reflect.Value, at time.Time) { *to.Addr().Interface().(*time.Time) = at.UTC() }
	get := func(from reflect.Value) time.Time {
		at := from.Interface().(time.Time)
		if _, offset := at.Zone(); t.Kind != types.KindTimestamp {
			return at.Add(time.Duration(offset) * time.Second)
		}
		return at
	}
	switch {
	case t.IsTimestamp():
		return scalar(func(to reflect.Value, micros int64) { set(to, time.UnixMicro(micros)) }, func(from reflect.Value) int64 { return get(from).UnixMicro() })
	case t.Kind == types.KindDate:
		return scalar(func(to reflect.Value, days int32) { set(to, time.Unix(int64(days)*secondsPerDay, 0)) },
			func(from reflect.Value) int32 { return int32(get(from).Truncate(24*time.Hour).Unix() / secondsPerDay) })
	}
	return Codec{}
}

func bindDecimal(name string, t *types.Type) Codec {
	return Codec{
		Read: func(v *vector.Vector, row int, to reflect.Value) error {
			to.SetString(string(decimal.Append(nil, vector.Values[decimal.Int128](v)[row], t.Scale)))
			return nil
		},
		Write: func(b *vector.Builder, from reflect.Value) error {
			value, err := decimal.Parse(from.String(), t.Precision, t.Scale)
			if vector.Append(b, value); err != nil {
				return fmt.Errorf("%q does not fit %s, which is %s", from.String(), name, t.SQL())
			}
			return nil
		},
	}
}
