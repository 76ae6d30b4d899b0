package state

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gnista-io/gnista/internal/storage"
)

// LocalCopy keeps one store's files on an executor's own disk as well as in the checkpoint, and reads them there.
// Files never change and their names are never reused, so a copy that passes its checksums is current,
// even one that an earlier process left. Copies are not synced.
type LocalCopy struct {
	storage.FS // the checkpoint's
	Dir        string
}

func (c LocalCopy) pathOf(remote string) string { return filepath.Join(c.Dir, path.Base(remote)) }

// Create writes to both places.
func (c LocalCopy) Create(ctx context.Context, remote string) (storage.Writer, error) {
	local, err := c.begin(remote)
	if err != nil {
		return nil, err
	}
	w, err := c.FS.Create(ctx, remote)
	if err != nil {
		local.Abort()
		return nil, err
	}
	return teeWriter{w, local}, nil
}

// Open fetches the file unless an intact copy is there.
func (c LocalCopy) Open(ctx context.Context, remote string) (storage.File, error) {
	disk, err := storage.For(ctx, c.Dir, nil)
	if err != nil {
		return nil, err
	}
	if Verify(ctx, disk, c.pathOf(remote)) != nil {
		if err := c.fetch(ctx, remote); err != nil {
			return nil, err
		}
	}
	return disk.Open(ctx, c.pathOf(remote))
}

func (c LocalCopy) fetch(ctx context.Context, remote string) error {
	const requestBytes = 8 << 20
	source, err := c.FS.Open(ctx, remote)
	if err != nil {
		return err
	}
	defer source.Close()
	local, err := c.begin(remote)
	if err != nil {
		return err
	}
	defer local.Abort()
	buffer := make([]byte, min(source.Size()+1, requestBytes))
	if _, err := io.CopyBuffer(local, io.NewSectionReader(source, 0, source.Size()), buffer); err != nil {
		return err
	}
	return local.Close()
}

func (c LocalCopy) begin(remote string) (*copyWriter, error) {
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(c.Dir, path.Base(remote)+".*.partial")
	return &copyWriter{file, c.pathOf(remote)}, err
}

type copyWriter struct {
	file  *os.File
	final string
}

func (w *copyWriter) Write(data []byte) (int, error) { return w.file.Write(data) }
func (w *copyWriter) Close() error {
	return errors.Join(w.file.Close(), os.Rename(w.file.Name(), w.final))
}

func (w *copyWriter) Abort() {
	_, _ = w.file.Close(), os.Remove(w.file.Name()) // after Close both fail, as they should
}

type teeWriter struct{ remote, local storage.Writer }

func (w teeWriter) Write(data []byte) (int, error) {
	return io.MultiWriter(w.remote, w.local).Write(data)
}
func (w teeWriter) Close() error { return errors.Join(w.remote.Close(), w.local.Close()) }

func (w teeWriter) Abort() {
	w.remote.Abort()
	w.local.Abort()
}

// Retention says which superseded state is kept. A zero Age or Bytes is no limit.
type Retention struct {
	Batches int
	Age     time.Duration
	Bytes   int64
}

// Prune deletes the copies that are not in use and that retention lets go, oldest first. Those begun in the
// current batch count as in use.
func (c LocalCopy) Prune(inUse []string, batch int64, r Retention, now time.Time) error {
	entries, err := os.ReadDir(c.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	type spare struct {
		fs.FileInfo
		batch int64
	}
	var spares []spare
	var total int64
	for _, entry := range entries {
		info, gone := entry.Info()
		_, begun, ours := ParseFile(entry.Name())
		if gone != nil || !ours {
			continue
		}
		total += info.Size()
		if begun != batch && !slices.ContainsFunc(inUse, func(name string) bool { return strings.HasPrefix(entry.Name(), name) }) {
			spares = append(spares, spare{info, begun})
		}
	}
	slices.SortFunc(spares, func(a, b spare) int { return cmp.Compare(a.batch, b.batch) })
	for _, s := range spares {
		if batch-s.batch > int64(r.Batches) || r.Age > 0 && now.Sub(s.ModTime()) > r.Age || r.Bytes > 0 && total > r.Bytes {
			total -= s.Size()
			if removeErr := os.Remove(filepath.Join(c.Dir, s.Name())); !errors.Is(removeErr, fs.ErrNotExist) {
				err = errors.Join(err, removeErr)
			}
		}
	}
	return err
}
