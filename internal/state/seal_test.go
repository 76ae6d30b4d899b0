package state

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/gnista-io/gnista/internal/rowcodec"
)

const (
	testPieces = 8
	testKeys   = 16_000
)

// countPieces adds one to the count of every key, a piece at a time, as an operator does. A count is its value's first byte.
func countPieces(t *testing.T, store *Store, order []int) {
	pieces, place := make([]rowcodec.Rows, testPieces), store.partition.Groups.Placer(testPieces)
	for i := range testKeys {
		key := fmt.Appendf(nil, "%06d", i)
		pieces[place(key)].Add(key)
	}
	for _, p := range order {
		keys := &pieces[p]
		counts := make([]byte, keys.Len())
		must(t, store.Scan(keys, func(i int, e *Entry) error { counts[i] = e.Value[0]; return nil }))
		for i, count := range counts {
			must(t, store.Put(keys.At(i), len(keys.At(i)), bytes.Repeat([]byte{count + 1}, 150), Never))
		}
	}
}

func TestRisingPiecesMakeOneRunAndOthersAreStillSeen(t *testing.T) {
	rising := []int{0, 1, 2, 3, 4, 5, 6, 7}
	for _, budget := range []int64{0, 1 << 30} {
		provider, spec, version, want := NewProvider(budget), newSpec(t), Version{}, byte(0)
		for batch, order := range [][]int{rising, rising, slices.Concat(rising, rising), {0, 2, 1, 7, 3, 4, 6, 5}} {
			store, err := provider.Open(t.Context(), spec, version, Attempt{Batch: int64(batch)})
			must(t, err)
			countPieces(t, store, order)
			version, err = store.Finish()
			store.Close()
			must(t, err)
			if batch < 2 && len(version.Runs) != batch+1 {
				t.Fatalf("batch %d leaves %d runs", batch, len(version.Runs))
			}
			want += byte(len(order) / testPieces)
			right := 0
			must(t, Read(t.Context(), spec.FS, spec.Dir, version, func(e *Entry) error {
				if e.Value[0] == want {
					right++
				}
				return nil
			}))
			if right != testKeys {
				t.Fatalf("after batch %d, %d keys have the count %d", batch, right, want)
			}
		}
		provider.Release(func(Spec) bool { return true })
	}
}

func TestTheFilterOfAGrownRunStillRefusesAbsentKeys(t *testing.T) {
	store, err := NewProvider(0).Open(t.Context(), newSpec(t), Version{}, Attempt{})
	must(t, err)
	defer store.Close()
	countPieces(t, store, []int{0, 1, 2, 3, 4, 5, 6, 7})
	m, err := store.merger(0)
	must(t, err)
	passed := 0
	for i := range testKeys {
		if anyMayHold(m.cursors, Hash(fmt.Append(nil, "absent", i))) {
			passed++
		}
	}
	if passed > testKeys/50 {
		t.Errorf("%d of %d absent keys pass", passed, testKeys)
	}
}

func TestAnUnfinishedAttemptLeavesNoGrowingFile(t *testing.T) {
	spec := newSpec(t)
	store, err := NewProvider(0).Open(t.Context(), spec, Version{}, Attempt{})
	must(t, err)
	countPieces(t, store, []int{0, 1, 2})
	during, _ := os.ReadDir(spec.Dir)
	store.Close()
	if after, _ := os.ReadDir(spec.Dir); len(during) != 1 || len(after) != 0 {
		t.Errorf("the files were %v, and are %v", during, after)
	}
}

func TestPiecesThatAreReadBackDoNotEachMakeARun(t *testing.T) {
	store, err := NewProvider(0).Open(t.Context(), newSpec(t), Version{}, Attempt{})
	must(t, err)
	defer store.Close()
	countPieces(t, store, slices.Repeat([]int{3}, 10))
	if version, err := store.Finish(); err != nil || len(version.Runs) > 2 {
		t.Errorf("%d runs, %v", len(version.Runs), err)
	}
}

func TestAMergeOfTooManyRunsLeavesALargeOneAlone(t *testing.T) {
	var layers []*layer
	for i := range maxRuns + 8 {
		size := int64(1)
		if i <= maxRuns/2 {
			size = 100 << (maxRuns/2 - i) // each larger than all newer ones
		}
		layers = append(layers, &layer{Run: Run{Bytes: size}})
	}
	if from := mergeFrom(layers); from != maxRuns/2+1 {
		t.Errorf("the merge starts at run %d", from)
	}
}
