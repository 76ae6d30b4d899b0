package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/storage"
	"github.com/gnista-io/gnista/internal/storage/s3"
)

// maxDiscardTime bounds how long a failed attempt cleans up after itself. A sweep does the rest.
const maxDiscardTime = 10 * time.Second

// uploadStage leaves each file as a pending multipart upload to its final key. The staging folder
// holds a note of each key, which is written before the upload starts and removed after it has
// ended. So the notes lead to every upload of this owner, and to no other.
type uploadStage struct {
	storage.Objects
	dir, staging string
	streaming    bool
}

type uploadNote struct {
	versioned
	Path      storedPath `json:"path"` // relative to the output folder
	Streaming bool       `json:"streaming"`
}

func (s uploadStage) pathOf(relative storedPath) string { return storage.Join(s.dir, string(relative)) }

// inParallel stops at the first error.
func inParallel[T any](ctx context.Context, s uploadStage, items []T, act func(context.Context, T) error) error {
	var group errgroup.Group
	group.SetLimit(conf.S3CommitThreads.Get(s.Conf))
	// Requests that are under way are left to end: one that is cancelled may still take effect later.
	going, stop := context.WithCancel(ctx)
	defer stop()
	for _, item := range items {
		if going.Err() != nil {
			break
		}
		group.Go(func() (err error) {
			if err = act(ctx, item); err != nil {
				stop()
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

func (s uploadStage) create(ctx context.Context, f *pendingFile) (storage.Writer, error) {
	w := &uploadWriter{stage: s, ctx: ctx, file: f}
	if conf.S3Committer.Get(s.Conf) != "magic" {
		w.spool = s.Bucket.NewSpool()
	} else if err := w.start(); err != nil {
		w.Abort()
		return nil, err
	}
	return w, nil
}

type uploadWriter struct {
	stage  uploadStage
	ctx    context.Context
	file   *pendingFile
	spool  *s3.Spool // only for the committers that stage on local disk
	sender *s3.Sender
	noted  bool // the note may exist, and is this writer's to remove
}

func (w *uploadWriter) failed(err error) error {
	return storage.Failed("upload", w.stage.pathOf(w.file.Path), err)
}

func (w *uploadWriter) start() (err error) {
	s, note := w.stage, storage.Join(w.stage.staging, w.file.Staged)
	w.noted = true
	if err := writeJSON(w.ctx, s, note, uploadNote{current, w.file.Path, s.streaming}); err != nil {
		return err
	}
	if w.sender, err = s.Bucket.NewSender(w.ctx, storage.Key(s.pathOf(w.file.Path))); err != nil {
		return w.failed(err)
	}
	// A sweep that came between the two steps has left an upload that nobody else can find.
	if _, err = s.Bucket.Head(w.ctx, storage.Key(note)); errors.Is(err, fs.ErrNotExist) {
		err = errors.New("this attempt has been given up, and its output removed")
	}
	return w.failed(err)
}

func (w *uploadWriter) Write(data []byte) (n int, err error) {
	if w.spool != nil {
		n, err = w.spool.Write(data)
	} else {
		n, err = w.sender.Write(data)
	}
	return n, w.failed(err)
}

func (w *uploadWriter) Close() error {
	defer w.Abort()
	if w.spool != nil {
		if err := w.start(); err != nil {
			return err
		}
		if err := w.sender.SendSpool(w.spool); err != nil {
			return w.failed(err)
		}
	}
	upload, err := w.sender.Finish()
	if err == nil {
		w.file.Upload, w.noted = &upload, false
	}
	return w.failed(err)
}

func (w *uploadWriter) Abort() {
	if w.sender != nil {
		w.sender.Stop()
	}
	if w.spool != nil {
		w.spool.Close()
	}
	if w.noted {
		w.noted = false
		_ = w.stage.discard(context.WithoutCancel(w.ctx), *w.file) // else a sweep removes it
	}
}

func (s uploadStage) discard(ctx context.Context, f pendingFile) error {
	ctx, cancel := context.WithTimeout(ctx, maxDiscardTime)
	defer cancel()
	return s.abort(ctx, storage.Join(s.staging, f.Staged), f.Path)
}

func (s uploadStage) abort(ctx context.Context, note string, relative storedPath) error {
	abortAll := func() (int, error) {
		aborted, err := s.Bucket.AbortUploads(ctx, storage.Key(s.pathOf(relative)))
		return aborted, storage.Failed("abort the upload of", s.pathOf(relative), err)
	}
	aborted, err := abortAll()
	if err == nil {
		err = s.Remove(ctx, note)
	}
	if err == nil && aborted == 0 { // a live writer may have started its upload, and still seen its note
		_, err = abortAll()
	}
	return err
}

func (s uploadStage) reveal(ctx context.Context, files []pendingFile) error {
	return inParallel(ctx, s, files, func(ctx context.Context, f pendingFile) error {
		if f.Upload == nil {
			return fmt.Errorf("%s was not written to S3; run the query once more with its earlier path, to finish its last batch", f.Path)
		}
		if err := s.Bucket.Complete(ctx, storage.Key(s.pathOf(f.Path)), *f.Upload, f.Size); err != nil {
			return storage.Failed("complete the upload of", s.pathOf(f.Path), err)
		}
		return s.Remove(ctx, storage.Join(s.staging, f.Staged))
	})
}

// eachNote passes over a note that goes while it looks. visit is called from several goroutines.
func (s uploadStage) eachNote(ctx context.Context, epoch int64, visit func(context.Context, storage.Info, uploadNote) error) error {
	notes, err := connector.StagedUpTo(ctx, s, s.staging, epoch)
	if err != nil {
		return err
	}
	return inParallel(ctx, s, notes, func(ctx context.Context, info storage.Info) error {
		var note uploadNote
		if err := readJSON(ctx, s, info.Path, &note); errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		if err := checkInside(info.Path, note.Path); err != nil {
			return err
		}
		return visit(ctx, info, note)
	})
}

func (s uploadStage) sweep(ctx context.Context, epoch int64) error {
	return s.eachNote(ctx, epoch, func(ctx context.Context, info storage.Info, note uploadNote) error {
		return s.abort(ctx, info.Path, note.Path)
	})
}
