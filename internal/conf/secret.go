package conf

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"io"
	"os"
	"strings"
)

// SecretVariable is the environment variable that may hold the shared secret, as in Spark.
const SecretVariable = "_SPARK_AUTH_SECRET"

// maxSecretBytes stops a wrong path, such as that of a device, from being read without end.
const maxSecretBytes = 64 << 10

// SharedSecret returns the secret for authentication from the first source that has one: the
// setting, the file, the environment. It is empty if none has. Blanks around it do not count.
func SharedSecret(c Conf) (string, error) {
	secret, err := SecretFrom(c, AuthSecret, AuthSecretFile)
	if secret == "" && err == nil {
		secret = strings.TrimSpace(os.Getenv(SecretVariable))
	}
	return secret, err
}

// SecretFrom returns the value of a setting or, if that is empty, what the file of another holds, if that names one.
func SecretFrom(c Conf, value, file *Setting[string]) (string, error) {
	path := file.Get(c)
	if secret := value.Get(c); secret != "" || path == "" {
		return secret, nil
	}
	f, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", file.Key, err)
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxSecretBytes+1))
	if err != nil {
		return "", fmt.Errorf("%s: %w", file.Key, err)
	}
	secret := strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff"))
	if secret == "" || len(text) > maxSecretBytes {
		return "", fmt.Errorf("%s: %s must hold a secret of 1 to %d bytes", file.Key, path, maxSecretBytes)
	}
	return secret, nil
}

// SameSecret compares hashes, so that not even the secret's length shows in the time taken.
func SameSecret(given, secret string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(secret))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1
}
