// Package option declares the options of sources, sinks and formats, and checks what users give for them.
//
// Invariant: no option is ignored in silence. Values come only from Parse, which has refused
// unknown names and bad values, so reading them needs no error.
package option

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/spelling"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

// Option is one entry of OPTIONS (...). Its name matches in any letter case.
type Option struct {
	Name    string
	Alias   string
	Setting string // the session's setting that comes before Default
	Default string // "" for none
	Doc     string
	// Check, unless nil, returns an error that says what a value must be.
	Check func(value string) error
}

// Flag declares an option that is true or false.
func Flag(name, initial, doc string) Option {
	return Option{Name: name, Default: initial, Doc: doc, Check: OneOf("true", "false")}
}

// Overriding declares an option that takes the place of a setting.
func Overriding(name string, setting *conf.Info) Option {
	return Option{Name: name, Setting: setting.Key, Doc: setting.Doc, Check: func(value string) error {
		if err := conf.Check(setting.Key, value); err != nil {
			return fmt.Errorf("as its setting (%w)", err)
		}
		return nil
	}}
}

// Set is the options that something takes.
type Set []Option

// Values holds the options in force, under their declared names.
type Values map[string]string

// Parse checks the options given to a subject, such as "the format csv", and adds the defaults.
func (s Set) Parse(subject string, given map[string]string, session conf.Conf) (Values, error) {
	values := make(Values, len(s))
	for _, key := range slices.Sorted(maps.Keys(given)) {
		i := slices.IndexFunc(s, func(o Option) bool {
			return strings.EqualFold(o.Name, key) || o.Alias != "" && strings.EqualFold(o.Alias, key)
		})
		if i < 0 {
			return nil, s.unknown(subject, key)
		}
		o, value := s[i], given[key]
		if earlier, twice := values[o.Name]; twice && earlier != value {
			return nil, Invalid("The option %s of %s is given twice, also as %s. Keep one.", o.Name, subject, key)
		}
		if o.Check != nil {
			if err := o.Check(value); err != nil {
				return nil, Invalid("The option %s of %s is %q, but must be %v.", o.Name, subject, userInfo.ReplaceAllString(value, "://…@"), err)
			}
		}
		values[o.Name] = value
	}
	for _, o := range s {
		if values.Has(o.Name) {
			continue
		}
		if value, _ := session.Value(o.Setting); o.Setting != "" && value != "" {
			values[o.Name] = strings.TrimSpace(value)
		} else if o.Default != "" {
			values[o.Name] = o.Default
		}
	}
	return values, nil
}

func (s Set) unknown(subject, key string) error {
	var names []string
	for _, o := range s {
		if names = append(names, o.Name); o.Alias != "" {
			names = append(names, o.Alias)
		}
	}
	return Invalid("%q is not an option of %s. Did you mean %s?", key, subject, strings.Join(spelling.Nearest(key, names, 1), ""))
}

// userInfo finds the part of a URL that may hold a password.
var userInfo = regexp.MustCompile(`://.*@`)

// Invalid returns the error for options that cannot be used.
func Invalid(format string, args ...any) error { return sqlerr.New("INVALID_OPTIONS", format, args...) }

// Table returns the manual's table of the options, in Markdown.
func (s Set) Table() string {
	var b strings.Builder
	b.WriteString("| Option | Default | Meaning |\n|---|---|---|\n")
	for _, o := range s {
		name, initial := "`"+o.Name+"`", ""
		if o.Alias != "" {
			name += ", `" + o.Alias + "`"
		}
		if o.Setting != "" {
			initial = "`" + o.Setting + "`"
		} else if o.Default != "" {
			initial = "`" + o.Default + "`"
		}
		fmt.Fprintf(&b, "| %s | %s | %s |\n", name, initial, strings.ReplaceAll(o.Doc, "|", `\|`))
	}
	return b.String()
}

// Has reports whether the option was given or has a default.
func (v Values) Has(name string) bool {
	_, ok := v[name]
	return ok
}

// String returns the option's value, or "".
func (v Values) String(name string) string { return v[name] }

// Bool returns the value of a Flag.
func (v Values) Bool(name string) bool { return strings.EqualFold(v[name], "true") }

// Int returns the value of an option that AtLeast has checked, or 0.
func (v Values) Int(name string) int64 {
	n, _ := strconv.ParseInt(v[name], 10, 64)
	return n
}

// OneOf is a Check for one of some words, in any letter case.
func OneOf(choices ...string) func(string) error {
	return func(value string) error {
		if slices.ContainsFunc(choices, func(choice string) bool { return strings.EqualFold(choice, value) }) {
			return nil
		}
		return errors.New(strings.Join(choices, " or "))
	}
}

// AtLeast is a Check for a whole number.
func AtLeast(least int64) func(string) error {
	return func(value string) error {
		if n, err := strconv.ParseInt(value, 10, 64); err != nil || n < least {
			return fmt.Errorf("a whole number, at least %d", least)
		}
		return nil
	}
}

// Between is a Check for a whole number with two bounds.
func Between(least, most int64) func(string) error {
	return func(value string) error {
		if n, err := strconv.ParseInt(value, 10, 64); err != nil || n < least || n > most {
			return fmt.Errorf("a whole number from %d to %d", least, most)
		}
		return nil
	}
}

// NotEmpty is a Check for any text but none.
func NotEmpty(value string) error {
	if value == "" {
		return errors.New("at least one character")
	}
	return nil
}
