package file

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/storage"
)

// keepName is an empty object that keeps a folder on S3 in being once its files have gone.
const keepName = "_keep"

// cleaner deletes or archives a stream's files once their batch has committed.
type cleaner struct {
	*table
	archive    storage.FS // nil to delete
	archiveDir string
	folderKept bool
}

// newCleaner returns nil if files are to stay.
func (t *table) newCleaner(ctx context.Context) (c *cleaner, err error) {
	switch mode := t.options.String("cleanSource"); {
	case strings.EqualFold(mode, "off"):
		return nil, nil
	case strings.EqualFold(mode, "delete"):
		return &cleaner{table: t}, nil
	case !t.options.Has("sourceArchiveDir"):
		return nil, option.Invalid("The option cleanSource 'archive' needs a folder. Add the option sourceArchiveDir.")
	}
	c = &cleaner{table: t, archiveDir: storage.Absolute(t.options.String("sourceArchiveDir"))}
	if t.reaches(c.archiveDir) {
		return nil, option.Invalid("The sourceArchiveDir %s lies within the path %s, so its files could be read again. Choose a folder outside it.", c.archiveDir, t.path)
	}
	c.archive, err = storage.For(ctx, c.archiveDir, t.env.Conf)
	return c, err
}

// reaches reports whether a listing of the table may enter dir.
func (t *table) reaches(dir string) bool {
	patterns, _ := alternatives(t.path) // a path that is no valid glob stands for itself
	names := strings.Split(dir, "/")
	return slices.ContainsFunc(append(patterns, t.path), func(pattern string) bool {
		parts := strings.Split(pattern, "/")
		return len(names) >= len(parts) && !slices.ContainsFunc(names[len(parts):], isHidden) &&
			slices.EqualFunc(parts, names[:len(parts)], func(part, name string) bool { return part == name || !isHidden(name) && matches(part, name) })
	})
}

// checkCleanable refuses to take files from under a sink's manifest.
func (s *stream) checkCleanable() error {
	if s.cleaner != nil && len(s.manifests) > 0 {
		return option.Invalid("The files at %s are another query's output, which its manifest goes on naming. Remove the option cleanSource.", s.path)
	}
	return nil
}

func (s *stream) Committed(ctx context.Context, r connector.Range) error {
	if s.cleaner == nil {
		return nil
	}
	if !s.matched { // a replayed batch comes before any listing
		if _, err := s.list(ctx); err != nil {
			return err
		}
	}
	if err := s.checkCleanable(); err != nil {
		return err
	}
	files, err := s.filesOf(r)
	for _, e := range files {
		if failure := s.cleaner.clean(ctx, e); err == nil {
			err = failure
		}
	}
	return err
}

func (c *cleaner) clean(ctx context.Context, e entry) error {
	from := string(e.Path)
	switch now, err := c.fs.Stat(ctx, from); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case e.Size == 0: // it may be about to get its rows
		return nil
	case now.Size != e.Size || now.Modified.Unix() != e.Modified/1e6: // S3 gives whole seconds, except in listings
		c.config.Warn(from, "it has changed since it was read, so cleanSource leaves it")
		return nil
	}
	if err := c.keepFolder(ctx, from); err != nil {
		return err
	}
	if c.archive != nil {
		if moved, err := c.moveOrCopy(ctx, from); moved || err != nil {
			return err
		}
	}
	return c.fs.Remove(ctx, from)
}

func (c *cleaner) keepFolder(ctx context.Context, file string) error {
	dir := fixedFolder(c.path + "/")
	if _, onS3 := c.fs.(storage.Objects); !onS3 || c.folderKept || !strings.HasPrefix(file, dir) {
		return nil
	}
	err := storage.WriteFile(ctx, c.fs, storage.Join(dir, keepName), nil)
	c.folderKept = err == nil
	return err
}

// moveOrCopy puts a file under the archive by its whole path, as Spark does.
func (c *cleaner) moveOrCopy(ctx context.Context, from string) (moved bool, err error) {
	renamer, onDisk := c.fs.(storage.Renamer)
	to := storage.Join(c.archiveDir, strings.TrimPrefix(from, "/"))
	if !onDisk {
		to = storage.Join(c.archiveDir, storage.Key(from))
	} else if _, alsoOnDisk := c.archive.(storage.Renamer); alsoOnDisk {
		if err := renamer.Rename(ctx, []storage.Move{{From: from, To: to}}); !errors.Is(err, syscall.EXDEV) {
			return true, err
		}
	}
	source, err := c.fs.Open(ctx, from)
	if err != nil {
		return false, err
	}
	defer source.Close()
	copied, err := c.archive.Create(ctx, to)
	if err != nil {
		return false, err
	}
	defer copied.Abort()
	if _, err := io.Copy(copied, io.NewSectionReader(source, 0, source.Size())); err != nil {
		return false, err
	}
	return false, copied.Close()
}
