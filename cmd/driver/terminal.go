package main

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/term"
)

const (
	maxHistory = 1000
	ctrlC      = 3
)

// editor reads lines from a terminal, with editing and a history. While it waits, other output goes above its prompt.
type editor struct {
	terminal *term.Terminal
	status   *statusLine
	history  *history
	dropped  bool
}

func newLineReader(status *statusLine) lineReader {
	if !term.IsTerminal(int(os.Stdin.Fd())) || !status.isTerminal {
		return newPipedLines()
	}
	e := &editor{status: status, history: loadHistory()}
	e.terminal = term.NewTerminal(e, "")
	e.terminal.History = e.history
	return e
}

func (e *editor) Write(data []byte) (int, error) { return os.Stderr.Write(data) }

// Read turns Ctrl-C, which the terminal takes for the end of the input, into the end of the line.
func (e *editor) Read(data []byte) (int, error) {
	n, err := os.Stdin.Read(data)
	if at := bytes.IndexByte(data[:n], ctrlC); at >= 0 {
		data[at], n, e.dropped = '\r', at+1, true
	}
	return n, err
}

func (e *editor) readLine(prompt string) (line string, err error) {
	cooked, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return "", err
	}
	if width, height, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 0 {
		_ = e.terminal.SetSize(width, height) // if it cannot write, ReadLine will say so
	}
	e.terminal.SetPrompt(prompt)
	e.status.divert(e.terminal)
	line, err = e.terminal.ReadLine()
	e.status.divert(nil)
	if restoreErr := term.Restore(int(os.Stdin.Fd()), cooked); restoreErr != nil {
		return "", restoreErr
	}
	if e.dropped {
		e.dropped, err = false, errDropped
	} else if errors.Is(err, io.EOF) {
		_, _ = e.Write([]byte("\n"))
	}
	return line, err
}

func (e *editor) remember(statement string) { e.history.remember(statement) }

// history holds whole statements, each on one line, oldest first. Its file is a convenience, so its errors are passed over.
type history struct {
	path    string
	entries []string
}

func loadHistory() *history {
	h := &history{}
	if home, err := os.UserHomeDir(); err == nil {
		h.path = filepath.Join(home, ".gnista_history")
		saved, _ := os.ReadFile(h.path)
		h.entries = strings.FieldsFunc(string(saved), func(r rune) bool { return r == '\n' })
	}
	return h
}

// Add is given single lines by the terminal, and leaves them to remember.
func (h *history) Add(string)      {}
func (h *history) Len() int        { return len(h.entries) }
func (h *history) At(i int) string { return h.entries[len(h.entries)-1-i] }

func (h *history) remember(statement string) {
	var lines []string
	for line := range strings.Lines(statement) {
		lines = append(lines, strings.TrimSpace(lineComment.ReplaceAllString(line, "$1")))
	}
	entry := strings.TrimSpace(strings.Join(lines, " "))
	if entry == "" || h.Len() > 0 && h.At(0) == entry {
		return
	}
	h.entries = append(h.entries[max(len(h.entries)+1-maxHistory, 0):], entry)
	harmless := slices.DeleteFunc(slices.Clone(h.entries), mayHoldSecret.MatchString)
	_ = os.WriteFile(h.path, []byte(strings.Join(harmless, "\n")+"\n"), 0o600)
}

// lineComment finds a comment that would swallow the rest of a statement once its lines are joined.
var lineComment = regexp.MustCompile("^((?:[^'\"`]|'[^']*'|\"[^\"]*\"|`[^`]*`)*?)--.*")
