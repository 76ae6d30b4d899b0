package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/gnista-io/gnista/internal/conf"
)

const (
	// maxDoublings bounds the wait between tries.
	maxDoublings = 4
	// slowestBytesPerSecond is the least speed at which a body counts as still moving.
	slowestBytesPerSecond = 256 << 10
	regionHeader          = "X-Amz-Bucket-Region"
)

// requestError is a request's last failure, in words for the user.
type requestError struct {
	text   string
	status int
	code   string
}

func (e *requestError) Error() string { return e.text }

func (e *requestError) Is(target error) bool {
	return target == fs.ErrNotExist && e.status == http.StatusNotFound && e.code != "NoSuchBucket" ||
		target == fs.ErrExist && e.status == http.StatusPreconditionFailed || target == fs.ErrPermission && e.status == http.StatusForbidden
}

func hasStatus(err error, status int) bool {
	failure, ok := errors.AsType[*requestError](err)
	return ok && failure.status == status
}

// do makes a request that carries so many bytes, until it succeeds or trying again cannot help.
// The SDK's own retries would cover neither the reading of a body nor a conflict between conditional writes.
func (b *Bucket) do(ctx context.Context, bytes int64, request func(context.Context) error) error {
	for tries := 1; ; tries++ {
		limited, cancel := context.WithTimeout(ctx, b.timeout+time.Duration(bytes/slowestBytesPerSecond)*time.Second)
		err := b.authenticate(limited)
		if err == nil {
			err = request(limited)
		}
		timedOut := limited.Err() != nil
		cancel()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case tries == 1 && b.followRegion(err):
			continue
		case tries > b.retries || !timedOut && !isPassing(err):
			return b.explain(err, tries)
		}
		wait := b.retryInterval << min(tries-1, maxDoublings)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait/2 + rand.N(wait/2+1)):
		}
	}
}

// answerOf returns what the server said, as far as it said anything.
func answerOf(err error) (status int, code, message, region string) {
	if response, ok := errors.AsType[interface {
		error
		HTTPResponse() *smithyhttp.Response
	}](err); ok && response.HTTPResponse() != nil && response.HTTPResponse().Response != nil {
		status, region = response.HTTPResponse().StatusCode, response.HTTPResponse().Header.Get(regionHeader)
	}
	if said, ok := errors.AsType[smithy.APIError](err); ok {
		code, message = said.ErrorCode(), said.ErrorMessage()
	}
	return status, code, message, region
}

func isPassing(err error) bool {
	status, code, _, _ := answerOf(err)
	_, broken := errors.AsType[*net.OpError](err)
	return status >= http.StatusInternalServerError && status != http.StatusNotImplemented || status == http.StatusTooManyRequests ||
		code == "ConditionalRequestConflict" || code == "OperationAborted" || code == "InternalError" ||
		broken || errors.Is(err, io.ErrUnexpectedEOF) ||
		retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err) == aws.TrueTernary
}

// followRegion moves to the region that the server names, unless the user has set one.
func (b *Bucket) followRegion(err error) bool {
	status, _, _, region := answerOf(err)
	if b.region != "" || region == "" || status != http.StatusMovedPermanently && status != http.StatusBadRequest {
		return false
	}
	b.foundRegion.Store(&region)
	return true
}

func (b *Bucket) explain(err error, tries int) error {
	status, code, message, region := answerOf(err)
	server := cmp.Or(aws.ToString(b.client.Options().BaseEndpoint), "AWS S3")
	text := fmt.Sprintf("%s answered %d %s", server, status, strings.TrimSuffix(code+": "+strings.TrimSuffix(message, "."), ": "))
	if code == "" {
		text = fmt.Sprintf("no usable answer from %s: %v", server, rootCause(err))
	}
	if tries > 1 {
		text += fmt.Sprintf(" (tried %d times)", tries)
	}
	switch {
	case errors.Is(err, errNoCredentials):
		status, text = 0, fmt.Sprintf("%v; for %s set %s and %s, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", err, server, conf.S3AccessKey.Key, conf.S3SecretKey.Key)
	case code == "":
		status = 0 // a 404 that S3 did not send says nothing about the object
		text += fmt.Sprintf("; check %s and %s", conf.S3Endpoint.Key, conf.S3PathStyle.Key)
	case code == "NoSuchBucket":
		text += fmt.Sprintf("; create the bucket %s, or check %s", b.name, conf.S3Endpoint.Key)
	case status == http.StatusMovedPermanently || code == "AuthorizationHeaderMalformed":
		text += fmt.Sprintf("; set %s to %s", conf.S3Region.Key, cmp.Or(region, "the bucket's region"))
	case status == http.StatusForbidden || status == http.StatusUnauthorized || strings.Contains(code, "Token"):
		text += fmt.Sprintf("; check %s and %s, or the credentials in the environment, and what they may do", conf.S3AccessKey.Key, conf.S3SecretKey.Key)
	case isPassing(err):
		text += fmt.Sprintf("; try again later, or raise %s", conf.S3Retries.Key)
	}
	for _, secret := range []string{b.secretKey, b.token} { // a server may quote the request
		if secret != "" {
			text = strings.ReplaceAll(text, secret, conf.Redacted)
		}
	}
	return &requestError{text, status, code}
}

// rootCause leaves out the SDK's layers, which repeat the request.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		if _, ok := err.(*net.OpError); ok { //nolint:errorlint // this very layer, which names the address
			break
		}
		err = errors.Unwrap(err)
	}
	return err
}
