package datetime

import (
	"slices"
	"strings"
	"time"

	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

// maxPatternBytes also bounds how deeply optional sections nest.
const maxPatternBytes = 1000

// Pattern is one of Java's datetime patterns, such as yyyy-MM-dd HH:mm. It is safe for concurrent use.
type Pattern struct {
	items  []item
	hasEra bool
	legacy bool
}

// item is a run of one letter, a literal text, or an optional section.
type item struct {
	letter   byte
	count    int
	literal  string
	optional []item
}

// longestRun says how often each letter may repeat.
var longestRun = map[byte]int{
	'G': 4, 'y': 6, 'D': 3, 'M': 4, 'L': 4, 'd': 2, 'Q': 4, 'q': 4, 'E': 4, 'F': 1, 'a': 1, 'h': 2, 'K': 2, 'k': 2,
	'H': 2, 'm': 2, 's': 2, 'S': 9, 'V': 2, 'z': 4, 'O': 4, 'X': 5, 'x': 5, 'Z': 5,
}

// CompilePattern checks a pattern. Days of the week and quarters can be written but not parsed.
func CompilePattern(pattern string, forParsing bool) (*Pattern, error) {
	if len(pattern) > maxPatternBytes {
		return nil, sqlerr.New("INVALID_DATETIME_PATTERN.LENGTH", "A datetime pattern may have at most %d bytes.", maxPatternBytes)
	}
	p, c := &Pattern{}, &cursor{text: pattern}
	var err error
	if p.items, err = p.section(c, forParsing); err == nil && !c.done() {
		err = badPattern(pattern, "a ] has no [")
	}
	return p, err
}

func badPattern(pattern, why string) error {
	return sqlerr.New("INVALID_DATETIME_PATTERN.WITH_SUGGESTION", "The datetime pattern '%s' is not valid: %s.", pattern, why)
}

func (p *Pattern) section(c *cursor, forParsing bool) (items []item, err error) {
	for err == nil && !c.done() && c.text[c.at] != ']' {
		var it item
		switch b := c.text[c.at]; {
		case c.skip('['):
			it.optional, err = p.section(c, forParsing)
			c.skip(']')
		case c.skip('\''):
			it.literal, err = quoted(c)
		case b|0x20 >= 'a' && b|0x20 <= 'z':
			for it.letter = b; c.skip(b); {
				it.count++
			}
			p.hasEra = p.hasEra || b == 'G'
			err = it.check(c.text, forParsing)
		case b == '{' || b == '}' || b == '#':
			err = badPattern(c.text, "put "+string(b)+" in single quotes")
		default:
			it.literal = c.text[c.at : c.at+1]
			c.at++
		}
		if n := len(items) - 1; n >= 0 && it.literal != "" && items[n].literal != "" {
			items[n].literal += it.literal
		} else {
			items = append(items, it)
		}
	}
	return items, err
}

func quoted(c *cursor) (string, error) {
	if c.skip('\'') {
		return "'", nil
	}
	for literal := ""; ; literal += "'" {
		part, _, closed := strings.Cut(c.rest(), "'")
		if !closed {
			return "", badPattern(c.text, "a quote is not closed")
		}
		literal += part
		if c.at += len(part) + 1; !c.skip('\'') {
			return literal, nil
		}
	}
}

func (it item) check(pattern string, forParsing bool) error {
	letter := string(it.letter)
	changed := func(why string) error {
		return sqlerr.New("INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_PATTERN_RECOGNITION",
			"The datetime pattern '%s' has not been valid since Spark 3.0: %s.", pattern, why)
	}
	switch longest := longestRun[it.letter]; {
	case strings.Contains("YWwuec", letter):
		return changed(letter + " counts by weeks; use y for the year, or EXTRACT")
	case strings.Contains("ABnNp", letter):
		return sqlerr.New("INVALID_DATETIME_PATTERN.ILLEGAL_CHARACTER", "The datetime pattern '%s' may not hold %s.", pattern, letter)
	case longest == 0:
		return badPattern(pattern, "put the letter "+letter+" in single quotes")
	case forParsing && strings.Contains("EF", letter):
		return changed(letter + " can be written but not parsed")
	case forParsing && strings.Contains("Qq", letter):
		return badPattern(pattern, letter+" can be written but not parsed")
	case it.count > longest && !strings.Contains("QqVOXx", letter):
		return changed(letter + " repeats too often")
	case it.count > longest || it.letter == 'V' && it.count != 2 || it.letter == 'O' && it.count%3 != 1:
		return badPattern(pattern, letter+" repeats a wrong number of times")
	}
	return nil
}

// Append appends an instant as the wall clock of a zone shows it. For a wall-clock time, give UTC.
func (p *Pattern) Append(dst []byte, instant int64, zone *Zone) []byte {
	m := moment{instant: instant, zone: zone, offset: zone.Offset(instant), hasEra: p.hasEra}
	m.date, m.clock = DateOf(instant+m.offset), FloorMod(instant+m.offset, Day)
	m.year, m.month, m.day = Civil(m.date)
	if p.legacy {
		return m.appendLegacy(dst, p.items)
	}
	return m.appendAll(dst, p.items)
}

// AppendLocal appends a wall-clock time, leaving out optional sections that need a zone.
func (p *Pattern) AppendLocal(dst []byte, local int64) []byte { return p.Append(dst, local, noZone) }

var noZone = &Zone{name: "UTC"}

type moment struct {
	instant, offset, clock int64
	zone                   *Zone
	date                   int32
	year, month, day       int
	hasEra                 bool
}

func (it item) needsZone() bool { return strings.IndexByte("VzOXxZ", it.letter) >= 0 }

func (m *moment) appendAll(dst []byte, items []item) []byte {
	for i := range items {
		switch it := &items[i]; {
		case it.letter != 0:
			dst = m.appendField(dst, it.letter, it.count)
		case it.optional == nil:
			dst = append(dst, it.literal...)
		case m.zone != noZone || !slices.ContainsFunc(it.optional, item.needsZone):
			dst = m.appendAll(dst, it.optional)
		}
	}
	return dst
}

var (
	eraNames     = [2][2]string{{"BC", "AD"}, {"Before Christ", "Anno Domini"}}
	halfDayNames = [2]string{"AM", "PM"}
	quarterNames = [2][4]string{{"Q1", "Q2", "Q3", "Q4"}, {"1st quarter", "2nd quarter", "3rd quarter", "4th quarter"}}
)

func abbreviate(name string, count int) string {
	if count < 4 {
		return name[:3]
	}
	return name
}

func (m *moment) appendField(dst []byte, letter byte, count int) []byte {
	hour, value := int(m.clock/Hour), 0
	switch letter {
	case 'G':
		return append(dst, eraNames[count/4][min(max(m.year, 0), 1)]...)
	case 'y':
		if value = m.year; m.hasEra && value < 1 {
			value = 1 - value
		}
		if count != 2 {
			return appendYear(dst, value, count)
		}
		value = max(value, -value) % 100
	case 'M', 'L':
		if value = m.month; count >= 3 {
			return append(dst, abbreviate(time.Month(m.month).String(), count)...)
		}
	case 'Q', 'q':
		if value = (m.month + 2) / 3; count >= 3 {
			return append(dst, quarterNames[count-3][value-1]...)
		}
	case 'E':
		return append(dst, abbreviate(time.Weekday((Weekday(m.date)+1)%7).String(), count)...)
	case 'a':
		return append(dst, halfDayNames[hour/12]...)
	case 'S':
		return append(appendPadded(dst, int(m.clock%Second), 6), "000"...)[:len(dst)+count]
	case 'D':
		value = DayOfYear(m.date)
	case 'd':
		value = m.day
	case 'F':
		value = (m.day-1)%7 + 1
	case 'H':
		value = hour
	case 'k':
		value = (hour+23)%24 + 1
	case 'K':
		value = hour % 12
	case 'h':
		value = (hour+11)%12 + 1
	case 'm':
		value = int(m.clock / Minute % 60)
	case 's':
		value = int(m.clock / Second % 60)
	default:
		return m.appendZone(dst, letter, count)
	}
	return appendPadded(dst, value, count)
}

func (m *moment) appendZone(dst []byte, letter byte, count int) []byte {
	switch {
	case letter == 'V':
		return append(dst, m.zone.name...)
	case letter == 'z':
		return append(dst, m.zone.displayName(m.instant, count == 4)...)
	case letter == 'O' || letter == 'Z' && count == 4:
		if dst = append(dst, "GMT"...); m.offset == 0 {
			return dst
		}
		start := len(dst)
		if dst = appendOffset(dst, m.offset, 5, false); count == 1 {
			short := strings.TrimSuffix(strings.TrimPrefix(string(dst[start+1:]), "0"), ":00")
			return append(dst[:start+1], short...)
		}
		return dst
	case letter == 'Z' && count < 4:
		return appendOffset(dst, m.offset, 2, false)
	}
	return appendOffset(dst, m.offset, count, letter != 'x')
}

// appendOffset writes as count letters X do: +01, +0100, +01:00, and those two with any seconds.
func appendOffset(dst []byte, offset int64, count int, zulu bool) []byte {
	if offset == 0 && zulu {
		return append(dst, 'Z')
	}
	sign, seconds := byte('+'), int(offset/Second)
	if offset < 0 {
		sign, seconds = '-', -seconds
	}
	dst = appendPadded(append(dst, sign), seconds/3600, 2)
	part := func(value int) {
		if count == 3 || count == 5 {
			dst = append(dst, ':')
		}
		dst = appendPadded(dst, value, 2)
	}
	if minute := seconds / 60 % 60; count > 1 || minute != 0 {
		part(minute)
	}
	if count > 3 && seconds%60 != 0 {
		part(seconds % 60)
	}
	return dst
}

// zoneNames gives the long name of common abbreviations, and the region that each is read as.
var zoneNames = []struct {
	short, long string
	hours       float64
	region      string
}{
	{"UTC", "Coordinated Universal Time", 0, "UTC"}, {"GMT", "Greenwich Mean Time", 0, "GMT"},
	{"PST", "Pacific Standard Time", -8, "PST"}, {"PDT", "Pacific Daylight Time", -7, "PST"},
	{"MST", "Mountain Standard Time", -7, "America/Denver"}, {"MDT", "Mountain Daylight Time", -6, "America/Denver"},
	{"CST", "Central Standard Time", -6, "CST"}, {"CDT", "Central Daylight Time", -5, "CST"},
	{"EST", "Eastern Standard Time", -5, "America/New_York"}, {"EDT", "Eastern Daylight Time", -4, "America/New_York"},
	{"CET", "Central European Standard Time", 1, "Europe/Paris"}, {"CEST", "Central European Summer Time", 2, "Europe/Paris"},
	{"EET", "Eastern European Standard Time", 2, "EET"}, {"EEST", "Eastern European Summer Time", 3, "EET"},
	{"BST", "British Summer Time", 1, "Europe/London"}, {"IST", "India Standard Time", 5.5, "IST"},
	{"JST", "Japan Standard Time", 9, "JST"}, {"CST", "China Standard Time", 8, "CTT"},
	{"AEST", "Australian Eastern Standard Time", 10, "AET"}, {"AEDT", "Australian Eastern Daylight Time", 11, "AET"},
}

func (z *Zone) displayName(instant int64, long bool) string {
	name := z.name
	if z.rules != nil {
		name, _ = time.UnixMicro(instant).In(z.rules).Zone()
	}
	for _, known := range zoneNames {
		if long && known.short == name && int64(known.hours*float64(Hour)) == z.Offset(instant) {
			return known.long
		}
	}
	return name
}
