package stream

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/gnista-io/gnista/internal/checkpoint"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/engine"
	"github.com/gnista-io/gnista/internal/monitor"
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/storage"
)

// run is one run of a query, from its start to its end. Only the query's goroutine touches it.
type run struct {
	Definition
	engine  *engine.Engine
	env     connector.Env
	logger  *slog.Logger
	options *options
	runID   string
	query   *Query
	monitor *monitor.Query

	history   *checkpoint.History
	temporary bool // the checkpoint goes when the query ends
	log       *checkpoint.Log
	planned   *engine.Planned
	prepared  *engine.Prepared
	changes   Changes
	states    []*physical.State
	operators []plan.Node // the stateful ones, from the top down

	sources    []*source
	outputs    []*output
	driverSink connector.DriverSink
	watermarks *watermarks
	warnings   *warnings
	sweeping   *sweeping // may be nil

	batch                             int64 // the one being planned, run or published
	batchesRun, rowsRead, rowsWritten int64
	lastStart                         time.Time
}

// open does all that can be done without writing anything.
func open(ctx context.Context, e *engine.Engine, d Definition) (r *run, err error) {
	if !plan.IsStreaming(d.Plan) {
		return nil, sqlerr.New("WRITE_STREAM_NOT_ALLOWED", "The query reads no stream. Write STREAM before the name of a table, as in FROM STREAM events.")
	}
	if d.Now == nil {
		d.Now = time.Now
	}
	r = &run{Definition: d, engine: e, env: e.Env(d.Conf), runID: uuid.NewString()}
	if r.options, err = parseOptions(d.Sink, d.Conf); err != nil {
		return nil, err
	}
	r.options.sink = engine.Output(r.options.sink, d.Plan)
	r.logger = r.env.Logger.With("query", r.options.name)
	r.warnings = &warnings{logger: r.logger, keepsLate: r.options.latePath != ""}
	for _, step := range []func(context.Context) error{r.checkSinks, r.readCheckpoint, r.plan, r.checkFolders} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, r.close())
		}
	}
	return r, nil
}

func (r *run) readCheckpoint(ctx context.Context) (err error) {
	dir := r.options.checkpoint
	if dir == "" {
		if slices.ContainsFunc(r.outputs, func(o *output) bool { return !o.spec.AtLeastOnce }) {
			return sqlerr.New("CHECKPOINT_LOCATION_NOT_SPECIFIED",
				"The query needs a checkpoint to write each row once. Add the option checkpointLocation with a folder.")
		}
		if dir, err = os.MkdirTemp("", "gnista-checkpoint-"); err != nil {
			return err
		}
		r.temporary = true
	}
	if conf.Supervise.Get(r.Conf) && (r.temporary || strings.HasPrefix(dir, storage.Absolute(".")+"/")) {
		r.logger.Warn("the checkpoint is on this worker alone, so a driver that is restarted elsewhere starts the query anew; " +
			"give checkpointLocation an S3 URL, or an absolute path on a shared disk")
	}
	r.history = &checkpoint.History{Dir: dir}
	history, err := checkpoint.Read(ctx, dir, r.Conf)
	if err != nil {
		return err
	}
	r.history = history
	return history.Check()
}

// plan fits the query to the checkpoint as it now stands.
func (r *run) plan(ctx context.Context) (err error) {
	query := engine.Query{
		Plan: r.Plan, Conf: r.Conf, Mode: r.options.mode, Stored: r.history.Schemas(),
		WholeRows: r.options.latePath != "", DeadLetters: r.options.deadLettersPath != "",
	}
	if r.planned, err = r.engine.Plan(ctx, query); err != nil {
		return err
	}
	r.states = physical.AllStates(r.planned.Physical)
	r.operators = slices.DeleteFunc(physical.All[plan.Node](r.planned.Physical), func(n plan.Node) bool { return physical.States(n) == nil })
	slices.Reverse(r.operators)
	if err := r.openSources(ctx); err != nil {
		return err
	}
	r.changes = r.compareWithCheckpoint()
	return r.changes.check(r.Conf, r.history.Dir)
}

// checkFolders refuses a folder with two uses. Two outputs would share one record of what is published,
// and a source would read the query's own files.
func (r *run) checkFolders(context.Context) error {
	type use struct{ folder, name string }
	uses := []use{{r.options.checkpoint, "checkpointLocation"}, {r.options.latePath, "lateRowsPath"}, {r.options.deadLettersPath, "deadLettersPath"}}
	if len(r.outputs) > 0 && r.outputs[0].name == engine.MainOutput {
		uses = append(uses, use{r.options.sink.Options["path"], "output"})
	}
	written := len(uses)
	for _, s := range r.sources {
		uses = append(uses, use{s.table.Options["path"], "input"})
	}
	for i, a := range uses[:written] {
		for _, b := range uses[i+1:] {
			if a.folder != "" && strings.TrimRight(a.folder, "/") == strings.TrimRight(b.folder, "/") {
				return sqlerr.New("INVALID_OPTIONS", "The folder %s is both the query's %s and its %s. Give each a folder of its own.", a.folder, a.name, b.name)
			}
		}
	}
	return nil
}

// takeOver fences earlier drivers, and finishes what they left undone.
func (r *run) takeOver(ctx context.Context) (err error) {
	planned := r.history.Last().Commit.Batch
	if r.log, err = r.history.TakeOver(ctx, uuid.NewString(), r.runID); err != nil {
		return err
	}
	if r.log.Last().Commit.Batch != planned {
		if err := r.plan(ctx); err != nil {
			return err
		}
	}
	for _, step := range []func(context.Context) error{r.restoreSources, r.recoverOutputs, r.log.SweepTemporary, r.sweep} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	placement := engine.Placement{
		Outputs:      map[string]connector.Target{},
		CheckpointID: r.log.Identity.ID, StateDir: r.log.StateDir(), Epoch: r.log.Epoch, ProofPath: r.log.IdentityPath(),
	}
	for _, o := range r.outputs {
		placement.Outputs[o.name] = o.target
	}
	if placement.Proof, err = r.log.Proof(); err != nil {
		return err
	}
	if len(r.log.Batches) > 0 {
		r.changes.warn(r.logger)
	}
	for _, s := range r.states {
		if s.IndexExpiry && s.Time == nil && s.Timers == plan.NoTime {
			r.logger.Warn("an outer side of a join keeps its rows for ever, and never writes those without a match; "+
				"give it a WATERMARK, and bound the other side's time by its own", "state", s.String())
		}
	}
	r.watermarks, r.batch = newWatermarks(r), r.log.NextBatch()
	r.prepared, err = r.planned.Prepare(placement)
	return err
}

func (r *run) close() error {
	err := r.awaitSweep()
	if r.prepared != nil {
		r.prepared.Close()
	}
	for _, o := range r.outputs {
		if o.sink != nil {
			err = errors.Join(err, o.sink.Close())
		}
	}
	if r.temporary {
		err = errors.Join(err, os.RemoveAll(r.history.Dir))
	}
	return errors.Join(err, r.closeSources())
}
