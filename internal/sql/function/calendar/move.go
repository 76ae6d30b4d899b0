package calendar

import (
	"math"
	"strings"
	"time"

	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

type interval = types.CalendarInterval

var moveFuncs = []*kernel.Func{
	kernel.Define("date_add|dateadd(date, days)", "The date so many days later.", "date_add("+day+", 1) => 2024-03-01", byDays(1)),
	kernel.Define("date_sub(date, days)", "The date so many days earlier.", "date_sub("+day+", 29) => 2024-01-31", byDays(-1)),
	kernel.Define("datediff|date_diff(end, start)", "The days from start to end.", "datediff("+day+", '2024-02-01') => 28",
		kernel.On("date, date -> int", kernel.Map2(func(end, start int32) int32 { return end - start }))),
	kernel.Define("add_months(date, months)", "The same day so many months later, or the last day of a shorter month.",
		"add_months("+day+", 12) => 2025-02-28",
		kernel.On("date, int -> date", kernel.Row2(addMonths))),
	kernel.Define("months_between(end, start[, round])", "The months from start to end, counting 31 days to a partial month.",
		"months_between("+day+", '2023-12-31') => 2.0",
		kernel.On("timestamp, timestamp, boolean=true -> double", kernel.Row3(monthsBetween).Safe())),
	kernel.Define("last_day(date)", "The last day of the month.", "last_day('2023-02-01') => 2023-02-28",
		kernel.On("date -> date", kernel.Map1(func(date int32) int32 {
			y, m, d := datetime.Civil(date)
			return date + int32(datetime.DaysInMonth(y, m)-d)
		}))),
	kernel.Define("next_day(date, weekday)", "The first such weekday after the date.", "next_day("+day+", 'Mon') => 2024-03-04",
		kernel.On("date, string -> date", kernel.Row2(nextDay))),
	kernel.Define("trunc(date, unit)", "The first day of the year, quarter, month or week.", "trunc("+day+", 'week') => 2024-02-26",
		kernel.On("date, string -> date", kernel.Row2(func(c *kernel.Call, date int32, name string) int32 {
			u, _ := kernel.Memo(c, name, truncationUnit)
			if u.Months == 0 && u.Days != 7 {
				c.Null()
			}
			return truncateDate(date, u)
		}).Safe())),
	kernel.Define("date_trunc(unit, time)", "The start of the year, quarter, month, week, day, hour, minute, second or millisecond.",
		"date_trunc('hour', "+moment+") => 2024-02-29 10:00:00", kernel.On("string, timestamp -> timestamp", kernel.Row2(truncate).Safe())),
	kernel.Define("timestampadd(unit, n, time)", "The time so many units later.", "timestampadd(MONTH, 1, "+day+") => 2024-03-29 00:00:00",
		kernel.On("string!, long, time -> $2", kernel.Row3(addUnits)).Then(checkUnit)),
	kernel.Define("timestampdiff|timediff(unit, start, end)", "The whole units from start to end.", "timestampdiff(HOUR, "+day+", "+moment+") => 10",
		kernel.On("string!, timestamp, timestamp -> long", kernel.Row3(unitsBetween).Safe()).Then(checkUnit)),
	kernel.Internal("subtract_times",
		kernel.On("time, time -> dt", kernel.Row2(func(c *kernel.Call, end, start int64) int64 { return c.Clock.ToLocal(end) - c.Clock.ToLocal(start) }).Safe())),
	kernel.Internal("add_interval",
		kernel.On("time, dt -> $0", nearlySafe(kernel.Row2(func(c *kernel.Call, t, micros int64) int64 { return Shift(c, t, OfMicros(micros)) }))),
		kernel.On("time, ym -> $0", nearlySafe(kernel.Row2(func(c *kernel.Call, t int64, months int32) int64 { return Shift(c, t, interval{Months: months}) }))),
		kernel.On("time, interval -> $0", kernel.Row2(Shift)),
		kernel.On("date, dt -> date", kernel.Map2(func(date int32, micros int64) int32 { return date + int32(micros/datetime.Day) })),
		kernel.On("date, ym -> date", kernel.Row2(addMonths)),
		kernel.On("date, interval -> date", kernel.Row2(func(c *kernel.Call, date int32, by interval) int32 {
			if by.Micros != 0 && c.Checked {
				c.Raise("INVALID_INTERVAL_WITH_MICROSECONDS_ADDITION", "An interval with a time of day cannot move a date. Cast the date to TIMESTAMP.")
			}
			return addMonths(c, date, by.Months) + by.Days + datetime.DateOf(by.Micros)
		}))),
}

// nearlySafe lets the optimizer move a shift by a constant, which fails only some 290,000 years from now.
func nearlySafe(m kernel.Maker) kernel.Maker {
	m.Fails = func(e *expr.Expr, _ expr.Settings) bool { return e.Args[1].Op != expr.OpLiteral }
	return m
}

func byDays(sign int32) *kernel.Overload {
	return kernel.On("date, integral -> date", kernel.Map2(func(date, days int32) int32 { return date + sign*days })).Then(func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
		if a[1].Type.Kind == types.KindLong {
			return b.Unexpected(1, "int")
		}
		return b.Result(types.Date, a[0], b.Cast(a[1], types.Int))
	})
}

func addMonths(c *kernel.Call, date, months int32) int32 {
	date, ok := datetime.AddMonths(date, int(months))
	if !ok {
		c.Overflow("The date")
	}
	return date
}

// OfMicros returns a day-time interval as days of the calendar and the rest.
func OfMicros(micros int64) interval {
	return interval{Days: int32(micros / datetime.Day), Micros: micros % datetime.Day}
}

