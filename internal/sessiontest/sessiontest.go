// Package sessiontest runs scripts inside a test's own process, as the driver would.
package sessiontest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector/console"
	"github.com/gnista-io/gnista/internal/engine"
	"github.com/gnista-io/gnista/internal/session"
	"github.com/gnista-io/gnista/internal/sql/parser"
)

// App is an application whose output and log a test can read.
type App struct {
	Engine *engine.Engine
	Stdout Buffer
	Log    Buffer
	conf   conf.Conf
}

// Start returns an application in UTC that ends with the test. For local-cluster, TestMain must call cluster.RunExecutorIfAsked.
func Start(t testing.TB, master string, c conf.Conf) *App {
	t.Helper()
	return StartIn(context.Background(), t, master, c)
}

// StartIn is Start with a context, whose values reach the tasks of a local master.
func StartIn(ctx context.Context, t testing.TB, master string, c conf.Conf) *App {
	t.Helper()
	a := &App{conf: conf.Conf{conf.SessionTimeZone.Key: "UTC", conf.UIEnabled.Key: "false"}.With(c)}
	var err error
	a.Engine, err = engine.Start(ctx, engine.Options{
		Master: master, Conf: a.conf, Logger: slog.New(slog.NewTextHandler(&a.Log, nil)), Stdout: &a.Stdout,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := a.Engine.Close(); err != nil {
			t.Error(err)
		}
	})
	return a
}

// NewSession returns a session with further settings. The caller closes it.
func (a *App) NewSession(c conf.Conf) *session.Session { return session.New(a.Engine, a.conf.With(c)) }

// Run executes a script in a session of its own, and returns the lines that it printed, with rows as JSON.
func (a *App) Run(ctx context.Context, c conf.Conf, script string) ([]string, error) {
	s := a.NewSession(c)
	lines, err := a.Execute(ctx, s, script)
	if closeErr := s.Close(); err == nil {
		err = closeErr
	}
	return lines, err
}

// MustRun is Run for a script that should succeed.
func (a *App) MustRun(t testing.TB, c conf.Conf, script string) []string {
	t.Helper()
	lines, err := a.Run(t.Context(), c, script)
	if err != nil {
		t.Fatalf("%v\nin the script:\n%s", err, script)
	}
	return lines
}

// Execute is Run in a given session.
func (a *App) Execute(ctx context.Context, s *session.Session, script string) (lines []string, err error) {
	for _, source := range parser.Split(script) {
		if err = a.executeOne(ctx, s, source); err != nil {
			break
		}
	}
	return Lines(a.Stdout.Take()), err
}

func (a *App) executeOne(ctx context.Context, s *session.Session, source parser.Source) error {
	statement, err := s.Parse(source)
	if err != nil {
		return err
	}
	rows, err := s.Execute(ctx, statement)
	if rows == nil {
		return err
	}
	return console.Print(&a.Stdout, "json", rows.Schema, rows.Batches, s.Conf())
}

// Buffer is text that several goroutines write.
type Buffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *Buffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

// Take returns the text so far, and forgets it.
func (b *Buffer) Take() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer b.text.Reset()
	return b.text.String()
}

// Lines returns the lines of text that are not empty.
func Lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// AddFile puts a file in a folder all at once. File sources read it after those of lower numbers.
func AddFile(t testing.TB, dir string, number int, text string) {
	t.Helper()
	name := fmt.Sprintf("%05d", number)
	hidden, modified := filepath.Join(dir, "."+name), time.Now().Add(time.Duration(number)*time.Second-24*time.Hour)
	err := errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(hidden, []byte(text), 0o644),
		os.Chtimes(hidden, modified, modified), os.Rename(hidden, filepath.Join(dir, name)))
	if err != nil {
		t.Fatal(err)
	}
}

// Output returns, sorted, the lines that a plain listing of a folder finds: all but hidden names.
func Output(t testing.TB, dir string) (lines []string) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, "[^._]*"))
	for _, file := range files {
		text, readErr := os.ReadFile(file)
		lines, err = append(lines, Lines(string(text))...), errors.Join(err, readErr)
	}
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(lines)
	return lines
}

// WantRows fails the test unless got and want hold the same lines, in any order.
func WantRows(t testing.TB, got, want []string) {
	t.Helper()
	const shown = 5
	count := map[string]int{}
	for _, line := range got {
		count[line]++
	}
	for _, line := range want {
		count[line]--
	}
	var extra, missing []string
	for _, line := range slices.Sorted(maps.Keys(count)) {
		if count[line] > 0 {
			extra = append(extra, line)
		} else if count[line] < 0 {
			missing = append(missing, line)
		}
	}
	if len(extra)+len(missing) > 0 {
		t.Fatalf("got %d rows, want %d: %d are extra or repeated, such as %q, and %d are missing, such as %q",
			len(got), len(want), len(extra), extra[:min(len(extra), shown)], len(missing), missing[:min(len(missing), shown)])
	}
}
