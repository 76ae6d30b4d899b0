package storage

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

type wrapperKey struct{}

// For returns the FS that holds path.
func For(ctx context.Context, path string, c conf.Conf) (files FS, err error) {
	switch scheme := schemeOf(path); {
	case path == "":
		err = errors.New("the path is empty; give a file or a folder")
	case isS3(scheme):
		files, err = openObjects(ctx, path, c)
	case scheme == "" || scheme == "file":
		files = disk{}
	default:
		err = sqlerr.Unsupported("Cannot reach %s: the scheme %q is not supported. Use a local path, or s3a://bucket/folder.", path, scheme)
	}
	if wrap, ok := ctx.Value(wrapperKey{}).(func(FS) FS); ok && err == nil {
		files = wrap(files)
	}
	return files, err
}

// WithWrapper returns a context under which For passes its result through wrap. Tests inject faults with it.
func WithWrapper(ctx context.Context, wrap func(FS) FS) context.Context {
	return context.WithValue(ctx, wrapperKey{}, wrap)
}

// Absolute returns the one spelling of path that means the same in every process.
func Absolute(path string) string {
	if scheme := schemeOf(path); isS3(scheme) {
		bucket, key := splitURL(path)
		return Join(scheme+"://"+bucket, filepath.ToSlash(filepath.Clean("/" + key))[1:])
	} else if path == "" || scheme != "" && scheme != "file" {
		return strings.TrimRight(path, "/")
	}
	path = localPath(path)
	if whole, err := filepath.Abs(path); err == nil { // it fails only when the working folder is gone
		path = whole
	}
	return filepath.ToSlash(path)
}

// Join adds names to a folder's path. Unlike path.Join it keeps the two slashes of a URL.
func Join(dir string, names ...string) string {
	for _, name := range names {
		if name != "" {
			dir = strings.TrimSuffix(dir, "/") + "/" + name
		}
	}
	return dir
}

// schemeOf returns the scheme of a URL in lower case, or "" for a plain path.
func schemeOf(path string) string {
	scheme, rest, _ := strings.Cut(path, ":")
	scheme = strings.ToLower(scheme)
	if scheme == "file" && strings.HasPrefix(rest, "/") || strings.HasPrefix(rest, "//") && !strings.Contains(scheme, "/") {
		return scheme
	}
	return ""
}

func localPath(path string) string {
	if schemeOf(path) != "file" {
		return path
	}
	return filepath.Clean(strings.TrimPrefix(path[len("file:"):], "//localhost"))
}
