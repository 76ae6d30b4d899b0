package pycode

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"sync"

	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

// The limits of one session's modules, all of which travel with each query that runs Python.
const (
	maxLibraryBytes = 512 << 20
	maxLibraryFiles = 4096
	maxNameBytes    = 255
)

var safeName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.+ -]*$`)

// Library is the modules that one session has added. It is safe for concurrent use.
type Library struct {
	session string

	mu    sync.Mutex
	files map[string][]byte // replaced, never changed
	size  int
}

// NewLibrary returns an empty library, whose functions share no worker with those of any other.
func NewLibrary() *Library { return &Library{session: rand.Text(), files: map[string][]byte{}} }

// Add takes a module or an archive of modules. As in Spark, a name keeps its first content.
func (l *Library) Add(name string, data []byte) error {
	if len(name) > maxNameBytes || !safeName.MatchString(name) || !slices.Contains([]string{".py", ".zip", ".egg", ".whl"}, path.Ext(name)) {
		return sqlerr.New("INVALID_ARTIFACT_PATH", "%q cannot be added as Python code. Give a .py, .zip, .egg or .whl file whose name has only letters, digits and _.+-.", name)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if old, added := l.files[name]; added {
		if bytes.Equal(old, data) {
			return nil
		}
		return sqlerr.New("ARTIFACT_ALREADY_EXISTS", "The session already has another %s. Give this one a new name, or start a new session.", name)
	}
	if l.size+len(data) > maxLibraryBytes || len(l.files) == maxLibraryFiles {
		return sqlerr.New("ARTIFACT_TOO_LARGE", "With %s the session's Python code would pass %d MiB or %d files. Install large packages beside PySpark on each machine.",
			name, maxLibraryBytes>>20, maxLibraryFiles)
	}
	l.files, l.size = maps.Clone(l.files), l.size+len(data)
	l.files[name] = data
	return nil
}

// snapshot returns the files, and a key that changes with them: they only ever grow in number.
func (l *Library) snapshot() (key string, files map[string][]byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return fmt.Sprintf("%s-%d", l.session, len(l.files)), l.files
}
