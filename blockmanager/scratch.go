package blockmanager

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"syscall"
)

var scratchName = regexp.MustCompile(`^gnista-scratch-(\d{1,9})-[A-Z2-7]{26}$`)

// NewDirName returns a path for a scratch folder in parent, or in the system's folder for
// temporary files if parent is empty. The folder belongs to this process or to a child of it.
func NewDirName(parent string) string {
	return filepath.Join(cmp.Or(parent, os.TempDir()), fmt.Sprintf("gnista-scratch-%d-%s", os.Getpid(), rand.Text()[:26]))
}

// Sweep removes the scratch folders in parent that killed processes have left. A folder is spared
// while the process in its name lives, or while it is locked, as by a process in another container.
func Sweep(parent string) {
	entries, _ := os.ReadDir(parent) // what cannot be listed cannot be tidied
	for _, entry := range entries {
		match := scratchName.FindStringSubmatch(entry.Name())
		if match == nil || !entry.IsDir() {
			continue
		}
		if pid, _ := strconv.Atoi(match[1]); !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			continue
		}
		path := filepath.Join(parent, entry.Name())
		if lock, err := lockDir(path); err == nil {
			os.RemoveAll(path)
			lock.Close()
		}
	}
}

func lockDir(path string) (*os.File, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		dir.Close()
		return nil, err
	}
	return dir, nil
}

type scratch struct {
	path string

	mu      sync.Mutex
	made    bool
	removed bool
	lock    *os.File
}

func (s *scratch) ensure() (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.removed {
		return "", errors.New("the block manager is closed")
	}
	if !s.made {
		Sweep(filepath.Dir(s.path))
		if err := os.MkdirAll(s.path, 0o700); err != nil {
			return "", err
		}
		s.made = true
		s.lock, _ = lockDir(s.path) // where there are no locks, Sweep gets none either
	}
	return s.path, nil
}

func (s *scratch) remove() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.removed = true
	if s.lock != nil {
		defer s.lock.Close()
	}
	if _, err := os.Lstat(s.path); err != nil {
		return nil
	}
	return os.RemoveAll(s.path)
}
