package state

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gnista-io/gnista/internal/rowcodec"
	"github.com/gnista-io/gnista/internal/storage"
)

const prefixBytes = 4

type modelEntry struct {
	value  string
	expiry int64
}

// world is a store beside a map that should agree with it.
type world struct {
	*testing.T
	random    *rand.Rand
	spec      Spec
	providers []*Provider
	version   Version
	model     map[string]modelEntry
	expiries  map[string]int64 // the latest of each key ever
	attempts  int64
}

func newSpec(t *testing.T) Spec {
	dir := t.TempDir()
	files, err := storage.For(t.Context(), dir, nil)
	if err != nil {
		t.Fatal(err)
	}
	return Spec{FS: files, Dir: dir, Groups: Groups{0, KeyGroups}, IndexExpiry: true}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAgreesWithAMapAcrossFailuresRescalingAndMerges(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			w := &world{
				T: t, random: rand.New(rand.NewPCG(seed, 0)), spec: newSpec(t),
				providers: []*Provider{NewProvider(1 << 30), NewProvider(0)},
				model:     map[string]modelEntry{}, expiries: map[string]int64{},
			}
			defer w.providers[0].Release(func(Spec) bool { return true })
			defer w.providers[1].Release(func(Spec) bool { return true })
			partitions, home, adopted := 1, 0, 0
			for batch := range int64(80) {
				if w.random.IntN(25) == 0 {
					partitions, home = 1+w.random.IntN(3), w.random.IntN(2)
				}
				before := w.version
				w.runBatch(batch, partitions, w.providers[home])
				if slices.ContainsFunc(w.version.Runs, func(r Run) bool { return slices.Contains(before.Merging, r.File) }) {
					adopted++
				}
				if len(w.version.Runs) > partitions*(maxRuns+2) {
					t.Fatalf("%d runs have piled up", len(w.version.Runs))
				}
			}
			if adopted == 0 {
				t.Error("no background merge was ever adopted")
			}
		})
	}
}

func (w *world) runBatch(batch int64, partitions int, provider *Provider) {
	var next Version
	for p := range partitions {
		spec := w.spec
		spec.Groups = GroupsOf(p, partitions)
		owns := func(key string) bool { return PartitionOf(Hash([]byte(key[:prefixBytes])), partitions) == p }
		for succeeded := false; !succeeded; {
			w.attempts++
			store, err := provider.Open(w.Context(), spec, w.version.Narrow(spec.Groups), Attempt{Batch: batch, ID: w.attempts})
			must(w, err)
			model := maps.Clone(w.model)
			w.change(store, model, owns, batch)
			w.compare(store, model, owns, batch)
			version, err := store.Finish()
			must(w, err)
			store.Close()
			if succeeded = w.random.IntN(5) > 0; succeeded {
				w.model = model
				next.Add(version)
			}
		}
	}
	w.version = next
	maps.DeleteFunc(w.model, func(_ string, e modelEntry) bool { return e.expiry <= batch })
}

func (w *world) change(store *Store, model map[string]modelEntry, owns func(string) bool, now int64) {
	for range w.random.IntN(300) {
		key := fmt.Sprintf("%04d%d", w.random.IntN(400), w.random.IntN(4))
		old, exists := model[key]
		switch {
		case !owns(key):
		case exists && w.random.IntN(3) == 0:
			must(w, store.Delete([]byte(key), prefixBytes, old.expiry))
			delete(model, key)
		default:
			w.expiries[key] = max(w.expiries[key], now-1+w.random.Int64N(40))
			if key[3] == '0' {
				w.expiries[key] = Never
			}
			model[key] = modelEntry{strings.Repeat(fmt.Sprint(w.random.Int()), w.random.IntN(40)), w.expiries[key]}
			must(w, store.Put([]byte(key), prefixBytes, []byte(model[key].value), model[key].expiry))
		}
		if w.random.IntN(20) == 0 { // a read seals the writes so far
			must(w, store.Scan(&rowcodec.Rows{}, nil))
		}
	}
}

func (w *world) compare(store *Store, model map[string]modelEntry, owns func(string) bool, now int64) {
	check := func(what string, wanted func(string, modelEntry) bool, walk func(func(*Entry) error) error) {
		got, visits := map[string]modelEntry{}, 0
		must(w, walk(func(e *Entry) error {
			got[string(e.Key)], visits = modelEntry{string(e.Value), e.Expiry}, visits+1
			return nil
		}))
		want := maps.Clone(model)
		maps.DeleteFunc(want, func(key string, e modelEntry) bool { return !owns(key) || !wanted(key, e) })
		if !maps.Equal(got, want) || visits != len(want) {
			w.Fatalf("batch %d: %s made %d visits to %d keys, want %d or other values", now, what, visits, len(got), len(want))
		}
	}
	var prefixes rowcodec.Rows
	for prefix := 0; prefix < 400; prefix += 5 {
		prefixes.Add(fmt.Appendf(nil, "%04d", prefix))
	}
	check("All", func(string, modelEntry) bool { return true }, store.All)
	check("Scan", func(key string, _ modelEntry) bool { return key[3] == '0' || key[3] == '5' }, func(visit func(*Entry) error) error {
		return store.Scan(&prefixes, func(i int, e *Entry) error {
			if !bytes.HasPrefix(e.Key, prefixes.At(i)) {
				w.Errorf("%s came under the prefix %s", e.Key, prefixes.At(i))
			}
			return visit(e)
		})
	})
	check("Expired", func(_ string, e modelEntry) bool { return e.expiry <= now }, func(visit func(*Entry) error) error {
		return store.Expired(now, visit)
	})
	store.Evict(now)
}

