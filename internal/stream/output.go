package stream

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"

	"github.com/gnista-io/gnista/internal/checkpoint"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/connector/registry"
	"github.com/gnista-io/gnista/internal/engine"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/storage"
)

// output is an exactly-once sink: the query's own, or one for its late rows or dead letters.
type output struct {
	name      string
	spec      *connector.Spec
	target    connector.Target
	sink      connector.Sink
	published int64
}

// checkSinks opens a sink on the driver, and checks the options of the others.
func (r *run) checkSinks(ctx context.Context) (err error) {
	if r.Rows != nil {
		r.driverSink, err = r.Rows(r.options.mode)
	} else {
		err = r.addOutput(ctx, engine.MainOutput, &r.options.sink, r.options.mode)
	}
	for _, side := range [][2]string{{engine.LateOutput, r.options.latePath}, {engine.DeadLetterOutput, r.options.deadLettersPath}} {
		if name, path := side[0], side[1]; path != "" && err == nil {
			table := &plan.Table{Name: name, Format: "json", Options: map[string]string{"path": path}, Schema: engine.SideSchemas[name]}
			err = r.addOutput(ctx, name, table, connector.Append)
		}
	}
	return err
}

func (r *run) addOutput(ctx context.Context, name string, table *plan.Table, mode connector.Mode) error {
	spec, err := registry.Lookup(table.Format)
	target := connector.Target{Table: table, Mode: mode, Streaming: true, Owner: r.runID}
	switch {
	case err != nil:
		return err
	case spec.OpenDriverSink != nil:
		r.driverSink, err = spec.OpenDriverSink(ctx, r.env, target)
		return explainMisspelling(err, table.Options)
	case spec.OpenSink == nil:
		return sqlerr.Unsupported("The format %s cannot be written.", spec.Name)
	}
	trial, err := spec.OpenSink(ctx, r.env, target)
	if err != nil {
		return explainMisspelling(err, table.Options)
	}
	r.outputs = append(r.outputs, &output{name: name, spec: spec, target: target})
	return trial.Close()
}

// recoverOutputs claims each sink, and publishes what has been committed and not shown.
func (r *run) recoverOutputs(ctx context.Context) (err error) {
	for _, o := range r.outputs {
		o.target.Owner, o.target.Generation, o.target.Epoch = r.log.Identity.ID, r.log.Generation, r.log.Epoch
		o.target.Staging = storage.Join(r.log.Dir, "staging", o.name)
		if err := r.publishBeforeRewind(ctx, *o); err != nil {
			return err
		}
		if o.sink, err = o.spec.OpenSink(ctx, r.env, o.target); err != nil {
			return err
		}
		if o.published, err = o.sink.Claim(ctx); err != nil {
			return err
		}
		if err := r.catchUp(ctx, o); err != nil {
			return err
		}
	}
	return nil
}

// publishBeforeRewind shows the last batch that a republishing rewind has kept, if a crash left it pending.
// Once the sink counts afresh, nothing tells that it lacks the batch.
func (r *run) publishBeforeRewind(ctx context.Context, o output) (err error) {
	last := r.log.Last().Commit
	if r.log.Generation == last.Generation || len(last.Pending[o.name]) == 0 {
		return nil
	}
	o.target.Generation = last.Generation
	if o.sink, err = o.spec.OpenSink(ctx, r.env, o.target); err != nil {
		return err
	}
	if o.published, err = o.sink.Claim(ctx); err == nil && o.published == last.Batch-1 {
		err = o.publish(ctx, last)
	}
	if movedOn := sqlerr.Condition(err) == "SINK_AHEAD_OF_CHECKPOINT"; movedOn || errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return errors.Join(err, o.sink.Close())
}

func (r *run) catchUp(ctx context.Context, o *output) error {
	last := r.log.Last().Commit
	if known := last.Batch + int64(len(r.log.Replay)); o.published > known {
		return sqlerr.New("SINK_AHEAD_OF_CHECKPOINT",
			"The output already holds batch %d, but the log of %s ends at batch %d: its newest entries have been lost, or it is an old copy. "+
				"`driver checkpoint rewind %[2]s` runs the %[4]d batches that are still logged again, without repeating their output; "+
				"with --republish it reads on from batch %[3]d and may repeat rows.",
			o.published, r.log.Dir, last.Batch, len(r.log.PlansAfter(last.Batch)))
	}
	if r.log.Generation > last.Generation { // the sink counts afresh, and has the batches that the rewind kept
		return o.publish(ctx, checkpoint.Commit{Batch: last.Batch})
	}
	if imported := last.Batch >= 0 && len(r.log.Batches) == 0; o.published < 0 && (last.Batch > 0 || imported) {
		if _, written := last.Pending[o.name]; written {
			r.logger.Warn("the output is new or has been emptied; it gets only the batches from here on", "output", o.name, "batch", last.Batch+1)
		}
		return o.publish(ctx, checkpoint.Commit{Batch: last.Batch})
	}
	for _, b := range r.log.Batches {
		if err := o.publish(ctx, b.Commit); err != nil {
			return err
		}
	}
	return nil
}

// publish passes over a batch that the sink already has, as it does after a rewind.
func (o *output) publish(ctx context.Context, commit checkpoint.Commit) error {
	if commit.Batch <= o.published {
		return nil
	}
	var pending []connector.Pending
	for _, p := range commit.Pending[o.name] {
		pending = append(pending, connector.Pending(p))
	}
	if err := o.sink.Publish(ctx, commit.Batch, pending); err != nil {
		return err
	}
	o.published = commit.Batch
	return nil
}

func pendingOf(result *engine.Result) map[string][]json.RawMessage {
	all := map[string][]json.RawMessage{}
	for name, pending := range result.Pending {
		for _, p := range pending {
			all[name] = append(all[name], json.RawMessage(p))
		}
	}
	return all
}
