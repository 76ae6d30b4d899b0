package datetime

import (
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	_ "time/tzdata" // for machines without a database of their own

	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

// Zone is a time zone. It is safe for concurrent use.
type Zone struct {
	name   string
	rules  *time.Location // nil if the offset is fixed
	offset int64
}

// UTC is the zone in which instants and wall-clock times are the same numbers.
var UTC = &Zone{name: "UTC"}

// shortZones are the abbreviations that Java accepts as zone names.
var shortZones = map[string]string{
	"ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires",
	"ART": "Africa/Cairo", "AST": "America/Anchorage", "BET": "America/Sao_Paulo", "BST": "Asia/Dhaka",
	"CAT": "Africa/Harare", "CNT": "America/St_Johns", "CST": "America/Chicago", "CTT": "Asia/Shanghai",
	"EAT": "Africa/Addis_Ababa", "IET": "America/Indiana/Indianapolis",
	"ECT": "Europe/Paris", //nolint:misspell // European Central Time
	"IST": "Asia/Kolkata", "JST": "Asia/Tokyo", "MIT": "Pacific/Apia", "NET": "Asia/Yerevan",
	"NST": "Pacific/Auckland", "PLT": "Asia/Karachi", "PNT": "America/Phoenix", "PRT": "America/Puerto_Rico",
	"PST": "America/Los_Angeles", "SST": "Pacific/Guadalcanal", "VST": "Asia/Ho_Chi_Minh",
	"EST": "-05:00", "MST": "-07:00", "HST": "-10:00",
}

// maxUnknownZones bounds the remembered names that are no zone. Known ones are bounded by the database.
const maxUnknownZones = 1000

var (
	regions      sync.Map // of Zone, without rules for a name that is none
	unknownZones atomic.Int64
)

// LoadZone finds a zone by a region's name, an abbreviation such as PST, or an offset such as
// +01:00, Z or GMT-8. The empty name is UTC.
func LoadZone(name string) (*Zone, error) {
	if name == "" {
		return UTC, nil
	}
	if zone, ok := findZone(name); ok {
		return &zone, nil
	}
	return nil, sqlerr.New("INVALID_TIMEZONE", "The time zone %q is not known. "+
		"Use a region such as 'America/Los_Angeles', or an offset from -18:00 to +18:00 such as '+01:00'.", name)
}

func findZone(name string) (Zone, bool) {
	if offset, ok := parseFixedZone(name); ok {
		return Zone{name: name, offset: offset}, true
	}
	if zone, ok := regions.Load(name); ok {
		return zone.(Zone), zone.(Zone).rules != nil
	}
	if long, ok := shortZones[name]; ok {
		return findZone(long)
	}
	if name == "" || name == "Local" || len(name) > 64 || name[0] < 'A' || name[0] > 'Z' || strings.Contains(name, "//") || strings.Contains(name, ".") {
		return Zone{}, false
	}
	name = strings.Clone(name)
	rules, err := time.LoadLocation(name)
	if err == nil || unknownZones.Add(1) <= maxUnknownZones {
		regions.Store(name, Zone{name: name, rules: rules})
	}
	return Zone{name: name, rules: rules}, err == nil
}

func parseFixedZone(name string) (int64, bool) {
	switch name {
	case "Z", "UTC", "GMT", "UT", "Etc/UTC":
		return 0, true
	}
	for _, prefix := range [...]string{"UTC", "GMT", "UT"} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			name = rest
			break
		}
	}
	c := cursor{text: name}
	sign := c.sign()
	if sign == 0 {
		return 0, false
	}
	var minute, second int
	packed := len(name) > 3 && !strings.Contains(name, ":")
	hour, ok := c.number(1, 2)
	if ok && (packed || c.skip(':')) {
		if minute, ok = c.number(1, 2); packed && c.at != 5 {
			return 0, false
		}
		if ok && !c.done() && (packed || c.skip(':')) {
			second, ok = c.number(2, 2)
		}
	}
	offset, valid := makeOffset(sign, hour, minute, second)
	return offset, ok && valid && c.done()
}

func makeOffset(sign, hour, minute, second int) (int64, bool) {
	offset, ok := Clock(hour, minute, second)
	return int64(sign) * offset, ok && offset <= 18*Hour
}

// Clock returns the time since midnight, if there is such a time.
func Clock(hour, minute, second int) (int64, bool) {
	return int64(hour*3600+minute*60+second) * Second, uint(hour) < 24 && uint(minute) < 60 && uint(second) < 60
}

// Name returns the zone's name as it was given, or the one that an abbreviation stands for.
func (z *Zone) Name() string { return z.name }

// IsUTC reports whether the offset is always zero.
func (z *Zone) IsUTC() bool { return z.rules == nil && z.offset == 0 }

// Offset returns how far the wall clock is ahead of UTC at an instant.
func (z *Zone) Offset(instant int64) int64 {
	if z.rules == nil {
		return z.offset
	}
	return z.lookup(instant)
}

func (z *Zone) lookup(instant int64) int64 {
	_, seconds := time.UnixMicro(instant).In(z.rules).Zone()
	return int64(seconds) * Second
}

// ToLocal returns the wall-clock time at an instant.
func (z *Zone) ToLocal(instant int64) int64 { return instant + z.Offset(instant) }

// ToInstant returns the instant of a wall-clock time: the earlier one where the clock repeats,
// and one later by the length of the gap where it skips.
func (z *Zone) ToInstant(local int64) int64 {
	if z.rules == nil {
		return local - z.offset
	}
	before := z.lookup(local - Day)
	if after := z.lookup(local - before); after != before && z.lookup(local-after) == after {
		return local - after
	}
	return local - before
}

// ToInstantNear is ToInstant, except that where the clock repeats it keeps the offset of another instant.
func (z *Zone) ToInstantNear(local, near int64) int64 {
	if offset := z.Offset(near); z.Offset(local-offset) == offset {
		return local - offset
	}
	return z.ToInstant(local)
}

// SystemZone returns the name of this machine's zone, or UTC if it has none that is known.
func SystemZone() string {
	name, set := os.LookupEnv("TZ")
	if !set {
		name, _ = os.Readlink("/etc/localtime")
	}
	if _, region, ok := strings.Cut(name, "zoneinfo/"); ok {
		name = region
	}
	if zone, ok := findZone(strings.TrimPrefix(name, ":")); ok {
		return zone.name
	}
	return UTC.name
}
