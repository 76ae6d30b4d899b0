// Command s3commit times the commit of a batch write to S3 against the size of its files, beside
// the copy and delete that a commit by renaming comes to. Run it as
//
//	.ci/servers go run ./bench/s3commit
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	api "github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/connector/registry"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

const (
	accessKey, secretKey = "gnista", "gnista-secret"
	mebibyte             = 1 << 20
)

var (
	files   = flag.Int("files", 2, "files in each commit")
	largest = flag.Int("largest", 64, "the largest file, in MiB; sizes start at 1 and grow fourfold")
	runs    = flag.Int("runs", 3, "runs of each size, of which the median counts")
)

type bench struct {
	client *api.Client
	bucket string
	env    connector.Env
}

func main() {
	flag.Parse()
	if err := run(context.Background(), os.Getenv("GNISTA_TEST_S3")); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, endpoint string) error {
	if endpoint == "" || *files < 1 || *runs < 1 {
		return errors.New("usage: .ci/servers go run ./bench/s3commit [-files N] [-largest MIB] [-runs N]")
	}
	b := bench{bucket: "bench-" + strings.ToLower(rand.Text()), client: api.New(api.Options{
		BaseEndpoint: &endpoint, UsePathStyle: true, Region: "us-east-1", Credentials: credentials.NewStaticCredentialsProvider(accessKey, secretKey, ""),
	})}
	b.env.Conf = conf.Conf{conf.S3Endpoint.Key: endpoint, conf.S3PathStyle.Key: "true", conf.S3AccessKey.Key: accessKey, conf.S3SecretKey.Key: secretKey}
	if _, err := b.client.CreateBucket(ctx, &api.CreateBucketInput{Bucket: &b.bucket}); err != nil {
		return err
	}
	fmt.Printf("| %d files of | Commit | Copy and delete |\n|--:|--:|--:|\n", *files)
	for size := 1; size <= *largest; size *= 4 {
		commits, copies := make([]time.Duration, *runs), make([]time.Duration, *runs)
		for i := range *runs {
			var err error
			dir := fmt.Sprintf("%d-%d/", size, i)
			if commits[i], err = b.commit(ctx, dir, size); err != nil {
				return err
			}
			if copies[i], err = b.copyAndDelete(ctx, dir, size); err != nil {
				return err
			}
		}
		slices.Sort(commits)
		slices.Sort(copies)
		fmt.Printf("| %d MiB | %d ms | %d ms |\n", size, commits[*runs/2].Milliseconds(), copies[*runs/2].Milliseconds())
	}
	return nil
}

// commit writes files of so many MiB through the file sink, and times all that the driver does once the tasks have ended.
func (b bench) commit(ctx context.Context, dir string, size int) (time.Duration, error) {
	spec, err := registry.Lookup("text")
	if err != nil {
		return 0, err
	}
	table := &plan.Table{Format: "text", Options: map[string]string{"path": "s3a://" + b.bucket + "/" + dir}, Schema: []types.Field{{Name: "value", Type: types.String}}}
	target := connector.Target{Table: table, Mode: connector.Append, Owner: dir}
	sink, err := spec.OpenSink(ctx, b.env, target)
	if err != nil {
		return 0, err
	}
	if _, err := sink.Claim(ctx); err != nil {
		return 0, err
	}
	line, pending := vector.BatchOf(types.OfFields(table.Schema), []any{strings.Repeat("x", mebibyte-1)}), make([]connector.Pending, *files)
	for i := range pending {
		w, err := spec.NewWriter(ctx, b.env, target, connector.Attempt{Partition: i})
		for n := 0; n < size && err == nil; n++ {
			err = w.Write(line)
		}
		if err == nil {
			pending[i], err = w.Finish()
		}
		if err != nil {
			return 0, err
		}
	}
	start := time.Now()
	err = errors.Join(sink.Publish(ctx, 0, pending), sink.Sweep(ctx), sink.Close())
	return time.Since(start), err
}

// copyAndDelete checks what commit has written, and times renaming it, all files at once and within the server.
func (b bench) copyAndDelete(ctx context.Context, dir string, size int) (time.Duration, error) {
	listed, err := b.client.ListObjectsV2(ctx, &api.ListObjectsV2Input{Bucket: &b.bucket, Prefix: aws.String(dir + "part-")})
	if err != nil {
		return 0, err
	}
	for i := range *files {
		if len(listed.Contents) != *files || *listed.Contents[i].Size != int64(size)*mebibyte {
			return 0, fmt.Errorf("the commit did not leave %d files of %d MiB", *files, size)
		}
	}
	var renames errgroup.Group
	start := time.Now()
	for i, object := range listed.Contents {
		renames.Go(func() error {
			_, err := b.client.CopyObject(ctx, &api.CopyObjectInput{Bucket: &b.bucket, CopySource: aws.String(b.bucket + "/" + *object.Key), Key: aws.String(fmt.Sprint("moved/", i))})
			return errors.Join(err, b.remove(ctx, *object.Key))
		})
	}
	err = renames.Wait()
	took := time.Since(start)
	for i := range *files {
		err = errors.Join(err, b.remove(ctx, fmt.Sprint("moved/", i)))
	}
	return took, err
}

func (b bench) remove(ctx context.Context, key string) error {
	_, err := b.client.DeleteObject(ctx, &api.DeleteObjectInput{Bucket: &b.bucket, Key: &key})
	return err
}
