package stream

import (
	"context"
	"time"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/state"
)

// sweepPause comes between deletions, which lock the folders in which the running batch creates its files.
const sweepPause = time.Millisecond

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
	s := &sweeping{hurry: make(chan struct{}), done: make(chan error, 1)}
	sweep := r.log.Sweeper(s.pause)
	go func() { s.done <- sweep(ctx) }()
	r.sweeping = s
	return nil
}

// sweeping is a sweep that runs beside the batches.
type sweeping struct {
	hurry chan struct{} // closed once the query waits for it
	done  chan error
}

func (s *sweeping) pause() {
	select {
	case <-s.hurry:
	case <-time.After(sweepPause):
	}
}

func (r *run) awaitSweep() (err error) {
	if s := r.sweeping; s != nil {
		close(s.hurry)
		err, r.sweeping = <-s.done, nil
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
