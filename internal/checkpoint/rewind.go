package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gnista-io/gnista/internal/state"
	"github.com/gnista-io/gnista/internal/storage"
)

// Verdict is what reading all of a checkpoint finds.
type Verdict struct {
	Problems []error
	// Intact is the last batch that can be restored, or -1 for the very start. It counts only if CanRewind.
	Intact    int64
	CanRewind bool
}

// Verify reads every state file that a kept batch names.
func (h *History) Verify(ctx context.Context) (Verdict, error) {
	verdict := Verdict{Intact: h.beginning().Plan.Batch, CanRewind: h.floor == 0}
	if h.Damage != nil {
		verdict.Problems = append(verdict.Problems, h.Damage)
	}
	if _, _, err := h.Positions(ctx); err != nil {
		return Verdict{Problems: append(verdict.Problems, err)}, nil
	}
	if _, err := h.Imported(ctx); err != nil && h.floor == 0 {
		return Verdict{Problems: append(verdict.Problems, err)}, nil
	}
	checked := map[string]error{}
	for _, b := range h.Batches {
		intact := true
		for _, path := range h.stateFiles(b) {
			err, seen := checked[path]
			if !seen {
				if err = state.Verify(ctx, h.files, path); errors.Is(err, state.ErrDamaged) {
					verdict.Problems = append(verdict.Problems, err)
				} else if err != nil {
					return Verdict{}, err
				}
			}
			checked[path], intact = err, intact && err == nil
		}
		if intact {
			verdict.Intact, verdict.CanRewind = b.Plan.Batch, true
		}
	}
	return verdict, nil
}

func (h *History) stateFiles(b Batch) (paths []string) {
	for _, id := range slices.Sorted(maps.Keys(b.Commit.Stores)) {
		for _, run := range b.Commit.Stores[id].Runs {
			paths = append(paths, storage.Join(h.StateDir(), id, run.File))
		}
	}
	return paths
}

// PlansAfter returns the unbroken series of plans that follow a batch: what a rewind to it would run again.
func (h *History) PlansAfter(batch int64) (plans []Plan) {
	var known []Plan
	for _, b := range h.Batches {
		known = append(known, b.Plan)
	}
	if h.Unfinished != nil {
		known = append(known, *h.Unfinished)
	}
	for _, plan := range slices.Concat(known, h.Replay, h.afterDamage) {
		if plan.Batch == batch+1+int64(len(plans)) {
			plans = append(plans, plan)
		}
	}
	return plans
}

// Rewind undoes the batches after keep, and fences a running driver. Those batches run again as they
// were planned, and a sink that already has one does not get it twice. With republish it does: the
// input after keep is then read afresh.
func (h *History) Rewind(ctx context.Context, keep int64, republish bool) error {
	if err := h.CheckRewind(keep); err != nil {
		return err
	}
	r := &rewind{Keep: keep, Generation: h.Generation, Replay: h.PlansAfter(keep)}
	if republish {
		r.Generation, r.Replay = h.Generation+1, nil
	}
	return h.append(ctx, entry{Rewind: r})
}

// CheckRewind says why a batch cannot be the last one kept, if it cannot.
func (h *History) CheckRewind(keep int64) error {
	oldest := h.beginning().Plan.Batch
	if h.floor > 0 {
		oldest = h.NextBatch() - int64(len(h.Batches))
	}
	if keep < oldest || keep >= h.NextBatch() {
		return fmt.Errorf("cannot rewind %s to batch %d: it keeps batches %d to %d", h.Dir, keep, oldest, h.NextBatch()-1)
	}
	return nil
}

// Check returns the log's damage, with the way out.
func (h *History) Check() error {
	if h.Damage == nil {
		return nil
	}
	return h.explainDamage()
}

func (h *History) explainDamage() error {
	last := h.NextBatch() - 1
	return fmt.Errorf("%w; the log is intact up to batch %d, and `driver checkpoint rewind %s` goes back to it and runs %d logged batches again",
		h.Damage, last, h.Dir, len(h.PlansAfter(last)))
}
