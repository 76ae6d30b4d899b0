// Package s3 makes the requests that Gnista needs of an S3 bucket.
//
// Invariant: every call may be repeated, and a call whose answer was lost gives the result that it
// would have given. Retries are bounded. A missing object or upload is fs.ErrNotExist, and nothing
// else is. No error holds a secret.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	api "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"

	"github.com/gnista-io/gnista/internal/conf"
)

// maxCachedBuckets bounds the clients of a process whose sessions keep bringing new keys. One more evicts another.
const maxCachedBuckets = 256

// Bucket is a client for one bucket. It is safe for concurrent use.
type Bucket struct {
	settings
	client      *api.Client
	credentials aws.CredentialsProvider // nil for anonymous access
	foundRegion atomic.Pointer[string]
	conditional atomic.Bool // the server has been seen to honour If-None-Match
}

// settings is all that shapes a client, and so the key of the cache.
type settings struct {
	name, endpoint, region         string
	pathStyle                      bool
	accessKey, secretKey, token    string
	sources                        conf.S3Sources
	role                           string
	retries, connections           int
	retryInterval                  time.Duration
	timeout, connectTimeout        time.Duration
	partSize                       int64
	bufferDir, encryption, kmsName string
}

var cache = struct {
	sync.Mutex
	buckets map[settings]*Bucket
}{buckets: map[settings]*Bucket{}}

// Open returns the process's client for a bucket under these settings. It makes no request.
func Open(ctx context.Context, name string, c conf.Conf) (*Bucket, error) {
	s, err := readSettings(name, c.ForBucket(name))
	if err != nil {
		return nil, err
	}
	cache.Lock()
	defer cache.Unlock()
	if b := cache.buckets[s]; b != nil {
		return b, nil
	}
	b, err := connect(context.WithoutCancel(ctx), s)
	if err != nil {
		return nil, err
	}
	for other := range cache.buckets {
		if len(cache.buckets) < maxCachedBuckets {
			break
		}
		delete(cache.buckets, other)
	}
	cache.buckets[s] = b
	return b, nil
}

func readSettings(name string, c conf.Conf) (settings, error) {
	bufferDir := conf.FirstFolder(cmp.Or(conf.S3BufferDir.Get(c), conf.LocalDir.Get(c), os.TempDir()))
	s := settings{
		name: name, endpoint: conf.S3Endpoint.Get(c), region: conf.S3Region.Get(c), pathStyle: conf.S3PathStyle.Get(c),
		accessKey: conf.S3AccessKey.Get(c), secretKey: conf.S3SecretKey.Get(c), token: conf.S3SessionToken.Get(c),
		sources: conf.S3Provider.Get(c), role: conf.S3Role.Get(c),
		retries: conf.S3Retries.Get(c), connections: conf.S3Connections.Get(c), retryInterval: conf.S3RetryInterval.Get(c),
		timeout: conf.S3Timeout.Get(c), connectTimeout: conf.S3ConnectTimeout.Get(c), partSize: conf.S3PartSize.Get(c),
		bufferDir: bufferDir, encryption: conf.S3Encryption.Get(c), kmsName: conf.S3EncryptionKey.Get(c),
	}
	if !s.sources.Keys && !s.sources.Chain && !s.sources.Anonymous {
		s.sources.Keys, s.sources.Chain = true, true
	}
	if s.endpoint != "" && !strings.Contains(s.endpoint, "://") {
		s.endpoint = map[bool]string{true: "https://", false: "http://"}[conf.S3TLS.Get(c)] + s.endpoint
	}
	return s, s.check()
}

func (s settings) check() error {
	if u, err := url.Parse(s.endpoint); s.endpoint != "" && (err != nil || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Scheme != "http" && u.Scheme != "https") {
		return fmt.Errorf("%s must be a host or a URL such as https://host:9000, with no keys in it", conf.S3Endpoint.Key)
	}
	onlyKeys := !s.sources.Chain && !s.sources.Anonymous
	if (s.accessKey == "") != (s.secretKey == "") || onlyKeys && s.accessKey == "" {
		return fmt.Errorf("set both %s and %s", conf.S3AccessKey.Key, conf.S3SecretKey.Key)
	}
	if s.sources.Role != (s.role != "") {
		return fmt.Errorf("to assume a role, set %s and name AssumedRoleCredentialProvider in %s", conf.S3Role.Key, conf.S3Provider.Key)
	}
	return nil
}

func connect(ctx context.Context, s settings) (*Bucket, error) {
	transport := awshttp.NewBuildableClient().
		WithDialerOptions(func(d *net.Dialer) { d.Timeout = s.connectTimeout }).
		WithTransportOptions(func(t *http.Transport) {
			t.MaxConnsPerHost, t.MaxIdleConns, t.MaxIdleConnsPerHost = s.connections, s.connections, s.connections
		})
	options := []func(*config.LoadOptions) error{
		config.WithHTTPClient(transport), config.WithRegion(s.region), config.WithDefaultRegion("us-east-1"), config.WithLogger(logging.Nop{}),
	}
	hasKeys := s.sources.Keys && s.accessKey != ""
	if hasKeys {
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(s.accessKey, s.secretKey, s.token)))
	}
	loaded, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return nil, fmt.Errorf("read AWS's settings for the bucket %s: %w", s.name, err)
	}
	b := &Bucket{settings: s, credentials: loaded.Credentials}
	if !hasKeys && s.sources.Anonymous && (!s.sources.Chain || lacksCredentials(ctx, loaded)) {
		b.credentials = nil
	} else if s.sources.Role {
		b.credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(loaded), s.role))
	}
	b.client = api.NewFromConfig(loaded, func(o *api.Options) {
		o.Credentials, o.UsePathStyle, o.Retryer = b.credentials, s.pathStyle, aws.NopRetryer{}
		// Many servers other than AWS refuse the newer checksums. TLS or the signature protects each body.
		o.RequestChecksumCalculation, o.ResponseChecksumValidation = aws.RequestChecksumCalculationWhenRequired, aws.ResponseChecksumValidationWhenRequired
		if s.endpoint != "" {
			o.BaseEndpoint = &s.endpoint
		}
	})
	return b, nil
}

func lacksCredentials(ctx context.Context, loaded aws.Config) bool {
	_, err := loaded.Credentials.Retrieve(ctx)
	return err != nil
}

var errNoCredentials = errors.New("found no credentials")

// authenticate tells a lack of credentials from a failed request. They are cached, so it costs nothing.
func (b *Bucket) authenticate(ctx context.Context) error {
	if b.credentials == nil {
		return nil
	}
	if _, err := b.credentials.Retrieve(ctx); err != nil {
		return fmt.Errorf("%w: %w", errNoCredentials, err)
	}
	return nil
}

// inRegion is an option of every request.
func (b *Bucket) inRegion(o *api.Options) {
	if region := b.foundRegion.Load(); region != nil {
		o.Region = *region
	}
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
