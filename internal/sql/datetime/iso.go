package datetime

import (
	"encoding/binary"
	"strconv"
	"strings"
	"time"
)

// cursor reads a string from left to right.
type cursor struct {
	text string
	at   int
}

func (c *cursor) done() bool   { return c.at == len(c.text) }
func (c *cursor) rest() string { return c.text[c.at:] }

func (c *cursor) skip(b byte) bool {
	if c.at < len(c.text) && c.text[c.at] == b {
		c.at++
		return true
	}
	return false
}

// skipWord ignores case.
func (c *cursor) skipWord(word string) bool {
	if rest := c.rest(); len(rest) < len(word) || !strings.EqualFold(rest[:len(word)], word) {
		return false
	}
	c.at += len(word)
	return true
}

// sign returns 0 where there is none.
func (c *cursor) sign() int {
	if c.skip('-') {
		return -1
	}
	if c.skip('+') {
		return 1
	}
	return 0
}

// digits counts the digits ahead.
func (c *cursor) digits() int {
	n := c.at
	for n < len(c.text) && c.text[n]-'0' <= 9 {
		n++
	}
	return n - c.at
}

func (c *cursor) number(fewest, most int) (value int, ok bool) {
	start := c.at
	for ; c.at < min(len(c.text), start+most) && c.text[c.at]-'0' <= 9; c.at++ {
		value = value*10 + int(c.text[c.at]-'0')
	}
	return value, c.at-start >= fewest
}

// fraction reads n digits of a second as microseconds.
func (c *cursor) fraction(n int) (micros int64) {
	micros, _ = leadingFraction(c.text[c.at : c.at+n])
	c.at += n
	return micros
}

// date reads a year, perhaps a month, and perhaps a day, without which it is not whole.
func (c *cursor) date(yearDigits int) (date int32, whole, ok bool) {
	sign, month, day := c.sign()|1, 1, 1
	year, ok := c.number(4, yearDigits)
	if ok && c.skip('-') {
		if month, ok = c.number(1, 2); ok && c.skip('-') {
			day, ok = c.number(1, 2)
			whole = true
		}
	}
	date, valid := MakeDate(sign*year, month, day)
	return date, whole, ok && valid
}

// clock reads the rest of the text: an hour, perhaps minutes, and perhaps seconds and a zone.
func (c *cursor) clock() (clock int64, zone string, ok bool) {
	var minute, second int
	var micros int64
	hour, ok := c.number(1, 2)
	if ok && c.skip(':') {
		if minute, ok = c.number(1, 2); ok && c.skip(':') {
			if second, ok = c.number(1, 2); c.skip('.') {
				micros = c.fraction(c.digits())
			}
			zone, c.at = Trim(c.rest()), len(c.text)
		}
	}
	clock, valid := Clock(hour, minute, second)
	return clock + micros, zone, ok && valid && c.done()
}

// Trim removes the spaces and control characters that casts ignore around a value.
func Trim(text string) string {
	for text != "" && (text[0] <= ' ' || text[0] == 0x7f) {
		text = text[1:]
	}
	for n := len(text); n > 0 && (text[n-1] <= ' ' || text[n-1] == 0x7f); n-- {
		text = text[:n-1]
	}
	return text
}

// ParseDate reads a date as a cast does: 2024, 2024-3, 2024-03-09, or that and then a space or T and anything.
func ParseDate(text string) (int32, bool) {
	c := cursor{text: Trim(text)}
	date, whole, ok := c.date(7)
	return date, ok && (c.done() || whole && (c.skip(' ') || c.skip('T')))
}

// parseISO reads the usual spelling, 2024-03-09T10:11:12, from the start of text.
func parseISO(text string) (int64, bool) {
	if len(text) < 19 || text[10] != 'T' && text[10] != ' ' {
		return 0, false
	}
	date, dateOK := digitPairs(text[:8], "0000-00-")
	day, dayOK := digitPairs(text[2:10], "00-00-00")
	clock, clockOK := digitPairs(text[11:19], "00:00:00")
	at := func(pairs uint64, place int) int { return int(byte(pairs >> (8 * place))) }
	days, isDate := MakeDate(at(date, 0)*100+at(date, 2), at(day, 3), at(day, 6))
	micros, isClock := Clock(at(clock, 0), at(clock, 3), at(clock, 6))
	return int64(days)*Day + micros, dateOK && dayOK && clockOK && isDate && isClock
}

// digitPairs reports whether eight bytes have digits where shape has zeros, and are like it elsewhere.
// Each byte of the result is the number of two digits that starts there.
func digitPairs(text, shape string) (pairs uint64, ok bool) {
	const ones = 0x0101010101010101
	pattern := binary.LittleEndian.Uint64([]byte(shape))
	word := binary.LittleEndian.Uint64([]byte(text)) ^ pattern
	separators := pattern >> 3 & ones // both - and : have this bit, and 0 has not
	return word*10 + word>>8, (word+ones*(0x80-10)+separators*9|word)&(ones*0x80) == 0
}

