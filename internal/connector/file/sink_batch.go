package file

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/sparkmeta"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/storage"
)

const successName = "_SUCCESS"

// batchSink publishes once, and marks the folder with _SUCCESS.
type batchSink struct{ *output }

func (s batchSink) Claim(ctx context.Context) (int64, error) {
	last, _, err := manifest{s.fs, s.path}.last(ctx)
	if err != nil {
		return 0, err
	}
	sparks, err := followSparkLog(ctx, s.fs, s.path)
	if err != nil {
		return 0, err
	}
	if log := manifestFolder; last >= 0 || sparks != nil {
		if last < 0 {
			log = sparkmeta.SinkFolder
		}
		return 0, sqlerr.New("PATH_ALREADY_EXISTS", "The folder %s belongs to a streaming query, whose readers would not see this write. "+
			"Choose another path, or end that query for good and delete %s.", s.path, storage.Join(s.path, log))
	}
	if s.target.Mode != connector.ErrorIfExists {
		return -1, nil
	}
	existing, err := s.visibleFiles(ctx, "")
	if err == nil && len(existing) > 0 {
		err = sqlerr.New("PATH_ALREADY_EXISTS", "The folder %s already holds data, such as %s. Choose another path, or use INSERT INTO or INSERT OVERWRITE.",
			s.path, existing[0].Path)
	}
	return -1, err
}

// Publish removes old files only once the new ones are in place. Until both are done there is no _SUCCESS.
func (s batchSink) Publish(ctx context.Context, _ int64, pending []connector.Pending) error {
	success := storage.Join(s.path, successName)
	if err := s.fs.Remove(ctx, success); err != nil {
		return err
	}
	pending, err := s.orEmptyFile(ctx, pending)
	if err != nil {
		return err
	}
	revealed, err := s.reveal(ctx, pending)
	if err == nil && s.target.Mode == connector.Overwrite {
		err = s.removeOld(ctx, revealed)
	}
	if err == nil {
		err = s.Sweep(ctx)
	}
	if err != nil {
		return err
	}
	return storage.WriteFile(ctx, s.fs, success, nil)
}

// orEmptyFile makes a file of no rows if the folder would have none, so that a reader still finds the columns.
func (s batchSink) orEmptyFile(ctx context.Context, pending []connector.Pending) ([]connector.Pending, error) {
	if len(s.partition) > 0 || slices.ContainsFunc(pending, func(p connector.Pending) bool { return p != nil }) {
		return pending, nil
	}
	if s.target.Mode != connector.Overwrite {
		if kept, err := s.visibleFiles(ctx, ""); err != nil || len(kept) > 0 {
			return nil, err
		}
	}
	w := &writer{output: s.output, ctx: ctx, open: map[string]*openFile{}}
	err := w.ensureOpen("")
	var empty connector.Pending
	if err == nil {
		empty, err = w.Finish()
	}
	if err != nil {
		w.Abort()
	}
	return []connector.Pending{empty}, err
}

func (s batchSink) overwritesDynamically() bool {
	return len(s.partition) > 0 && strings.EqualFold(s.options.String("partitionOverwriteMode"), "dynamic")
}

// spares reports whether a file lies outside the partitions that an overwrite names.
func (s batchSink) spares(relative storedPath) bool {
	e := entry{Path: storedPath(storage.Join(s.path, string(relative)))}
	folders := s.foldersOf(e)
	return slices.ContainsFunc(s.Replaces, func(named plan.Hint) bool {
		in, column := folderFor(folders, named.Column), format.Index(s.Schema, named.Column)
		if in == nil || column < 0 {
			return true
		}
		value, err := s.partitionValue(e, in, s.Schema[column])
		if wanted := named.Values[0]; wanted == nil || wanted == "" { // both are written as the null partition
			return in.value != nullPartition
		}
		return err != nil || value.IsNull(0) || !format.Hint(named).Allows(value.Type, value.Get(0), value.Get(0))
	})
}

func (s batchSink) removeOld(ctx context.Context, revealed []entry) error {
	all, err := s.visibleFiles(ctx, "")
	if err != nil {
		return err
	}
	fresh, written := map[storedPath]bool{}, map[string]bool{}
	for _, e := range revealed {
		fresh[e.Path], written[path.Dir(string(e.Path))] = true, true
	}
	dynamic := s.overwritesDynamically()
	for _, e := range all {
		dir := path.Dir(string(e.Path))
		if fresh[e.Path] || dynamic && !written[dir] || s.spares(e.Path) {
			continue
		}
		if err := s.fs.Remove(ctx, storage.Join(s.path, string(e.Path))); err != nil {
			return err
		}
		for dir != "." && s.fs.Remove(ctx, storage.Join(s.path, dir)) == nil { // only an empty folder goes
			dir = path.Dir(dir)
		}
	}
	return nil
}
