// Package storage puts local disk and object stores behind one small interface.
//
// Invariant: when a call that writes returns nil, what it wrote survives a power cut, and no
// reader ever sees part of a file under its final name. Folders are made as needed. A missing
// file is fs.ErrNotExist, and every error names its path.
package storage

import (
	"context"
	"fmt"
	"io"
	"time"
)

// FS is a place for files. Paths are whole, as the user would write them, with forward slashes.
type FS interface {
	Open(ctx context.Context, path string) (File, error)
	Stat(ctx context.Context, path string) (Info, error)
	// List returns what is directly in a folder, by name. A missing folder is fs.ErrNotExist.
	List(ctx context.Context, dir string) ([]Info, error)
	// Create starts a file whose name nobody else writes, and which nobody reads before Close has returned.
	Create(ctx context.Context, path string) (Writer, error)
	// PutIfAbsent writes a whole file, or returns fs.ErrExist. Of several racing writers one wins.
	PutIfAbsent(ctx context.Context, path string, data []byte) error
	// Remove deletes a file or an empty folder. A missing one is no error. A power cut may undo it.
	Remove(ctx context.Context, path string) error
}

// Info describes a file or a folder.
type Info struct {
	Path     string
	Size     int64
	Modified time.Time
	IsDir    bool
}

// File is an open file.
type File interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// Writer is a file being written. Close makes it durable; Abort removes it, and does nothing after Close.
type Writer interface {
	io.WriteCloser
	Abort()
}

// Renamer is an FS that can move files without copying them, as a disk can and an object store cannot.
type Renamer interface {
	// Rename makes the moves in order. A move whose source is gone and whose destination exists counts as made.
	Rename(ctx context.Context, moves []Move) error
}

// Move gives a file another path.
type Move struct{ From, To string }

// ReadFile returns the whole of a file.
func ReadFile(ctx context.Context, fs FS, path string) ([]byte, error) {
	file, err := fs.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, file.Size())
	if n, err := file.ReadAt(data, 0); n < len(data) {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return data, nil
}

// WriteFile writes a whole file, under the terms of Create.
func WriteFile(ctx context.Context, fs FS, path string, data []byte) error {
	w, err := fs.Create(ctx, path)
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err := w.Write(data); err != nil {
		return err
	}
	return w.Close()
}
