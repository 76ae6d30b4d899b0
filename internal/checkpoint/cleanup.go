package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/gnista-io/gnista/internal/state"
	"github.com/gnista-io/gnista/internal/storage"
)

// maxCleanUpInterval, in batches, bounds what a restart reads and what clean-up deletes at once.
const maxCleanUpInterval = 50

// oldestKept returns the index of the oldest batch that retention asks for.
func oldestKept(r state.Retention, batches []Batch, now time.Time) int {
	oldest := max(len(batches)-r.Batches, 0)
	if r.Age == 0 && r.Bytes == 0 {
		return oldest
	}
	counted, total := map[string]bool{}, int64(0)
	for i := len(batches) - 1; i >= oldest; i-- {
		for id, store := range batches[i].Commit.Stores {
			for _, run := range store.Runs {
				if name := id + "/" + run.File; !counted[name] {
					counted[name], total = true, total+run.Bytes
				}
			}
		}
		if r.Bytes > 0 && total > r.Bytes || r.Age > 0 && now.Sub(time.UnixMicro(batches[i].Plan.Time)) > r.Age {
			return min(i+1, len(batches)-1)
		}
	}
	return oldest
}

// Maintain is called between batches. Now and then it saves the sources' positions, and drops the batches
// that retention lets go. If it has dropped any, Sweep has files to delete.
func (l *Log) Maintain(ctx context.Context, r state.Retention, now time.Time, snapshot func() (map[string][]byte, error)) (dropped bool, err error) {
	if l.Unfinished != nil || len(l.Replay) > 0 || len(l.Batches) == 0 {
		return false, nil
	}
	oldest, last := oldestKept(r, l.Batches, now), len(l.Batches)-1
	kept := last + 1 - oldest
	if oldest == 0 {
		kept = r.Batches
	}
	if last-l.newestPositions(last) >= min(max(kept/2, 1), maxCleanUpInterval) {
		positions, err := snapshot()
		if err != nil {
			return false, err
		}
		entry := l.Batches[last].commitEntry
		if err := l.put(ctx, l.path(positionsDir, entry), positions); err != nil && !errors.Is(err, fs.ErrExist) {
			return false, err
		}
		l.positions = append(l.positions, entry)
	}
	if first := l.newestPositions(oldest); first > 0 {
		return true, l.raiseFloor(ctx, first)
	}
	return false, nil
}

// newestPositions returns the last batch, up to an index, after which positions were saved, or -1.
func (l *Log) newestPositions(upTo int) int {
	for upTo >= 0 && !slices.Contains(l.positions, l.Batches[upTo].commitEntry) {
		upTo--
	}
	return upTo
}

func (l *Log) raiseFloor(ctx context.Context, first int) error {
	floor := l.Batches[first].planEntry
	if err := l.put(ctx, l.path(floorDir, floor), struct{}{}); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	l.floor, l.Batches = floor, slices.Delete(l.Batches, 0, first)
	l.positions = slices.DeleteFunc(l.positions, func(n int64) bool { return n < floor })
	return nil
}

// Sweep deletes what lies below the floor, and the state that no kept batch names. No batch may be running.
func (l *Log) Sweep(ctx context.Context) error { return l.sweeper(math.MaxInt64, func() {})(ctx) }

// Sweeper returns a Sweep of what has been committed so far, which may run beside later batches.
// It calls pause after each file that it deletes.
func (l *Log) Sweeper(pause func()) func(context.Context) error {
	return l.sweeper(l.Last().Commit.Batch, pause)
}

// sweeper spares this driver's files of the batches after one.
func (l *Log) sweeper(last int64, pause func()) func(context.Context) error {
	floor, named := l.floor, l.namedState()
	return func(ctx context.Context) error {
		for _, dir := range []string{logDir, positionsDir, floorDir} {
			numbers, err := l.list(ctx, dir)
			for _, n := range numbers {
				if n < floor && err == nil {
					err = l.files.Remove(ctx, l.path(dir, n))
					pause()
				}
			}
			if err != nil {
				return err
			}
		}
		stores, err := l.listAll(ctx, l.StateDir())
		for _, store := range stores {
			if store.IsDir && err == nil {
				err = l.removeFrom(ctx, store.Path, pause, func(name string) bool {
					epoch, batch, ok := state.ParseFile(name)
					return ok && (epoch < l.Epoch || epoch == l.Epoch && batch <= last) && !named[storeFile{path.Base(store.Path), name}]
				})
			}
		}
		return err
	}
}

type storeFile struct{ store, name string }

// namedState returns the files of the kept batches, and those that are being merged.
func (l *Log) namedState() map[storeFile]bool {
	named := map[storeFile]bool{}
	for _, b := range l.Batches {
		for id, store := range b.Commit.Stores {
			for _, run := range store.Runs {
				named[storeFile{id, run.File}] = true
			}
		}
	}
	for id, store := range l.Last().Commit.Stores {
		for _, file := range store.Merging {
			if epoch, _, _ := state.ParseFile(file); epoch == l.Epoch { // an earlier driver's merges have died with it
				named[storeFile{id, file}] = true
			}
		}
	}
	return named
}

// SweepTemporary deletes the half-written entries of drivers that were killed. A later driver that
// loses one of its own to this fails to append it, which is safe.
func (l *Log) SweepTemporary(ctx context.Context) error {
	for _, dir := range []string{"", logDir, positionsDir, floorDir} {
		err := l.removeFrom(ctx, storage.Join(l.Dir, dir), func() {}, func(name string) bool { return strings.HasPrefix(name, storage.TemporaryPrefix) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *Log) removeFrom(ctx context.Context, dir string, pause func(), unwanted func(name string) bool) error {
	infos, err := l.listAll(ctx, dir)
	for _, info := range infos {
		if err == nil && unwanted(path.Base(info.Path)) {
			err = l.files.Remove(ctx, info.Path)
			pause()
		}
	}
	return err
}
