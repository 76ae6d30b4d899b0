package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriting does not wait. It is only a hint, and the sync at the end reports any failure to write.
func startWriting(file *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}
