package endpoint

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/gnista-io/gnista/blockmanager"
)

func readRun(wire []byte) (blocks []blockmanager.Block, err error) {
	r := BlockReader{in: bufio.NewReader(bytes.NewReader(wire))}
	for b, err := range r.Run {
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, b)
	}
	return blocks, nil
}

// A run of blocks reads back whole, and never from a part of its bytes.
func FuzzRunOfBlocks(f *testing.F) {
	f.Add([]byte("one,,three"))
	f.Add(bytes.Repeat([]byte("x"), 200))
	f.Fuzz(func(t *testing.T, text []byte) {
		want := bytes.Split(text, []byte(","))
		var wire bytes.Buffer
		w := blockWriter{w: &wire}
		err := w.run(func(yield func(blockmanager.Block, error) bool) {
			for i := 0; i < len(want) && yield(blockmanager.Bytes(want[i]), nil); i++ {
			}
		})
		got, readErr := readRun(wire.Bytes())
		if err != nil || readErr != nil || len(got) != len(want) {
			t.Fatalf("%d of %d blocks: %v, %v", len(got), len(want), err, readErr)
		}
		for i, b := range got {
			if !bytes.Equal(b.AppendTo(nil), want[i]) {
				t.Errorf("block %d is %q", i, b)
			}
		}
		for cut := range min(wire.Len(), 300) {
			if _, err := readRun(wire.Bytes()[:cut]); err == nil {
				t.Errorf("the first %d bytes passed for the whole", cut)
			}
		}
	})
}

func TestAnAbsurdSizeIsNotAllocated(t *testing.T) {
	if _, err := readRun(binary.AppendUvarint(nil, 1<<60)); err == nil {
		t.Error("it passed")
	}
}
