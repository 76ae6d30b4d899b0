package conf

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
)

// Sizes, as units for Area.Bytes and ParseBytes.
const (
	Byte int64 = 1 << (10 * iota)
	KiB
	MiB
	GiB
)

var timeUnits = map[string]time.Duration{
	"us": time.Microsecond, "ms": time.Millisecond, "s": time.Second,
	"m": time.Minute, "min": time.Minute, "h": time.Hour, "d": 24 * time.Hour,
}

var byteUnits = map[string]int64{
	"b": Byte, "k": KiB, "kb": KiB, "m": MiB, "mb": MiB, "g": GiB, "gb": GiB,
	"t": 1 << 40, "tb": 1 << 40, "p": 1 << 50, "pb": 1 << 50,
}

// ParseDuration reads a time as Spark writes it, such as 100ms or 5min. A bare number counts in unit.
func ParseDuration(text string, unit time.Duration) (time.Duration, error) {
	return parseScaled(text, unit, timeUnits, "use a whole number with a unit (us, ms, s, m, min, h or d), such as 30s")
}

// ParseBytes reads a size as Spark writes it, such as 512m or 1gb. A bare number counts in unit bytes.
func ParseBytes(text string, unit int64) (int64, error) {
	return parseScaled(text, unit, byteUnits, "use a whole number with a unit (b, k, m, g, t or p), such as 512m")
}

func parseScaled[T ~int64](text string, unit T, units map[string]T, advice string) (T, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	digits := strings.TrimRight(text, "abcdefghijklmnopqrstuvwxyz")
	if suffix := text[len(digits):]; suffix != "" {
		unit = units[suffix]
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	if unit == 0 || errors.Is(err, strconv.ErrSyntax) {
		return 0, errors.New(advice)
	}
	if limit := math.MaxInt64 / int64(unit); err != nil || n > limit || n < -limit {
		return 0, errors.New("it is too large; use a smaller value")
	}
	return T(n) * unit, nil
}

// FirstFolder returns the first of a list of folders with commas between them, as spark.local.dir may be.
func FirstFolder(list string) string {
	first, _, _ := strings.Cut(list, ",")
	return strings.TrimSpace(first)
}
