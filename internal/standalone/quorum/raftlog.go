package quorum

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

// repeatSpacing is how often one of Raft's complaints is logged.
const repeatSpacing = 30 * time.Second

func raftLogger(log *slog.Logger) hclog.Logger {
	l := hclog.NewInterceptLogger(&hclog.LoggerOptions{Output: io.Discard, Level: hclog.Off})
	l.RegisterSink(&raftLog{log: log, said: map[string]time.Time{}})
	return l
}

// raftLog passes on Raft's warnings, but not each of the many that a member's absence brings.
type raftLog struct {
	log  *slog.Logger
	mu   sync.Mutex
	said map[string]time.Time
}

func (r *raftLog) Accept(_ string, level hclog.Level, message string, args ...any) {
	as := slog.LevelDebug
	r.mu.Lock()
	if level >= hclog.Warn && time.Since(r.said[message]) > repeatSpacing {
		as, r.said[message] = slog.LevelWarn, time.Now()
	}
	r.mu.Unlock()
	if !r.log.Enabled(context.Background(), as) {
		return
	}
	texts := make([]any, len(args))
	for i, arg := range args {
		if format, ok := arg.(hclog.Format); ok {
			arg = format[1:]
		}
		texts[i] = fmt.Sprint(arg)
	}
	r.log.Log(context.Background(), as, "raft: "+message, texts...)
}
