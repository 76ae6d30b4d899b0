package calendar

import (
	"math"

	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/cast"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
)

const (
	usualPattern = "'yyyy-MM-dd HH:mm:ss'"
	clockParams  = "year, month, day, hour, minute, second"
	intervalArgs = "[years[, months[, weeks[, days[, hours[, minutes[, seconds]]]]]]]"
)

var convertFuncs = []*kernel.Func{
	kernel.Define("current_timestamp|now()", "The time at which the query, or a stream's batch, began.", "current_timestamp() = now() => true",
		kernel.On("-> timestamp", kernel.Row(func(c *kernel.Call) int64 { return c.Now }).Safe())).Varying(kernel.PerBatch),
	kernel.Define("current_date|curdate()", "The date of current_timestamp.", "current_date() = date(now()) => true", nowAs(types.Date)),
	kernel.Define("localtimestamp()", "current_timestamp, without a zone.", "typeof(localtimestamp()) => timestamp_ntz", nowAs(types.TimestampNTZ)),
	kernel.Define("current_timezone()", "The session's time zone.", "current_timezone() => UTC",
		kernel.On("-> string", kernel.Row(func(c *kernel.Call) string { return c.Zone.Name() }).Safe())),

	kernel.Define("date_format(time, pattern)", "Writes a time by one of Java's patterns.",
		"date_format("+moment+", 'EEE d MMM HH:mm') => Thu 29 Feb 10:11", kernel.On("timestamp, string -> string", kernel.Row2(format))),
	kernel.Define("from_unixtime(seconds[, pattern])", "Writes seconds since the epoch as a time.", "from_unixtime(0) => 1970-01-01 00:00:00",
		kernel.On("long, string="+usualPattern+" -> string", kernel.Row2(func(c *kernel.Call, seconds int64, pattern string) string {
			return format(c, seconds*datetime.Second, pattern)
		}))),
	kernel.Define("to_date(text[, pattern])", "Reads a date, as a cast does or by a pattern.", "to_date('29/2/2024', 'd/M/y') => 2024-02-29",
		castTo(types.Date),
		kernel.Rewrite("any, string", func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
			return b.Cast(b.Call("to_timestamp", a...), types.Date)
		})),
	kernel.Define("try_to_date(text[, pattern])", "to_date, or null for text that does not fit.", "try_to_date('soon') => NULL",
		kernel.Rewrite("any, any", func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
			return b.Cast(b.Call("try_to_timestamp", a...), types.Date)
		}), kernel.TryOf("to_date")),
	kernel.Define("to_timestamp|to_timestamp_ltz(text[, pattern])", "Reads a timestamp, as a cast does or by a pattern.",
		"to_timestamp('2024-02-29 1 PM', 'y-M-d h a') => 2024-02-29 13:00:00", parsing("timestamp", types.Timestamp)...),
	kernel.Define("to_timestamp_ntz(text[, pattern])", "to_timestamp, without a zone.", "to_timestamp_ntz('2024-02-29') => 2024-02-29 00:00:00",
		parsing("ntz", types.TimestampNTZ)...),
	kernel.Define("try_to_timestamp(text[, pattern])", "to_timestamp, or null for text that does not fit.", "try_to_timestamp('soon', 'y') => NULL",
		kernel.TryOf("to_timestamp")),
	kernel.Define("to_unix_timestamp(time[, pattern])", "The whole seconds since the epoch of a time or its text.",
		"to_unix_timestamp('1970-01-02', 'y-M-d') => 86400",
		kernel.Rewrite("any, string="+usualPattern, func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
			if t := a[0].Type; t.IsNumeric() || t.Kind == types.KindBoolean {
				return b.Unexpected(0, "a string, date or timestamp")
			}
			return b.Call("div", b.Call("unix_micros", b.Call("to_timestamp", a...)), expr.Literal(types.Long, datetime.Second))
		})),
	kernel.Define("unix_timestamp([time[, pattern]])", "to_unix_timestamp, by default of current_timestamp.",
		"unix_timestamp('1970-01-01 00:01:00') => 60",
		kernel.Rewrite("any?, any?", func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
			if len(a) == 0 {
				a = append(a, b.Call("now"))
			}
			return b.Call("to_unix_timestamp", a...)
		})),

	kernel.Define("unix_seconds(time)", "The seconds since the epoch, rounded down.", "unix_seconds("+moment+") => 1709201472",
		sinceEpoch(datetime.Second)),
	kernel.Define("unix_millis(time)", "The milliseconds since the epoch, rounded down.", "unix_millis("+moment+") => 1709201472500",
		sinceEpoch(datetime.Millisecond)),
	kernel.Define("unix_micros(time)", "The microseconds since the epoch.", "unix_micros("+moment+") => 1709201472500000",
		kernel.On("timestamp -> long", kernel.Relabel)),
	kernel.Define("unix_date(date)", "The days since 1970-01-01.", "unix_date("+day+") => 19782", kernel.On("date -> int", kernel.Relabel)),
	kernel.Define("date_from_unix_date(days)", "The date so many days after 1970-01-01.", "date_from_unix_date(1) => 1970-01-02",
		kernel.On("int -> date", kernel.Relabel)),
	kernel.Define("timestamp_seconds(seconds)", "The time so many seconds after the epoch.", "timestamp_seconds(1.5) => 1970-01-01 00:00:01.5",
		kernel.On("numeric -> timestamp", kernel.ByKind(types.KindLong, afterEpoch(datetime.Second), kernel.Maker{}, kernel.Row1(secondsAfterEpoch), kernel.Row1(exactlyAfterEpoch))).Then(widen)),
	kernel.Define("timestamp_millis(n)", "The time so many milliseconds after the epoch.", "timestamp_millis(1500) => 1970-01-01 00:00:01.5",
		kernel.On("integral -> timestamp", afterEpoch(datetime.Millisecond)).Then(widen)),
	kernel.Define("timestamp_micros(n)", "The time so many microseconds after the epoch.", "timestamp_micros(1) => 1970-01-01 00:00:00.000001",
		kernel.On("integral -> timestamp", kernel.Relabel).Then(widen)),

	kernel.Define("from_utc_timestamp(time, zone)", "Shifts a time in UTC to what a zone's clock then shows.",
		"from_utc_timestamp("+day+", 'Asia/Tokyo') => 2024-02-29 09:00:00", inZone((*datetime.Zone).ToLocal)),
	kernel.Define("to_utc_timestamp(time, zone)", "Shifts a time on a zone's clock to UTC.",
		"to_utc_timestamp("+day+", 'Asia/Tokyo') => 2024-02-28 15:00:00", inZone((*datetime.Zone).ToInstant)),
	kernel.Define("convert_timezone([from, ]to, time)", "What one zone's clock shows when another's, by default the session's, shows the time.",
		"convert_timezone('Europe/Oslo', 'UTC', "+day+") => 2024-02-28 23:00:00",
		kernel.On("string, string, ntz -> ntz", kernel.Row3(func(c *kernel.Call, from, to string, t int64) int64 {
			return zone(c, to).ToLocal(zone(c, from).ToInstant(t))
		})),
		kernel.On("string, ntz -> ntz", kernel.Row2(func(c *kernel.Call, to string, t int64) int64 { return zone(c, to).ToLocal(c.Zone.ToInstant(t)) }))),

	kernel.Define("make_date(year, month, day)", "A date from its fields.", "make_date(2024, 2, 29) => 2024-02-29",
		kernel.On("int, int, int -> date", kernel.Row(makeDate))),
	kernel.Define("make_timestamp|make_timestamp_ltz("+clockParams+"[, zone])", "A timestamp from its fields.",
		"make_timestamp(2024, 2, 29, 10, 11, 12.5, 'CET') => 2024-02-29 09:11:12.5",
		kernel.On("int, int, int, int, int, decimal, string? -> timestamp", kernel.Row(makeTimestamp)).Then(secondsAt(5)),
		kernel.Rewrite("date", func(b *kernel.Binder, a []*expr.Expr) *expr.Expr { return b.Cast(a[0], types.Timestamp) })),
	kernel.Define("make_timestamp_ntz("+clockParams+")", "A timestamp without a zone from its fields.",
		"make_timestamp_ntz(2024, 2, 29, 10, 11, 60) => 2024-02-29 10:12:00",
		kernel.On("int, int, int, int, int, decimal -> ntz", kernel.Row(makeTimestamp)).Then(secondsAt(5))),
	kernel.Define("try_make_timestamp|try_make_timestamp_ltz("+clockParams+"[, zone])", "make_timestamp, or null for fields out of range.",
		"try_make_timestamp(2024, 13, 1, 0, 0, 0) => NULL", kernel.TryOf("make_timestamp")),
	kernel.Define("try_make_timestamp_ntz("+clockParams+")", "make_timestamp_ntz, or null for fields out of range.",
		"try_make_timestamp_ntz(2024, 1, 1, 24, 0, 0) => NULL", kernel.TryOf("make_timestamp_ntz")),
	kernel.Define("make_interval("+intervalArgs+")", "A calendar interval from its fields.", "make_interval(1, 2, 1) => 1 years 2 months 7 days",
		kernel.On("int=0, int=0, int=0, int=0, int=0, int=0, decimal=0 -> interval", kernel.Row(func(c *kernel.Call) interval {
			return interval{Months: int32(sumOf(c, 32, 0, 12, 1)), Days: int32(sumOf(c, 32, 2, 7, 1)), Micros: sumOf(c, 64, 4, datetime.Hour, datetime.Minute, 1)}
		})).Then(secondsAt(6))),
	kernel.Define("try_make_interval("+intervalArgs+")", "make_interval, or null on overflow.", "try_make_interval(2147483647) => NULL",
		kernel.TryOf("make_interval")),
	kernel.Define("make_dt_interval([days[, hours[, minutes[, seconds]]]])", "A day-time interval from its fields.",
		"make_dt_interval(1, 25) => INTERVAL '2 01:00:00' DAY TO SECOND",
		kernel.On("int=0, int=0, int=0, decimal=0 -> dt", kernel.Row(func(c *kernel.Call) int64 { return sumOf(c, 64, 0, datetime.Day, datetime.Hour, datetime.Minute, 1) })).Then(secondsAt(3))),
	kernel.Define("make_ym_interval([years[, months]])", "A year-month interval from its fields.",
		"make_ym_interval(1, 14) => INTERVAL '2-2' YEAR TO MONTH",
		kernel.On("int=0, int=0 -> ym", kernel.Row(func(c *kernel.Call) int32 { return int32(sumOf(c, 32, 0, 12, 1)) }))),
}

