package file

import (
	"context"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/storage"
)

// stagingPrefix starts the name of each owner's hidden folder.
const stagingPrefix = "_pending-"

// stage keeps one owner's files out of sight until they are committed.
type stage interface {
	// create starts a file. Closing it fills in what reveal needs.
	create(ctx context.Context, f *pendingFile) (storage.Writer, error)
	// discard removes a file that has been closed.
	discard(ctx context.Context, f pendingFile) error
	// reveal puts files in place. It can be repeated. A file that is lost is fs.ErrNotExist.
	reveal(ctx context.Context, files []pendingFile) error
	// sweep removes all that is pending, up to an epoch.
	sweep(ctx context.Context, epoch int64) error
}

// diskStage writes files in the staging folder, and renames them.
type diskStage struct {
	fs           storage.FS
	dir, staging string
}

func (s diskStage) create(ctx context.Context, f *pendingFile) (storage.Writer, error) {
	return s.fs.Create(ctx, storage.Join(s.staging, f.Staged))
}

func (s diskStage) discard(ctx context.Context, f pendingFile) error {
	return s.fs.Remove(ctx, storage.Join(s.staging, f.Staged))
}

func (s diskStage) reveal(ctx context.Context, files []pendingFile) error {
	moves := make([]storage.Move, len(files))
	for i, f := range files {
		moves[i] = storage.Move{From: storage.Join(s.staging, f.Staged), To: storage.Join(s.dir, string(f.Path))}
	}
	return s.fs.(storage.Renamer).Rename(ctx, moves)
}

func (s diskStage) sweep(ctx context.Context, epoch int64) error {
	staged, err := connector.StagedUpTo(ctx, s.fs, s.staging, epoch)
	for _, f := range staged {
		if err == nil {
			err = s.fs.Remove(ctx, f.Path)
		}
	}
	if err == nil {
		_ = s.fs.Remove(ctx, s.staging) // it stays if a later epoch has files in it
	}
	return err
}
