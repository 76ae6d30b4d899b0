package conf

import (
	"io"
	"log/slog"
	"strings"
	"time"
)

const logArea Area = "Logs"

// Settings of the log on the standard error stream.
var (
	LogLevel = logArea.Enum("spark.log.level", "INFO", "The least that is logged. `DEBUG` adds a line for each batch.",
		"ALL", "TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL", "OFF")
	LogFormat = logArea.Enum("gnista.log.format", "text", "`text` or `json`.", "text", "json")
)

// NewLogger returns a logger to w that follows the settings.
func NewLogger(c Conf, w io.Writer) *slog.Logger {
	levels := map[string]slog.Level{
		"ALL": slog.LevelDebug, "TRACE": slog.LevelDebug, "DEBUG": slog.LevelDebug, "INFO": slog.LevelInfo,
		"WARN": slog.LevelWarn, "ERROR": slog.LevelError, "FATAL": slog.LevelError + 1, "OFF": slog.LevelError + 1,
	}
	options := &slog.HandlerOptions{Level: levels[strings.ToUpper(LogLevel.Get(c))]}
	if LogFormat.Get(c) == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	options.ReplaceAttr = func(groups []string, a slog.Attr) slog.Attr {
		if len(groups) == 0 && a.Key == slog.TimeKey && a.Value.Kind() == slog.KindTime {
			a.Value = slog.StringValue(a.Value.Time().Format(time.RFC3339))
		}
		return a
	}
	return slog.New(slog.NewTextHandler(w, options))
}
