package session

import (
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

// CheckSettings refuses bad values, and reports keys that look like settings and are none.
func CheckSettings(c conf.Conf, logger *slog.Logger) error {
	for _, key := range slices.Sorted(maps.Keys(c)) {
		if err := checkSetting(key, c[key], logger); err != nil {
			return err
		}
	}
	_, err := function.SettingsFrom(c)
	return err
}

func checkSetting(key, value string, logger *slog.Logger) error {
	if err := conf.Check(key, value); err != nil {
		return sqlerr.New("INVALID_CONF_VALUE", "%v", err)
	}
	if nearest, ok := conf.CheckName(key, logger); !ok {
		return sqlerr.New("SQL_CONF_NOT_FOUND", "There is no setting %s. Did you mean %s?", key, nearest)
	}
	return nil
}

// FixedAtStart reports whether a setting shapes the application's processes.
func FixedAtStart(key string) bool {
	perQuery := []string{"spark.sql.", "spark.hadoop.", conf.MaxResultSize.Key, "gnista.checkpoint.", "gnista.streaming.", "gnista.state.local."}
	return conf.Known(key) && !slices.ContainsFunc(perQuery, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// Set changes a setting, or a free variable, for the queries that start from now on.
func (s *Session) Set(key, value string) error {
	if FixedAtStart(key) {
		return sqlerr.New("CANNOT_MODIFY_CONFIG", "%s cannot change once the application runs. Give it with --conf.", key)
	}
	if err := checkSetting(key, value, s.logger); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := s.conf.With(conf.Conf{key: value})
	if _, err := function.SettingsFrom(changed); err != nil {
		return err
	}
	s.conf = changed
	return nil
}

// Note is Set for a value that is only read back, such as a client's name for itself.
func (s *Session) Note(key, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conf = s.conf.With(conf.Conf{key: value})
}

// Reset gives a setting, or with an empty key all, the value that the session started with.
func (s *Session) Reset(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := maps.Clone(s.initial)
	if key != "" {
		others := maps.Clone(s.conf)
		delete(others, key)
		changed = changed.With(others)
	}
	s.conf = changed
}

// Setting returns the value of a setting or a free variable, which may be a default.
func (s *Session) Setting(key string) (value string, ok bool) { return s.Conf().Value(key) }

func (s *Session) showSettings(key string) *Rows {
	keys := []string{key}
	if key == "" {
		keys = slices.Sorted(maps.Keys(s.Conf()))
	}
	var rows [][]any
	for _, key := range keys {
		value, ok := s.Setting(key)
		if value = conf.Redact(key, value); !ok {
			value = "<undefined>"
		}
		rows = append(rows, []any{key, value})
	}
	return TextRows([]string{"key", "value"}, rows...)
}