func nowAs(t *types.Type) *kernel.Overload {
	return kernel.Rewrite("", func(b *kernel.Binder, _ []*expr.Expr) *expr.Expr { return b.Cast(b.Call("now"), t) })
}

func castTo(t *types.Type) *kernel.Overload {
	return kernel.Rewrite("any", func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
		if from := a[0].Type; kernel.IsAtomic(from) && !kernel.IsDatetime(from) && (!from.IsNumeric() || t.Kind != types.KindTimestamp) {
			a[0] = b.Cast(a[0], types.String)
		}
		return cast.Checked(b, a[0], t)
	})
}

func parsing(result string, t *types.Type) []*kernel.Overload {
	return []*kernel.Overload{castTo(t), kernel.On("string, string -> "+result, kernel.Row2(parse)), kernel.On("time, string -> "+result, kernel.Relabel),
		kernel.Rewrite("date, string", func(b *kernel.Binder, a []*expr.Expr) *expr.Expr { return b.Cast(a[0], t) })}
}

func forWriting(pattern string) (*datetime.Pattern, error) {
	return datetime.CompilePattern(pattern, false)
}
func forReading(pattern string) (*datetime.Pattern, error) {
	return datetime.CompilePattern(pattern, true)
}

func forLegacyWriting(pattern string) (*datetime.Pattern, error) {
	return datetime.CompileLegacyPattern(pattern, false)
}
func forLegacyReading(pattern string) (*datetime.Pattern, error) {
	return datetime.CompileLegacyPattern(pattern, true)
}

