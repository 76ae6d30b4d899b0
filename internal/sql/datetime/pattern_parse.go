package datetime

import (
	"strings"
	"time"
)

// maxFieldDigits keeps a field's value far from overflow.
const maxFieldDigits = 10

// fields holds what a text has said so far, by the letter that said it.
type fields struct {
	value   [len(fieldLetters)]int
	seen    [len(fieldLetters)]bool
	zone    Zone
	hasZone bool
}

const fieldLetters = "GyMdDaHkKhmsS"

func (f *fields) get(letter byte, otherwise int) (int, bool) {
	if i := strings.IndexByte(fieldLetters, letter); f.seen[i] {
		return f.value[i], true
	}
	return otherwise, false
}

// set refuses a second, different value.
func (f *fields) set(letter byte, value int) bool {
	i := strings.IndexByte(fieldLetters, letter)
	agrees := !f.seen[i] || f.value[i] == value
	f.value[i], f.seen[i] = value, true
	return agrees
}

// Parse reads an instant. A zone in the text wins over the given one.
func (p *Pattern) Parse(text string, zone *Zone) (int64, bool) {
	var f fields
	local, ok := p.parse(text, &f)
	if f.hasZone {
		return f.zone.ToInstant(local), ok
	}
	return zone.ToInstant(local), ok
}

// ParseLocal reads a wall-clock time, ignoring a zone in the text.
func (p *Pattern) ParseLocal(text string) (int64, bool) { return p.parse(text, &fields{}) }

// ParseDate reads a date, ignoring a time in the text.
func (p *Pattern) ParseDate(text string) (int32, bool) {
	local, ok := p.ParseLocal(text)
	return DateOf(local), ok
}

func (p *Pattern) parse(text string, f *fields) (int64, bool) {
	c := cursor{text: text}
	if p.legacy && !f.readLegacy(&c, p.items) || !p.legacy && (!f.readAll(&c, p.items) || !c.done()) {
		return 0, false
	}
	date, isDate := f.date()
	clock, isClock := f.clock()
	local, fits := Local(date, clock)
	return local, isDate && isClock && fits
}

func (f *fields) readAll(c *cursor, items []item) bool {
	for i := range items {
		switch it := &items[i]; {
		case it.optional != nil:
			if before, at := *f, c.at; !f.readAll(c, it.optional) {
				*f, c.at = before, at
			}
		case it.letter == 0:
			if !c.skipWord(it.literal) {
				return false
			}
		case !f.read(c, it, items[i+1:]):
			return false
		}
	}
	return true
}

// fixedWidth returns how many digits a numeric field must have, or 0.
func (it *item) fixedWidth() int {
	if it.letter == 'D' && it.count == 3 || it.count == 2 && strings.IndexByte("yMLdHkKhms", it.letter) >= 0 {
		return it.count
	}
	return 0
}

func (f *fields) read(c *cursor, it *item, following []item) bool {
	letter := it.letter
	if letter == 'L' {
		letter = 'M'
	}
	switch {
	case letter == 'G':
		return f.readName(c, letter, 2, func(i int) string { return eraNames[it.count/4][i] })
	case letter == 'a':
		return f.readName(c, letter, 2, func(i int) string { return halfDayNames[i] })
	case letter == 'M' && it.count >= 3:
		return f.readName(c, letter, 13, func(i int) string { return abbreviate(time.Month(i).String(), it.count) })
	case letter == 'S':
		n := min(c.digits(), it.count)
		return n > 0 && f.set(letter, int(c.fraction(n)))
	case it.needsZone():
		f.hasZone = true
		return f.readZone(c, letter, it.count)
	}
	sign, width := 0, it.fixedWidth()
	if width == 0 {
		if letter == 'y' {
			sign = c.sign()
		}
		width = c.digits() // less what the fields right after it need, as in yyyyMMdd
		for i := 0; i < len(following) && following[i].fixedWidth() > 0; i++ {
			width -= following[i].count
		}
		width = min(max(width, it.count), maxFieldDigits)
	}
	value, ok := c.number(width, width)
	if letter == 'y' && it.count == 2 {
		value += 2000
	}
	needsPlus := letter == 'y' && it.count >= 4 && width > it.count
	return ok && (sign < 0 || needsPlus == (sign > 0)) && f.set(letter, value*(sign|1))
}

