package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gnista-io/gnista/internal/checkpoint"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/session"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/storage"
)

// maxRangeShown keeps a batch of many files to one line of a table.
const maxRangeShown = 80

// checkpointTool is a checkpoint that a command has read.
type checkpointTool struct {
	*checkpoint.History
	flags settingFlags
	conf  conf.Conf

	to                int64
	republish, dryRun bool
}

func checkpointCommand() *cobra.Command {
	tool := &checkpointTool{}
	command := &cobra.Command{Use: "checkpoint", Short: "Inspect, verify, rewind or import a stream's checkpoint", Args: cobra.NoArgs, RunE: needsSubcommand}
	tool.flags.declare(command.PersistentFlags())
	rewind := tool.subcommand("rewind", "Go back to an earlier batch; the next run repeats those after it", tool.rewind)
	rewind.Flags().Int64Var(&tool.to, "to", 0, "the last `BATCH` to keep, or -1 for none (default: the last intact one)")
	rewind.Flags().BoolVar(&tool.republish, "republish", false, "read the later input afresh, and write its output again although the sink has it")
	rewind.Flags().BoolVar(&tool.dryRun, "dry-run", false, "only say what would run again")
	command.AddCommand(
		tool.subcommand("inspect", "List the batches that are kept, and the state", tool.inspect),
		tool.subcommand("verify", "Read every file, and name what is damaged", tool.verify),
		rewind,
		importCommand(&tool.flags),
	)
	return command
}

func (t *checkpointTool) subcommand(name, about string, act func(*cobra.Command) error) *cobra.Command {
	return &cobra.Command{Use: name + " FOLDER", Short: about, Args: cobra.ExactArgs(1), RunE: func(command *cobra.Command, args []string) (err error) {
		if t.conf, err = t.flags.load(); err != nil {
			return err
		}
		if err = t.read(command.Context(), args[0]); err == nil {
			err = act(command)
		}
		return failed(err)
	}}
}

func (t *checkpointTool) read(ctx context.Context, dir string) (err error) {
	dir = storage.Absolute(dir)
	if t.History, err = checkpoint.Read(ctx, dir, t.conf); err == nil && t.Identity.ID == "" {
		return fmt.Errorf("[PATH_NOT_FOUND] %s holds no checkpoint: give a query's checkpointLocation", dir)
	}
	return err
}

func (t *checkpointTool) inspect(*cobra.Command) error {
	fmt.Fprintf(os.Stderr, "Checkpoint %s; the next batch is %d.\n", t.Identity.ID, t.NextBatch())
	stores := t.Last().Commit.Stores
	for _, id := range slices.Sorted(maps.Keys(stores)) {
		entries, bytes := stores[id].Size()
		fmt.Fprintf(os.Stderr, "State %s: %v, %d entries in %d files of %d bytes.\n", id, stores[id].Schema, entries, len(stores[id].Runs), bytes)
	}
	var rows [][]any
	for _, b := range t.Batches {
		rows = append(rows, t.planRow(b.Plan, "committed"))
	}
	for _, p := range t.PlansAfter(t.NextBatch() - 1) {
		rows = append(rows, t.planRow(p, "planned"))
	}
	return errors.Join(t.printPlans(rows), t.Check())
}

func (t *checkpointTool) planRow(p checkpoint.Plan, status string) []any {
	var reads []string
	for _, source := range slices.Sorted(maps.Keys(p.Ranges)) {
		if p.Ranges[source] == nil {
			continue
		}
		text := string(*p.Ranges[source])
		if runes := []rune(text); len(runes) > maxRangeShown && t.flags.format == "table" {
			text = string(runes[:maxRangeShown]) + "…"
		}
		reads = append(reads, text)
	}
	return []any{p.Batch, status, p.Time, p.EvictWatermark, strings.Join(reads, " ")}
}

func (t *checkpointTool) printPlans(rows [][]any) error {
	schema := []types.Field{
		{Name: "batch", Type: types.Long}, {Name: "status", Type: types.String}, {Name: "time", Type: types.Timestamp},
		{Name: "watermark", Type: types.Timestamp}, {Name: "reads", Type: types.String},
	}
	return printRows(os.Stdout, t.flags.format, session.NewRows(schema, rows...), t.conf)
}

func (t *checkpointTool) verify(command *cobra.Command) error {
	verdict, err := t.Verify(command.Context())
	if err != nil {
		return err
	}
	if len(verdict.Problems) == 0 {
		fmt.Printf("Intact: %d batches are kept, and the next is %d.\n", len(t.Batches), t.NextBatch())
		return nil
	}
	advice := errors.New("no kept batch is intact: restore the folder from a backup, or start a new checkpoint and a new output")
	if verdict.CanRewind {
		advice = fmt.Errorf("the last intact batch is %d: `driver checkpoint rewind %s` goes back to it, and the next run repeats %d logged batches",
			verdict.Intact, t.Dir, len(t.PlansAfter(verdict.Intact)))
	}
	return fmt.Errorf("[CHECKPOINT_DAMAGED] %w", errors.Join(append(verdict.Problems, advice)...))
}

func (t *checkpointTool) rewind(command *cobra.Command) error {
	if !command.Flags().Changed("to") {
		verdict, err := t.Verify(command.Context())
		if err != nil {
			return err
		}
		if !verdict.CanRewind {
			return t.verify(command)
		}
		t.to = verdict.Intact
	}
	if err := t.CheckRewind(t.to); err != nil {
		return err
	}
	var rows [][]any
	for _, p := range t.PlansAfter(t.to) {
		rows = append(rows, t.planRow(p, "runs again"))
	}
	if err := t.printPlans(rows); err != nil || t.dryRun {
		return err
	}
	if err := t.Rewind(command.Context(), t.to, t.republish); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Rewound: the next run starts at batch %d.\n", t.to+1)
	return nil
}
