// Package calendar holds the functions of dates, timestamps and intervals.
//
// Invariant: a timestamp without a zone goes through the same kernels as one with, on the clock of UTC.
package calendar

import (
	"slices"
	"strings"
	"time"

	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Funcs holds the functions of dates and times.
var Funcs = slices.Concat(fieldFuncs, moveFuncs, convertFuncs)

// The values in most examples.
const (
	day    = "DATE'2024-02-29'"
	moment = "TIMESTAMP'2024-02-29 10:11:12.5'"
)

var fieldFuncs = []*kernel.Func{
	kernel.Define("year(date)", "The year.", "year("+day+") => 2024", ofCivil(func(y, _, _ int) int { return y })),
	kernel.Define("quarter(date)", "The quarter, from 1 to 4.", "quarter("+day+") => 1", ofCivil(func(_, m, _ int) int { return (m + 2) / 3 })),
	kernel.Define("month(date)", "The month, from 1 to 12.", "month("+day+") => 2", ofCivil(func(_, m, _ int) int { return m })),
	kernel.Define("day|dayofmonth(date)", "The day of the month.", "day("+day+") => 29", ofCivil(func(_, _, d int) int { return d })),
	kernel.Define("dayofyear(date)", "The day of the year, from 1.", "dayofyear("+day+") => 60", ofDate(datetime.DayOfYear)),
	kernel.Define("weekday(date)", "0 for a Monday, up to 6 for a Sunday.", "weekday("+day+") => 3", ofDate(datetime.Weekday)),
	kernel.Define("dayofweek(date)", "1 for a Sunday, up to 7 for a Saturday.", "dayofweek("+day+") => 5",
		ofDate(func(d int32) int { return datetime.Weekday(d+1) + 1 })),
	kernel.Define("weekofyear(date)", "The week of ISO 8601.", "weekofyear("+day+") => 9",
		ofDate(func(d int32) int { _, week := datetime.ISOWeek(d); return week })),
	kernel.Internal("year_of_week", ofDate(func(d int32) int { year, _ := datetime.ISOWeek(d); return year })),
	kernel.Internal("iso_weekday", ofDate(func(d int32) int { return datetime.Weekday(d) + 1 })),
	kernel.Define("dayname(date)", "The day of the week in three letters.", "dayname("+day+") => Thu",
		kernel.On("date -> string", kernel.Map1(func(d int32) string { return time.Weekday(datetime.Weekday(d + 1)).String()[:3] }))),
	kernel.Define("monthname(date)", "The month in three letters.", "monthname("+day+") => Feb",
		kernel.On("date -> string", kernel.Map1(func(d int32) string { _, m, _ := datetime.Civil(d); return time.Month(m).String()[:3] }))),
	kernel.Define("hour(time)", "The hour, from 0 to 23.", "hour("+moment+") => 10", ofClock(datetime.Day, datetime.Hour)),
	kernel.Define("minute(time)", "The minute.", "minute("+moment+") => 11", ofClock(datetime.Hour, datetime.Minute)),
	kernel.Define("second(time)", "The whole second.", "second("+moment+") => 12", ofClock(datetime.Minute, datetime.Second)),
	kernel.Define("extract|date_part|datepart(field FROM source)",
		"A field of a date, timestamp or interval: year, yearofweek, quarter, month, week, day, dow, dow_iso, doy, hour, minute or second.",
		"extract(SECOND FROM "+moment+") => 12.500000", kernel.Rewrite("string!, any", bindExtract)),
	kernel.Internal("exact_second", kernel.On("time", kernel.Row1(func(c *kernel.Call, t int64) decimal.Int128 {
		return decimal.FromInt64(datetime.FloorMod(c.Clock.ToLocal(t), datetime.Minute))
	}).Safe()).Then(func(b *kernel.Binder, a []*expr.Expr) *expr.Expr { return b.Result(secondsType, a...) })),
	kernel.Internal("interval_field", kernel.On("any, int", kernel.Whole(intervalField)).Then(func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
		return b.Result([]*types.Type{types.Int, types.Byte, types.Int, types.Byte, types.Byte, secondsType}[a[1].Value.(int32)], a...)
	})),
}

var secondsType = types.Decimal(8, 6)

func ofDate(f func(int32) int) *kernel.Overload {
	return kernel.On("date -> int", kernel.Map1(func(d int32) int32 { return int32(f(d)) }))
}

func ofCivil(f func(year, month, day int) int) *kernel.Overload {
	return ofDate(func(d int32) int { return f(datetime.Civil(d)) })
}

func ofClock(within, unit int64) *kernel.Overload {
	return kernel.On("time -> int", kernel.Row1(func(c *kernel.Call, t int64) int32 {
		return int32(datetime.FloorMod(c.Clock.ToLocal(t), within) / unit)
	}).Safe())
}

// fields gives the function for each field's spellings. The first six are in the order of types.Unit.
var fields = [][2]string{
	{"year", "year y years yr yrs"}, {"month", "month mon mons months"}, {"day", "day d days"},
	{"hour", "hour h hours hr hrs"}, {"minute", "minute m min mins minutes"}, {"exact_second", "second s sec seconds secs"},
	{"year_of_week", "yearofweek"}, {"quarter", "quarter qtr"}, {"weekofyear", "week w weeks"},
	{"dayofweek", "dayofweek dow"}, {"iso_weekday", "dayofweek_iso dow_iso"}, {"dayofyear", "doy"},
}

func bindExtract(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	name, ok := a[0].Value.(string)
	if !ok {
		return expr.Literal(types.Double, nil)
	}
	i := slices.IndexFunc(fields, func(f [2]string) bool { return slices.Contains(strings.Fields(f[1]), strings.ToLower(name)) })
	t, unit := a[1].Type, types.Unit(i)
	switch {
	case i >= 0 && !kernel.IsInterval(t):
		return b.Call(fields[i][0], a[1])
	case t.Kind == types.KindInterval && unit <= types.Second, kernel.IsUnits(t) && unit >= t.From && unit <= t.To:
		return b.Call("interval_field", a[1], kernel.Int(i))
	}
	return b.Fail(sqlerr.New("INVALID_EXTRACT_FIELD", "A value of %s has no field %s.", t.SQL(), kernel.Quote(name)))
}

func intervalField(c *kernel.Call) *vector.Vector {
	unit, v := types.Unit(c.Expr.Args[1].Value.(int32)), c.Args[0]
	if v.Type.Kind == types.KindInterval {
		v = kernel.Apply(c, v, types.Long, func(_ *kernel.Call, v types.CalendarInterval) int64 {
			return [...]int64{int64(v.Months), int64(v.Months), int64(v.Days)*datetime.Day + v.Micros/datetime.Day*datetime.Day, v.Micros, v.Micros, v.Micros}[unit]
		})
	}
	values := slices.Clone(kernel.Longs(v))
	for i := range values {
		if unit != types.Year && unit != types.Day {
			values[i] %= datetime.UnitSize(unit - 1)
		}
		if unit != types.Second {
			values[i] /= datetime.UnitSize(unit)
		}
	}
	if unit == types.Second {
		return kernel.Apply(c, vector.Of(types.Long, values, v.Nulls), c.Type, func(_ *kernel.Call, n int64) decimal.Int128 { return decimal.FromInt64(n) })
	}
	return kernel.OfLongs(c.Type, values, v.Nulls)
}
