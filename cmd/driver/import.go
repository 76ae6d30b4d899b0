package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/gnista-io/gnista/internal/checkpoint"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/sparkmeta"
	"github.com/gnista-io/gnista/internal/storage"
)

// importer takes over a query of Spark's.
type importer struct {
	conf               conf.Conf
	output, unfinished string
	withoutState       bool
}

func importCommand(flags *settingFlags) *cobra.Command {
	im := &importer{}
	command := &cobra.Command{
		Use:   "import SPARK_FOLDER NEW_FOLDER",
		Short: "Make a checkpoint that goes on from where a stopped query of Spark's had read",
		Long: "Make a checkpoint that goes on from where a stopped query of Spark's had read its files and Kafka topics.\n" +
			"State is not carried over. Spark's checkpoint is not changed.",
		Args: cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) (err error) {
			if im.unfinished != "" && (im.unfinished != "repeat" && im.unfinished != "skip" || im.output != "") {
				return errors.New("give either --output, or --unfinished with repeat or skip")
			}
			if im.conf, err = flags.load(); err != nil {
				return err
			}
			return failed(im.run(command.Context(), storage.Absolute(args[0]), storage.Absolute(args[1])))
		},
	}
	command.Flags().StringVar(&im.output, "output", "", "the `FOLDER` of the query's file sink, whose log tells whether an unfinished batch was written")
	command.Flags().StringVar(&im.unfinished, "unfinished", "", "for other sinks, `WHAT` becomes of an unfinished batch's input: repeat or skip")
	command.Flags().BoolVar(&im.withoutState, "without-state", false, "go on although the query has state, which then starts empty")
	return command
}

func (im *importer) run(ctx context.Context, from, to string) error {
	files, err := storage.For(ctx, from, im.conf)
	if err != nil {
		return err
	}
	spark, err := sparkmeta.OpenCheckpoint(ctx, files, from)
	if err != nil {
		return err
	}
	if spark.Operators > 0 && !im.withoutState {
		return fmt.Errorf("[STATE_NOT_IMPORTED] The query has state in %d of its operators, and only offsets can be carried over. Open windows would lack their earlier rows, "+
			"joins would miss earlier matches, and earlier duplicates would pass. Run it in Gnista from the start of its input, into a new output; or accept that with --without-state", spark.Operators)
	}
	done, err := im.lastDone(ctx, spark)
	if err != nil {
		return err
	}
	position, watermarks, err := spark.After(ctx, done)
	if err != nil {
		return err
	}
	history, err := checkpoint.Read(ctx, to, im.conf)
	if err != nil {
		return err
	}
	// An unfinished batch's number is not used again: the batch could now be larger, and code that has seen the number would drop it all.
	origin := checkpoint.Origin{Batch: spark.Planned, Watermark: watermarks.Batch * 1000, NextWatermark: watermarks.Next * 1000}
	if err := history.Import(ctx, uuid.NewString(), origin, position); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Imported what Spark had read up to its batch %d: %d files and %d Kafka topics. Start the query with the checkpointLocation %s; its first batch will be %d.\n",
		done, len(position.Files), len(position.Kafka), to, spark.Planned+1)
	if spark.Operators > 0 {
		fmt.Fprintln(os.Stderr, "Its state was not carried over, and starts empty. The watermark was.")
	}
	return nil
}

// lastDone returns the last batch whose input is not to be read again.
func (im *importer) lastDone(ctx context.Context, spark *sparkmeta.Checkpoint) (int64, error) {
	switch {
	case spark.Planned == spark.Committed || im.unfinished == "repeat":
		return spark.Committed, nil
	case im.unfinished == "skip":
		return spark.Planned, nil
	case im.output == "":
		return 0, fmt.Errorf("[UNFINISHED_BATCH] Spark had begun batch %d, and its checkpoint does not say whether the sink got it. If Spark still runs the query, stop it. "+
			"Then give a file sink's folder with --output; or let Spark run once with the trigger availableNow; or decide with --unfinished repeat or skip", spark.Planned)
	}
	files, err := storage.For(ctx, im.output, im.conf)
	if err != nil {
		return 0, err
	}
	written, _, err := sparkmeta.Log{FS: files, Dir: storage.Join(storage.Absolute(im.output), sparkmeta.SinkFolder)}.Span(ctx)
	if err == nil && written != spark.Committed && written != spark.Planned {
		err = fmt.Errorf("%s is not this query's output: its %s does not end at batch %d or %d", im.output, sparkmeta.SinkFolder, spark.Committed, spark.Planned)
	}
	if err == nil && written < spark.Planned {
		fmt.Fprintf(os.Stderr, "Batch %d was not written, so its input is read again. Files that it left in %s are not in Spark's log or in Gnista's, "+
			"but a reader that only lists the folder sees them.\n", spark.Planned, im.output)
	}
	return written, err
}
