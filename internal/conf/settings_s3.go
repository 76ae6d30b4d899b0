package conf

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

const (
	s3Area Area = "S3"
	// s3Prefix starts every S3 setting. With "bucket.NAME." after it, a setting holds for one bucket.
	s3Prefix       = "spark.hadoop.fs.s3a."
	s3BucketPrefix = s3Prefix + "bucket."
)

// Settings of S3, under the names that Hadoop's S3A gives them.
var (
	S3Endpoint = s3Area.String(s3Prefix+"endpoint", "", "The URL or host of a server other than AWS.")
	S3Region   = s3Area.String(s3Prefix+"endpoint.region", "",
		"The bucket's region. If unset, it comes from the environment, or from the server's answer.")
	S3PathStyle = s3Area.Bool(s3Prefix+"path.style.access", "false", "Name the bucket in the URL's path, not in its host.")
	S3TLS       = s3Area.Bool(s3Prefix+"connection.ssl.enabled", "true", "Use HTTPS for an endpoint that is given without a scheme.")

	S3AccessKey    = s3Area.String(s3Prefix+"access.key", "", "The access key. If unset, AWS's standard credential chain is used.").AsSecret()
	S3SecretKey    = s3Area.String(s3Prefix+"secret.key", "", "The secret key.").AsSecret()
	S3SessionToken = s3Area.String(s3Prefix+"session.token", "", "The token that goes with temporary keys.").AsSecret()
	S3Provider     = Declare(s3Area, s3Prefix+"aws.credentials.provider", "",
		"Class names of Hadoop's or AWS's providers. They choose between the keys above, the standard chain and anonymous access.", parseProviders)
	S3Role = s3Area.String(s3Prefix+"assumed.role.arn", "", "The role that `AssumedRoleCredentialProvider` assumes.")

	S3Retries       = s3Area.Int(s3Prefix+"retry.limit", "7", "How often a request is repeated after throttling, a 5xx or a broken connection.").Where(NotNegative)
	S3RetryInterval = s3Area.Duration(s3Prefix+"retry.interval", "500ms",
		"The wait before a request's first repeat. It doubles up to 16 times this.", time.Millisecond).Where(Positive)
	S3Timeout = s3Area.Duration(s3Prefix+"connection.timeout", "200s",
		"How long one request may take, plus a second for each 256 KiB that it carries.", time.Millisecond).Where(Positive)
	S3ConnectTimeout = s3Area.Duration(s3Prefix+"connection.establish.timeout", "30s", "How long connecting may take.", time.Millisecond).Where(Positive)
	S3Connections    = s3Area.Int(s3Prefix+"connection.maximum", "500", "The most connections from one process to one bucket.").Where(Positive)

	S3PartSize = s3Area.Bytes(s3Prefix+"multipart.size", "8m",
		"The size of an upload's parts. It doubles after each thousand.", Byte).Where(Between[int64](5<<20, 1<<30))
	S3BufferDir = s3Area.String(s3Prefix+"buffer.dir", "",
		"The local folder in which files wait for their upload. If unset, `spark.local.dir` or the temporary folder.")

	s3OldEncryption    = Declare(s3Area, s3Prefix+"server-side-encryption-algorithm", "", "The older name of `encryption.algorithm`.", parseEncryption)
	s3OldEncryptionKey = s3Area.String(s3Prefix+"server-side-encryption.key", "", "The older name of `encryption.key`.").AsSecret()
	S3Encryption       = Declare(s3Area, s3Prefix+"encryption.algorithm", "",
		"How the server encrypts what is written: `AES256`, `SSE-KMS` or `DSSE-KMS`.", parseEncryption).FallsBackTo(s3OldEncryption)
	S3EncryptionKey = s3Area.String(s3Prefix+"encryption.key", "", "The id of the KMS key.").AsSecret().FallsBackTo(s3OldEncryptionKey)

	S3Committer = Declare(s3Area, s3Prefix+"committer.name", "magic",
		"`magic` sends files to S3 as they are written; `directory` and `partitioned` stage each on local disk.", parseCommitter)
	S3ConflictMode = s3Area.Enum(s3Prefix+"committer.staging.conflict-mode", "append",
		"What a batch write by `directory` or `partitioned` does about existing data: `fail`, `append` or `replace`.", "fail", "append", "replace")
	S3CommitThreads = s3Area.Int(s3Prefix+"committer.threads", "32", "How many requests a commit makes at once.").Where(Positive)
)

// S3Sources says where credentials may come from. Its zero value allows the keys and then the chain.
type S3Sources struct{ Keys, Chain, Anonymous, Role bool }

func parseProviders(text string) (sources S3Sources, err error) {
	for _, class := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r <= ' ' }) {
		name := class[strings.LastIndexByte(class, '.')+1:]
		for _, ending := range []string{"Chain", "Wrapper", "Provider", "Credentials", "Credential", "AWS"} {
			name = strings.TrimSuffix(name, ending)
		}
		switch name {
		case "Simple", "Temporary":
			sources.Keys = true
		case "Default", "EnvironmentVariable", "Profile", "IAMInstance", "InstanceProfile", "Container", "EC2Container", "WebIdentityToken", "WebIdentityTokenFile":
			sources.Chain = true
		case "Anonymous":
			sources.Anonymous = true
		case "AssumedRole":
			sources.Role = true
		default:
			return sources, fmt.Errorf("no Java class can be loaded, and %s is not built in; unset this to use the keys or the standard chain", class)
		}
	}
	return sources, nil
}

// parseEncryption returns the value of the request's header.
func parseEncryption(text string) (string, error) {
	header, ok := map[string]string{"": "", "AES256": "AES256", "SSE-S3": "AES256", "SSE-KMS": "aws:kms", "DSSE-KMS": "aws:kms:dsse"}[strings.ToUpper(text)]
	if !ok {
		return "", errors.New("use AES256, SSE-KMS or DSSE-KMS")
	}
	return header, nil
}

func parseCommitter(text string) (string, error) {
	switch name := strings.ToLower(text); name {
	case "magic", "directory", "partitioned":
		return name, nil
	case "file":
		return "", errors.New("it commits by renaming, which on S3 is a copy that is neither atomic nor quick; use magic, directory or partitioned")
	}
	return "", errors.New("use one of magic, directory, partitioned")
}

// ForBucket returns c with the S3 settings of one bucket in place of the general ones.
func (c Conf) ForBucket(bucket string) Conf {
	over := Conf{}
	for key, value := range c {
		if name, ok := strings.CutPrefix(key, s3BucketPrefix+bucket+"."); ok && generalKey(key) == s3Prefix+name {
			over[s3Prefix+name] = value
		}
	}
	return c.With(over)
}

// generalKey returns the declared key of which key is one bucket's version, or else key.
func generalKey(key string) string {
	rest, more := strings.CutPrefix(key, s3BucketPrefix)
	for more { // a bucket's name may hold dots
		if _, rest, more = strings.Cut(rest, "."); declared[s3Prefix+rest] != nil {
			return s3Prefix + rest
		}
	}
	return key
}
