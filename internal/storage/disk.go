package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// TemporaryPrefix starts the name of a file that a crash inside PutIfAbsent has left. It is safe to remove.
const TemporaryPrefix = ".put-"

// writeBehindBytes is how much of a file gathers before the disk starts on it, so that the sync at its end has little to wait for.
const writeBehindBytes = 2 << 20

// disk is the local file system, or one that is mounted on every machine.
type disk struct{}

type diskFile struct {
	*os.File
	size int64
}

func (f diskFile) Size() int64 { return f.size }

func (disk) Open(_ context.Context, path string) (File, error) {
	file, err := os.Open(localPath(path))
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && info.IsDir() {
		err = &fs.PathError{Op: "open", Path: path, Err: syscall.EISDIR}
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return diskFile{file, info.Size()}, nil
}

func (disk) Stat(_ context.Context, path string) (Info, error) {
	info, err := os.Stat(localPath(path))
	if err != nil {
		return Info{}, err
	}
	return Info{Path: path, Size: info.Size(), Modified: info.ModTime(), IsDir: info.IsDir()}, nil
}

func (d disk) List(ctx context.Context, dir string) ([]Info, error) {
	entries, err := os.ReadDir(localPath(dir))
	if err != nil {
		return nil, err
	}
	infos := make([]Info, 0, len(entries))
	for _, entry := range entries {
		info, err := d.Stat(ctx, Join(dir, entry.Name()))
		if errors.Is(err, fs.ErrNotExist) { // removed meanwhile, or a dangling link
			continue
		}
		if err != nil {
			return nil, err
		}
		infos = append(infos, info)
	}
	return infos, nil
}

func (disk) Create(_ context.Context, path string) (Writer, error) {
	file, err := createFile(localPath(path))
	if err != nil {
		return nil, err
	}
	return &diskWriter{file: file}, nil
}

func (disk) PutIfAbsent(_ context.Context, path string, data []byte) error {
	path = localPath(path)
	dir := filepath.Dir(path)
	file, err := createFile(filepath.Join(dir, TemporaryPrefix+rand.Text()))
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Link(file.Name(), path)
	}
	_ = os.Remove(file.Name()) // a leftover is hidden and harmless
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return syncFolder(dir)
}

func (disk) Remove(_ context.Context, path string) error {
	if err := os.Remove(localPath(path)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Rename syncs each destination folder once, however many files move into it.
func (disk) Rename(_ context.Context, moves []Move) error {
	folders := map[string]bool{}
	for _, move := range moves {
		from, to := localPath(move.From), localPath(move.To)
		if dir := filepath.Dir(to); !folders[dir] {
			if err := makeFolder(dir); err != nil {
				return err
			}
			folders[dir] = true
		}
		if err := os.Rename(from, to); err != nil {
			if _, absent := os.Lstat(to); absent != nil || !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	for dir := range folders {
		if err := syncFolder(dir); err != nil {
			return err
		}
	}
	return nil
}

type diskWriter struct {
	file             *os.File
	written, started int64 // bytes, and those of them that are on their way to the disk
	ended            bool
}

func (w *diskWriter) Write(data []byte) (int, error) {
	n, err := w.file.Write(data)
	if w.written += int64(n); w.written-w.started >= writeBehindBytes {
		startWriting(w.file, w.started, w.written-w.started)
		w.started = w.written
	}
	return n, err
}

func (w *diskWriter) Close() error {
	if w.ended {
		return &fs.PathError{Op: "close", Path: w.file.Name(), Err: fs.ErrClosed}
	}
	w.ended = true
	listed := make(chan error, 1) // nobody looks at the file before both are done, so their order is free
	go func() { listed <- syncFolder(filepath.Dir(w.file.Name())) }()
	err := errors.Join(w.file.Sync(), w.file.Close(), <-listed)
	if err != nil {
		_ = os.Remove(w.file.Name()) // the first error says more
	}
	return err
}

func (w *diskWriter) Abort() {
	if !w.ended {
		w.ended = true
		w.file.Close()
		_ = os.Remove(w.file.Name()) // nothing names the file, so a leftover is only swept later
	}
}

func createFile(path string) (*os.File, error) {
	file, err := os.Create(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return nil, err
	}
	return os.Create(path)
}

// makeFolder makes dir and its missing parents, each durably.
func makeFolder(dir string) error {
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return nil
	}
	parent := filepath.Dir(dir)
	if parent != dir && !strings.HasSuffix(dir, "..") {
		if err := makeFolder(parent); err != nil {
			return err
		}
	}
	if err := os.Mkdir(dir, 0o777); errors.Is(err, fs.ErrExist) {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return &fs.PathError{Op: "make folder", Path: dir, Err: syscall.ENOTDIR}
		}
	} else if err != nil {
		return err
	}
	return syncFolder(parent)
}

func syncFolder(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := folder.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, syscall.ENOTSUP) {
		return err
	}
	return nil // some network file systems cannot sync a folder, and need not
}
