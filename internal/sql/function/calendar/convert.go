package calendar

import (
	"math"

	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/cast"
	. "github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
)

const (
	usualPattern = "'yyyy-MM-dd HH:mm:ss'"
	clockParams  = "year, month, day, hour, minute, second"
	intervalArgs = "[years[, months[, weeks[, days[, hours[, minutes[, seconds]]]]]]]"
)

var convertFuncs = []*Func{
	Define("current_timestamp|now()", "The time at which the query, or a stream's batch, began.", "current_timestamp() = now() => true",
		On("-> timestamp", Row(func(c *Call) int64 { return c.Now }).Safe())).Varying(PerBatch),
	Define("current_date|curdate()", "The date of current_timestamp.", "current_date() = date(now()) => true", nowAs(types.Date)),
	Define("localtimestamp()", "current_timestamp, without a zone.", "typeof(localtimestamp()) => timestamp_ntz", nowAs(types.TimestampNTZ)),
	Define("current_timezone()", "The session's time zone.", "current_timezone() => UTC", On("-> string", Row(func(c *Call) string { return c.Zone.Name() }).Safe())),

	Define("date_format(time, pattern)", "Writes a time by one of Java's patterns.", "date_format("+moment+", 'EEE d MMM HH:mm') => Thu 29 Feb 10:11", On("timestamp, string -> string", Row2(format))),
	Define("from_unixtime(seconds[, pattern])", "Writes seconds since the epoch as a time.", "from_unixtime(0) => 1970-01-01 00:00:00",
		On("long, string="+usualPattern+" -> string", Row2(func(c *Call, seconds int64, pattern string) string {
			return format(c, seconds*datetime.Second, pattern)
		}))),
	Define("to_date(text[, pattern])", "Reads a date, as a cast does or by a pattern.", "to_date('29/2/2024', 'd/M/y') => 2024-02-29", castTo(types.Date),
		Rewrite("any, string", func(b *Binder, a []*expr.Expr) *expr.Expr { return b.Cast(b.Call("to_timestamp", a...), types.Date) })),
	Define("try_to_date(text[, pattern])", "to_date, or null for text that does not fit.", "try_to_date('soon') => NULL",
		Rewrite("any, any", func(b *Binder, a []*expr.Expr) *expr.Expr {
			return b.Cast(b.Call("try_to_timestamp", a...), types.Date)
		}), TryOf("to_date")),
	Define("to_timestamp|to_timestamp_ltz(text[, pattern])", "Reads a timestamp, as a cast does or by a pattern.", "to_timestamp('2024-02-29 1 PM', 'y-M-d h a') => 2024-02-29 13:00:00", parsing("timestamp", types.Timestamp)...),
	Define("to_timestamp_ntz(text[, pattern])", "to_timestamp, without a zone.", "to_timestamp_ntz('2024-02-29') => 2024-02-29 00:00:00", parsing("ntz", types.TimestampNTZ)...),
	Define("try_to_timestamp(text[, pattern])", "to_timestamp, or null for text that does not fit.", "try_to_timestamp('soon', 'y') => NULL", TryOf("to_timestamp")),
	Define("to_unix_timestamp(time[, pattern])", "The whole seconds since the epoch of a time or its text.", "to_unix_timestamp('1970-01-02', 'y-M-d') => 86400",
		Rewrite("any, string="+usualPattern, func(b *Binder, a []*expr.Expr) *expr.Expr {
			if t := a[0].Type; t.IsNumeric() || t.Kind == types.KindBoolean {
				return b.Unexpected(0, "a string, date or timestamp")
			}
			return b.Call("div", b.Call("unix_micros", b.Call("to_timestamp", a...)), expr.Literal(types.Long, datetime.Second))
		})),
	Define("unix_timestamp([time[, pattern]])", "to_unix_timestamp, by default of current_timestamp.", "unix_timestamp('1970-01-01 00:01:00') => 60",
		Rewrite("any?, any?", func(b *Binder, a []*expr.Expr) *expr.Expr {
			if len(a) == 0 {
				a = append(a, b.Call("now"))
			}
			return b.Call("to_unix_timestamp", a...)
		})),

	Define("unix_seconds(time)", "The seconds since the epoch, rounded down.", "unix_seconds("+moment+") => 1709201472", sinceEpoch(datetime.Second)),
	Define("unix_millis(time)", "The milliseconds since the epoch, rounded down.", "unix_millis("+moment+") => 1709201472500", sinceEpoch(datetime.Millisecond)),
	Define("unix_micros(time)", "The microseconds since the epoch.", "unix_micros("+moment+") => 1709201472500000", On("timestamp -> long", Relabel)),
	Define("unix_date(date)", "The days since 1970-01-01.", "unix_date("+day+") => 19782", On("date -> int", Relabel)),
	Define("date_from_unix_date(days)", "The date so many days after 1970-01-01.", "date_from_unix_date(1) => 1970-01-02", On("int -> date", Relabel)),
	Define("timestamp_seconds(seconds)", "The time so many seconds after the epoch.", "timestamp_seconds(1.5) => 1970-01-01 00:00:01.5",
		On("numeric -> timestamp", ByKind(types.KindLong, afterEpoch(datetime.Second), Maker{}, Row1(secondsAfterEpoch), Row1(exactlyAfterEpoch))).Then(widen)),
	Define("timestamp_millis(n)", "The time so many milliseconds after the epoch.", "timestamp_millis(1500) => 1970-01-01 00:00:01.5", On("integral -> timestamp", afterEpoch(datetime.Millisecond)).Then(widen)),
	Define("timestamp_micros(n)", "The time so many microseconds after the epoch.", "timestamp_micros(1) => 1970-01-01 00:00:00.000001", On("integral -> timestamp", Relabel).Then(widen)),

	Define("from_utc_timestamp(time, zone)", "Shifts a time in UTC to what a zone's clock then shows.", "from_utc_timestamp("+day+", 'Asia/Tokyo') => 2024-02-29 09:00:00", inZone((*datetime.Zone).ToLocal)),
	Define("to_utc_timestamp(time, zone)", "Shifts a time on a zone's clock to UTC.", "to_utc_timestamp("+day+", 'Asia/Tokyo') => 2024-02-28 15:00:00", inZone((*datetime.Zone).ToInstant)),
	Define("convert_timezone([from, ]to, time)", "What one zone's clock shows when another's, by default the session's, shows the time.", "convert_timezone('Europe/Oslo', 'UTC', "+day+") => 2024-02-28 23:00:00",
		On("string, string, ntz -> ntz", Row3(func(c *Call, from, to string, t int64) int64 { return zone(c, to).ToLocal(zone(c, from).ToInstant(t)) })),
		On("string, ntz -> ntz", Row2(func(c *Call, to string, t int64) int64 { return zone(c, to).ToLocal(c.Zone.ToInstant(t)) }))),

	Define("make_date(year, month, day)", "A date from its fields.", "make_date(2024, 2, 29) => 2024-02-29", On("int, int, int -> date", Row(makeDate))),
	Define("make_timestamp|make_timestamp_ltz("+clockParams+"[, zone])", "A timestamp from its fields.", "make_timestamp(2024, 2, 29, 10, 11, 12.5, 'CET') => 2024-02-29 09:11:12.5",
		On("int, int, int, int, int, decimal, string? -> timestamp", Row(makeTimestamp)).Then(secondsAt(5)),
		Rewrite("date", func(b *Binder, a []*expr.Expr) *expr.Expr { return b.Cast(a[0], types.Timestamp) })),
	Define("make_timestamp_ntz("+clockParams+")", "A timestamp without a zone from its fields.", "make_timestamp_ntz(2024, 2, 29, 10, 11, 60) => 2024-02-29 10:12:00",
		On("int, int, int, int, int, decimal -> ntz", Row(makeTimestamp)).Then(secondsAt(5))),
	Define("try_make_timestamp|try_make_timestamp_ltz("+clockParams+"[, zone])", "make_timestamp, or null for fields out of range.", "try_make_timestamp(2024, 13, 1, 0, 0, 0) => NULL", TryOf("make_timestamp")),
	Define("try_make_timestamp_ntz("+clockParams+")", "make_timestamp_ntz, or null for fields out of range.", "try_make_timestamp_ntz(2024, 1, 1, 24, 0, 0) => NULL", TryOf("make_timestamp_ntz")),
	Define("make_interval("+intervalArgs+")", "A calendar interval from its fields.", "make_interval(1, 2, 1) => 1 years 2 months 7 days",
		On("int=0, int=0, int=0, int=0, int=0, int=0, decimal=0 -> interval", Row(func(c *Call) interval {
			return interval{Months: int32(sumOf(c, 32, 0, 12, 1)), Days: int32(sumOf(c, 32, 2, 7, 1)), Micros: sumOf(c, 64, 4, datetime.Hour, datetime.Minute, 1)}
		})).Then(secondsAt(6))),
	Define("try_make_interval("+intervalArgs+")", "make_interval, or null on overflow.", "try_make_interval(2147483647) => NULL", TryOf("make_interval")),
	Define("make_dt_interval([days[, hours[, minutes[, seconds]]]])", "A day-time interval from its fields.", "make_dt_interval(1, 25) => INTERVAL '2 01:00:00' DAY TO SECOND",
		On("int=0, int=0, int=0, decimal=0 -> dt", Row(func(c *Call) int64 { return sumOf(c, 64, 0, datetime.Day, datetime.Hour, datetime.Minute, 1) })).Then(secondsAt(3))),
	Define("make_ym_interval([years[, months]])", "A year-month interval from its fields.", "make_ym_interval(1, 14) => INTERVAL '2-2' YEAR TO MONTH",
		On("int=0, int=0 -> ym", Row(func(c *Call) int32 { return int32(sumOf(c, 32, 0, 12, 1)) }))),
}

