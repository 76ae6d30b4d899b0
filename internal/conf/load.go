package conf

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// maxPropertiesBytes is far above any real file of settings, and stops a wrong path from filling memory.
const maxPropertiesBytes = 4 << 20

// submitted is set before main reads any setting, and not changed after.
var submitted Conf

// SetSubmitted gives a process the settings with which it was submitted. Load puts them over the file's.
func SetSubmitted(c Conf) { submitted = c }

// Load gathers settings in Spark's order, each source overriding the one before: a file, then
// flags (the KEY=VALUE arguments of --conf), then code. The file is propertiesFile or, if that is
// empty, spark-defaults.conf in $SPARK_CONF_DIR or else $SPARK_HOME/conf, where there is one.
// Every value in force has passed Check.
func Load(propertiesFile string, flags []string, code Conf) (Conf, error) {
	path := propertiesFile
	if path == "" {
		path = defaultsFile()
	}
	fromFile, err := readProperties(path)
	if err != nil && (propertiesFile != "" || !errors.Is(err, os.ErrNotExist)) {
		return nil, err
	}
	over := Conf{}
	for _, flag := range flags {
		key, value, ok := strings.Cut(flag, "=")
		if key = strings.TrimSpace(key); !ok || key == "" {
			name, _, _ := strings.Cut(key, " ") // what follows may be a secret
			return nil, fmt.Errorf("--conf %s: write KEY=VALUE", name)
		}
		over[key] = value
	}
	over = over.With(code)
	if err := over.Check(); err != nil {
		return nil, err
	}
	all := fromFile.With(submitted).With(over)
	if err := all.Check(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return all, nil
}

func defaultsFile() string {
	if dir := os.Getenv("SPARK_CONF_DIR"); dir != "" {
		return filepath.Join(dir, "spark-defaults.conf")
	}
	if home := os.Getenv("SPARK_HOME"); home != "" {
		return filepath.Join(home, "conf", "spark-defaults.conf")
	}
	return ""
}

func readProperties(path string) (Conf, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read settings: %w", err)
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxPropertiesBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read settings: %w", err)
	}
	if len(text) > maxPropertiesBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB: name a file of settings", path, maxPropertiesBytes>>20)
	}
	c, err := parseProperties(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}
