package conf

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const blanks = " \t\f"

// parseProperties reads Java's properties format, which spark-defaults.conf uses: a key, then '=',
// ':' or blanks, then the value; '#' and '!' start comments; a last backslash continues the line.
func parseProperties(text string) (Conf, error) {
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return nil, errors.New("the file is not UTF-8 text; save it as UTF-8")
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, "\ufeff"))
	lines := strings.Split(text, "\n")
	c := Conf{}
	for i := 0; i < len(lines); i++ {
		first, line := i+1, strings.TrimLeft(lines[i], blanks)
		if line == "" || line[0] == '#' || line[0] == '!' {
			continue
		}
		var entry strings.Builder
		for continues(line) {
			entry.WriteString(line[:len(line)-1])
			if line = ""; i+1 < len(lines) {
				i++
				line = strings.TrimLeft(lines[i], blanks)
			}
		}
		entry.WriteString(line)
		rawKey, rawValue := splitEntry(entry.String())
		key, keyOK := unescape(rawKey)
		value, valueOK := unescape(strings.TrimRight(rawValue, blanks))
		if !keyOK || !valueOK {
			return nil, fmt.Errorf(`line %d: \u needs four hexadecimal digits; write a backslash as \\`, first)
		}
		c[key] = value
	}
	return c, nil
}

func continues(line string) bool {
	return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1
}

func splitEntry(entry string) (key, value string) {
	for i := 0; i < len(entry); i++ {
		if entry[i] == '\\' {
			i++
		} else if strings.IndexByte("=:"+blanks, entry[i]) >= 0 {
			value = strings.TrimLeft(entry[i:], blanks)
			if value != "" && (value[0] == '=' || value[0] == ':') {
				value = strings.TrimLeft(value[1:], blanks)
			}
			return entry[:i], value
		}
	}
	return entry, ""
}

func unescape(text string) (string, bool) {
	var units []uint16 // \u escapes name UTF-16 units, which may pair up
	runes := []rune(text)
	for i := 0; i < len(runes); i++ {
		r := runes[i]
		if r == '\\' && i+1 < len(runes) {
			i++
			r = runes[i]
			if r == 'u' {
				digits := string(runes[i+1 : min(i+5, len(runes))])
				unit, err := strconv.ParseUint(digits, 16, 16)
				if err != nil || len(digits) != 4 {
					return "", false
				}
				units = append(units, uint16(unit))
				i += 4
				continue
			}
			if at := strings.IndexRune("tnrf", r); at >= 0 {
				r = rune("\t\n\r\f"[at])
			}
		}
		units = utf16.AppendRune(units, r)
	}
	return string(utf16.Decode(units)), true
}
