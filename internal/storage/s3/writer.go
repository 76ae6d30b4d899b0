package s3

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	api "github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"

	"github.com/gnista-io/gnista/internal/conf"
)

const (
	// S3 takes 10,000 parts of up to 5 GiB. Growing parts reach its largest object from any first size.
	maxParts         = 10_000
	maxPartBytes     = 4 << 30
	partsPerDoubling = 1000
	// maxPartsInFlight bounds the memory of one file; a further part waits.
	maxPartsInFlight = 3
	// maxUnspooledBytes is what a Spool holds in memory before it moves to disk.
	maxUnspooledBytes = 1 << 20
)

// Sender sends the parts of one upload while more is being written. One goroutine uses it at a time.
type Sender struct {
	bucket  *Bucket
	key, id string
	ctx     context.Context
	cancel  context.CancelFunc
	sending *errgroup.Group
	etags   []*string
	part    []byte
}

// NewSender starts an upload to a key that nobody else writes. It must end with Finish or Stop.
func (b *Bucket) NewSender(ctx context.Context, key string) (*Sender, error) {
	id, err := b.start(ctx, key)
	if err != nil {
		return nil, err
	}
	s := &Sender{bucket: b, key: key, id: id}
	ctx, s.cancel = context.WithCancel(ctx)
	s.sending, s.ctx = errgroup.WithContext(ctx)
	s.sending.SetLimit(maxPartsInFlight)
	return s, nil
}

func (s *Sender) nextPartSize() int64 {
	return min(s.bucket.partSize<<(len(s.etags)/partsPerDoubling), maxPartBytes)
}

func (s *Sender) send(body io.ReaderAt, size int64) error {
	if len(s.etags) == maxParts {
		return fmt.Errorf("the file needs more than %d parts; set the option maxRecordsPerFile", maxParts)
	}
	etag := new(string)
	s.etags = append(s.etags, etag)
	number := int32(len(s.etags))
	s.sending.Go(func() (err error) {
		*etag, err = s.bucket.sendPart(s.ctx, s.key, s.id, number, body, size)
		return err
	})
	return context.Cause(s.ctx)
}

func (s *Sender) Write(data []byte) (n int, err error) {
	for n < len(data) && err == nil {
		size := int(s.nextPartSize())
		taken := min(size-len(s.part), len(data)-n)
		s.part, n = append(s.part, data[n:n+taken]...), n+taken
		if len(s.part) == size {
			err = s.send(bytes.NewReader(s.part), int64(size))
			s.part = make([]byte, 0, size)
		}
	}
	return n, err
}

// SendSpool sends a whole file, in place of Write.
func (s *Sender) SendSpool(spool *Spool) (err error) {
	for at := int64(0); at < spool.size && err == nil; {
		size := min(s.nextPartSize(), spool.size-at)
		err, at = s.send(io.NewSectionReader(spool.content(), at, size), size), at+size
	}
	return err
}

// Finish sends the rest, and leaves the upload pending.
func (s *Sender) Finish() (upload Upload, err error) {
	defer s.Stop()
	if len(s.part) > 0 || len(s.etags) == 0 {
		err = s.send(bytes.NewReader(s.part), int64(len(s.part)))
	}
	if err == nil {
		err = s.sending.Wait()
	}
	if err != nil {
		return upload, err
	}
	upload.ID = s.id
	for _, etag := range s.etags {
		upload.ETags = append(upload.ETags, *etag)
	}
	return upload, nil
}

// Stop ends the requests that are under way. The upload stays pending.
func (s *Sender) Stop() {
	s.cancel()
	_ = s.sending.Wait() // Write and Finish have reported what matters
	s.part = nil
}

// Spool holds a file until it is whole. On disk it has no name, so even a kill leaves nothing.
type Spool struct {
	dir   string
	small []byte
	file  *os.File
	size  int64
}

// NewSpool returns an empty Spool, which must be closed.
func (b *Bucket) NewSpool() *Spool { return &Spool{dir: b.bufferDir} }

func (s *Spool) Write(data []byte) (int, error) {
	if s.size += int64(len(data)); s.size <= maxUnspooledBytes {
		s.small = append(s.small, data...)
		return len(data), nil
	}
	err := s.moveToDisk()
	if err == nil {
		_, err = s.file.Write(data)
	}
	if err != nil {
		return 0, fmt.Errorf("stage it on local disk: %w; make room, or set %s", err, conf.S3BufferDir.Key)
	}
	return len(data), nil
}

func (s *Spool) moveToDisk() (err error) {
	if s.file != nil {
		return nil
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	if s.file, err = os.CreateTemp(s.dir, "gnista-s3-"); err != nil {
		return err
	}
	_, err = s.file.Write(s.small)
	s.small = nil
	return errors.Join(err, os.Remove(s.file.Name()))
}

func (s *Spool) content() io.ReaderAt {
	if s.file != nil {
		return s.file
	}
	return bytes.NewReader(s.small)
}

// Close frees the space.
func (s *Spool) Close() {
	if s.small = nil; s.file != nil {
		s.file.Close()
	}
}

// Put writes an object. Up to 4 GiB that is one request, so a kill leaves no pending upload.
func (b *Bucket) Put(ctx context.Context, key string, spool *Spool) error {
	if spool.size <= maxPartBytes {
		return b.put(ctx, api.PutObjectInput{Key: &key}, spool.content(), spool.size)
	}
	return b.putInParts(ctx, key, spool)
}

func (b *Bucket) putInParts(ctx context.Context, key string, spool *Spool) error {
	sender, err := b.NewSender(ctx, key)
	if err != nil {
		return err
	}
	var upload Upload
	if err = sender.SendSpool(spool); err == nil {
		upload, err = sender.Finish()
	}
	if err == nil {
		err = b.Complete(ctx, key, upload, spool.size)
	}
	if sender.Stop(); err != nil {
		_ = b.abort(context.WithoutCancel(ctx), key, sender.id) // the first error says more
	}
	return err
}
