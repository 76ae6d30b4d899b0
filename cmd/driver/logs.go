package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/internal/standalone"
	"github.com/gnista-io/gnista/internal/standalone/ledger"
)

// maxHeldBytes is the longest line that --format json keeps in one record.
const maxHeldBytes = 1 << 20

func logsCommand() *cobra.Command {
	r := logReader{cursors: map[endpoint.ReadLog]*logCursor{}}
	short := "Print what an application's drivers wrote: their stdout to stdout, and their stderr to stderr"
	command := clusterCommand("logs ID", short, cobra.ExactArgs(1), func(ctx context.Context, c *connection, args []string) error {
		if err := r.run(ctx, c, args[0]); ctx.Err() == nil {
			return err
		}
		return nil
	})
	command.Flags().BoolVarP(&r.follow, "follow", "f", false, "go on, through restarts, until the application has ended")
	command.Flags().IntVar(&r.executor, "executor", 0, "print what the executor with this `NUMBER` wrote instead")
	return command
}

type logReader struct {
	follow   bool
	executor int
	cursors  map[endpoint.ReadLog]*logCursor // by the request for the log's start
}

type logCursor struct {
	offset       int64
	held         []byte // the start of a line
	done, warned bool
}

func (r *logReader) run(ctx context.Context, c *connection, id string) error {
	for {
		view, err := c.application(ctx, id)
		if err != nil {
			return err
		}
		kind, processes := ledger.Driver, view.Drivers
		if r.executor != 0 {
			kind, processes = ledger.Executor, slices.DeleteFunc(view.Executors, func(p ledger.ProcessView) bool { return p.ID != r.executor })
			if len(processes) == 0 {
				return fmt.Errorf("%s has no executor %d: `driver status %[1]s` lists those that it has", id, r.executor)
			}
		} else if view.Mode == "client" {
			return errors.New("a driver in client mode logs where it was started; name an executor with --executor")
		}
		last := !r.follow || (view.State.Final() || kind == ledger.Executor) &&
			!slices.ContainsFunc(processes, func(p ledger.ProcessView) bool { return p.State != ledger.Ended })
		for i, p := range processes {
			process, whole := ledger.ProcessID{Application: id, Kind: kind, Number: p.ID}, last || p.State == ledger.Ended
			err := cmp.Or(r.copy(ctx, c, endpoint.ReadLog{Process: process, Stream: "stderr"}, whole),
				r.copy(ctx, c, endpoint.ReadLog{Process: process, Stream: "stdout"}, whole))
			if err != nil && (last && i == len(processes)-1 || ctx.Err() != nil) {
				return err
			} else if err != nil {
				c.log.Warn("a log cannot be read", "error", err)
			}
		}
		if last {
			return nil
		}
		standalone.Sleep(ctx, pollSpacing)
	}
}

// copy prints what is new in a log, and returns the first of its errors in a row.
func (r *logReader) copy(ctx context.Context, c *connection, log endpoint.ReadLog, last bool) error {
	if r.cursors[log] == nil {
		r.cursors[log] = &logCursor{}
	}
	for at := r.cursors[log]; !at.done; {
		log.Offset = at.offset
		part, err := standalone.Call[endpoint.LogPart](ctx, c.Client, answerPatience, log)
		at.done = last && len(part.Data) == 0
		if err != nil && at.warned {
			return nil
		} else if at.warned = err != nil; err != nil {
			return err
		}
		if part.Offset > at.offset {
			c.log.Warn("rotation has removed part of the log", "process", log.Process.Name(), "stream", log.Stream, "bytes", part.Offset-at.offset)
		}
		at.offset = part.Offset + int64(len(part.Data))
		if err := at.print(c.format, log, part.Data); err != nil || len(part.Data) == 0 {
			return err
		}
	}
	return nil
}

func (at *logCursor) print(format string, log endpoint.ReadLog, data []byte) (err error) {
	if format != "json" {
		_, err = map[string]*os.File{"stdout": os.Stdout, "stderr": os.Stderr}[log.Stream].Write(data)
		return err
	}
	data, at.held = append(at.held, data...), nil
	for line := range bytes.Lines(data) {
		if text, whole := bytes.CutSuffix(line, []byte("\n")); whole || at.done || len(text) > maxHeldBytes {
			err = printJSON(map[string]string{"process": log.Process.Name(), "stream": log.Stream, "line": string(text)})
		} else {
			at.held = text
		}
	}
	return err
}