func (f *fields) readName(c *cursor, letter byte, n int, name func(int) string) bool {
	for i := n - 1; i >= 0; i-- {
		if c.skipWord(name(i)) {
			return f.set(letter, i)
		}
	}
	return false
}

func (f *fields) readZone(c *cursor, letter byte, count int) bool {
	f.zone = *UTC
	switch {
	case letter == 'V' || letter == 'z':
		return f.readZoneName(c, letter == 'z')
	case letter == 'O' || letter == 'Z' && count == 4:
		return c.skipWord("GMT") && (!strings.HasPrefix(c.rest(), "+") && !strings.HasPrefix(c.rest(), "-") || f.readZoneName(c, false))
	case letter == 'Z' && count < 4:
		count = 2
	case letter != 'x' && c.skipWord("Z"):
		return true
	}
	part := func() (int, bool) {
		if start := c.at; count != 3 && count != 5 || c.skip(':') {
			if value, ok := c.number(2, 2); ok {
				return value, true
			}
			c.at = start
		}
		return 0, false
	}
	sign, second := c.sign(), 0
	hour, hasHour := c.number(2, 2)
	minute, hasMinute := part()
	if count > 3 {
		second, _ = part()
	}
	var ok bool
	f.zone.offset, ok = makeOffset(sign, hour, minute, second)
	return ok && sign != 0 && hasHour && (hasMinute || count == 1)
}

func (f *fields) readZoneName(c *cursor, orDisplayName bool) (ok bool) {
	n := strings.IndexFunc(c.rest(), func(r rune) bool {
		return (r|0x20 < 'a' || r|0x20 > 'z') && (r < '0' || r > '9') && !strings.ContainsRune("/_+-:", r)
	})
	if n < 0 {
		n = len(c.rest())
	}
	name := c.rest()[:n]
	for _, known := range zoneNames {
		if orDisplayName && (c.skipWord(known.long) || strings.EqualFold(name, known.short) && c.skipWord(name)) {
			f.zone, ok = findZone(known.region)
			return ok
		}
	}
	c.at += n
	f.zone, ok = findZone(name)
	return ok
}

func (f *fields) date() (int32, bool) {
	year, _ := f.get('y', 1970)
	if era, _ := f.get('G', 1); era == 0 {
		year = 1 - year
	}
	month, hasMonth := f.get('M', 1)
	day, hasDay := f.get('d', 1)
	ordinal, hasOrdinal := f.get('D', 0)
	if !hasOrdinal {
		return MakeDate(year, month, day)
	}
	date, ok := MakeDate(year, 1, 1)
	date += int32(ordinal - 1)
	y, m, d := Civil(date)
	return date, ok && ordinal <= 366 && y == year && (!hasMonth || m == month) && (!hasDay || d == day)
}

func (f *fields) clock() (int64, bool) {
	half, hasHalf := f.get('a', 0)
	hour, ok := half*12, true
	if h, has := f.get('K', 0); has {
		hour, ok = h+half*12, h < 12
	}
	if h, has := f.get('h', 0); has {
		hour, ok = h%12+half*12, h >= 1 && h <= 12
	}
	if h, has := f.get('k', 0); has {
		hour, ok = h%24, h >= 1 && h <= 24
	}
	hour, _ = f.get('H', hour)
	minute, _ := f.get('m', 0)
	second, _ := f.get('s', 0)
	micros, _ := f.get('S', 0)
	clock, valid := Clock(hour, minute, second)
	return clock + int64(micros), ok && valid && (!hasHalf || hour/12 == half)
}
