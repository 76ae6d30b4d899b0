// Package conf declares every setting once and reads it from a plain map of strings.
//
// Invariant: a value that passed Check parses, so Get needs no error. Values are therefore
// checked where they enter: a properties file, the command line, SET, or code. No message of
// this package holds the value of a secret.
//
// Each area declares its settings in a settings_AREA.go file of its own.
package conf

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/spelling"
)

// Conf holds settings by key, as the user wrote them. Keys that are not declared are free variables.
type Conf map[string]string

// Redacted stands for a secret wherever settings are shown.
const Redacted = "*********(redacted)"

// Info describes a declared setting.
type Info struct {
	Key      string
	Default  string // empty if there is none, or if Fallback supplies it
	Fallback string // the key that is read when this one is not set
	Doc      string
	Area     string // the heading under which the manual lists it
	Secret   bool

	check func(value string) error
}

var (
	declared = map[string]*Info{}
	refused  = map[string]string{} // key -> what to do instead

	looksSecret = regexp.MustCompile(`(?i)secret|password|token|credential|jaas|access[._]?key`)
)

// Refuse declares a Spark setting that Gnista does not implement, with the advice that Check gives
// for it. The value false, which asks for nothing, passes. It returns the key.
func Refuse(key, advice string) string {
	refused[key] = advice
	return key
}

// Check reports whether value suits the setting key. Keys that are not declared pass.
func Check(key, value string) error {
	value = strings.TrimSpace(value)
	if advice, ok := refused[key]; ok && !strings.EqualFold(value, "false") {
		return fmt.Errorf("%s is not supported: %s", key, advice)
	}
	info := declared[generalKey(key)]
	if info == nil {
		return nil
	}
	err := info.check(value)
	switch {
	case err == nil:
		return nil
	case IsSecret(key):
		return fmt.Errorf("bad value for %s: %w", key, err)
	}
	return fmt.Errorf("bad value %q for %s: %w", value, key, err)
}

// Check checks every entry, and reports all that fail in the order of their keys.
func (c Conf) Check() error {
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(c)) {
		errs = append(errs, Check(key, c[key]))
	}
	return errors.Join(errs...)
}

// With returns a copy of c in which the entries of over take precedence.
func (c Conf) With(over Conf) Conf {
	merged := make(Conf, len(c)+len(over))
	maps.Copy(merged, c)
	maps.Copy(merged, over)
	return merged
}

// Value returns the text in force for key: its entry, else its fallback's, else its default.
func (c Conf) Value(key string) (value string, ok bool) {
	if value, ok := c[key]; ok {
		return value, true
	}
	switch info := declared[key]; {
	case info == nil:
		return "", false
	case info.Fallback != "":
		return c.Value(info.Fallback)
	default:
		return info.Default, true
	}
}

// Known reports whether key is a declared setting, refused ones included.
func Known(key string) bool {
	return declared[generalKey(key)] != nil || refused[key] != ""
}

// All returns the declared settings in the order of their keys.
func All() []Info {
	all := make([]Info, 0, len(declared))
	for _, key := range slices.Sorted(maps.Keys(declared)) {
		all = append(all, *declared[key])
	}
	return all
}

// IsSecret reports whether key is declared secret or, if it is not declared, is named like a secret.
func IsSecret(key string) bool {
	if info := declared[generalKey(key)]; info != nil {
		return info.Secret
	}
	return looksSecret.MatchString(key)
}

// Scrubber returns what puts Redacted for the values of c's secrets in a text.
func Scrubber(c Conf) *strings.Replacer {
	var values, pairs []string
	for key, value := range c {
		if value != "" && IsSecret(key) {
			values = append(values, value)
		}
	}
	slices.SortFunc(values, func(a, b string) int { return cmp.Compare(len(b), len(a)) }) // one may begin with another
	for _, value := range values {
		pairs = append(pairs, value, Redacted)
	}
	return strings.NewReplacer(pairs...)
}

// Redact returns value, or Redacted if key holds a secret.
func Redact(key, value string) string {
	if IsSecret(key) {
		return Redacted
	}
	return value
}

// CheckName looks at a key that is named like a setting and is none. For one of Gnista's, which must be a slip, it returns
// the nearest setting and false. One of Spark's may be a setting that Gnista lacks, and only gets a warning.
func CheckName(key string, log *slog.Logger) (nearest string, ok bool) {
	own := strings.HasPrefix(key, "gnista.")
	if Known(key) || !own && !strings.HasPrefix(key, "spark.") {
		return "", true
	}
	nearest = spelling.Nearest(key, slices.Collect(maps.Keys(declared)), 1)[0]
	if !own {
		log.Warn("Gnista does not implement this setting, so it has no effect", "key", key, "nearest", nearest)
	}
	return nearest, !own
}
