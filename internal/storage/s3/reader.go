package s3

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
)

const (
	// firstBytes come with the opening request, which is the only one for a small object.
	firstBytes = 256 << 10
	// A read elsewhere fetches at least minWindowBytes; one that goes on from a window, four times that window.
	minWindowBytes = 64 << 10
	maxWindowBytes = 8 << 20
	// maxKeptBytes is what a reader keeps, so that several columns can each be read in order.
	maxKeptBytes = 32 << 20
)

var errChanged = errors.New("the object was replaced while it was being read; input files must not change")

// Reader reads one version of an object by ranges. It is safe for concurrent use.
type Reader struct {
	bucket    *Bucket
	key, etag string
	size      int64
	ctx       context.Context
	cancel    context.CancelFunc

	mu      sync.Mutex
	windows []window // the most recently fetched last
}

type window struct {
	offset int64
	data   []byte
}

func (w window) end() int64 { return w.offset + int64(len(w.data)) }

// NewReader opens an object. The reader outlives ctx, as an open file would.
func (b *Bucket) NewReader(ctx context.Context, key string) (*Reader, error) {
	data, size, etag, err := b.get(ctx, key, 0, firstBytes)
	if err != nil && !hasStatus(err, http.StatusRequestedRangeNotSatisfiable) { // an empty object has no first byte
		return nil, err
	}
	r := &Reader{bucket: b, key: key, etag: etag, size: size, windows: []window{{0, data}}}
	r.ctx, r.cancel = context.WithCancel(context.WithoutCancel(ctx))
	return r, nil
}

// Size returns the object's length.
func (r *Reader) Size() int64 { return r.size }

// Close ends the requests that are under way.
func (r *Reader) Close() error {
	r.cancel()
	return nil
}

// ReadAt implements io.ReaderAt.
func (r *Reader) ReadAt(into []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, errors.New("negative offset")
	}
	for n < len(into) {
		at := offset + int64(n)
		if at >= r.size {
			return n, io.EOF
		}
		w, ahead := r.find(at)
		if w.data == nil {
			if w, err = r.fetch(at, min(max(ahead, int64(len(into)-n)), maxWindowBytes, r.size-at)); err != nil {
				return n, err
			}
		}
		n += copy(into[n:], w.data[at-w.offset:])
	}
	return n, nil
}

// find returns the window that holds a byte, or else how much is worth fetching from there.
func (r *Reader) find(at int64) (found window, ahead int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	ahead = minWindowBytes
	for _, w := range slices.Backward(r.windows) {
		if w.offset <= at && at < w.end() {
			return w, 0
		}
		if w.end() == at {
			ahead = max(ahead, 4*int64(len(w.data)))
		}
	}
	return window{}, ahead
}

func (r *Reader) fetch(at, length int64) (window, error) {
	data, size, etag, err := r.bucket.get(r.ctx, r.key, at, length)
	if hasStatus(err, http.StatusRequestedRangeNotSatisfiable) || err == nil && (etag != r.etag || size != r.size) {
		err = errChanged
	}
	if err != nil {
		return window{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if used := slices.IndexFunc(r.windows, func(w window) bool { return w.end() == at }); used >= 0 {
		r.windows = slices.Delete(r.windows, used, used+1)
	}
	r.windows = append(r.windows, window{at, data})
	kept := 0
	for i, w := range slices.Backward(r.windows) {
		if kept += len(w.data); kept > maxKeptBytes {
			r.windows = slices.Delete(r.windows, 0, i+1)
			break
		}
	}
	return window{at, data}, nil
}
