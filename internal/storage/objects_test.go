package storage_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/storage"
	"github.com/gnista-io/gnista/internal/storage/s3/s3test"
)

type bucket struct {
	*testing.T
	*s3test.Server
	fs storage.FS
}

func (b bucket) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b bucket) with(over conf.Conf) bucket {
	b.Helper()
	var err error
	b.fs, err = storage.For(b.Context(), b.Path(""), b.Conf().With(over))
	b.must(err)
	return b
}

func fakeBucket(t *testing.T) bucket { return bucket{T: t, Server: s3test.Fake(t)}.with(nil) }

func (b bucket) wantError(err error, parts ...string) {
	b.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || errors.Is(err, fs.ErrNotExist) || strings.Contains(err.Error(), s3test.SecretKey) {
			b.Fatalf("got %v, want an error with %q and no secret", err, part)
		}
	}
}

func (b bucket) countRequests() *atomic.Int64 {
	count := new(atomic.Int64)
	b.Intercept(func(*http.Request) s3test.Fault { count.Add(1); return s3test.None })
	return count
}

func TestS3(t *testing.T)     { testS3(t, s3test.Fake) }
func TestRealS3(t *testing.T) { testS3(t, s3test.Real) }

func testS3(t *testing.T, start func(testing.TB) *s3test.Server) {
	for name, test := range map[string]func(bucket){
		"files and folders": filesAndFolders, "one racer wins": oneRacerWins, "lost answer": lostAnswer, "ranged reads": rangedReads,
	} {
		t.Run(name, func(t *testing.T) { test(bucket{T: t, Server: start(t)}.with(nil)) })
	}
}

func filesAndFolders(b bucket) {
	ctx, odd := b.Context(), "d/a b+c%2F=é&?#.json"
	b.must(errors.Join(storage.WriteFile(ctx, b.fs, b.Path(odd), []byte("odd")), storage.WriteFile(ctx, b.fs, b.Path("d/empty"), nil)))
	b.Put(b, "d/e/f", "f")
	b.Put(b, "dd", "not in d")
	aborted, err := b.fs.Create(ctx, b.Path("d/aborted"))
	b.must(err)
	aborted.Abort()
	infos, err := b.fs.List(ctx, b.Path("d"))
	var got string
	for _, info := range infos {
		again, err := b.fs.Stat(ctx, info.Path)
		if b.must(err); again.IsDir != info.IsDir || again.Size != info.Size {
			b.Errorf("List gives %v and Stat %v", info, again)
		}
		var data []byte
		if !info.IsDir {
			data, err = storage.ReadFile(ctx, b.fs, info.Path)
			b.must(err)
		}
		got += fmt.Sprintf("%s %v %s;", storage.Key(info.Path), info.IsDir, data)
	}
	if want := odd + " false odd;d/e true ;d/empty false ;"; got != want || err != nil {
		b.Errorf("got %q, %v, want %q", got, err, want)
	}
	gone := b.Path("d/e/f")
	b.must(errors.Join(b.fs.Remove(ctx, gone), b.fs.Remove(ctx, gone)))
	_, openErr := b.fs.Open(ctx, gone)
	_, statErr := b.fs.Stat(ctx, gone)
	_, listErr := b.fs.List(ctx, gone)
	for _, err := range []error{openErr, statErr, listErr} {
		if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), gone) {
			b.Errorf("for a missing object: %v", err)
		}
	}
}

func oneRacerWins(b bucket) {
	var racers sync.WaitGroup
	results := make([]error, 8)
	for i := range results {
		racers.Go(func() { results[i] = b.fs.PutIfAbsent(b.Context(), b.Path("entry"), []byte(fmt.Sprint(i))) })
	}
	racers.Wait()
	winner := b.Objects(b, "")["entry"]
	for i, err := range results {
		if won := winner == fmt.Sprint(i); won && err != nil || !won && !errors.Is(err, fs.ErrExist) {
			b.Errorf("racer %d got %v, and the winner is %s", i, err, winner)
		}
	}
}

func lostAnswer(b bucket) {
	b.FailAt(0, s3test.AnswerLost, false)
	b.must(b.fs.PutIfAbsent(b.Context(), b.Path("entry"), []byte("same")))
	b.FailAt(0, s3test.AnswerLost, false)
	if err := b.fs.PutIfAbsent(b.Context(), b.Path("entry"), []byte("same")); !errors.Is(err, fs.ErrExist) {
		b.Fatalf("a second writer of the same bytes got %v", err)
	}
}

