package blockmanager

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func newManager(t *testing.T, memory int64, keyBits int) *Manager {
	m, err := New(Options{NewDirName(t.TempDir()), memory, keyBits})
	must(t, err)
	t.Cleanup(func() { m.Close() })
	return m
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func files(m *Manager) []string {
	paths, _ := filepath.Glob(filepath.Join(m.Path(), "*"))
	return paths
}

// text is a block that is not Bytes.
type text string

func (s text) Size() int                { return len(s) }
func (s text) AppendTo(b []byte) []byte { return append(b, s...) }

func TestShuffleKeepsOrderWithinItsBudget(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, budget := range []int64{0, 20_000, 1 << 30} {
		for _, keyBits := range []int{0, 128, 256} {
			m := newManager(t, budget, keyBits)
			w := m.NewShuffleWriter(1, 7)
			var want [4]string
			for i := range 200 {
				p, data := random.IntN(3), strings.Repeat(fmt.Sprint(i), random.IntN(200))
				must(t, w.Write(p, []Block{text(data), Bytes(data)}[i%2]))
				want[p] += data + ","
			}
			_, err := w.Commit()
			must(t, err)
			for p := range want {
				var got []byte
				for b, err := range m.ReadShuffle(1, 7, p) {
					must(t, err)
					got = append(b.AppendTo(got), ',')
				}
				if string(got) != want[p] {
					t.Errorf("budget %d, key %d: partition %d differs", budget, keyBits, p)
				}
			}
			if memory, disk := m.Usage(); memory > budget || (disk == 0) != (budget == 1<<30) {
				t.Errorf("budget %d: %d in memory, %d on disk", budget, memory, disk)
			}
			m.RemoveShuffles(1)
			if memory, disk := m.Usage(); memory+disk != 0 || files(m) != nil {
				t.Errorf("%d and %d bytes are left, in %v", memory, disk, files(m))
			}
			for _, err := range m.ReadShuffle(1, 7, 0) {
				if !errors.Is(err, ErrNotFound) {
					t.Errorf("after removal: %v", err)
				}
			}
		}
	}
}

func TestDamageIsNoticedAndSecretsAreHidden(t *testing.T) {
	for _, keyBits := range []int{0, 192} {
		m := newManager(t, 0, keyBits)
		must(t, m.Put("cached", text("a planted string")))
		path := files(m)[0]
		intact, err := os.ReadFile(path)
		must(t, err)
		if bytes.Contains(intact, []byte("planted")) != (keyBits == 0) {
			t.Errorf("with key %d the file holds %q", keyBits, intact)
		}
		for i := range intact {
			flipped := bytes.Clone(intact)
			flipped[i] ^= 1
			for _, damaged := range [][]byte{flipped, intact[:i]} {
				must(t, os.WriteFile(path, damaged, 0o600))
				if b, err := m.Get("cached"); err == nil || !strings.Contains(err.Error(), path) {
					t.Fatalf("damage at %d: %q, %v", i, b, err)
				}
			}
		}
	}
}

func TestSpill(t *testing.T) {
	m := newManager(t, 1<<20, 128)
	s := m.NewSpill()
	want := []string{"one", "", strings.Repeat("three", fileBufferBytes)}
	for _, data := range want {
		must(t, s.Write(text(data)))
	}
	for range 2 {
		for _, data := range want {
			if got, err := s.Next(); string(got) != data || err != nil {
				t.Fatalf("got %d bytes, %v", len(got), err)
			}
		}
		if _, err := s.Next(); !errors.Is(err, io.EOF) {
			t.Fatal(err)
		}
		s.Rewind()
	}
	if s.Write(text("late")) == nil {
		t.Error("a write after a read passed")
	}
	s.Close()
	s.Close()
	if _, disk := m.Usage(); disk != 0 || files(m) != nil {
		t.Errorf("%d bytes are left in %v", disk, files(m))
	}
}

func TestOutputWithAHoleCannotBeCommitted(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o600))
	m, err := New(Options{Dir: NewDirName(file), MemoryBytes: 100})
	must(t, err)
	w := m.NewShuffleWriter(1, 1)
	must(t, w.Write(0, text("fits")))
	if err := w.Write(0, text("does not")); err == nil || !strings.Contains(err.Error(), "spark.local.dir") {
		t.Errorf("got %v", err)
	}
	if _, err := w.Commit(); err == nil {
		t.Error("it was committed")
	}
	if memory, _ := m.Usage(); memory != 0 {
		t.Errorf("%d bytes are left", memory)
	}
}

func TestSweepRemovesOnlyOrphans(t *testing.T) {
	parent := t.TempDir()
	ended := exec.Command("true")
	must(t, ended.Run())
	ofDead := func(letter string) string {
		return filepath.Join(parent, fmt.Sprintf("gnista-scratch-%d-%s", ended.Process.Pid, strings.Repeat(letter, 26)))
	}
	orphan, locked := ofDead("A"), ofDead("B")
	all := []string{orphan, locked, NewDirName(parent), filepath.Join(parent, "gnista-scratch-notes")}
	for _, dir := range all {
		must(t, os.MkdirAll(filepath.Join(dir, "content"), 0o700))
	}
	lock, err := lockDir(locked)
	must(t, err)
	defer lock.Close()
	Sweep(parent)
	for _, dir := range all {
		if _, err := os.Stat(dir); (err != nil) != (dir == orphan) {
			t.Errorf("%s: %v", dir, err)
		}
	}
}
