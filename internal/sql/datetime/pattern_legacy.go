package datetime

import (
	"strconv"
	"strings"
	"time"
)

// The patterns of Spark 2, which are those of Java's SimpleDateFormat. A number may have any width, S counts
// milliseconds, there are no optional sections, and text after the last field is passed over.

// CompileLegacyPattern is CompilePattern for those. Fields that count by weeks can be written but not parsed.
func CompileLegacyPattern(pattern string, forParsing bool) (*Pattern, error) {
	if len(pattern) > maxPatternBytes {
		return CompilePattern(pattern, forParsing)
	}
	p, c := &Pattern{legacy: true}, &cursor{text: pattern}
	for !c.done() {
		var it item
		var err error
		switch b := c.text[c.at]; {
		case c.skip('\''):
			it.literal, err = quoted(c)
		case b|0x20 < 'a' || b|0x20 > 'z':
			it.literal = c.text[c.at : c.at+1]
			c.at++
		case strings.IndexByte("GyYMLwWDdFEuaHkKhmsSzZX", b) < 0:
			err = badPattern(pattern, "put the letter "+string(b)+" in single quotes")
		case forParsing && strings.IndexByte("YwWFu", b) >= 0:
			err = badPattern(pattern, string(b)+" counts by weeks, which Gnista writes but does not parse; use y for the year")
		default:
			for it.letter = b; c.skip(b); {
				it.count++
			}
		}
		if err != nil {
			return nil, err
		}
		p.items = append(p.items, it)
	}
	return p, nil
}

func (m *moment) appendLegacy(dst []byte, items []item) []byte {
	m.hasEra = true
	sinceSunday := (Weekday(m.date) + 1) % 7
	saturday := m.date + int32(6-sinceSunday) // a week starts on Sunday, and belongs to the year of its last day
	for _, it := range items {
		switch it.letter {
		case 0:
			dst = append(dst, it.literal...)
		case 'Y':
			week := *m
			week.year, _, _ = Civil(saturday)
			dst = week.appendLegacy(dst, []item{{letter: 'y', count: it.count}})
		case 'w':
			dst = appendPadded(dst, (DayOfYear(saturday)+6)/7, it.count)
		case 'W':
			dst = appendPadded(dst, (m.day-sinceSunday+12)/7, it.count)
		case 'F':
			dst = appendPadded(dst, (m.day+6)/7, it.count)
		case 'u':
			dst = appendPadded(dst, Weekday(m.date)+1, it.count)
		case 'S':
			dst = appendPadded(dst, int(m.clock%Second/Millisecond), it.count)
		case 'G', 'Z':
			dst = m.appendField(dst, it.letter, 1)
		case 'z':
			dst = m.appendField(dst, 'z', min(it.count, 4))
		default:
			dst = m.appendField(dst, it.letter, it.count)
		}
	}
	return dst
}

func (it item) isLegacyNumber() bool {
	return strings.IndexByte("yDdHkKhmsS", it.letter) >= 0 || (it.letter == 'M' || it.letter == 'L') && it.count < 3
}

func (f *fields) readLegacy(c *cursor, items []item) bool {
	weekday := -1
	for i, it := range items {
		if it.letter == 0 {
			if !strings.HasPrefix(c.rest(), it.literal) {
				return false
			}
			c.at += len(it.literal)
			continue
		}
		c.at = len(c.text) - len(strings.TrimLeft(c.rest(), " \t"))
		var ok bool
		switch {
		case it.isLegacyNumber():
			ok = f.readLegacyNumber(c, it, i+1 < len(items) && items[i+1].isLegacyNumber())
		case it.letter == 'M' || it.letter == 'L':
			month := readEitherName(c, 12, func(i int) string { return time.Month(i + 1).String() })
			ok = month >= 0 && f.set('M', month+1)
		case it.letter == 'E':
			weekday = readEitherName(c, 7, func(i int) string { return time.Weekday((i + 1) % 7).String() })
			ok = weekday >= 0
		case it.letter == 'z' || it.letter == 'Z': // either reads a name, or an offset such as +0100
			zone := item{letter: 'z', count: 1}
			if strings.HasPrefix(c.rest(), "+") || strings.HasPrefix(c.rest(), "-") {
				zone.letter = 'Z'
			}
			ok = f.read(c, &zone, nil)
		default:
			ok = f.read(c, &item{letter: it.letter, count: min(it.count, 3)}, nil)
		}
		if !ok {
			return false
		}
	}
	date, _ := f.date()
	_, hasDay := f.get('d', 0)
	return weekday < 0 || !hasDay || Weekday(date) == weekday
}

// readLegacyNumber keeps to the field's width only where another number follows at once.
func (f *fields) readLegacyNumber(c *cursor, it item, abutted bool) bool {
	width := c.digits()
	if abutted {
		width = min(width, it.count)
	}
	value, err := strconv.ParseInt(c.rest()[:width], 10, 32)
	c.at += width
	switch {
	case err != nil:
		return false
	case it.letter == 'S':
		return value < 1000 && f.set('S', int(value*Millisecond))
	case it.letter == 'L':
		return f.set('M', int(value))
	case it.letter == 'y' && it.count <= 2 && width == 2:
		earliest := time.Now().Year() - 80
		return f.set('y', earliest+FloorMod(int(value)-earliest, 100))
	}
	return (it.letter != 'y' || value > 0) && f.set(it.letter, int(value))
}

// readEitherName reads a name whole or in three letters, and returns its index, or -1.
func readEitherName(c *cursor, n int, name func(int) string) int {
	for i := range n {
		if c.skipWord(name(i)) || c.skipWord(name(i)[:3]) {
			return i
		}
	}
	return -1
}
