package conf

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// An Area groups settings under one heading of the manual. Its methods declare them:
//
//	const scheduling Area = "Scheduling"
//	var TaskMaxFailures = scheduling.Int("spark.task.maxFailures", "4", "Attempts of a task.").Where(Positive)
//
// A default is written as a user would write it; an empty one stands for the zero value.
type Area string

// Setting is a declared setting whose values have type T.
type Setting[T any] struct {
	*Info
	parse    func(string) (T, error)
	fallback *Setting[T]
	initial  T
}

// Get returns the value in force: the entry in c, else the fallback's, else the default.
// An entry that would fail Check counts as not set.
func (s *Setting[T]) Get(c Conf) T {
	if text, ok := c[s.Key]; ok {
		if value, err := s.parse(strings.TrimSpace(text)); err == nil {
			return value
		}
	}
	if s.fallback != nil {
		return s.fallback.Get(c)
	}
	return s.initial
}

// IsSet reports whether c has an entry for this very key.
func (s *Setting[T]) IsSet(c Conf) bool {
	_, ok := c[s.Key]
	return ok
}

// Source returns the key that decides the value: the first that is set among s and its
// fallbacks, or the key of s if none is.
func (s *Setting[T]) Source(c Conf) string {
	for at := s; at != nil; at = at.fallback {
		if at.IsSet(c) {
			return at.Key
		}
	}
	return s.Key
}

// FallsBackTo makes s take the value of other when it is not set itself.
func (s *Setting[T]) FallsBackTo(other *Setting[T]) *Setting[T] {
	s.fallback, s.Fallback = other, other.Key
	return s
}

// AsSecret keeps the value of s out of messages and listings.
func (s *Setting[T]) AsSecret() *Setting[T] {
	s.Secret = true
	return s
}

// Where narrows the values that s accepts. The error of valid says what to write instead.
func (s *Setting[T]) Where(valid func(T) error) *Setting[T] {
	parse := s.parse
	s.parse = func(text string) (T, error) {
		value, err := parse(text)
		if err == nil {
			err = valid(value)
		}
		return value, err
	}
	return s
}

// Between is an argument for Where that accepts low, high and all values between.
func Between[T cmp.Ordered](low, high T) func(T) error {
	return func(value T) error {
		if value < low || value > high {
			return fmt.Errorf("use a value from %v to %v", low, high)
		}
		return nil
	}
}

// Positive is an argument for Where that accepts values above zero.
func Positive[T ~int | ~int64 | ~float64](value T) error {
	if value <= 0 {
		return errors.New("use a value above 0")
	}
	return nil
}

// NotNegative is an argument for Where that accepts zero and above.
func NotNegative[T ~int | ~int64 | ~float64](value T) error {
	if value < 0 {
		return errors.New("use 0 or more")
	}
	return nil
}

// Declare declares a setting of any type. The error of parse says what to write instead.
func Declare[T any](area Area, key, initial, doc string, parse func(string) (T, error)) *Setting[T] {
	if declared[key] != nil {
		panic("conf: " + key + " is declared twice")
	}
	s := &Setting[T]{Info: &Info{Key: key, Default: initial, Doc: doc, Area: string(area)}, parse: parse}
	s.check = func(text string) error {
		_, err := s.parse(text)
		return err
	}
	if initial != "" {
		var err error
		if s.initial, err = parse(initial); err != nil {
			panic(fmt.Sprintf("conf: the default of %s: %v", key, err))
		}
	}
	declared[key] = s.Info
	return s
}

// String declares a setting that holds any text.
func (a Area) String(key, initial, doc string) *Setting[string] {
	return Declare(a, key, initial, doc, func(text string) (string, error) { return text, nil })
}

// Bool declares a setting that is true or false, in any letter case.
func (a Area) Bool(key, initial, doc string) *Setting[bool] {
	return Declare(a, key, initial, doc, func(text string) (bool, error) {
		if on := strings.EqualFold(text, "true"); on || strings.EqualFold(text, "false") {
			return on, nil
		}
		return false, errors.New("use true or false")
	})
}

// Int declares a setting that holds a whole number.
func (a Area) Int(key, initial, doc string) *Setting[int] {
	return Declare(a, key, initial, doc, func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil {
			return 0, errors.New("use a whole number")
		}
		return n, nil
	})
}

// Float declares a setting that holds a finite number.
func (a Area) Float(key, initial, doc string) *Setting[float64] {
	return Declare(a, key, initial, doc, func(text string) (float64, error) {
		f, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
			return 0, errors.New("use a number such as 0.5")
		}
		return f, nil
	})
}

// Enum declares a setting that is one of choices, in any letter case. Get returns the choice as declared.
func (a Area) Enum(key, initial, doc string, choices ...string) *Setting[string] {
	return Declare(a, key, initial, doc, func(text string) (string, error) {
		for _, choice := range choices {
			if strings.EqualFold(text, choice) {
				return choice, nil
			}
		}
		return "", fmt.Errorf("use one of %s", strings.Join(choices, ", "))
	})
}

// Duration declares a length of time. A number without a suffix counts in unit.
func (a Area) Duration(key, initial, doc string, unit time.Duration) *Setting[time.Duration] {
	return Declare(a, key, initial, doc, func(text string) (time.Duration, error) { return ParseDuration(text, unit) })
}

// Bytes declares a size, which Get returns in bytes. A number without a suffix counts in unit bytes.
func (a Area) Bytes(key, initial, doc string, unit int64) *Setting[int64] {
	return Declare(a, key, initial, doc, func(text string) (int64, error) { return ParseBytes(text, unit) })
}
