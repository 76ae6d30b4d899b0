package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector/file"
	"github.com/gnista-io/gnista/internal/session"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// uploadsTool is an output folder whose unfinished jobs a command has read.
type uploadsTool struct {
	flags settingFlags
	conf  conf.Conf
	jobs  []*file.Job
	force bool
}

func uploadsCommand() *cobra.Command {
	tool := &uploadsTool{}
	command := &cobra.Command{Use: "uploads", Short: "List or abort the pending uploads of an output folder on S3", Args: cobra.NoArgs, RunE: needsSubcommand}
	tool.flags.declare(command.PersistentFlags())
	abort := &cobra.Command{
		Use: "abort FOLDER JOB...", Short: "Abort a dead job's uploads, and undo or finish its commit", Args: cobra.MinimumNArgs(2), RunE: tool.after(tool.abort),
	}
	abort.Flags().BoolVar(&tool.force, "force", false, "also abort a stream's uploads; only for one that will never run again")
	command.AddCommand(
		&cobra.Command{Use: "list FOLDER", Short: "List the jobs with unfinished work, alive or dead, and their uploads", Args: cobra.ExactArgs(1), RunE: tool.after(tool.list)},
		abort,
	)
	return command
}

// after returns a command that reads the folder and then acts.
func (t *uploadsTool) after(act func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) (err error) {
		if t.conf, err = t.flags.load(); err != nil {
			return err
		}
		if t.jobs, err = file.Jobs(command.Context(), args[0], t.conf); err == nil {
			err = act(command.Context(), args)
		}
		return failed(err)
	}
}

func (t *uploadsTool) list(context.Context, []string) error {
	var rows [][]any
	for _, job := range t.jobs {
		kind := "batch"
		if job.Streaming {
			kind = "stream"
		} else if job.Committing {
			kind = "batch, committing"
		}
		for _, upload := range job.Uploads {
			rows = append(rows, []any{job.ID, kind, upload.Started.UnixMicro(), upload.Path})
		}
		if len(job.Uploads) == 0 {
			rows = append(rows, []any{job.ID, kind, nil, nil})
		}
	}
	schema := []types.Field{
		{Name: "job", Type: types.String}, {Name: "kind", Type: types.String}, {Name: "started", Type: types.Timestamp}, {Name: "upload", Type: types.String},
	}
	return printRows(os.Stdout, t.flags.format, session.NewRows(schema, rows...), t.conf)
}

func (t *uploadsTool) abort(ctx context.Context, args []string) error {
	var chosen []*file.Job
	for _, id := range args[1:] {
		i := slices.IndexFunc(t.jobs, func(job *file.Job) bool { return job.ID == id })
		if i < 0 {
			return fmt.Errorf("no job %s has unfinished work in %s: `driver uploads list %[2]s` shows those that have", id, args[0])
		}
		if t.jobs[i].Streaming && !t.force {
			return fmt.Errorf("the job %s is a stream, whose uploads may be committed rows: start it again, and it cleans up; if it will never run again, add --force", id)
		}
		chosen = append(chosen, t.jobs[i])
	}
	for _, job := range chosen {
		switch committed, err := job.Abort(ctx); {
		case err != nil:
			return err
		case committed:
			fmt.Printf("Job %s had committed, and is now finished: its output is in place, so do not run it again.\n", job.ID)
		case job.Committing:
			fmt.Printf("Job %s had not committed, and is undone: none of its output is left.\n", job.ID)
		default:
			fmt.Printf("Job %s: aborted %d uploads.\n", job.ID, len(job.Uploads))
		}
	}
	return nil
}
