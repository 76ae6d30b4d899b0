package s3

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	api "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// nonceField is the metadata by which a writer knows its own object.
const nonceField = "gnista-nonce"

// Object describes an object, or with a key that ends in a slash, a folder.
type Object struct {
	Key      string
	Size     int64
	Modified time.Time
}

func (b *Bucket) head(ctx context.Context, key string) (out *api.HeadObjectOutput, err error) {
	err = b.do(ctx, 0, func(ctx context.Context) error {
		out, err = b.client.HeadObject(ctx, &api.HeadObjectInput{Bucket: &b.name, Key: &key}, b.inRegion)
		return err
	})
	return out, err
}

// Head describes one object.
func (b *Bucket) Head(ctx context.Context, key string) (Object, error) {
	out, err := b.head(ctx, key)
	if err != nil {
		return Object{}, err
	}
	return Object{key, aws.ToInt64(out.ContentLength), aws.ToTime(out.LastModified)}, nil
}

func (b *Bucket) listPage(ctx context.Context, in *api.ListObjectsV2Input) (page *api.ListObjectsV2Output, err error) {
	in.Bucket = &b.name
	err = b.do(ctx, 0, func(ctx context.Context) error {
		page, err = b.client.ListObjectsV2(ctx, in, b.inRegion)
		return err
	})
	return page, err
}

// HasPrefix reports whether any key starts with prefix.
func (b *Bucket) HasPrefix(ctx context.Context, prefix string) (bool, error) {
	in := &api.ListObjectsV2Input{Prefix: &prefix, MaxKeys: aws.Int32(1)}
	for {
		page, err := b.listPage(ctx, in)
		if err != nil {
			return false, err
		}
		if in.ContinuationToken = page.NextContinuationToken; len(page.Contents) > 0 || in.ContinuationToken == nil {
			return len(page.Contents) > 0, nil
		}
	}
}

// List returns the objects and folders that are directly under a prefix.
func (b *Bucket) List(ctx context.Context, prefix string) (found []Object, err error) {
	in := &api.ListObjectsV2Input{Prefix: &prefix, Delimiter: aws.String("/")}
	for {
		page, err := b.listPage(ctx, in)
		if err != nil {
			return nil, err
		}
		for _, o := range page.Contents {
			found = append(found, Object{aws.ToString(o.Key), aws.ToInt64(o.Size), aws.ToTime(o.LastModified)})
		}
		for _, folder := range page.CommonPrefixes {
			found = append(found, Object{Key: aws.ToString(folder.Prefix)})
		}
		if !aws.ToBool(page.IsTruncated) {
			return found, nil
		}
		if in.ContinuationToken = page.NextContinuationToken; in.ContinuationToken == nil {
			return nil, errors.New("the server cut a listing short and gave no way to go on; it must support ListObjectsV2")
		}
	}
}

func (b *Bucket) put(ctx context.Context, in api.PutObjectInput, body io.ReaderAt, size int64) error {
	in.Bucket, in.ContentLength = &b.name, &size
	in.ServerSideEncryption, in.SSEKMSKeyId = types.ServerSideEncryption(b.encryption), optional(b.kmsName)
	return b.do(ctx, size, func(ctx context.Context) error {
		in.Body = io.NewSectionReader(body, 0, size)
		_, err := b.client.PutObject(ctx, &in, b.inRegion)
		return err
	})
}

// PutIfAbsent writes an object, or returns fs.ErrExist.
func (b *Bucket) PutIfAbsent(ctx context.Context, key string, data []byte) error {
	nonce := rand.Text()
	put := func() error {
		in := api.PutObjectInput{Key: &key, IfNoneMatch: aws.String("*"), Metadata: map[string]string{nonceField: nonce}}
		return b.put(ctx, in, bytes.NewReader(data), int64(len(data)))
	}
	err := put()
	if errors.Is(err, fs.ErrExist) { // the winner may be an earlier try, whose answer was lost
		out, headErr := b.head(ctx, key)
		if headErr != nil && !errors.Is(headErr, fs.ErrNotExist) {
			return headErr
		}
		if headErr == nil && out.Metadata[nonceField] == nonce {
			return nil
		}
	}
	if err != nil || b.conditional.Load() {
		return err
	}
	// Some servers ignore the condition, and would let two drivers both commit. The same write must now fail.
	if err := put(); err == nil {
		return errors.New("the server ignores If-None-Match, without which two drivers could both commit; upgrade it, or use other storage")
	} else if !errors.Is(err, fs.ErrExist) {
		return err
	}
	b.conditional.Store(true)
	return nil
}

// Delete removes an object. A missing one is no error.
func (b *Bucket) Delete(ctx context.Context, key string) error {
	return unlessMissing(b.do(ctx, 0, func(ctx context.Context) error {
		_, err := b.client.DeleteObject(ctx, &api.DeleteObjectInput{Bucket: &b.name, Key: &key}, b.inRegion)
		return err
	}))
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// get reads up to length bytes. It also returns the size and the version of the whole object.
func (b *Bucket) get(ctx context.Context, key string, offset, length int64) (data []byte, size int64, etag string, err error) {
	in := &api.GetObjectInput{Bucket: &b.name, Key: &key, Range: aws.String(fmt.Sprintf("bytes=%d-%d", offset, offset+length-1))}
	err = b.do(ctx, length, func(ctx context.Context) error {
		out, err := b.client.GetObject(ctx, in, b.inRegion)
		if err != nil {
			return err
		}
		defer out.Body.Close()
		var first, last int64
		if size, etag = aws.ToInt64(out.ContentLength), strings.Trim(aws.ToString(out.ETag), `"`); out.ContentRange != nil {
			_, err = fmt.Sscanf(*out.ContentRange, "bytes %d-%d/%d", &first, &last, &size)
		}
		if err != nil || first != offset || size < offset {
			return errors.New("it did not send the range of bytes that was asked for")
		}
		data = make([]byte, min(length, size-offset))
		_, err = io.ReadFull(out.Body, data)
		return err
	})
	return data, size, etag, err
}
