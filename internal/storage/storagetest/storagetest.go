// Package storagetest makes storage fail on demand.
//
// Invariant: a call that is made to fail changes nothing, so failing each call in turn visits
// every state that a crash or a full disk can leave.
package storagetest

import (
	"context"
	"io/fs"
	"sync/atomic"
	"syscall"

	"github.com/gnista-io/gnista/internal/storage"
)

// FullDisk counts the calls that change storage, and fails some. Reading always works.
type FullDisk struct {
	room  int64
	calls atomic.Int64
}

// FailFrom returns a context under which storage.For gives a disk whose changing calls, counted
// from 0, fail with ENOSPC from call n on. Each write, close and move of a file is one call.
func FailFrom(ctx context.Context, n int) (context.Context, *FullDisk) {
	disk := &FullDisk{room: int64(n)}
	return storage.WithWrapper(ctx, func(inner storage.FS) storage.FS { return faultyFS{inner, disk} }), disk
}

// Fired reports whether any call has failed.
func (d *FullDisk) Fired() bool { return d.calls.Load() > d.room }

func (d *FullDisk) do(op, path string, call func() error) error {
	if d.calls.Add(1) > d.room {
		return &fs.PathError{Op: op, Path: path, Err: syscall.ENOSPC}
	}
	return call()
}

type faultyFS struct {
	storage.FS
	disk *FullDisk
}

func (f faultyFS) Create(ctx context.Context, path string) (storage.Writer, error) {
	w := &faultyWriter{path: path, disk: f.disk}
	err := f.disk.do("create", path, func() (err error) {
		w.Writer, err = f.FS.Create(ctx, path)
		return err
	})
	if err != nil {
		return nil, err
	}
	return w, nil
}

func (f faultyFS) PutIfAbsent(ctx context.Context, path string, data []byte) error {
	return f.disk.do("write", path, func() error { return f.FS.PutIfAbsent(ctx, path, data) })
}

func (f faultyFS) Remove(ctx context.Context, path string) error {
	return f.disk.do("remove", path, func() error { return f.FS.Remove(ctx, path) })
}

func (f faultyFS) Rename(ctx context.Context, moves []storage.Move) error {
	for i, move := range moves {
		err := f.disk.do("rename", move.To, func() error { return f.FS.(storage.Renamer).Rename(ctx, moves[i:i+1]) })
		if err != nil {
			return err
		}
	}
	return nil
}

type faultyWriter struct {
	storage.Writer
	path string
	disk *FullDisk
}

func (w *faultyWriter) Write(data []byte) (n int, err error) {
	err = w.disk.do("write", w.path, func() (err error) {
		n, err = w.Writer.Write(data)
		return err
	})
	return n, err
}

func (w *faultyWriter) Close() error {
	defer w.Abort() // as on a real disk, a failed Close leaves no file
	return w.disk.do("close", w.path, w.Writer.Close)
}
