package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/state"
	"github.com/gnista-io/gnista/internal/storage"
)

const (
	identityFile = "identity"
	logDir       = "log"
	positionsDir = "positions"
	floorDir     = "floor"
	stateDir     = "state"

	// maxReads bounds how often reading starts over because a live driver has cleaned up meanwhile.
	maxReads = 5
)

// Batch is a committed batch.
type Batch struct {
	Plan   Plan
	Commit Commit

	planEntry, commitEntry int64
}

// History is a checkpoint as it was read. Reading one changes nothing.
type History struct {
	Dir string
	// Identity has no ID while the checkpoint does not exist.
	Identity Identity
	// Batches are the ones still kept, oldest first.
	Batches []Batch
	// Unfinished was planned and not committed, so it must run again as it is.
	Unfinished *Plan
	// Replay holds the plans that a rewind has asked to run again, in order.
	Replay     []Plan
	Generation int64
	// Damage, unless nil, is why the entries after Batches cannot be trusted.
	Damage error

	files       storage.FS
	floor, next int64
	planEntry   int64  // of Unfinished
	afterDamage []Plan // the intact plans that follow Damage
	positions   []int64
}

// Read reads a checkpoint. Damage to the log is not its error, but the History's Damage.
func Read(ctx context.Context, dir string, c conf.Conf) (h *History, err error) {
	files, err := storage.For(ctx, dir, c)
	if err != nil {
		return nil, err
	}
	for range maxReads {
		h = &History{Dir: dir, files: files}
		if err := h.read(ctx); err != nil {
			return nil, err
		}
		if floor, err := h.readFloor(ctx); err != nil || floor == h.floor {
			return h, err
		}
	}
	return h, nil
}

func (h *History) read(ctx context.Context) (err error) {
	if h.floor, err = h.readFloor(ctx); err != nil {
		return err
	}
	entries, err := h.list(ctx, logDir)
	if err != nil {
		return err
	}
	if err := h.readIdentity(ctx, len(entries) > 0); err != nil {
		return err
	}
	if h.positions, err = h.list(ctx, positionsDir); err != nil {
		return err
	}
	h.next = h.floor
	for _, n := range entries {
		if n > h.next {
			h.noteDamage(fmt.Errorf("%w: %s is missing", ErrDamaged, h.path(logDir, h.next)))
		}
		if h.next = max(h.next, n); n == h.next {
			if err := h.readNext(ctx); err != nil {
				return err
			}
		}
	}
	if h.floor > 0 && len(h.Batches) == 0 {
		h.noteDamage(fmt.Errorf("%w: the entries from %s on are missing", ErrDamaged, h.path(logDir, h.floor)))
	}
	return nil
}

func (h *History) readIdentity(ctx context.Context, hasLog bool) error {
	err := h.readFile(ctx, h.IdentityPath(), &h.Identity)
	if errors.Is(err, fs.ErrNotExist) && !hasLog {
		if spark, _ := h.files.List(ctx, storage.Join(h.Dir, "offsets")); len(spark) > 0 {
			return fmt.Errorf("%s is a checkpoint of Spark's, whose format Gnista does not use: give the query another checkpointLocation, which `driver checkpoint import` can make from this one", h.Dir)
		}
		return nil
	}
	if errors.Is(err, ErrDamaged) {
		return fmt.Errorf("%w; without it no sink can tell its own output: restore that file, or use a new checkpoint and a new output", err)
	}
	if err == nil && (h.Identity.KeyGroups != state.KeyGroups || h.Identity.Hash != state.HashName) {
		return fmt.Errorf("%s spreads keys over %d groups by %s, which this Gnista cannot", h.Dir, h.Identity.KeyGroups, h.Identity.Hash)
	}
	return err
}

func (h *History) readFile(ctx context.Context, path string, value any) error {
	data, err := storage.ReadFile(ctx, h.files, path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: %s is missing%.0w", ErrDamaged, path, err)
	} else if err != nil {
		return err
	}
	return decode(path, data, value)
}

func (h *History) readNext(ctx context.Context) error {
	var e entry
	if err := h.readFile(ctx, h.path(logDir, h.next), &e); errors.Is(err, ErrDamaged) {
		h.noteDamage(err)
	} else if err != nil {
		return err
	}
	h.apply(e)
	return nil
}

func (h *History) noteDamage(err error) {
	if h.Damage == nil {
		h.Damage = err
	}
}

