package stream

import (
	"context"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/state"
)

// cleanUp follows a batch. It leaves the deleting to the background, since that can take as long as many batches.
func (r *run) cleanUp(ctx context.Context) error {
	retention := state.Retention{
		Batches: conf.RetainBatches.Get(r.Conf), Age: conf.RetainAge.Get(r.Conf), Bytes: conf.RetainBytes.Get(r.Conf),
	}
	dropped, err := r.log.Maintain(ctx, retention, r.Now(), r.snapshotSources)
	if !dropped || err != nil {
		return err
	}
	if err := r.sweepOutputs(ctx); err != nil {
		return err
	}
	if err := r.awaitSweep(); err != nil {
		return err
	}
	sweep, done := r.log.Sweeper(), make(chan error, 1)
	go func() { done <- sweep(ctx) }()
	r.sweeping = done
	return nil
}

func (r *run) awaitSweep() (err error) {
	if r.sweeping != nil {
		err, r.sweeping = <-r.sweeping, nil
	}
	return err
}

// sweep removes all that attempts have left behind, while no batch runs.
func (r *run) sweep(ctx context.Context) error {
	if err := r.awaitSweep(); err != nil {
		return err
	}
	if err := r.sweepOutputs(ctx); err != nil {
		return err
	}
	return r.log.Sweep(ctx)
}

func (r *run) sweepOutputs(ctx context.Context) error {
	for _, o := range r.outputs {
		if err := o.sink.Sweep(ctx); err != nil {
			return err
		}
	}
	return nil
}
