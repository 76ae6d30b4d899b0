// Package datetime does Spark's calendar arithmetic, and reads and writes dates, times and intervals.
//
// Invariant: the calendar is the proleptic Gregorian one. A date is days since 1970-01-01. An
// instant is microseconds since the epoch, and a wall-clock time, named local, is microseconds since
// 1970-01-01 00:00 on that clock. Only a Zone turns one into the other.
package datetime

import "math"

// Lengths of time in microseconds.
const (
	Millisecond int64 = 1000
	Second            = 1000 * Millisecond
	Minute            = 60 * Second
	Hour              = 60 * Minute
	Day               = 24 * Hour
)

const (
	daysPerEra = 146097 // the calendar repeats after 400 years
	eraToEpoch = 719468 // days from 0000-03-01 to 1970-01-01
)

// FloorDiv divides by a positive b, rounding down.
func FloorDiv[T int | int64](a, b T) T {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

// FloorMod returns the remainder of FloorDiv, which is never negative.
func FloorMod[T int | int64](a, b T) T { return a - FloorDiv(a, b)*b }

// Days returns the date of a year, a month from 1 to 12 and a day.
func Days(year, month, day int) int {
	if month -= 3; month < 0 { // years that start in March end with the leap day
		year, month = year-1, month+12
	}
	era := FloorDiv(year, 400)
	y := year - era*400
	return era*daysPerEra + y*365 + y/4 - y/100 + (153*month+2)/5 + day - 1 - eraToEpoch
}

// Civil is the inverse of Days.
func Civil(date int32) (year, month, day int) {
	era := FloorDiv(int(date)+eraToEpoch, daysPerEra)
	d := int(date) + eraToEpoch - era*daysPerEra
	y := (d - d/1460 + d/36524 - d/146096) / 365
	d -= y*365 + y/4 - y/100
	m := (5*d + 2) / 153
	return era*400 + y + m/10, (m+2)%12 + 1, d - (153*m+2)/5 + 1
}

// DaysInMonth returns the length of a month.
func DaysInMonth(year, month int) int {
	switch {
	case month != 2:
		return 30 + (month+month/8)&1
	case year%4 == 0 && (year%100 != 0 || year%400 == 0):
		return 29
	}
	return 28
}

// MakeDate is Days for values that may be no date.
func MakeDate(year, month, day int) (int32, bool) {
	if month < 1 || month > 12 || day < 1 || day > DaysInMonth(year, month) || year != int(int32(year)) {
		return 0, false
	}
	days := Days(year, month, day)
	return int32(days), days == int(int32(days))
}

// Local returns the wall-clock time that lies clock, less than a day, after the start of date, if it fits.
func Local(date int32, clock int64) (int64, bool) {
	const limit = math.MaxInt64 / Day
	local := int64(date)*Day + clock
	return local, int64(date) >= -limit-1 && int64(date) <= limit && (local < 0) == (date < 0)
}

// DateOf returns the date of a wall-clock time.
func DateOf(local int64) int32 { return int32(FloorDiv(local, Day)) }

// Weekday returns 0 for a Monday, up to 6 for a Sunday.
func Weekday(date int32) int { return FloorMod(int(date)+3, 7) }

// DayOfYear counts from 1.
func DayOfYear(date int32) int {
	year, _, _ := Civil(date)
	return int(date) - Days(year, 1, 1) + 1
}

// ISOWeek returns the week of ISO 8601, and the year that it belongs to.
func ISOWeek(date int32) (year, week int) {
	thursday := date + 3 - int32(Weekday(date))
	year, _, _ = Civil(thursday)
	return year, (DayOfYear(thursday) + 6) / 7
}

// AddMonths keeps the day of the month, or takes the last day of a shorter month.
func AddMonths(date int32, months int) (int32, bool) {
	year, month, day := Civil(date)
	total := year*12 + month - 1 + months
	year, month = FloorDiv(total, 12), FloorMod(total, 12)+1
	return MakeDate(year, month, min(day, DaysInMonth(year, month)))
}
