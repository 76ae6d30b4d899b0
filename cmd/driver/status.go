package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/gnista-io/gnista/internal/stream"
)

const (
	eraseLine     = "\r\x1b[K"
	redrawSpacing = 100 * time.Millisecond
)

// statusLine keeps one line about the running streams at the bottom of a terminal. Elsewhere it shows nothing.
type statusLine struct {
	out        *os.File
	isTerminal bool

	mu      sync.Mutex
	queries []*stream.Query
	shown   bool
	midLine bool // other output has not ended its line
	redraw  *time.Timer
	prompt  io.Writer // takes what is written for the terminal while the shell waits for a line
}

func newStatusLine(out *os.File) *statusLine {
	return &statusLine{out: out, isTerminal: term.IsTerminal(int(out.Fd())) && os.Getenv("TERM") != "dumb"}
}

func (s *statusLine) Started(q *stream.Query) {
	s.change(func() { s.queries = append(s.queries, q) })
}

func (s *statusLine) Progressed(*stream.Query, *stream.Progress) { s.change(func() {}) }

func (s *statusLine) Terminated(q *stream.Query, _ error) {
	s.change(func() {
		s.queries = slices.DeleteFunc(s.queries, func(other *stream.Query) bool { return other == q })
		s.erase()
	})
}

func (s *statusLine) hide() {
	s.change(func() {
		s.queries = nil
		s.erase()
	})
}

func (s *statusLine) divert(prompt io.Writer) { s.change(func() { s.prompt = prompt }) }

// change runs apply under the lock, and has the line drawn soon after.
func (s *statusLine) change(apply func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	apply()
	if s.isTerminal && s.redraw == nil && len(s.queries) > 0 {
		s.redraw = time.AfterFunc(redrawSpacing, s.draw)
	}
}

func (s *statusLine) draw() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.redraw = nil; s.midLine || len(s.queries) == 0 {
		return
	}
	var parts []string
	for _, q := range s.queries {
		parts = append(parts, describeProgress(q.Name, q.LastProgress()))
	}
	line := []rune(strings.Join(parts, "  |  "))
	if width, _, err := term.GetSize(int(s.out.Fd())); err == nil && width > 0 {
		line = line[:min(len(line), width-1)] // a line that wraps cannot be erased
	}
	fmt.Fprint(s.out, eraseLine, string(line))
	s.shown = true
}

func (s *statusLine) erase() {
	if s.shown {
		fmt.Fprint(s.out, eraseLine)
		s.shown = false
	}
}

func describeProgress(name string, p *stream.Progress) string {
	if p == nil {
		return name + ": waiting for the first batch"
	}
	text := fmt.Sprintf("%s: batch %d, %s rows/s, backlog %s", name, p.BatchID, shortCount(p.ProcessedRowsPerSecond), p.Backlog())
	if watermark := p.EventTime["watermark"]; watermark != "" {
		text += ", watermark " + watermark[:len("2006-01-02T15:04:05")] + "Z"
	}
	if p.WatermarkHeldBy != "" {
		text += " (held by " + p.WatermarkHeldBy + ")"
	}
	return text
}

func shortCount(n float64) string {
	switch {
	case n >= 1e6:
		return fmt.Sprintf("%.1fM", n/1e6)
	case n >= 1e4:
		return fmt.Sprintf("%.0fk", n/1e3)
	}
	return fmt.Sprintf("%.0f", n)
}

// around returns a writer to w that keeps the line out of its way, and whole writes from interleaving.
func (s *statusLine) around(w io.Writer) io.Writer { return sharedWriter{s, w} }

type sharedWriter struct {
	status *statusLine
	to     io.Writer
}

func (w sharedWriter) Write(data []byte) (n int, err error) {
	w.status.change(func() {
		w.status.erase()
		to := w.to
		if file, ok := to.(*os.File); ok && w.status.prompt != nil && term.IsTerminal(int(file.Fd())) {
			to = w.status.prompt
		}
		n, err = to.Write(data)
		w.status.midLine = len(data) > 0 && data[len(data)-1] != '\n'
	})
	return n, err
}