// apply takes the next entry.
func (h *History) apply(e entry) {
	switch {
	case e.Rewind != nil:
		h.applyRewind(e.Rewind)
	case h.Damage != nil:
		if e.Plan != nil {
			h.afterDamage = append(h.afterDamage, *e.Plan)
		}
	case e.Plan != nil && h.Unfinished == nil && (len(h.Batches) == 0 || e.Plan.Batch == h.NextBatch()):
		h.Unfinished, h.planEntry = e.Plan, h.next
	case e.Commit != nil && h.Unfinished != nil && e.Commit.Batch == h.Unfinished.Batch:
		h.Batches = append(h.Batches, Batch{*h.Unfinished, *e.Commit, h.planEntry, h.next})
		h.Unfinished, h.Generation = nil, e.Commit.Generation
		h.Replay = slices.DeleteFunc(h.Replay, func(p Plan) bool { return p.Batch <= e.Commit.Batch })
	case e.Takeover == nil:
		h.noteDamage(fmt.Errorf("%w: %s does not follow from the entries before it", ErrDamaged, h.path(logDir, h.next)))
	}
	h.next++
}

func (h *History) applyRewind(r *rewind) {
	if r.Keep >= h.NextBatch() {
		h.noteDamage(fmt.Errorf("%w: %s goes back to batch %d, which is not there", ErrDamaged, h.path(logDir, h.next), r.Keep))
		return
	}
	h.Batches = slices.DeleteFunc(h.Batches, func(b Batch) bool { return b.Plan.Batch > r.Keep })
	h.Unfinished, h.Replay, h.Generation, h.Damage, h.afterDamage = nil, r.Replay, r.Generation, nil, nil
}

// Last returns the last committed batch, or an empty one: numbered -1, or as Spark's last.
func (h *History) Last() Batch {
	if len(h.Batches) == 0 {
		return h.beginning()
	}
	return h.Batches[len(h.Batches)-1]
}

// NextBatch returns the number of the first batch that has not committed.
func (h *History) NextBatch() int64 { return h.Last().Plan.Batch + 1 }

// Schemas returns the layout of each store after the last batch.
func (h *History) Schemas() map[string]state.Schema {
	schemas := map[string]state.Schema{}
	for id, store := range h.Last().Commit.Stores {
		schemas[id] = store.Schema
	}
	return schemas
}

// Positions returns the sources' newest intact snapshots, if any, and the plans that have followed them.
func (h *History) Positions(ctx context.Context) (snapshots map[string][]byte, since []Plan, err error) {
	if h.Unfinished != nil {
		since = []Plan{*h.Unfinished}
	}
	err = fmt.Errorf("%w: %s has lost the sources' positions", ErrDamaged, storage.Join(h.Dir, positionsDir))
	for _, b := range slices.Backward(h.Batches) {
		if slices.Contains(h.positions, b.commitEntry) {
			if err = h.readFile(ctx, h.path(positionsDir, b.commitEntry), &snapshots); !errors.Is(err, ErrDamaged) {
				break
			}
		}
		since = append(since, b.Plan)
	}
	slices.Reverse(since)
	if errors.Is(err, ErrDamaged) && h.floor == 0 {
		return nil, since, nil
	}
	return snapshots, since, err
}

// IdentityPath returns the file that says which checkpoint this is.
func (h *History) IdentityPath() string { return storage.Join(h.Dir, identityFile) }

// StateDir returns the folder that has a folder for each store.
func (h *History) StateDir() string { return storage.Join(h.Dir, stateDir) }

func (h *History) path(dir string, n int64) string {
	return storage.Join(h.Dir, dir, fmt.Sprintf("%012d", n))
}

// list returns the numbers of the files in a folder, in order.
func (h *History) list(ctx context.Context, dir string) (numbers []int64, err error) {
	infos, err := h.listAll(ctx, storage.Join(h.Dir, dir))
	for _, info := range infos {
		if n, err := strconv.ParseInt(path.Base(info.Path), 10, 64); err == nil {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

func (h *History) listAll(ctx context.Context, dir string) ([]storage.Info, error) {
	infos, err := h.files.List(ctx, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return infos, err
}

func (h *History) readFloor(ctx context.Context) (int64, error) {
	floors, err := h.list(ctx, floorDir)
	return slices.Max(append(floors, 0)), err
}
