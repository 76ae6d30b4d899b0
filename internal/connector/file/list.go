package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sparkmeta"
	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/storage"
)

// maxFolderDepth stops a listing that follows a cycle of links.
const maxFolderDepth = 32

func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=") || strings.HasSuffix(name, "._COPYING_")
}

// publisher is a streaming sink's log of its files.
type publisher interface {
	published(ctx context.Context) ([]entry, error)
}

// lister finds a table's files, again and again.
type lister struct {
	*table
	manifests map[string]publisher
	skipped   string // a folder that is neither a partition nor read
	matched   bool   // whether the last listing found the path at all
}

// list returns the table's files: by name, or in a sink's folder as they were published.
func (l *lister) list(ctx context.Context) ([]entry, error) {
	roots, err := l.roots(ctx)
	if err != nil {
		return nil, err
	}
	l.matched = len(roots) > 0
	var found []entry
	for _, root := range roots {
		if found, err = l.walk(ctx, root, 0, found); err != nil {
			return nil, err
		}
	}
	if l.options.Has("pathGlobFilter") {
		patterns, _ := alternatives(l.options.String("pathGlobFilter"))
		found = slices.DeleteFunc(found, func(e entry) bool {
			return !slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, string(e.Path)) })
		})
	}
	if after, ok := datetime.ParseTimestamp(l.options.String("modifiedAfter"), l.config.Zone); ok {
		found = slices.DeleteFunc(found, func(e entry) bool { return e.Modified <= after })
	}
	if before, ok := datetime.ParseTimestamp(l.options.String("modifiedBefore"), l.config.Zone); ok {
		found = slices.DeleteFunc(found, func(e entry) bool { return e.Modified >= before })
	}
	return found, nil
}

func (l *lister) walk(ctx context.Context, at storage.Info, depth int, found []entry) ([]entry, error) {
	if !at.IsDir {
		return append(found, entry{storedPath(at.Path), at.Size, at.Modified.UnixMicro()}), nil
	}
	if depth > maxFolderDepth {
		return nil, fmt.Errorf("%s is more than %d folders deep; remove the link that leads in a circle", at.Path, maxFolderDepth)
	}
	children, err := l.children(ctx, at.Path, depth)
	if err != nil {
		return nil, err
	}
	if log := l.manifests[at.Path]; log != nil {
		published, err := log.published(ctx)
		return append(found, published...), err
	}
	for _, child := range children {
		switch name := path.Base(child.Path); {
		case isHidden(name):
		case child.IsDir && !strings.Contains(name, "=") && !l.options.Bool("recursiveFileLookup"):
			l.skipped = child.Path
		default:
			if found, err = l.walk(ctx, child, depth+1, found); err != nil {
				return nil, err
			}
		}
	}
	return found, ctx.Err()
}

// children lists a folder, unless it turns out to be a sink's. The top folder may be huge, so it is asked
// for a manifest first; the others only if their listing shows one, as each question is a request on S3.
func (l *lister) children(ctx context.Context, dir string, depth int) ([]storage.Info, error) {
	if depth == 0 && l.manifests[dir] == nil {
		if err := l.findManifest(ctx, dir); err != nil {
			return nil, err
		}
	}
	if l.manifests[dir] != nil {
		return nil, nil
	}
	children, err := l.fs.List(ctx, dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if slices.ContainsFunc(children, func(c storage.Info) bool {
		return path.Base(c.Path) == manifestFolder || path.Base(c.Path) == sparkmeta.SinkFolder
	}) {
		return children, l.findManifest(ctx, dir)
	}
	return children, nil
}

func (l *lister) findManifest(ctx context.Context, dir string) error {
	if l.manifests == nil {
		l.manifests = map[string]publisher{}
	}
	ours, err := followManifest(ctx, manifest{l.fs, dir})
	if ours != nil {
		l.manifests[dir] = ours
	}
	if ours != nil || err != nil {
		return err
	}
	sparks, err := followSparkLog(ctx, l.fs, dir)
	if sparks != nil {
		l.manifests[dir] = sparks
	}
	return err
}

func (t *table) notFound() error {
	return sqlerr.New("PATH_NOT_FOUND", "Path does not exist: %s. Check the option path; a relative one starts at the working folder.", t.path)
}
