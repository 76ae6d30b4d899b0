package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	api "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// Upload is a multipart upload whose parts have all been sent. No reader sees it before Complete.
type Upload struct {
	ID    string   `json:"id"`
	ETags []string `json:"etags"`
}

// Started is an upload that has been neither completed nor aborted.
type Started struct {
	ID string
	At time.Time
}

// start begins the only upload of a key that nobody else writes.
func (b *Bucket) start(ctx context.Context, key string) (id string, err error) {
	in := &api.CreateMultipartUploadInput{Bucket: &b.name, Key: &key, ServerSideEncryption: types.ServerSideEncryption(b.encryption), SSEKMSKeyId: optional(b.kmsName)}
	tries := 0
	err = b.do(ctx, 0, func(ctx context.Context) error {
		tries++
		out, err := b.client.CreateMultipartUpload(ctx, in, b.inRegion)
		if err == nil {
			id = aws.ToString(out.UploadId)
		}
		return err
	})
	if err == nil && tries > 1 { // a try whose answer was lost has started one too
		_, err = b.abortOthers(ctx, key, id)
	}
	return id, err
}

func (b *Bucket) sendPart(ctx context.Context, key, id string, number int32, body io.ReaderAt, size int64) (etag string, err error) {
	err = b.do(ctx, size, func(ctx context.Context) error {
		in := &api.UploadPartInput{Bucket: &b.name, Key: &key, UploadId: &id, PartNumber: &number, ContentLength: &size, Body: io.NewSectionReader(body, 0, size)}
		out, err := b.client.UploadPart(ctx, in, b.inRegion)
		if err == nil {
			etag = aws.ToString(out.ETag)
		}
		return err
	})
	return etag, err
}

// Complete makes an upload of so many bytes visible. If neither it nor its object exists, the error is fs.ErrNotExist.
func (b *Bucket) Complete(ctx context.Context, key string, upload Upload, size int64) error {
	parts := make([]types.CompletedPart, len(upload.ETags))
	for i := range parts {
		parts[i] = types.CompletedPart{PartNumber: aws.Int32(int32(i + 1)), ETag: &upload.ETags[i]}
	}
	in := &api.CompleteMultipartUploadInput{Bucket: &b.name, Key: &key, UploadId: &upload.ID, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts}}
	err := b.do(ctx, 0, func(ctx context.Context) error {
		_, err := b.client.CompleteMultipartUpload(ctx, in, b.inRegion)
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	object, err := b.Head(ctx, key)
	if err == nil && object.Size != size {
		return fmt.Errorf("the object has %d bytes and its upload had %d, so something else has written it", object.Size, size)
	}
	return err
}

// Uploads returns the pending uploads of one key. Not every server can find them by a shorter prefix.
func (b *Bucket) Uploads(ctx context.Context, key string) (found []Started, err error) {
	in := &api.ListMultipartUploadsInput{Bucket: &b.name, Prefix: &key}
	for more := true; more && err == nil; {
		err = b.do(ctx, 0, func(ctx context.Context) error {
			page, err := b.client.ListMultipartUploads(ctx, in, b.inRegion)
			if err != nil {
				return err
			}
			for _, u := range page.Uploads {
				if aws.ToString(u.Key) == key {
					found = append(found, Started{aws.ToString(u.UploadId), aws.ToTime(u.Initiated)})
				}
			}
			in.KeyMarker, in.UploadIdMarker = page.NextKeyMarker, page.NextUploadIdMarker
			more = aws.ToBool(page.IsTruncated) && aws.ToString(in.KeyMarker) == key
			return nil
		})
	}
	return found, unlessMissing(err)
}

// AbortUploads aborts the pending uploads of one key, and returns their number.
func (b *Bucket) AbortUploads(ctx context.Context, key string) (int, error) {
	return b.abortOthers(ctx, key, "")
}

func (b *Bucket) abortOthers(ctx context.Context, key, spared string) (aborted int, err error) {
	uploads, err := b.Uploads(ctx, key)
	for _, u := range uploads {
		if err == nil && u.ID != spared {
			err, aborted = b.abort(ctx, key, u.ID), aborted+1
		}
	}
	return aborted, err
}

func (b *Bucket) abort(ctx context.Context, key, id string) error {
	return unlessMissing(b.do(ctx, 0, func(ctx context.Context) error {
		_, err := b.client.AbortMultipartUpload(ctx, &api.AbortMultipartUploadInput{Bucket: &b.name, Key: &key, UploadId: &id}, b.inRegion)
		return err
	}))
}
