package datetime

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/gnista-io/gnista/internal/sql/types"
)

func TestCalendarMatchesTheStandardLibrary(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 50000 {
		date := rng.Int32N(4e6) - 2e6
		want := time.Unix(int64(date)*86400, 0).UTC()
		year, month, day := Civil(date)
		weekYear, week := ISOWeek(date)
		wantYear, wantWeek := want.ISOWeek()
		if back, ok := MakeDate(year, month, day); !ok || back != date || year != want.Year() || month != int(want.Month()) || day != want.Day() ||
			weekYear != wantYear || week != wantWeek || DayOfYear(date) != want.YearDay() || time.Weekday(Weekday(date+1)) != want.Weekday() {
			t.Fatalf("%v: got %d-%d-%d, week %d of %d", want, year, month, day, week, weekYear)
		}
	}
}

func TestParseTimestamp(t *testing.T) {
	zone, _ := LoadZone("Europe/Stockholm")
	for text, want := range map[string]string{
		"2024-03-31 02:30:00": "2024-03-31 01:30:00", "2024-10-27T02:30:00": "2024-10-27 00:30:00", " 2024-1-2 3:4\n": "2024-01-02 02:04:00",
		"2024": "2023-12-31 23:00:00", "2024-01-02 03:04:05.1234567Z": "2024-01-02 03:04:05.123456", "2024-01-02 03:04:05 GMT-8": "2024-01-02 11:04:05",
		"2024-01-02 03:04:05+0530": "2024-01-01 21:34:05", "2024-07-02 03:04:05 PST": "2024-07-02 10:04:05",
		"2024-02-30": "", "2024-01-02 24:00:00": "", "2024-01-02 03:04Z": "", "2024-01-02 03:04:05 ../UTC": "", "2024-01-02 03:04:05+19": "", "24-01-02": "", "": "",
	} {
		if instant, ok := ParseTimestamp(text, zone); ok != (want != "") || ok && string(AppendTimestamp(nil, instant)) != want {
			t.Errorf("%q: got %s, %v", text, AppendTimestamp(nil, instant), ok)
		}
	}
}

func TestParsingDoesNotAllocate(t *testing.T) {
	p, _ := CompilePattern("dd/MMM/yyyy:HH:mm:ss Z", true)
	if n := testing.AllocsPerRun(10, func() {
		ParseDate("2024-03-09")
		ParseTimestamp("2024-03-09T07:08:09.5+02:00", UTC)
		p.Parse("17/May/2024:08:15:00 +0200", UTC)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzText(f *testing.F) {
	for _, text := range []string{"2024-03-09 07:08:09.5 UTC+1", "-0001-1", "interval - 1 week 1.5 seconds", "INTERVAL -'1 02:03:04.5' DAY TO SECOND", "+294247-01-10"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ParseTimestamp(text, UTC)
		roundTrip(t, text, ParseDate, AppendDate)
		roundTrip(t, text, ParseTimestampNTZ, AppendTimestamp)
		roundTrip(t, text, func(s string) (types.CalendarInterval, bool) { v, err := ParseInterval(s); return v, err == nil }, AppendInterval)
		for _, typ := range []*types.Type{types.DayTime, types.YearMonth} {
			roundTrip(t, text, func(s string) (int64, bool) { return ParseUnits(s, typ) }, func(dst []byte, v int64) []byte { return AppendUnits(dst, v, typ) })
		}
	})
}

func roundTrip[T comparable](t *testing.T, text string, parse func(string) (T, bool), write func([]byte, T) []byte) {
	if value, ok := parse(text); ok {
		if back, ok := parse(string(write(nil, value))); !ok || back != value {
			t.Errorf("%v was written as %s and read as %v", value, write(nil, value), back)
		}
	}
}

func FuzzPattern(f *testing.F) {
	f.Add("yyyy-MM-dd'T'HH:mm[:ss[.SSS]]XXX G a z O VV", "2024-05-17T08:15Z", int64(0))
	f.Add("yyyyMMddHHmmss", "20240517081500", int64(-1e17))
	zone, _ := LoadZone("Asia/Kolkata")
	f.Fuzz(func(t *testing.T, pattern, text string, instant int64) {
		if p, err := CompilePattern(pattern, false); err == nil {
			p.Append(nil, instant, zone)
		}
		if p, err := CompileLegacyPattern(pattern, false); err == nil {
			p.Append(nil, instant, zone)
		}
		if p, err := CompileLegacyPattern(pattern, true); err == nil {
			p.Parse(text, zone)
		}
		if p, err := CompilePattern(pattern, true); err == nil {
			_, isInstant := p.Parse(text, zone)
			if _, isLocal := p.ParseLocal(text); isLocal != isInstant {
				t.Errorf("as an instant %v, as a wall-clock time %v", isInstant, isLocal)
			}
		}
	})
}
