package file

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gnista-io/gnista/internal/storage"
)

// storedVersion is in all that this package stores: ranges, snapshots, pending output and manifests.
const storedVersion = 1

type versioned struct {
	Version int `json:"version"`
}

var current = versioned{storedVersion}

func (v versioned) version() int { return v.Version }

func decode(what string, data []byte, into interface{ version() int }) error {
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s is damaged: %w", what, err)
	}
	if into.version() != storedVersion {
		return fmt.Errorf("%s has version %d, and this release reads %d; run the release that wrote it", what, into.version(), storedVersion)
	}
	return nil
}

// entry is a data file as it was when it was listed or written.
type entry struct {
	Path     storedPath `json:"path"`
	Size     int64      `json:"size"`
	Modified int64      `json:"modified"` // microseconds since the epoch
}

// storedPath survives JSON even if it is not UTF-8, as a file's name need not be.
type storedPath string

func (p storedPath) MarshalText() ([]byte, error) {
	if !utf8.ValidString(string(p)) || strings.HasPrefix(string(p), `"`) {
		return strconv.AppendQuote(nil, string(p)), nil
	}
	return []byte(p), nil
}

func (p *storedPath) UnmarshalText(text []byte) (err error) {
	plain := string(text)
	if strings.HasPrefix(plain, `"`) {
		plain, err = strconv.Unquote(plain)
	}
	*p = storedPath(plain)
	return err
}

func writeJSON(ctx context.Context, files storage.FS, path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return storage.WriteFile(ctx, files, path, data)
}

func readJSON(ctx context.Context, files storage.FS, path string, into interface{ version() int }) error {
	data, err := storage.ReadFile(ctx, files, path)
	if err != nil {
		return err
	}
	return decode(path, data, into)
}

func checkInside(record string, relative storedPath) error {
	if !filepath.IsLocal(string(relative)) {
		return fmt.Errorf("%s names %s, which is outside its folder", record, relative)
	}
	return nil
}
