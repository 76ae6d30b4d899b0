package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/gnista-io/gnista/internal/state"
)

// maxTakeoverTries is for racing a live driver, which appends only twice a batch.
const maxTakeoverTries = 10_000

// Log is a checkpoint that this driver has taken over. One goroutine uses it at a time.
type Log struct {
	*History
	// Epoch is greater than that of every earlier driver.
	Epoch int64
}

// TakeOver creates the checkpoint under newID if need be, and fences every earlier driver.
// The history moves on by whatever they have appended since it was read.
func (h *History) TakeOver(ctx context.Context, newID, runID string) (*Log, error) {
	if err := h.create(ctx, newID, nil); err != nil {
		return nil, err
	}
	for range maxTakeoverTries {
		if h.Damage != nil {
			return nil, h.explainDamage()
		}
		epoch := h.next
		err := h.append(ctx, entry{Takeover: &takeover{RunID: runID}})
		if !errors.Is(err, fs.ErrExist) {
			return &Log{h, epoch}, err
		}
		if err := h.readNext(ctx); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("another driver keeps writing to the checkpoint %s: stop it first", h.Dir)
}

func (h *History) create(ctx context.Context, id string, origin *Origin) error {
	if h.Identity.ID != "" {
		return nil
	}
	err := h.put(ctx, h.IdentityPath(), Identity{ID: id, KeyGroups: state.KeyGroups, Hash: state.HashName, Origin: origin})
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return h.readIdentity(ctx, true)
}

// Proof returns what every process that sees the checkpoint finds at IdentityPath.
func (h *History) Proof() ([]byte, error) { return encode(h.Identity) }

// Plan logs the next batch before it runs.
func (l *Log) Plan(ctx context.Context, plan Plan) error { return l.append(ctx, entry{Plan: &plan}) }

// Commit is the point at which the planned batch has happened. Only if it returns nil may the output be published.
func (l *Log) Commit(ctx context.Context, commit Commit) error {
	commit.Generation = l.Generation
	return l.append(ctx, entry{Commit: &commit})
}

func (h *History) append(ctx context.Context, e entry) error {
	err := h.put(ctx, h.path(logDir, h.next), e)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w %s, so this one stops; give each query its own checkpointLocation%.0w", ErrFenced, h.Dir, err)
	} else if err != nil {
		return err
	}
	// The number may have been free only because a later driver has already cleaned it away.
	floor, err := h.readFloor(ctx)
	if err != nil {
		return err
	}
	if floor > h.next {
		return fmt.Errorf("%w %s, so this one stops", ErrFenced, h.Dir)
	}
	h.apply(e)
	return nil
}

func (h *History) put(ctx context.Context, path string, value any) error {
	data, err := encode(value)
	if err != nil {
		return err
	}
	return h.files.PutIfAbsent(ctx, path, data)
}
