package standalone

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/gnista-io/gnista/internal/conf"
)

// The first byte of a blob is its format.
const (
	plainBlob  = 1 // then the content
	sealedBlob = 2 // then a nonce, and the content under AES-256-GCM
)

// Keys derives all other secrets from the cluster's. Without authentication there are none.
type Keys struct{ secret string }

// NewKeys reads the cluster's secret.
func NewKeys(c conf.Conf) (Keys, error) {
	if !conf.Authenticate.Get(c) {
		return Keys{}, nil
	}
	secret, err := conf.SharedSecret(c)
	return Keys{secret}, err
}

func (k Keys) derive(purpose string) []byte {
	return must(hkdf.Key(sha256.New, []byte(k.secret), nil, "gnista standalone "+purpose, 32))
}

// ForApplication returns c with the secret of one application in the place of the cluster's.
func (k Keys) ForApplication(id string, c conf.Conf) conf.Conf {
	c = c.With(nil)
	delete(c, conf.AuthSecretFile.Key)
	if delete(c, conf.AuthSecret.Key); k.secret != "" {
		c[conf.AuthSecret.Key] = hex.EncodeToString(k.derive("application " + id))
	}
	return c
}

func (k Keys) cipher() cipher.AEAD {
	return must(cipher.NewGCM(must(aes.NewCipher(k.derive("blob key")))))
}

// Seal makes a blob. Its nonce is a keyed hash of the content, so that what is submitted twice is stored once.
func (k Keys) Seal(content []byte) []byte {
	if k.secret == "" {
		return append([]byte{plainBlob}, content...)
	}
	gcm, mac := k.cipher(), hmac.New(sha256.New, k.derive("blob nonce"))
	mac.Write(content)
	nonce := mac.Sum(nil)[:gcm.NonceSize()]
	return gcm.Seal(append([]byte{sealedBlob}, nonce...), nonce, content, nil)
}

// Open returns the content of a blob.
func (k Keys) Open(blob []byte) ([]byte, error) {
	gcm := k.cipher()
	switch start := 1 + gcm.NonceSize(); {
	case len(blob) == 0:
		return nil, errors.New("a submitted file is empty")
	case blob[0] == plainBlob && k.secret == "":
		return blob[1:], nil
	case blob[0] != plainBlob && blob[0] != sealedBlob:
		return nil, fmt.Errorf("a submitted file has format %d: upgrade this worker", blob[0])
	case blob[0] == sealedBlob && len(blob) >= start:
		if content, err := gcm.Open(nil, blob[1:start], blob[start:], nil); err == nil {
			return content, nil
		}
	}
	return nil, errors.New("the application was submitted under another secret than this worker's: submit it again")
}

// Sum returns the name of a blob.
func Sum(blob []byte) string {
	sum := sha256.Sum256(blob)
	return hex.EncodeToString(sum[:])
}

// IsSecurity reports whether a setting is one on which all processes of a cluster must agree, or a secret of theirs.
func IsSecurity(key string) bool {
	return strings.HasPrefix(key, conf.Authenticate.Key) || strings.HasPrefix(key, "spark.network.crypto.") || strings.HasPrefix(key, conf.UIToken.Key)
}

// must is for calls that fail only on sizes that are constant here.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
