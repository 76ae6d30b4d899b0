package state

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestANewExecutorUsesIntactLocalCopiesAndReplacesOthers(t *testing.T) {
	spec := newSpec(t)
	local := LocalCopy{FS: spec.FS, Dir: t.TempDir()}
	spec.FS = local
	store, err := NewProvider(0).Open(t.Context(), spec, Version{}, Attempt{})
	must(t, err)
	must(t, store.Put([]byte("key"), 3, []byte("value"), Never))
	version, err := store.Finish()
	must(t, err)
	wantValue := func() {
		t.Helper()
		store, err := NewProvider(0).Open(t.Context(), spec, version, Attempt{Batch: 1})
		must(t, err)
		got := ""
		must(t, store.All(func(e *Entry) error { got += string(e.Value); return nil }))
		if got != "value" {
			t.Fatalf("got %q", got)
		}
	}
	must(t, os.WriteFile(filepath.Join(local.Dir, version.Runs[0].File), []byte("torn by a power cut"), 0o644))
	wantValue()
	must(t, os.Remove(filepath.Join(spec.Dir, version.Runs[0].File))) // so that only the copy can serve
	wantValue()
}

func TestPruningFollowsEachLimitAndSparesWhatIsInUse(t *testing.T) {
	const inUse, old, newer, current = "0-1-1-1.run", "0-5-1-1.run", "0-8-1-1.run", "0-9-1-1.run"
	for _, c := range []struct {
		Retention
		want []string
	}{
		{Retention{Batches: 100}, []string{inUse, old, newer, current}},
		{Retention{Batches: 2}, []string{inUse, newer, current}},
		{Retention{Batches: 100, Bytes: 35}, []string{inUse, newer, current}},
		{Retention{Batches: 100, Bytes: 1}, []string{inUse, current}},
		{Retention{Batches: 100, Age: time.Minute}, []string{inUse, current}},
	} {
		local := LocalCopy{Dir: t.TempDir()}
		for _, name := range []string{inUse, old, newer, current} {
			must(t, os.WriteFile(filepath.Join(local.Dir, name), make([]byte, 10), 0o644))
		}
		must(t, local.Prune([]string{inUse}, 9, c.Retention, time.Now().Add(time.Hour)))
		entries, err := os.ReadDir(local.Dir)
		must(t, err)
		if !slices.EqualFunc(entries, c.want, func(e os.DirEntry, name string) bool { return e.Name() == name }) {
			t.Errorf("%+v leaves %v, want %v", c.Retention, entries, c.want)
		}
	}
}