// Shift moves a timestamp by months and days on c's clock, and then by microseconds.
func Shift(c *kernel.Call, t int64, by interval) int64 {
	ok := true
	if by.Months != 0 || by.Days != 0 {
		local := c.Clock.ToLocal(t)
		date, fits := datetime.AddMonths(datetime.DateOf(local), int(by.Months))
		local, ok = datetime.Local(date+by.Days, datetime.FloorMod(local, datetime.Day))
		t, ok = c.Clock.ToInstantNear(local, t), ok && fits
	}
	t, fits := kernel.AddExact(t, by.Micros)
	if !ok || !fits {
		c.Raise("DATETIME_OVERFLOW", "The timestamp overflows in %s.", c.Expr)
	}
	return t
}

func monthsBetween(c *kernel.Call, end, start int64, round bool) float64 {
	dateOf := func(t int64) int32 { return datetime.DateOf(c.Zone.ToLocal(t)) }
	y1, m1, d1 := datetime.Civil(dateOf(end))
	y2, m2, d2 := datetime.Civil(dateOf(start))
	months := float64((y1-y2)*12 + m1 - m2)
	if d1 == d2 || d1 == datetime.DaysInMonth(y1, m1) && d2 == datetime.DaysInMonth(y2, m2) {
		return months
	}
	seconds := func(t int64, day int) float64 {
		midnight := c.Zone.ToInstant(int64(dateOf(t)) * datetime.Day)
		return float64((t-midnight)/datetime.Second + int64(day)*86400)
	}
	if months += (seconds(end, d1) - seconds(start, d2)) / (31 * 86400); round {
		return math.Floor(months*1e8+0.5) / 1e8
	}
	return months
}

func nextDay(c *kernel.Call, date int32, name string) int32 {
	for ahead := int32(1); ahead <= 7; ahead++ {
		full := time.Weekday(datetime.Weekday(date + ahead + 1)).String()
		if n := len(name); (n == 2 || n == 3 || n == len(full)) && strings.EqualFold(name, full[:n]) {
			return date + ahead
		}
	}
	c.Fail("ILLEGAL_DAY_OF_WEEK", "%s is not a day of the week. Write it as 'Mon' or 'Monday'.", kernel.Quote(name))
	return 0
}

var units = map[string]interval{
	"year": {Months: 12}, "quarter": {Months: 3}, "month": {Months: 1}, "week": {Days: 7}, "day": {Days: 1}, "dayofyear": {Days: 1},
	"hour": {Micros: datetime.Hour}, "minute": {Micros: datetime.Minute}, "second": {Micros: datetime.Second},
	"millisecond": {Micros: datetime.Millisecond}, "microsecond": {Micros: 1},
}

func findUnit(name string) (interval, error) {
	u, ok := units[strings.ToLower(name)]
	if !ok {
		return u, sqlerr.New("INVALID_PARAMETER_VALUE.DATETIME_UNIT", "%s is not a unit of time. Use one from YEAR to MICROSECOND.", kernel.Quote(name))
	}
	return u, nil
}

func checkUnit(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	name, _ := a[0].Value.(string)
	if _, err := findUnit(name); err != nil {
		return b.Fail(err)
	}
	return b.Same(a)
}

// truncationUnit gives zero for a name that is no unit.
func truncationUnit(name string) (interval, error) {
	switch name = strings.ToLower(name); name {
	case "yyyy", "yy":
		name = "year"
	case "mm", "mon":
		name = "month"
	case "dd":
		name = "day"
	case "dayofyear":
		name = ""
	}
	return units[name], nil
}

func truncateDate(date int32, u interval) int32 {
	if u.Days == 7 {
		return date - int32(datetime.Weekday(date))
	}
	if u.Months == 0 {
		return date
	}
	year, month, _ := datetime.Civil(date)
	return int32(datetime.Days(year, month-(month-1)%int(u.Months), 1))
}

func truncate(c *kernel.Call, name string, t int64) int64 {
	u, _ := kernel.Memo(c, name, truncationUnit)
	switch local := c.Zone.ToLocal(t); {
	case u == interval{}:
		c.Null()
		return 0
	case u.Micros != 0:
		return c.Zone.ToInstantNear(local-datetime.FloorMod(local, u.Micros), t)
	default:
		return c.Zone.ToInstant(int64(truncateDate(datetime.DateOf(local), u)) * datetime.Day)
	}
}

func addUnits(c *kernel.Call, name string, n, t int64) int64 {
	u, _ := kernel.Memo(c, name, findUnit)
	amount, ok := kernel.MulExact(n, u.Micros+int64(u.Months+u.Days))
	switch {
	case !ok || u.Micros == 0 && !kernel.FitsBits(amount, 32):
		c.Raise("DATETIME_OVERFLOW", "The timestamp overflows in %s.", c.Expr)
		return 0
	case u.Micros != 0:
		return Shift(c, t, interval{Micros: amount})
	}
	return Shift(c, t, interval{Months: u.Months * int32(n), Days: u.Days * int32(n)})
}

func unitsBetween(c *kernel.Call, name string, start, end int64) int64 {
	u, _ := kernel.Memo(c, name, findUnit)
	start, end = c.Clock.ToLocal(start), c.Clock.ToLocal(end)
	if u.Months == 0 {
		return (end - start) / (int64(u.Days)*datetime.Day + u.Micros)
	}
	from, to := datetime.DateOf(start), datetime.DateOf(end)
	if later := datetime.FloorMod(end, datetime.Day) - datetime.FloorMod(start, datetime.Day); to > from && later < 0 {
		to-- // the last day is not whole
	} else if to < from && later > 0 {
		to++
	}
	packed := func(date int32) int64 { y, m, d := datetime.Civil(date); return int64((y*12+m)*32 + d) }
	return (packed(to) - packed(from)) / 32 / int64(u.Months)
}
