// Package storage puts local disk and object stores behind one small interface.
//
// Invariant: when a call that writes returns nil, what it wrote survives a power cut, and no
// reader ever sees part of a file under its final name. Folders are made as needed. A missing
// file is fs.ErrNotExist, and every error names its path.
package storage

import (
	"context"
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
	// Remove deletes a file. A missing one is no error.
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
