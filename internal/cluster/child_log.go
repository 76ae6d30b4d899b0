package cluster

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"slices"
)

// maxLogLineBytes is the longest line of a child's log that is passed on as a record.
const maxLogLineBytes = 64 << 10

// relay passes a child's log records to the driver's logger, and whatever else it prints to
// standard error: standard output is for rows.
func relay(output io.Reader, log *slog.Logger) {
	lines := bufio.NewReaderSize(output, maxLogLineBytes)
	for {
		line, err := lines.ReadSlice('\n')
		if len(line) > 0 && !relayRecord(line, log) {
			os.Stderr.Write(line)
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
	}
}

func relayRecord(line []byte, log *slog.Logger) bool {
	var record map[string]any
	var level slog.Level
	if json.Unmarshal(line, &record) != nil || level.UnmarshalText(fmt.Append(nil, record[slog.LevelKey])) != nil {
		return false
	}
	var attrs []slog.Attr
	for _, key := range slices.Sorted(maps.Keys(record)) {
		if key != slog.TimeKey && key != slog.LevelKey && key != slog.MessageKey {
			attrs = append(attrs, slog.Any(key, record[key]))
		}
	}
	log.LogAttrs(context.Background(), level, fmt.Sprint(record[slog.MessageKey]), attrs...)
	return true
}