func TestAFewExpiriesAmongManyAreFoundByTheIndex(t *testing.T) {
	const entries = 20 * pairsPerBlock
	provider, spec, version := NewProvider(0), newSpec(t), Version{}
	spec.Timers = true
	defer provider.Release(func(Spec) bool { return true })
	for batch, limit := range []int64{2, 300, 301} {
		store, err := provider.Open(t.Context(), spec, version, Attempt{Batch: int64(batch)})
		must(t, err)
		for expiry := int64(0); expiry < entries && batch == 0; expiry++ {
			must(t, store.Put(fmt.Appendf(nil, "%06d", expiry), 6, nil, expiry))
		}
		var got []int64
		must(t, store.Expired(limit, func(e *Entry) error { got = append(got, e.Expiry); return nil }))
		if first := max(version.floor(), -1) + 1; int64(len(got)) != limit-first+1 || slices.Min(got) != first || slices.Max(got) != limit {
			t.Fatalf("by %d, %v expire", limit, got)
		}
		store.Evict(limit)
		version, err = store.Finish()
		if store.Close(); err != nil || *version.NextExpiry != limit+1 {
			t.Fatalf("after %d, the next expiry is %v: %v", limit, version.NextExpiry, err)
		}
	}
}

func TestGroupsOfATaskAreThoseThatItIsSent(t *testing.T) {
	for _, partitions := range []int{1, 2, 3, 7, 200, KeyGroups} {
		for group := range KeyGroups {
			owner := GroupsOf(PartitionOf(uint64(group)<<(64-groupBits), partitions), partitions)
			if group < owner.From || group >= owner.To {
				t.Fatalf("of %d partitions, group %d goes to the owner of %v", partitions, group, owner)
			}
		}
	}
}

// readAll returns what a store of one file holds.
func readAll(t *testing.T, file []byte, budget int64) (text string, err error) {
	spec := newSpec(t)
	must(t, os.WriteFile(filepath.Join(spec.Dir, "only.run"), file, 0o644))
	run := Run{File: "only.run", Groups: spec.Groups, Entries: 100} // so many that Expired reads its index
	provider := NewProvider(budget)
	defer provider.Release(func(Spec) bool { return true })
	store, err := provider.Open(t.Context(), spec, Version{Runs: []Run{run}}, Attempt{})
	if err != nil {
		return "", err
	}
	defer store.Close()
	note := func(e *Entry) error {
		text += fmt.Sprintf("%s=%s ", e.Key, e.Value)
		return nil
	}
	err = errors.Join(store.All(note), store.Expired(7, note))
	return text, err
}

func goldenRun(t testing.TB) []byte {
	file, err := os.ReadFile("testdata/v1.run")
	must(t, err)
	return file
}

func TestReadsAndWritesVersion1(t *testing.T) {
	spec := newSpec(t)
	store, err := NewProvider(1<<20).Open(t.Context(), spec, Version{}, Attempt{})
	must(t, err)
	must(t, errors.Join(store.Put([]byte("ab"), 1, []byte("1"), 7), store.Put([]byte("aa"), 1, nil, Never), store.Put([]byte("b"), 1, []byte("2"), 8)))
	version, err := store.Finish()
	must(t, err)
	written, err := os.ReadFile(filepath.Join(spec.Dir, version.Runs[0].File))
	must(t, err)
	if !bytes.Equal(written, goldenRun(t)) {
		t.Errorf("the format has changed, so it needs a new version; the file is now %x", written)
	}
	if got, err := readAll(t, goldenRun(t), 0); err != nil || got != "b=2 aa= ab=1 ab=1 " {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestEveryFlippedBitAndEveryCutIsFound(t *testing.T) {
	file := goldenRun(t)
	for at := range file {
		flipped := bytes.Clone(file)
		flipped[at] ^= 1 << (at % 8)
		for _, damaged := range [][]byte{flipped, file[:at]} {
			if text, err := readAll(t, damaged, int64(at%2)<<20); !errors.Is(err, ErrDamaged) {
				t.Fatalf("damage at byte %d reads as %q, %v", at, text, err)
			}
		}
	}
}

// Checksums would stop a fuzzer at the door, so these take what lies behind them.
func FuzzParse(f *testing.F) {
	f.Add(goldenRun(f))
	f.Add((&index{entries: []block{{0, 9, 1, 2}}, filter: newFilter(Groups{0, 1}.hashes(), 1)}).append(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		var e Entry
		if rest, ok := e.parse(data); ok && len(rest)+len(e.Key)+len(e.Value) >= len(data) {
			t.Error("an entry is larger than its bytes")
		}
		var x index
		if x.parse(data, 100) {
			x.filter.mayHold(12345)
			if slices.ContainsFunc(slices.Concat(x.entries, x.expiries), func(b block) bool { return b.offset+b.length > 100 }) {
				t.Error("a block lies outside the file")
			}
		}
	})
}
