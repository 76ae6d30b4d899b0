package file

import (
	"strings"

	"github.com/gnista-io/gnista/internal/sparkmeta"
)

// unlisted is the size of a file that Spark has read, until a listing has given its size and time. It is not
// forgotten before: it may have been copied since, and would then count as new.
const unlisted = -1

// Import implements connector.Importer.
func (s *stream) Import(read, unclaimed sparkmeta.Position) {
	// Spark may have reached a bucket under another of its schemes.
	scheme, root := "", s.path
	if at := strings.Index(root, "://"); at >= 0 {
		scheme, root = root[:at], root[at:]
	}
	if isGlob(root) {
		root = fixedFolder(root)
	}
	for name, millis := range read.Files {
		if rest := name[max(strings.Index(name, "://"), 0):]; strings.HasPrefix(rest+"/", strings.TrimSuffix(root, "/")+"/") {
			e := entry{Path: storedPath(scheme + rest), Size: unlisted, Modified: millis * 1000}
			s.seen[e.Path], s.floor = e, max(s.floor, e.Modified-s.maxAge)
			s.hasUnlisted = true
			delete(unclaimed.Files, name)
		}
	}
}

// listImported gives the files that Spark has read what a listing says of them. Those that are gone may be forgotten.
func (s *stream) listImported(found []entry) {
	if !s.hasUnlisted {
		return
	}
	for _, e := range found {
		if s.seen[e.Path].Size == unlisted {
			s.seen[e.Path] = e
		}
	}
	for name, e := range s.seen {
		if e.Size == unlisted {
			e.Size = 1 // at 0 it would get a second chance
			s.seen[name] = e
		}
	}
	s.hasUnlisted = false
}
