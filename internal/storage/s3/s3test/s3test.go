// Package s3test gives tests a bucket on loopback, behind a proxy that fails on demand.
//
// Invariant: its settings hold static keys and a loopback endpoint, so no test reaches another host.
package s3test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	api "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/gnista-io/gnista/internal/conf"
)

// The keys of both servers.
const (
	AccessKey = "gnista"
	SecretKey = "gnista-secret"
)

// Fault is what becomes of a request.
type Fault int

// A request that fails gets 503 SlowDown.
const (
	None       Fault = iota
	Refused          // it fails and has no effect
	AnswerLost       // it takes effect, and then fails
	BodyCut          // it takes effect, and the connection breaks halfway through the answer
)

// Server is an empty bucket of a test's own.
type Server struct {
	Bucket   string
	Endpoint string

	server http.Handler
	memory *s3mem.Backend // nil for a real server
	direct *api.Client    // it passes by the faults
	hook   atomic.Pointer[func(*http.Request) Fault]
}

// Fake starts gofakes3 in this process.
func Fake(t testing.TB) *Server {
	t.Helper()
	backend := s3mem.New()
	s := start(t, gofakes3.New(backend).Server())
	s.memory = backend
	return s
}

// Lighten lets the server drop the objects so far, as each listing of gofakes3 walks them all.
func (s *Server) Lighten(t testing.TB) {
	t.Helper()
	if s.memory == nil {
		return
	}
	if err := errors.Join(s.memory.ForceDeleteBucket(s.Bucket), s.memory.CreateBucket(s.Bucket)); err != nil {
		t.Fatal(err)
	}
}

// Real uses the MinIO that .ci/servers has started, and skips the test without one.
func Real(t testing.TB) *Server {
	t.Helper()
	endpoint, err := url.Parse(os.Getenv("GNISTA_TEST_S3"))
	if err != nil || endpoint.Host == "" {
		t.Skip("GNISTA_TEST_S3 is not set; run this under .ci/servers")
	}
	return start(t, &httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(endpoint)
		r.Out.Host = r.In.Host // it is signed
	}})
}

func start(t testing.TB, server http.Handler) *Server {
	t.Helper()
	if err := os.Setenv("AWS_EC2_METADATA_DISABLED", "true"); err != nil { // t.Setenv would forbid parallel tests
		t.Fatal(err)
	}
	s := &Server{Bucket: "test-" + strings.ToLower(rand.Text()), server: server}
	front, back := httptest.NewServer(http.HandlerFunc(s.serve)), httptest.NewServer(server)
	t.Cleanup(front.Close)
	t.Cleanup(back.Close)
	s.Endpoint = front.URL
	s.direct = api.New(api.Options{
		BaseEndpoint: &back.URL, UsePathStyle: true, Region: "us-east-1", Credentials: credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, ""),
	})
	if _, err := s.direct.CreateBucket(t.Context(), &api.CreateBucketInput{Bucket: &s.Bucket}); err != nil {
		t.Fatal(err)
	}
	return s
}

// Conf returns the settings that lead to the server. Retries hardly wait.
func (s *Server) Conf() conf.Conf {
	return conf.Conf{
		conf.S3Endpoint.Key: s.Endpoint, conf.S3PathStyle.Key: "true", conf.S3RetryInterval.Key: "1ms",
		conf.S3AccessKey.Key: AccessKey, conf.S3SecretKey.Key: SecretKey,
	}
}

// Path returns the URL of a key.
func (s *Server) Path(key string) string { return "s3a://" + s.Bucket + "/" + key }

// Intercept shows each later request to hook, which may block. Nil ends that.
func (s *Server) Intercept(hook func(*http.Request) Fault) { s.hook.Store(&hook) }

// FailAt gives request n from now, counted from 0, a fault; with lasting, all later ones are refused.
// The function that it returns ends that, and reports whether there was such a request.
func (s *Server) FailAt(n int, fault Fault, lasting bool) (heal func() (fired bool)) {
	var count atomic.Int64
	s.Intercept(func(*http.Request) Fault {
		switch this := int(count.Add(1) - 1); {
		case this == n:
			return fault
		case this > n && lasting:
			return Refused
		}
		return None
	})
	return func() bool {
		s.Intercept(nil)
		return int(count.Load()) > n
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	fault := None
	if hook := s.hook.Load(); hook != nil && *hook != nil {
		fault = (*hook)(r)
	}
	answer := httptest.NewRecorder()
	switch fault {
	case None:
		s.server.ServeHTTP(w, r)
		return
	case BodyCut:
		s.server.ServeHTTP(answer, r)
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = w.Write(answer.Body.Bytes()[:answer.Body.Len()/2])
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	case AnswerLost:
		s.server.ServeHTTP(answer, r)
	case Refused:
		_, _ = io.Copy(io.Discard, r.Body)
	}
	w.WriteHeader(http.StatusServiceUnavailable)
	fmt.Fprint(w, "<Error><Code>SlowDown</Code><Message>Please reduce your request rate.</Message></Error>")
}

// Objects returns the content of every object under a prefix, by the rest of its key.
func (s *Server) Objects(t testing.TB, prefix string) map[string]string {
	t.Helper()
	found := map[string]string{}
	for pages := api.NewListObjectsV2Paginator(s.direct, &api.ListObjectsV2Input{Bucket: &s.Bucket, Prefix: &prefix}); pages.HasMorePages(); {
		page, err := pages.NextPage(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for _, object := range page.Contents {
			out, err := s.direct.GetObject(t.Context(), &api.GetObjectInput{Bucket: &s.Bucket, Key: object.Key})
			if err != nil {
				t.Fatal(err)
			}
			content, err := io.ReadAll(out.Body)
			if out.Body.Close(); err != nil {
				t.Fatal(err)
			}
			found[strings.TrimPrefix(*object.Key, prefix)] = string(content)
		}
	}
	return found
}

// Put writes an object.
func (s *Server) Put(t testing.TB, key, content string) {
	t.Helper()
	if _, err := s.direct.PutObject(t.Context(), &api.PutObjectInput{Bucket: &s.Bucket, Key: &key, Body: strings.NewReader(content)}); err != nil {
		t.Fatal(err)
	}
}

// Uploads returns the keys under a prefix that the server itself says have pending uploads.
// MinIO adds those of other buckets, so on it a prefix should hold the bucket's name.
func (s *Server) Uploads(t testing.TB, prefix string) (keys []string) {
	t.Helper()
	page, err := s.direct.ListMultipartUploads(t.Context(), &api.ListMultipartUploadsInput{Bucket: &s.Bucket})
	if err != nil && strings.Contains(err.Error(), "NoSuchUpload") { // gofakes3, before a bucket's first upload
		return nil
	} else if err != nil {
		t.Fatal(err)
	}
	for _, upload := range page.Uploads {
		if key := aws.ToString(upload.Key); strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	return keys
}