func rangedReads(b bucket) {
	data, random := make([]byte, 12<<20), rand.New(rand.NewPCG(1, 2))
	_, err := rand.NewChaCha8([32]byte{}).Read(data)
	b.must(errors.Join(err, storage.WriteFile(b.Context(), b.fs, b.Path("big"), data)))
	requests := b.countRequests()
	file, err := b.fs.Open(b.Context(), b.Path("big"))
	b.must(err)
	check := func(offset, length int) {
		got := make([]byte, length)
		n, err := file.ReadAt(got, int64(offset))
		if want := data[offset:min(offset+length, len(data))]; !bytes.Equal(got[:n], want) || n == length && err != nil || n < length && !errors.Is(err, io.EOF) {
			b.Fatalf("%d bytes at %d: got %d, %v", length, offset, n, err)
		}
	}
	for at := 0; at < 4<<20; at += 4096 { // as three columns are read
		for column := range 3 {
			check(column*4<<20+at, 4096)
		}
	}
	if requests.Load() > 12 {
		b.Errorf("3072 small reads in three runs took %d requests", requests.Load())
	}
	b.must(file.Close())
	b.FailAt(1, s3test.BodyCut, false)
	file, err = b.fs.Open(b.Context(), b.Path("big"))
	b.must(err)
	check(1<<20, 1<<20)
	for range 30 {
		check(2<<20+random.IntN(10<<20), random.IntN(1<<random.IntN(21)))
	}
	check(len(data)-1, 2)
	b.must(file.Close())

	file, err = b.fs.Open(b.Context(), b.Path("big"))
	b.must(err)
	data[0]++
	b.Put(b, "big", string(data))
	_, err = file.ReadAt(make([]byte, 1), 1<<20)
	b.wantError(err, "replaced", b.Path("big"))
}

func TestS3ListsPastOnePage(t *testing.T) {
	b := fakeBucket(t)
	for i := range 1010 {
		b.Put(t, fmt.Sprintf("d/%04d", i), "")
	}
	if infos, err := b.fs.List(t.Context(), b.Path("d")); err != nil || len(infos) != 1010 {
		t.Fatalf("got %d, %v", len(infos), err)
	}
}

func TestS3FailuresNameTheFix(t *testing.T) {
	b := fakeBucket(t)
	stat := func(b bucket) error {
		_, err := b.fs.Stat(t.Context(), b.Path("x"))
		return err
	}
	var tries atomic.Int64
	b.Intercept(func(*http.Request) s3test.Fault { tries.Add(1); return s3test.Refused })
	if b.wantError(stat(b), "SlowDown", b.Endpoint, "retry.limit"); tries.Load() != 8 {
		t.Errorf("%d tries", tries.Load())
	}
	b.Intercept(func(r *http.Request) s3test.Fault { <-r.Context().Done(); return s3test.Refused })
	b.wantError(stat(b.with(conf.Conf{conf.S3Timeout.Key: "5ms"})), "deadline", "tried 8 times")
	b.Intercept(func(r *http.Request) s3test.Fault { r.Header.Del("If-None-Match"); return s3test.None })
	b.wantError(b.fs.PutIfAbsent(t.Context(), b.Path("entry"), nil), "ignores If-None-Match")

	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, "<Error><Code>InvalidToken</Code><Message>%s is wrong</Message></Error>", s3test.SecretKey)
	}))
	elsewhere := b.with(conf.Conf{conf.S3Endpoint.Key: other.URL})
	b.wantError(stat(elsewhere), "InvalidToken", "access.key")
	other.Close()
	b.wantError(stat(elsewhere), other.URL, "refused", "tried 8 times", "fs.s3a.endpoint")

	missing, err := storage.For(t.Context(), "s3://missing", b.Conf())
	b.must(err)
	_, err = missing.List(t.Context(), "s3://missing/x")
	b.wantError(err, "create the bucket missing")

	_, err = storage.For(t.Context(), "s3a://key:"+s3test.SecretKey+"@bucket/x", b.Conf())
	b.wantError(err, "s3a://bucket/folder")
	for key, value := range map[string]string{
		conf.S3Endpoint.Key: strings.Replace(b.Endpoint, "//", "//key:"+s3test.SecretKey+"@", 1), conf.S3AccessKey.Key: "", conf.S3Role.Key: "arn",
	} {
		_, err = storage.For(t.Context(), b.Path(""), b.Conf().With(conf.Conf{key: value}))
		b.wantError(err, key)
	}
	b.wantError(conf.Check("spark.hadoop.fs.s3a.bucket.a.b.committer.name", "file"), "renaming")
	b.wantError(conf.Check(conf.S3Provider.Key, "com.example.Vault"), "com.example.Vault")
	b.wantError(conf.Check(conf.S3Encryption.Key, "SSE-C"), "SSE-KMS")
}

