package worker

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/standalone"
	"github.com/gnista-io/gnista/internal/standalone/ledger"
)

const (
	identityVersion = 1
	// maxEndedLogs bounds what an application that keeps crashing leaves behind. It is above what the masters remember.
	maxEndedLogs = 40
)

// An identity outlasts the process, so that the masters need not wait out the session of a worker that has restarted.
type identity struct {
	Version int
	ID      string
	Session uint64

	path string
	lock *os.File
}

func openIdentity(dir string) (*identity, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	id := &identity{path: filepath.Join(dir, "worker.json"), lock: lock}
	text, err := os.ReadFile(id.path)
	switch {
	case syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil:
		err = fmt.Errorf("another worker uses %s: give each its own --work-dir", dir)
	case errors.Is(err, fs.ErrNotExist):
		id.Version, id.ID, err = identityVersion, "worker-"+strings.ToLower(rand.Text()[:10]), nil
	case err == nil && (json.Unmarshal(text, id) != nil || id.Version != identityVersion || ledger.CheckID(id.ID) != nil):
		err = fmt.Errorf("%s is damaged or of a later release: remove it, and the worker joins as a new one", id.path)
	}
	if err != nil {
		lock.Close()
		return nil, err
	}
	return id, nil
}

// nextSession also follows the clock, so that a folder restored from a backup does not repeat a number.
func (id *identity) nextSession() error {
	id.Session = max(id.Session+1, uint64(time.Now().UnixMilli()))
	text, err := json.Marshal(id)
	if err != nil {
		return err
	}
	return standalone.WriteFile(id.path, text)
}

func (w *Worker) applicationDir(id string) string { return filepath.Join(w.Dir, "applications", id) }

func (w *Worker) logDir(id ledger.ProcessID) string {
	return filepath.Join(w.applicationDir(id.Application), "logs", id.Name())
}

func (w *Worker) scratchRoot() string {
	if first := conf.FirstFolder(conf.LocalDir.Get(w.Conf)); first != "" {
		if dir, err := filepath.Abs(first); err == nil {
			return filepath.Join(dir, w.identity.ID)
		}
	}
	return filepath.Join(w.Dir, "scratch")
}

func (w *Worker) scratchDir(id ledger.ProcessID) string {
	return filepath.Join(w.scratchRoot(), id.Application+"-"+id.Name())
}

func touch(path string) { _ = os.Chtimes(path, time.Now(), time.Now()) } // it may never have been made

// oldestFirst lists a folder by the time of the last change.
func oldestFirst(dir string) (infos []fs.FileInfo) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	return infos
}

// clean removes the folders of applications that have long had no process here.
func (w *Worker) clean() {
	trash := filepath.Join(w.Dir, "trash")
	for _, info := range oldestFirst(w.applicationDir("")) {
		w.cleanLogs(info.Name())
		w.mu.Lock() // so that no process starts in a folder that is half gone
		if w.applications[info.Name()] == nil && time.Since(info.ModTime()) >= conf.AppDataTTL.Get(w.Conf) {
			_ = os.Rename(w.applicationDir(info.Name()), trash) // else at the next look
		}
		w.mu.Unlock()
		if err := os.RemoveAll(trash); err != nil {
			w.Logger.Warn("cannot remove an old application's folder", "error", err)
		}
	}
}

func (w *Worker) cleanLogs(application string) {
	dir := filepath.Join(w.applicationDir(application), "logs")
	ended := oldestFirst(dir)
	w.mu.Lock()
	for id := range w.processes {
		ended = slices.DeleteFunc(ended, func(info fs.FileInfo) bool { return id.Application == application && id.Name() == info.Name() })
	}
	w.mu.Unlock()
	for i, info := range ended {
		if len(ended)-i > maxEndedLogs || time.Since(info.ModTime()) >= conf.AppDataTTL.Get(w.Conf) {
			os.RemoveAll(filepath.Join(dir, info.Name()))
		}
	}
}