func nowAs(t *types.Type) *Overload {
	return Rewrite("", func(b *Binder, _ []*expr.Expr) *expr.Expr { return b.Cast(b.Call("now"), t) })
}

func castTo(t *types.Type) *Overload {
	return Rewrite("any", func(b *Binder, a []*expr.Expr) *expr.Expr {
		if from := a[0].Type; IsAtomic(from) && !IsDatetime(from) && (!from.IsNumeric() || t.Kind != types.KindTimestamp) {
			a[0] = b.Cast(a[0], types.String)
		}
		return cast.Checked(b, a[0], t)
	})
}

func parsing(result string, t *types.Type) []*Overload {
	return []*Overload{castTo(t), On("string, string -> "+result, Row2(parse)), On("time, string -> "+result, Relabel),
		Rewrite("date, string", func(b *Binder, a []*expr.Expr) *expr.Expr { return b.Cast(a[0], t) })}
}

func forWriting(pattern string) (*datetime.Pattern, error) {
	return datetime.CompilePattern(pattern, false)
}
func forReading(pattern string) (*datetime.Pattern, error) {
	return datetime.CompilePattern(pattern, true)
}

func format(c *Call, t int64, pattern string) string {
	p, ok := Memo(c, pattern, forWriting)
	if !ok {
		return ""
	}
	return c.Keep(p.Append(c.Buffer(), t, c.Zone))
}

