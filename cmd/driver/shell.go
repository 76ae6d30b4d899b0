package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gnista-io/gnista/internal/sql/parser"
	"github.com/gnista-io/gnista/internal/stream"
	"github.com/gnista-io/gnista/internal/version"
)

const shellHelp = `Type Spark SQL, ending each statement with ;. Ctrl-C drops or stops a statement, and Ctrl-D leaves.
  CREATE STREAMING TABLE ...   starts a stream in the background; USING memory lets SELECT read it
  SHOW STREAMS; STOP STREAM name; SHOW TABLES; SHOW FUNCTIONS; DESCRIBE FUNCTION name;
  watch   follow the streams' progress and console output, until Ctrl-C
  help    show this
  exit    stop the streams and leave
`

func sqlCommand() *cobra.Command {
	var flags applicationFlags
	command := &cobra.Command{
		Use:   "sql [flags]",
		Short: "Type SQL at a prompt",
		Long:  shellHelp,
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			app, err := flags.start(command.Context(), command.CommandPath())
			if err != nil {
				return err
			}
			s := &shell{application: app, input: newLineReader(app.status)}
			return failed(app.close(s.loop(command.Context())))
		},
	}
	flags.declare(command.Flags())
	return command
}

// lineReader gives lines, io.EOF at the end, and errDropped for Ctrl-C.
type lineReader interface {
	readLine(prompt string) (string, error)
	// remember adds a whole statement to the history.
	remember(statement string)
}

var errDropped = errors.New("the statement was dropped")

// pipedLines is input that is not a terminal.
type pipedLines struct{ *bufio.Scanner }

func newPipedLines() pipedLines {
	lines := bufio.NewScanner(decodeScript(os.Stdin))
	lines.Buffer(nil, maxScriptBytes)
	return pipedLines{lines}
}

func (pipedLines) remember(string) {}

func (p pipedLines) readLine(string) (string, error) {
	if p.Scan() {
		return p.Text(), nil
	}
	return "", cmp.Or(p.Err(), io.EOF)
}

type shell struct {
	*application
	input    lineReader
	failures int
}

// loop goes on after a failed statement. With piped input, any makes the exit status 1.
func (s *shell) loop(ctx context.Context) error {
	_, piped := s.input.(pipedLines)
	if !piped {
		s.say("Gnista " + version.String() + ". Type help for help.")
	}
	s.AddListener(failureNotices{s})
	for {
		text, err := s.readEntry()
		word := strings.ToLower(strings.Trim(text, "; \t\n"))
		if word != "exit" && word != "quit" {
			s.handle(ctx, word, text)
		} else {
			err = io.EOF
		}
		switch {
		case errors.Is(err, io.EOF) && piped && s.failures > 0:
			return fmt.Errorf("statements that failed: %d", s.failures)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !errors.Is(err, errDropped):
			return err
		}
	}
}

// readEntry reads lines up to a semicolon that ends a statement, or one of the shell's own words.
func (s *shell) readEntry() (string, error) {
	var text strings.Builder
	for prompt := "gnista> "; ; prompt = "     -> " {
		line, err := s.input.readLine(prompt)
		if errors.Is(err, errDropped) {
			return "", err
		}
		isWord := text.Len() == 0 && slices.Contains([]string{"", "help", "watch", "exit", "quit"}, strings.ToLower(strings.Trim(line, "; \t")))
		if text.WriteString(line + "\n"); err != nil || isWord || strings.Contains(line, ";") && isComplete(text.String()) {
			s.input.remember(text.String())
			return text.String(), err
		}
	}
}

// isComplete reports whether a further word would begin a new statement, and not lie in an open one, a string or a comment.
func isComplete(text string) bool {
	const probe = "probe"
	sources := parser.Split(text + probe)
	return len(sources) > 1 && len(parser.Split(strings.TrimSuffix(strings.TrimSpace(sources[len(sources)-1].Text), probe))) == 0
}

func (s *shell) handle(ctx context.Context, word, text string) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	switch word {
	case "help":
		s.say(shellHelp)
	case "watch":
		s.watch(ctx)
	default:
		if err := s.executeAll(ctx, &script{name: "the statement", text: text}); err != nil {
			s.failures++
			s.say(err.Error())
		}
	}
}

func (s *shell) watch(ctx context.Context) {
	defer s.status.hide()
	defer s.AddListener(s.status)()
	running := slices.DeleteFunc(s.Streams(), func(q *stream.Query) bool { return !q.Active() })
	if len(running) == 0 {
		s.say("No stream is running.")
	}
	for _, q := range running {
		s.status.Started(q)
	}
	for _, q := range running {
		_ = q.Await(ctx) // a failure gets its notice
	}
}

func (s *shell) say(text string) {
	fmt.Fprintln(s.status.around(os.Stderr), strings.TrimSuffix(text, "\n"))
}

// failureNotices tells of a stream that fails in the background.
type failureNotices struct{ *shell }

func (failureNotices) Started(*stream.Query)                      {}
func (failureNotices) Progressed(*stream.Query, *stream.Progress) {}

func (n failureNotices) Terminated(q *stream.Query, err error) {
	if err != nil && !q.Finite {
		n.say(err.Error())
	}
}
