package format

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// TimeOptions say how dates and times stand in text.
var TimeOptions = option.Set{
	{Name: "timeZone", Setting: conf.SessionTimeZone.Key, Doc: "The zone of written times, and of read ones that name none."},
	{Name: "dateFormat", Doc: "The pattern of dates, such as `dd.MM.yyyy`. Without it they are read as by a cast, and written `yyyy-MM-dd`."},
	{Name: "timestampFormat", Doc: "The pattern of timestamps. Without it they are read as by a cast, and written `yyyy-MM-dd'T'HH:mm:ss.SSSXXX`."},
	{Name: "timestampNTZFormat", Doc: "The same for TIMESTAMP_NTZ, written without the zone."},
	option.Flag("enableDateTimeParsingFallback", "", "Read as by a cast what does not match `dateFormat` or `timestampFormat`."),
	{Name: "locale", Default: "en-US", Doc: "The language of months' names and decimal marks. Only English is supported.", Check: func(tag string) error {
		if language, _, _ := strings.Cut(strings.ReplaceAll(tag, "_", "-"), "-"); !strings.EqualFold(language, "en") {
			return errors.New("a tag for English, such as en-US")
		}
		return nil
	}},
}

// Config is a table's options, with the session's settings as their defaults.
type Config struct {
	Options        option.Values
	Zone           *datetime.Zone
	LegacyPatterns bool // datetime patterns are those of Spark 2
	// Warn reports a likely mistake that costs no record, such as a header that names other columns.
	Warn func(path, message string)
}

// habits are options of other formats that programs give to every one. Spark passes them over, and they can change no row.
var habits = strings.Fields("header inferSchema multiLine mergeSchema overwriteSchema truncate numRows")

func withoutHabits(declared option.Set, given map[string]string) map[string]string {
	given = maps.Clone(given)
	maps.DeleteFunc(given, func(key, _ string) bool {
		return slices.ContainsFunc(habits, func(habit string) bool { return strings.EqualFold(habit, key) }) &&
			!slices.ContainsFunc(declared, func(o option.Option) bool { return strings.EqualFold(o.Name, key) })
	})
	return given
}

// NewConfig checks the options given to a subject, such as "the format csv". Its Warn does nothing.
func NewConfig(subject string, declared option.Set, given map[string]string, session conf.Conf) (Config, error) {
	options, err := declared.Parse(subject, withoutHabits(declared, given), session)
	if err != nil {
		return Config{}, err
	}
	zone, err := datetime.LoadZone(cmp.Or(options.String("timeZone"), conf.SessionTimeZone.Get(session), datetime.SystemZone()))
	return Config{Options: options, Zone: zone, LegacyPatterns: conf.TimeParserPolicy.Get(session) == "LEGACY", Warn: func(_, _ string) {}}, err
}

// Index returns the first of the fields with the name, in any letter case, or -1.
func Index(fields []types.Field, name string) int {
	return slices.IndexFunc(fields, func(f types.Field) bool { return strings.EqualFold(f.Name, name) })
}

var patternOptions = map[types.Kind]string{
	types.KindDate: "dateFormat", types.KindTimestamp: "timestampFormat", types.KindTimestampNTZ: "timestampNTZFormat",
}

// pattern returns nil unless the type has an option for its pattern, and that is set.
func (c Config) pattern(t *types.Type, forParsing bool) (*datetime.Pattern, error) {
	name := patternOptions[t.Kind]
	if !c.Options.Has(name) {
		return nil, nil
	}
	if c.LegacyPatterns && t.Kind != types.KindTimestampNTZ {
		return datetime.CompileLegacyPattern(c.Options.String(name), forParsing)
	}
	return datetime.CompilePattern(c.Options.String(name), forParsing)
}
