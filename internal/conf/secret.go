package conf

import (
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
	if secret := AuthSecret.Get(c); secret != "" {
		return secret, nil
	}
	path := AuthSecretFile.Get(c)
	if path == "" {
		return strings.TrimSpace(os.Getenv(SecretVariable)), nil
	}
	f, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", AuthSecretFile.Key, err)
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxSecretBytes+1))
	if err != nil {
		return "", fmt.Errorf("%s: %w", AuthSecretFile.Key, err)
	}
	secret := strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff"))
	if secret == "" || len(text) > maxSecretBytes {
		return "", fmt.Errorf("%s: %s must hold a secret of 1 to %d bytes", AuthSecretFile.Key, path, maxSecretBytes)
	}
	return secret, nil
}
