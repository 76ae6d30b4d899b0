package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/storage"
)

const (
	// maxGlobAlternatives bounds what the braces of a glob multiply into.
	maxGlobAlternatives = 10000
	globCharacters      = `*?[{\`
)

func isGlob(path string) bool { return strings.ContainsAny(path, globCharacters) }

// roots returns what the path names: itself, or the matches of a glob.
func (t *table) roots(ctx context.Context) ([]storage.Info, error) {
	info, err := t.fs.Stat(ctx, t.path)
	if err == nil {
		return []storage.Info{info}, nil
	}
	if !isGlob(t.path) {
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return nil, err
	}
	patterns, err := alternatives(t.path)
	if err != nil {
		return nil, sqlerr.New("INVALID_PATH", "The path %s must be %v.", t.path, err)
	}
	var roots []storage.Info
	for _, pattern := range patterns {
		dir := fixedFolder(pattern)
		if roots, err = t.expand(ctx, dir, strings.Split(pattern[len(dir):], "/"), roots); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(roots, func(a, b storage.Info) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(roots, func(a, b storage.Info) bool { return a.Path == b.Path }), nil
}

// fixedFolder returns the folders of a glob before its first wildcard, with the last slash.
func fixedFolder(pattern string) string {
	if i := strings.IndexAny(pattern, globCharacters); i >= 0 {
		pattern = pattern[:i]
	}
	return pattern[:strings.LastIndexByte(pattern, '/')+1]
}

func (t *table) expand(ctx context.Context, dir string, patterns []string, roots []storage.Info) ([]storage.Info, error) {
	children, err := t.fs.List(ctx, dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, child := range children {
		switch name := path.Base(child.Path); {
		case !matches(patterns[0], name) || isHidden(name) && name != patterns[0]:
		case len(patterns) == 1:
			roots = append(roots, child)
		case child.IsDir:
			if roots, err = t.expand(ctx, child.Path, patterns[1:], roots); err != nil {
				return nil, err
			}
		}
	}
	return roots, nil
}

func matches(pattern, file string) bool {
	ok, _ := path.Match(pattern, path.Base(file)) // alternatives has checked the pattern
	return ok
}

func checkGlob(glob string) error {
	_, err := alternatives(glob)
	return err
}

// alternatives turns a Hadoop glob into patterns for path.Match, which lacks braces.
func alternatives(glob string) ([]string, error) {
	var done []string
	for todo := []string{strings.ReplaceAll(glob, "[!", "[^")}; len(todo) > 0; todo = todo[1:] {
		pattern := todo[0]
		start, end := innermostBraces(pattern)
		if _, err := path.Match(pattern, ""); err != nil || start >= 0 && end < 0 {
			return nil, errors.New("a glob whose brackets and braces are closed")
		}
		if start < 0 {
			done = append(done, pattern)
			continue
		}
		for choice := range strings.SplitSeq(pattern[start+1:end], ",") {
			todo = append(todo, pattern[:start]+choice+pattern[end+1:])
		}
		if len(todo)+len(done) > maxGlobAlternatives {
			return nil, fmt.Errorf("a glob of at most %d alternatives", maxGlobAlternatives)
		}
	}
	return done, nil
}

func innermostBraces(pattern string) (start, end int) {
	start = -1
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '{':
			start = i
		case c == '}' && start >= 0:
			return start, i
		}
	}
	return start, -1
}