func parse(c *Call, text, pattern string) (t int64) {
	p, ok := Memo(c, pattern, forReading)
	if ok && c.Type.Kind == types.KindTimestampNTZ {
		t, ok = p.ParseLocal(text)
	} else if ok {
		t, ok = p.Parse(text, c.Zone)
	}
	if !ok {
		c.Fail("CANNOT_PARSE_TIMESTAMP", "The text %s does not fit the pattern %s. Use try_to_timestamp for a null.", Quote(text), Quote(pattern))
	}
	return t
}

func sinceEpoch(unit int64) *Overload {
	return On("timestamp -> long", Map1(func(t int64) int64 { return datetime.FloorDiv(t, unit) }))
}

func widen(b *Binder, a []*expr.Expr) *expr.Expr {
	if t := a[0].Type; t.IsIntegral() {
		a[0] = b.Cast(a[0], types.Long)
	} else if IsFloating(t) {
		a[0] = b.Cast(a[0], types.Double)
	}
	return b.Same(a)
}

func afterEpoch(unit int64) Maker {
	return Row1(func(c *Call, n int64) int64 {
		t, ok := MulExact(n, unit)
		if !ok {
			c.Overflow("The timestamp")
		}
		return t
	})
}

func secondsAfterEpoch(c *Call, seconds float64) int64 {
	if math.IsNaN(seconds) || math.IsInf(seconds, 0) {
		c.Null()
	}
	return cast.Truncate(seconds * 1e6)
}

