package standalone

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/gnista-io/gnista/internal/conf"
)

const manifestVersion = 1

// Manifest is the part of a submission that only workers read.
type Manifest struct {
	Version int
	Program string   // one of Files, or empty for the worker's own driver command
	Args    []string // of the driver
	Conf    conf.Conf
	Files   []File
}

// File is put in the application's folder.
type File struct {
	Name   string
	Chunks []string
}

// ParseManifest refuses one whose files would lie outside the application's folder.
func ParseManifest(text []byte) (m Manifest, err error) {
	if err := json.Unmarshal(text, &m); err != nil || m.Version != manifestVersion {
		return m, fmt.Errorf("the submission is not of format %d, which this worker reads: upgrade the worker", manifestVersion)
	}
	for _, f := range m.Files {
		if !filepath.IsLocal(f.Name) || f.Name != filepath.Base(f.Name) || f.Name == "." {
			return m, fmt.Errorf("a submitted file cannot be named %q", f.Name)
		}
	}
	if m.Program != "" && !slices.ContainsFunc(m.Files, func(f File) bool { return f.Name == m.Program }) {
		return m, fmt.Errorf("the program %q is not among the submitted files", m.Program)
	}
	return m, nil
}
