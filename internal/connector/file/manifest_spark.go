package file

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gnista-io/gnista/internal/storage"
)

const (
	sparkLogFolder = "_spark_metadata"
	compactEnding  = ".compact"
)

// sparkLog reads what Spark's file sink has committed: a file for each batch, named by its number,
// with a line of JSON for each data file. A compact one also repeats all batches before it.
type sparkLog struct {
	fs    storage.FS
	dir   string // the output folder
	next  int64
	files []entry
}

// followSparkLog returns nil for a folder without one.
func followSparkLog(ctx context.Context, files storage.FS, dir string) (*sparkLog, error) {
	info, err := files.Stat(ctx, storage.Join(dir, sparkLogFolder))
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &sparkLog{fs: files, dir: dir, files: []entry{}}, nil
}

func (l *sparkLog) published(ctx context.Context) ([]entry, error) {
	batches, err := l.fs.List(ctx, storage.Join(l.dir, sparkLogFolder))
	if err != nil {
		return nil, err
	}
	last, compact := int64(-1), int64(-1)
	for _, batch := range batches {
		name, isCompact := strings.CutSuffix(path.Base(batch.Path), compactEnding)
		if number, err := strconv.ParseInt(name, 10, 64); err == nil {
			if last = max(last, number); isCompact {
				compact = max(compact, number)
			}
		}
	}
	for l.next = max(l.next, compact); l.next <= last; l.next++ {
		name, earlier := strconv.FormatInt(l.next, 10), l.files
		if l.next == compact {
			name, earlier = name+compactEnding, []entry{}
		}
		at := storage.Join(l.dir, sparkLogFolder, name)
		added, err := l.read(ctx, at)
		if err != nil {
			return nil, fmt.Errorf("read Spark's log %s: %w; restore it, or read the files without the log, as %s", at, err, storage.Join(l.dir, "*"))
		}
		l.files = append(earlier, added...)
	}
	return l.files, nil
}

func (l *sparkLog) read(ctx context.Context, at string) ([]entry, error) {
	file, err := l.fs.Open(ctx, at)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return parseSparkLog(io.NewSectionReader(file, 0, file.Size()), l.dir)
}

func parseSparkLog(text io.Reader, dir string) (files []entry, err error) {
	lines := bufio.NewScanner(text)
	if !lines.Scan() || lines.Text() != "v1" {
		return nil, errors.Join(lines.Err(), errors.New("it does not start with the line v1"))
	}
	for number := 2; lines.Scan(); number++ {
		var line struct {
			Path, Action           string
			Size, ModificationTime int64
			IsDir                  bool
		}
		if err := json.Unmarshal(lines.Bytes(), &line); err != nil {
			return nil, errors.Join(lines.Err(), fmt.Errorf("line %d: %w", number, err))
		}
		written, err := url.PathUnescape(line.Path)
		if name := path.Base(written); err != nil || name == "." || name == ".." || name == "/" || line.Size < 0 || line.Action != "add" {
			return nil, fmt.Errorf("line %d does not add a file", number)
		}
		if !line.IsDir {
			files = append(files, entry{storedPath(relocate(written, dir)), line.Size, line.ModificationTime * 1000})
		}
	}
	return files, lines.Err()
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
	o.config.Warn(o.path, "Spark has streamed into this folder, and will not read the new files until "+sparkLogFolder+" is deleted")
	files, err := log.published(ctx)
	files = slices.Clone(files)
	for i, e := range files {
		files[i].Path = storedPath(strings.TrimPrefix(string(e.Path), o.path+"/"))
	}
	return files, err
}