func format(c *kernel.Call, t int64, pattern string) string {
	compile := forWriting
	if c.LegacyPatterns {
		compile = forLegacyWriting
	}
	p, ok := kernel.Memo(c, pattern, compile)
	if !ok {
		return ""
	}
	return c.Keep(p.Append(c.Buffer(), t, c.Zone))
}

func parse(c *kernel.Call, text, pattern string) (t int64) {
	compile := forReading
	if c.LegacyPatterns && c.Type.Kind != types.KindTimestampNTZ {
		compile = forLegacyReading
	}
	p, ok := kernel.Memo(c, pattern, compile)
	if ok && c.Type.Kind == types.KindTimestampNTZ {
		t, ok = p.ParseLocal(text)
	} else if ok {
		t, ok = p.Parse(text, c.Zone)
	}
	if !ok {
		c.Fail("CANNOT_PARSE_TIMESTAMP", "The text %s does not fit the pattern %s. Use try_to_timestamp for a null.", kernel.Quote(text), kernel.Quote(pattern))
	}
	return t
}

func sinceEpoch(unit int64) *kernel.Overload {
	return kernel.On("timestamp -> long", kernel.Map1(func(t int64) int64 { return datetime.FloorDiv(t, unit) }))
}

func widen(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	if t := a[0].Type; t.IsIntegral() {
		a[0] = b.Cast(a[0], types.Long)
	} else if kernel.IsFloating(t) {
		a[0] = b.Cast(a[0], types.Double)
	}
	return b.Same(a)
}