func TestRealS3RefusesWrongKeys(t *testing.T) {
	b := bucket{T: t, Server: s3test.Real(t)}
	b = b.with(conf.Conf{conf.S3SecretKey.Key: s3test.SecretKey + "!"})
	_, err := b.fs.Stat(t.Context(), b.Path("x"))
	b.wantError(err, "SignatureDoesNotMatch", b.Endpoint, "secret.key")
}

func TestS3SettingsReachTheRequest(t *testing.T) {
	home := t.TempDir()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(home, "config"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(home, "credentials"))
	noKeys := conf.Conf{conf.S3AccessKey.Key: "", conf.S3SecretKey.Key: ""}
	want := func(over func(bucket string) conf.Conf, parts ...string) {
		t.Helper()
		b, seen := fakeBucket(t), make(chan string, 1)
		b.Intercept(func(r *http.Request) s3test.Fault {
			seen <- fmt.Sprintf("%v signed=%v", r.Header, r.Header.Get("Authorization") != "")
			return s3test.None
		})
		got := fmt.Sprint(storage.WriteFile(t.Context(), b.with(over(b.Bucket)).fs, b.Path("x"), nil))
		if len(seen) > 0 {
			got = <-seen
		}
		for _, part := range parts {
			if !strings.Contains(got, part) {
				t.Errorf("%q is not in %s", part, got)
			}
		}
	}
	just := func(c conf.Conf) func(string) conf.Conf { return func(string) conf.Conf { return c } }
	want(just(noKeys), "found no credentials", "AWS_ACCESS_KEY_ID")
	want(just(noKeys.With(conf.Conf{conf.S3Provider.Key: "org.apache.hadoop.fs.s3a.AnonymousAWSCredentialsProvider"})), "signed=false")
	if err := os.WriteFile(filepath.Join(home, "credentials"), []byte("[default]\naws_access_key_id=profile\naws_secret_access_key=s\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	want(just(noKeys), "Credential=profile/", "/us-east-1/")
	t.Setenv("AWS_ACCESS_KEY_ID", "environment")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "s")
	want(just(noKeys), "Credential=environment/")
	want(just(conf.Conf{conf.S3Provider.Key: "com.amazonaws.auth.DefaultAWSCredentialsProviderChain"}), "Credential=environment/")
	want(just(conf.Conf{conf.S3SessionToken.Key: "ticket", conf.S3Encryption.Key: "SSE-KMS", conf.S3EncryptionKey.Key: "k1"}),
		"Credential=gnista/", "Security-Token:[ticket]", "Encryption:[aws:kms]", "Key-Id:[k1]")
	want(func(bucket string) conf.Conf {
		const prefix = "spark.hadoop.fs.s3a.bucket."
		return conf.Conf{prefix + bucket + ".access.key": "own", prefix + bucket + ".endpoint.region": "eu-north-1", prefix + bucket + ".x.access.key": "other"}
	}, "Credential=own/", "/eu-north-1/")
	if key := "spark.hadoop.fs.s3a.bucket.a.b.encryption.key"; !conf.Known(key) || !conf.IsSecret(key) {
		t.Errorf("%s is not known as a secret", key)
	}
}

func TestS3FollowsTheBucketsRegion(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Authorization"), "/ap-south-2/") {
			w.Header().Set("X-Amz-Bucket-Region", "ap-south-2")
			w.WriteHeader(http.StatusMovedPermanently)
			fmt.Fprint(w, "<Error><Code>PermanentRedirect</Code></Error>")
		}
	}))
	defer server.Close()
	b := fakeBucket(t)
	b.must(b.with(conf.Conf{conf.S3Endpoint.Key: server.URL}).fs.Remove(t.Context(), b.Path("x")))
	err := b.with(conf.Conf{conf.S3Endpoint.Key: server.URL, conf.S3Region.Key: "eu-west-1"}).fs.Remove(t.Context(), b.Path("x"))
	b.wantError(err, "endpoint.region to ap-south-2")
}