func exactlyAfterEpoch(c *Call, seconds decimal.Int128) int64 {
	scale := c.Args[0].Type.Scale
	t, ok := decimal.Rescale(seconds, scale, 6, decimal.Down)
	if !ok || !t.IsInt64() || decimal.Compare(t, 6, seconds, scale) != 0 {
		c.Raise("ARITHMETIC_OVERFLOW", "%s seconds is not a whole number of microseconds that fits a timestamp.", decimal.Format(seconds, scale))
	}
	return t.Int64()
}

func zone(c *Call, name string) *datetime.Zone {
	if z, ok := Memo(c, name, datetime.LoadZone); ok {
		return z
	}
	return datetime.UTC
}

func inZone(shift func(*datetime.Zone, int64) int64) *Overload {
	return On("timestamp, string -> timestamp", Row2(func(c *Call, t int64, name string) int64 { return shift(zone(c, name), t) }))
}

// secondsAt gives an argument the scale at which its unscaled value is microseconds.
func secondsAt(i int) func(*Binder, []*expr.Expr) *expr.Expr {
	return func(b *Binder, a []*expr.Expr) *expr.Expr {
		a[i] = b.Cast(a[i], types.Decimal(18, 6))
		return b.Same(a)
	}
}

func field(c *Call, k int) int64 {
	if c.Args[k].Type.Kind == types.KindDecimal {
		return Arg[decimal.Int128](c, k).Int64()
	}
	return int64(Arg[int32](c, k))
}

func outOfBounds(c *Call) {
	var values []string
	for _, arg := range c.Args {
		values = append(values, string(cast.AppendText(c, nil, arg, c.Row)))
	}
	c.Fail("DATETIME_FIELD_OUT_OF_BOUNDS.WITH_SUGGESTION", "The fields %v make no %s.", values, c.Type.SQL())
}

func makeDate(c *Call) int32 {
	date, ok := datetime.MakeDate(int(field(c, 0)), int(field(c, 1)), int(field(c, 2)))
	if !ok {
		outOfBounds(c)
	}
	return date
}

func makeTimestamp(c *Call) int64 {
	clock, isClock := datetime.Clock(int(field(c, 3)), int(field(c, 4)), 0)
	local, fits := datetime.Local(makeDate(c), clock)
	micros := field(c, 5)
	if micros > datetime.Minute && micros < 61*datetime.Second {
		c.Fail("INVALID_FRACTION_OF_SECOND", "Second 60 may not have a fraction.")
	} else if !isClock || !fits || micros < 0 || micros > datetime.Minute {
		outOfBounds(c)
	}
	if len(c.Args) > 6 {
		return zone(c, Arg[string](c, 6)).ToInstant(local + micros)
	}
	return c.ClockOf(c.Type).ToInstant(local + micros)
}

// sumOf adds up the arguments from first on, each times its size.
func sumOf(c *Call, bits, first int, sizes ...int64) (sum int64) {
	for i, size := range sizes {
		part, ok := MulExact(field(c, first+i), size)
		total, fits := AddExact(sum, part)
		if sum = total; ok && fits && FitsBits(sum, bits) {
			continue
		}
		if c.Type.Kind == types.KindInterval {
			c.Fail("ARITHMETIC_OVERFLOW", "The interval overflows in %s.", c.Expr)
		} else {
			c.Raise("INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION", "The interval overflows in %s.", c.Expr)
		}
	}
	return sum
}
