package faultnet

import (
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"
)

// Patience is far below the default timeouts, so a test that waits this long has not waited for one.
const Patience = 30 * time.Second

// Eventually waits for what another goroutine or process does, and fails the test after Patience.
func Eventually(t testing.TB, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !ok(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

// Log collects text from any number of goroutines.
type Log struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// Has reports whether text has been written.
func (l *Log) Has(text string) bool { return strings.Contains(l.String(), text) }

// Logger returns a logger that writes to l.
func (l *Log) Logger() *slog.Logger { return slog.New(slog.NewTextHandler(l, nil)) }