func afterEpoch(unit int64) kernel.Maker {
	return kernel.Row1(func(c *kernel.Call, n int64) int64 {
		t, ok := kernel.MulExact(n, unit)
		if !ok {
			c.Overflow("The timestamp")
		}
		return t
	})
}

func secondsAfterEpoch(c *kernel.Call, seconds float64) int64 {
	if math.IsNaN(seconds) || math.IsInf(seconds, 0) {
		c.Null()
	}
	return cast.Truncate(seconds * 1e6)
}

func exactlyAfterEpoch(c *kernel.Call, seconds decimal.Int128) int64 {
	scale := c.Args[0].Type.Scale
	t, ok := decimal.Rescale(seconds, scale, 6, decimal.Down)
	if !ok || !t.IsInt64() || decimal.Compare(t, 6, seconds, scale) != 0 {
		c.Raise("ARITHMETIC_OVERFLOW", "%s seconds is not a whole number of microseconds that fits a timestamp.", decimal.Format(seconds, scale))
	}
	return t.Int64()
}

func zone(c *kernel.Call, name string) *datetime.Zone {
	if z, ok := kernel.Memo(c, name, datetime.LoadZone); ok {
		return z
	}
	return datetime.UTC
}

func inZone(shift func(*datetime.Zone, int64) int64) *kernel.Overload {
	return kernel.On("timestamp, string -> timestamp", kernel.Row2(func(c *kernel.Call, t int64, name string) int64 { return shift(zone(c, name), t) }))
}

// secondsAt gives an argument the scale at which its unscaled value is microseconds.
func secondsAt(i int) func(*kernel.Binder, []*expr.Expr) *expr.Expr {
	return func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
		a[i] = b.Cast(a[i], types.Decimal(18, 6))
		return b.Same(a)
	}
}

func field(c *kernel.Call, k int) int64 {
	if c.Args[k].Type.Kind == types.KindDecimal {
		return kernel.Arg[decimal.Int128](c, k).Int64()
	}
	return int64(kernel.Arg[int32](c, k))
}

func outOfBounds(c *kernel.Call) {
	var values []string
	for _, arg := range c.Args {
		values = append(values, string(cast.AppendText(c, nil, arg, c.Row)))
	}
	c.Fail("DATETIME_FIELD_OUT_OF_BOUNDS.WITH_SUGGESTION", "The fields %v make no %s.", values, c.Type.SQL())
}

func makeDate(c *kernel.Call) int32 {
	date, ok := datetime.MakeDate(int(field(c, 0)), int(field(c, 1)), int(field(c, 2)))
	if !ok {
		outOfBounds(c)
	}
	return date
}

func makeTimestamp(c *kernel.Call) int64 {
	clock, isClock := datetime.Clock(int(field(c, 3)), int(field(c, 4)), 0)
	local, fits := datetime.Local(makeDate(c), clock)
	micros := field(c, 5)
	if micros > datetime.Minute && micros < 61*datetime.Second {
		c.Fail("INVALID_FRACTION_OF_SECOND", "Second 60 may not have a fraction.")
	} else if !isClock || !fits || micros < 0 || micros > datetime.Minute {
		outOfBounds(c)
	}
	if len(c.Args) > 6 {
		return zone(c, kernel.Arg[string](c, 6)).ToInstant(local + micros)
	}
	return c.ClockOf(c.Type).ToInstant(local + micros)
}

// sumOf adds up the arguments from first on, each times its size.
func sumOf(c *kernel.Call, bits, first int, sizes ...int64) (sum int64) {
	for i, size := range sizes {
		part, ok := kernel.MulExact(field(c, first+i), size)
		total, fits := kernel.AddExact(sum, part)
		if sum = total; ok && fits && kernel.FitsBits(sum, bits) {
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
