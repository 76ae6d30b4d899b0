package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/storage/s3"
)

var bucketName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// Objects is an S3 bucket as an FS. A folder exists while a key starts with its name.
type Objects struct {
	Bucket *s3.Bucket
	Conf   conf.Conf // with this bucket's own settings in force
}

func isS3(scheme string) bool { return scheme == "s3a" || scheme == "s3" || scheme == "s3n" }

func openObjects(ctx context.Context, path string, c conf.Conf) (FS, error) {
	name, _ := splitURL(path)
	if !bucketName.MatchString(name) { // the path is not shown, as it may hold keys
		return nil, errors.New("an S3 path must look like s3a://bucket/folder; keys go in " + conf.S3AccessKey.Key + " and " + conf.S3SecretKey.Key)
	}
	bucket, err := s3.Open(ctx, name, c)
	if err != nil {
		return nil, err
	}
	return Objects{bucket, c.ForBucket(name)}, nil
}

func splitURL(path string) (bucket, key string) {
	_, rest, _ := strings.Cut(path, "://")
	bucket, key, _ = strings.Cut(rest, "/")
	return bucket, strings.Trim(key, "/")
}

// Key returns the key that a path has in its bucket.
func Key(path string) string {
	_, key := splitURL(path)
	return key
}

func folderPrefix(dir string) string { return strings.TrimPrefix(Key(dir)+"/", "/") }

// Failed names the path in an error of a Bucket, unless that is nil.
func Failed(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}

// Open implements FS.
func (o Objects) Open(ctx context.Context, path string) (File, error) {
	reader, err := o.Bucket.NewReader(ctx, Key(path))
	if err != nil {
		return nil, Failed("open", path, err)
	}
	return objectFile{reader, path}, nil
}

type objectFile struct {
	*s3.Reader
	path string
}

func (f objectFile) ReadAt(into []byte, offset int64) (int, error) {
	n, err := f.Reader.ReadAt(into, offset)
	if errors.Is(err, io.EOF) {
		return n, err
	}
	return n, Failed("read", f.path, err)
}

// Stat implements FS. It looks for a folder first, as a listing explains its failures and HEAD does not.
func (o Objects) Stat(ctx context.Context, path string) (Info, error) {
	isDir, listErr := o.Bucket.HasPrefix(ctx, folderPrefix(path))
	if isDir || Key(path) == "" || listErr != nil && !errors.Is(listErr, fs.ErrPermission) {
		return Info{Path: path, IsDir: true}, Failed("list", path, listErr)
	}
	object, err := o.Bucket.Head(ctx, Key(path))
	if err != nil && listErr != nil {
		err = listErr
	}
	return Info{Path: path, Size: object.Size, Modified: object.Modified}, Failed("stat", path, err)
}

// List implements FS.
func (o Objects) List(ctx context.Context, dir string) ([]Info, error) {
	prefix := folderPrefix(dir)
	found, err := o.Bucket.List(ctx, prefix)
	if err == nil && len(found) == 0 && prefix != "" {
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, Failed("list", dir, err)
	}
	infos := make([]Info, 0, len(found))
	for _, object := range found {
		// The folder's own marker has no name.
		if name, isDir := strings.CutSuffix(strings.TrimPrefix(object.Key, prefix), "/"); name != "" {
			infos = append(infos, Info{Path: Join(dir, name), Size: object.Size, Modified: object.Modified, IsDir: isDir})
		}
	}
	slices.SortFunc(infos, func(a, b Info) int { return strings.Compare(a.Path, b.Path) })
	return infos, nil
}

// PutIfAbsent implements FS.
func (o Objects) PutIfAbsent(ctx context.Context, path string, data []byte) error {
	return Failed("write", path, o.Bucket.PutIfAbsent(ctx, Key(path), data))
}

// Remove implements FS. Given a folder, it does nothing.
func (o Objects) Remove(ctx context.Context, path string) error {
	return Failed("remove", path, o.Bucket.Delete(ctx, Key(path)))
}

// Create implements FS.
func (o Objects) Create(ctx context.Context, path string) (Writer, error) {
	return &objectWriter{ctx: ctx, bucket: o.Bucket, path: path, spool: o.Bucket.NewSpool()}, nil
}

type objectWriter struct {
	ctx    context.Context
	bucket *s3.Bucket
	path   string
	spool  *s3.Spool
	err    error // once set, nothing is sent
}

func (w *objectWriter) Write(data []byte) (n int, err error) {
	if w.err == nil {
		n, w.err = w.spool.Write(data)
	}
	return n, Failed("write", w.path, w.err)
}

func (w *objectWriter) Close() error {
	defer w.Abort()
	if w.err == nil {
		w.err = w.bucket.Put(w.ctx, Key(w.path), w.spool)
	}
	return Failed("write", w.path, w.err)
}

func (w *objectWriter) Abort() {
	w.spool.Close()
	w.err = fs.ErrClosed
}
