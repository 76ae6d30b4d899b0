//go:build !linux

package storage

import "os"

// startWriting has no counterpart here, so the sync at a file's end writes all of it.
func startWriting(*os.File, int64, int64) {}
