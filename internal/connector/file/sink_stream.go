package file

import (
	"context"
	"errors"
	"io/fs"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/storage"
)

// streamSink publishes batch after batch, and records each in the manifest.
type streamSink struct {
	*output
	manifest  manifest
	last      int64 // the number of the manifest's last record
	published int64
}

func (s *streamSink) Claim(ctx context.Context) (int64, error) {
	s.warnOfIdleConflictMode()
	last, halfWritten, err := s.manifest.last(ctx)
	if err != nil {
		return 0, err
	}
	if last < 0 {
		earlier, err := s.inherited(ctx)
		if err == nil {
			err = s.manifest.put(ctx, s.manifest.pathOf(0), record{current, s.target.Owner, s.target.Generation, claimBatch, earlier})
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return 0, err
		}
	}
	err = s.follow(ctx, max(last, 0))
	for _, path := range halfWritten { // of a driver that was killed; one that still runs fails to put its record, which is safe
		if err == nil {
			err = s.fs.Remove(ctx, path)
		}
	}
	return s.published, err
}

// follow takes the given record to be the last, if it is this owner's.
func (s *streamSink) follow(ctx context.Context, number int64) error {
	r, err := s.manifest.get(ctx, s.manifest.pathOf(number))
	switch {
	case err != nil:
		return err
	case r.Owner != s.target.Owner:
		return sqlerr.New("SINK_OWNED_BY_ANOTHER_CHECKPOINT",
			"The folder %s holds the output of the checkpoint %s, and this query's is %s. Use that checkpoint, or another folder. "+
				"To keep the files and add all of this query's rows to them, even if some repeat, delete %s.",
			s.path, r.Owner, s.target.Owner, storage.Join(s.path, manifestFolder))
	case r.Generation > s.target.Generation:
		return sqlerr.New("SINK_AHEAD_OF_CHECKPOINT",
			"The folder %s was written after a rewind that this checkpoint does not know. Use the newer copy of the checkpoint, or another folder.", s.path)
	case r.Generation < s.target.Generation:
		r.Batch = claimBatch
	}
	s.last, s.published = number, r.Batch
	return nil
}

func (s *streamSink) Publish(ctx context.Context, batch int64, pending []connector.Pending) error {
	if batch <= s.published {
		return nil
	}
	revealed, err := s.reveal(ctx, pending)
	for err == nil && batch > s.published {
		err = s.manifest.put(ctx, s.manifest.pathOf(s.last+1), record{current, s.target.Owner, s.target.Generation, batch, revealed})
		if err == nil {
			s.last, s.published = s.last+1, batch
			s.summarizeIfFull(ctx)
		} else if errors.Is(err, fs.ErrExist) { // an earlier driver, or an earlier call, got there first
			err = s.follow(ctx, s.last+1)
		}
	}
	return err
}

// summarizeIfFull only warns of a failure, since the batch has been published and no reader needs a summary.
func (s *streamSink) summarizeIfFull(ctx context.Context) {
	if (s.last+1)%recordsPerFolder != 0 {
		return
	}
	if err := s.manifest.summarize(ctx, s.last); err != nil {
		s.env.Logger.Warn("a folder of the manifest could not be summarized, so it is read record by record", "output", s.path, "error", err)
	}
}
