package state

import (
	"encoding/binary"
	"io"
	"math"

	"github.com/gnista-io/gnista/internal/vector"
)

// maxUnsortedExpiries bounds a writer's memory. Each such stretch of a run has its own sorted blocks.
const maxUnsortedExpiries = 1 << 18

// runWriter writes entries, which must come in order, as a run.
type runWriter struct {
	out         io.Writer
	indexExpiry bool

	index       index
	run         Run
	block       []byte
	first, last uint64 // hashes: of the block, and of the latest entry
	expiries    []pair
	err         error
}

func newRunWriter(out io.Writer, groups Groups, empty filter, indexExpiry bool) *runWriter {
	return &runWriter{
		out: out, indexExpiry: indexExpiry,
		index: index{filter: empty},
		run:   Run{Groups: groups, MaxExpiry: math.MinInt64},
	}
}

func (w *runWriter) add(e *Entry) error {
	if len(w.block) == 0 {
		w.first = e.hash
	}
	w.block, w.last = e.append(w.block), e.hash
	w.index.filter.add(e.hash)
	w.run.Entries++
	w.run.MaxExpiry = max(w.run.MaxExpiry, e.Expiry)
	if w.indexExpiry && !e.deleted && e.Expiry != Never {
		w.expiries = append(vector.Room(w.expiries, 1), pair{orderedTime(e.Expiry), e.hash})
	}
	if len(w.block) >= blockBytes {
		w.endBlock(&w.index.entries, w.first, w.last)
		if len(w.expiries) >= maxUnsortedExpiries {
			w.writeExpiries()
		}
	}
	return w.err
}

func (w *runWriter) endBlock(list *[]block, first, last uint64) {
	if len(w.block) > 0 {
		w.block = appendChecksum(w.block)
		*list = append(*list, block{uint64(w.run.Bytes), uint64(len(w.block)), first, last})
		w.write(w.block)
		w.block = w.block[:0]
	}
}

func (w *runWriter) writeExpiries() {
	sortPairs(w.expiries)
	for rest := w.expiries; len(rest) > 0; {
		n := min(len(rest), pairsPerBlock)
		for _, p := range rest[:n] {
			w.block = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(w.block, p.key), p.value)
		}
		w.endBlock(&w.index.expiries, rest[0].key, rest[n-1].key)
		rest = rest[n:]
	}
	w.expiries = w.expiries[:0]
}

func (w *runWriter) finish() error {
	w.endBlock(&w.index.entries, w.first, w.last)
	w.writeExpiries()
	tail := appendChecksum(w.index.append(nil))
	w.write(append(binary.LittleEndian.AppendUint64(tail, uint64(len(tail))), runMagic...))
	return w.err
}

func (w *runWriter) write(data []byte) {
	if w.err == nil {
		_, w.err = w.out.Write(data)
	}
	w.run.Bytes += int64(len(data))
}