// leadingFraction reads the digits that text starts with as a fraction of a second. Those past the sixth count for nothing.
func leadingFraction(text string) (micros int64, rest string) {
	places, at := [...]int64{1e5, 1e4, 1e3, 100, 10, 1, 0}, 0
	for ; at < len(text) && text[at]-'0' < 10; at++ {
		micros += int64(text[at]-'0') * places[min(at, len(places)-1)]
	}
	return micros, text[at:]
}

// afterSeconds reads a point and a fraction, if text starts so.
func afterSeconds(text string) (micros int64, rest string) {
	if text == "" || text[0] != '.' {
		return 0, text
	}
	return leadingFraction(text[1:])
}

// parseLocal returns a wall-clock time and the name of its zone, if the text has one.
func parseLocal(text string) (local int64, zone string, ok bool) {
	c := cursor{text: Trim(text)}
	if local, ok = parseISO(c.text); ok {
		micros, rest := afterSeconds(c.text[19:])
		return local + micros, Trim(rest), true
	}
	var clock int64
	date, whole, ok := c.date(6)
	if ok && whole && (c.skip(' ') || c.skip('T')) {
		clock, zone, ok = c.clock()
	}
	local, fits := Local(date, clock)
	return local, zone, ok && fits && c.done()
}

// ParseTimestamp reads an instant as a cast does. A zone in the text wins over the given one.
// A time without a date is today's.
func ParseTimestamp(text string, zone *Zone) (int64, bool) {
	if local, ok := parseISO(text); ok { // most are so plain
		switch micros, rest := afterSeconds(text[19:]); rest {
		case "Z":
			return local + micros, true
		case "":
			return zone.ToInstant(local + micros), true
		}
	}
	local, name, ok := parseLocal(text)
	today := !ok
	if today {
		c := cursor{text: Trim(text)}
		if !c.skip('T') && !strings.Contains(c.text, ":") {
			return 0, false
		}
		if local, name, ok = c.clock(); !ok {
			return 0, false
		}
	}
	in := *zone
	if name == "Z" {
		in = *UTC
	} else if name != "" {
		in, ok = findZone(name)
	}
	if today {
		local += int64(DateOf(in.ToLocal(time.Now().UnixMicro()))) * Day
	}
	return in.ToInstant(local), ok
}

// ParseTimestampNTZ reads a wall-clock time as a cast does, ignoring a zone in the text.
func ParseTimestampNTZ(text string) (int64, bool) {
	local, name, ok := parseLocal(text)
	if ok && name != "" {
		_, ok = findZone(name)
	}
	return local, ok
}

// HasZone reports whether text is a timestamp that names its zone.
func HasZone(text string) bool {
	_, name, ok := parseLocal(text)
	return ok && name != ""
}

// AppendDate appends a date as 2024-03-09.
func AppendDate(dst []byte, date int32) []byte {
	year, month, day := Civil(date)
	dst = appendPadded(append(appendYear(dst, year, 4), '-'), month, 2)
	return appendPadded(append(dst, '-'), day, 2)
}

// AppendTimestamp appends a wall-clock time as a cast does: 2024-03-09 10:11:12.5.
func AppendTimestamp(dst []byte, local int64) []byte {
	dst = appendClock(append(AppendDate(dst, DateOf(local)), ' '), local)
	return appendFraction(dst, FloorMod(local, Second))
}

// AppendISO appends a wall-clock time as JSON and CSV have it: 2024-03-09T10:11:12.500.
func AppendISO(dst []byte, local int64) []byte {
	dst = appendClock(append(AppendDate(dst, DateOf(local)), 'T'), local)
	return appendPadded(append(dst, '.'), int(FloorMod(local, Second)/Millisecond), 3)
}

// AppendISOInstant is AppendISO and then Z or the zone's offset.
func AppendISOInstant(dst []byte, instant int64, zone *Zone) []byte {
	offset := zone.Offset(instant)
	return appendOffset(AppendISO(dst, instant+offset), offset, 3, true)
}

func appendClock(dst []byte, local int64) []byte {
	seconds := int(FloorMod(local, Day) / Second)
	dst = append(appendPadded(dst, seconds/3600, 2), ':')
	dst = append(appendPadded(dst, seconds/60%60, 2), ':')
	return appendPadded(dst, seconds%60, 2)
}

// appendFraction leaves out trailing zeros.
func appendFraction(dst []byte, micros int64) []byte {
	if micros == 0 {
		return dst
	}
	width := 6
	for ; micros%10 == 0; micros /= 10 {
		width--
	}
	return appendPadded(append(dst, '.'), int(micros), width)
}

func appendYear(dst []byte, year, width int) []byte {
	if year < 0 {
		dst, year = append(dst, '-'), -year
	} else if width >= 4 && year > 9999 && len(strconv.Itoa(year)) > width {
		dst = append(dst, '+')
	}
	return appendPadded(dst, year, width)
}

func appendPadded(dst []byte, value, width int) []byte {
	if width == 2 && value < 100 {
		return append(dst, '0'+byte(value/10), '0'+byte(value%10))
	}
	for limit := 10; width > 1; limit, width = limit*10, width-1 {
		if value < limit {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, int64(value), 10)
}
