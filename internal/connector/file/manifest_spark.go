package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sparkmeta"
	"github.com/gnista-io/gnista/internal/storage"
)

// sparkLog reads what Spark's file sink has committed.
type sparkLog struct {
	sparkmeta.Log
	dir   string // the output folder
	next  int64
	files []entry
}

// followSparkLog returns nil for a folder without one.
func followSparkLog(ctx context.Context, files storage.FS, dir string) (*sparkLog, error) {
	info, err := files.Stat(ctx, storage.Join(dir, sparkmeta.SinkFolder))
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &sparkLog{Log: sparkmeta.Log{FS: files, Dir: info.Path}, dir: dir, files: []entry{}}, nil
}

func (l *sparkLog) published(ctx context.Context) ([]entry, error) {
	last, compact, err := l.Span(ctx)
	if err != nil {
		return nil, err
	}
	for l.next = max(l.next, compact); l.next <= last; l.next++ {
		files := l.files
		if l.next == compact {
			files = []entry{}
		}
		err := l.Read(ctx, l.next, l.next == compact, func(line []byte) (err error) {
			files, err = appendSparkFile(files, line, l.dir)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("%w; restore it, or read the files without the log, as %s", err, storage.Join(l.dir, "*"))
		}
		l.files = files
	}
	return l.files, nil
}

func appendSparkFile(files []entry, line []byte, dir string) ([]entry, error) {
	f, err := sparkmeta.ParseFile(line)
	if err == nil && f.Action != "add" {
		err = errors.New("it does not add a file")
	}
	if err != nil || f.IsDir {
		return files, err
	}
	return append(files, entry{storedPath(relocate(f.Path, dir)), f.Size, f.ModificationTime * 1000}), nil
}

// relocate finds a file in dir by its partitions and its name, as the folder may have moved since Spark wrote down the whole path.
func relocate(written, dir string) string {
	names := strings.Split(path.Clean(written), "/")
	first := len(names) - 1
	for first > 0 && strings.Contains(names[first-1], "=") && names[first-1] != path.Base(dir) {
		first--
	}
	return storage.Join(dir, names[first:]...)
}

// inherited returns what a folder holds before a stream first claims it, relative to the folder.
func (o *output) inherited(ctx context.Context) ([]entry, error) {
	log, err := followSparkLog(ctx, o.fs, o.path)
	if err != nil {
		return nil, err
	}
	if log == nil {
		return o.visibleFiles(ctx, "")
	}
	o.config.Warn(o.path, "Spark has streamed into this folder, and will not read the new files until "+sparkmeta.SinkFolder+" is deleted")
	files, err := log.published(ctx)
	files = slices.Clone(files)
	for i, e := range files {
		files[i].Path = storedPath(strings.TrimPrefix(string(e.Path), o.path+"/"))
	}
	return files, err
}
