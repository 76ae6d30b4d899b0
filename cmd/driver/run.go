package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/gnista-io/gnista/internal/python"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/parser"
	"github.com/gnista-io/gnista/internal/stream"
)

func runCommand() *cobra.Command {
	var (
		flags   applicationFlags
		inline  string
		dryRun  bool
		pyFiles []string
	)
	command := &cobra.Command{
		Use:   "run [flags] JOB.sql | JOB.py [-- ARGS]",
		Short: "Run a job script, until its queries have ended",
		Long: "Run a script of Spark SQL statements; JOB.sql may be - for the standard input. Or run a PySpark program.\n" +
			"Rows go to stdout and logs to stderr. SIGINT or SIGTERM stops the streams cleanly.",
		Example: "  driver run --master 'local-cluster[2,1]' --conf out=/tmp/out job.sql\n  driver run -e 'SELECT 1 + 1 AS two'",
		Args:    cobra.ArbitraryArgs,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) > 0 && isPython(args[0]) {
				if dryRun || command.Flags().Changed("execute") {
					return errors.New("--dry-run and -e are for SQL scripts")
				}
				return runPython(command.Context(), &flags, python.Job{Script: args[0], Args: args[1:], PyFiles: pyFiles})
			} else if len(pyFiles) > 0 {
				return errors.New("--py-files is for a JOB.py")
			}
			if command.Flags().Changed("execute") == (len(args) == 1) || len(args) > 1 {
				return errors.New("give one script: a file, - for the standard input, or -e 'SQL'")
			}
			job, name := &script{name: "the script", text: inline}, command.CommandPath()
			if len(args) == 1 {
				var err error
				if job, err = readScript(args[0]); err != nil {
					return err
				}
				name = filepath.Base(job.name)
			}
			if dryRun {
				flags.master = "local[1]"
			}
			ctx, stop := interruptible(command.Context())
			defer stop()
			app, err := flags.start(ctx, name)
			if err != nil {
				return err
			}
			if dryRun {
				err = app.rehearse(ctx, job)
			} else {
				err = app.run(ctx, job)
			}
			return failed(app.close(err))
		},
	}
	flags.declare(command.Flags())
	command.Flags().StringVarP(&inline, "execute", "e", "", "the script itself, as `SQL`")
	command.Flags().StringSliceVar(&pyFiles, "py-files", nil, "`FILES` that a Python job imports, separated by commas")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "change nothing: list what the script needs and Gnista lacks, and what state a restart would keep")
	return command
}

// run executes a script, and waits for its streams. The failure of one stops all.
func (a *application) run(ctx context.Context, job *script) error {
	if err := job.checkSyntax(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a.AddListener(a.status)
	a.AddListener(stopOnFailure{cancel})
	err := a.executeAll(ctx, job)
	for _, q := range a.Streams() {
		if err == nil {
			_ = q.Await(ctx) // Err tells how it ended
		}
	}
	for _, q := range a.Streams() {
		if q.Stop(); q.Err() != nil {
			return job.explain(q.Err())
		}
	}
	return err
}

func (a *application) executeAll(ctx context.Context, job *script) error {
	for _, source := range parser.Split(job.text) {
		statement, err := a.Parse(source)
		if err == nil && ctx.Err() == nil {
			err = a.execute(ctx, statement)
		} else if err == nil {
			err = ctx.Err()
		}
		if errors.Is(err, context.Canceled) {
			return fmt.Errorf("stopped before the statement at line %d of %s had run", source.Pos.Line, job.name)
		} else if err != nil {
			return job.explainAt(err, source.Pos)
		}
	}
	return nil
}

func (a *application) execute(ctx context.Context, statement ast.Statement) error {
	rows, err := a.Execute(ctx, statement)
	if err != nil {
		return err
	}
	return a.print(rows)
}

type stopOnFailure struct{ stop context.CancelFunc }

func (stopOnFailure) Started(*stream.Query)                      {}
func (stopOnFailure) Progressed(*stream.Query, *stream.Progress) {}

func (s stopOnFailure) Terminated(_ *stream.Query, err error) {
	if err != nil {
		s.stop()
	}
}
