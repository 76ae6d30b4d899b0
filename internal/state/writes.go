package state

import "github.com/gnista-io/gnista/internal/vector"

const (
	minChunkBytes = 4 << 10
	maxChunkBytes = 1 << 20
	// touchAhead is how many entries are asked into the cache side by side, before any of them is read.
	touchAhead = 16
)

// writes holds entries in the order of their writing. Its memory comes in chunks, so that growing copies nothing.
type writes struct {
	chunks  [][]byte
	order   []pair // each entry's hash, and its chunk and offset
	bytes   int64
	touched byte // keeps the compiler from dropping the loads that only warm the cache
}

func (w *writes) add(e *Entry) {
	last := len(w.chunks) - 1
	if size := maxEntryHeader + len(e.Key) + len(e.Value); last < 0 || size > cap(w.chunks[last])-len(w.chunks[last]) {
		w.chunks = append(w.chunks, make([]byte, 0, max(size, min(max(int(w.bytes), minChunkBytes), maxChunkBytes))))
		last++
	}
	offset := len(w.chunks[last])
	w.chunks[last] = e.append(w.chunks[last])
	w.order = append(vector.Room(w.order, 1), pair{e.hash, uint64(last)<<32 | uint64(offset)})
	w.bytes += int64(len(w.chunks[last]) - offset)
}

func (w *writes) at(p pair) []byte { return w.chunks[p.value>>32][uint32(p.value):] }

// sort ends the writing. There must have been some.
func (w *writes) sort(indexExpiry bool) stretch {
	sortPairs(w.order)
	entries := int64(len(w.order))
	size := w.bytes + w.bytes/32 + 2*entries // with checksums and filter
	if indexExpiry {
		size += 16 * entries
	}
	return stretch{entries, size, span{w.order[0].key, w.order[entries-1].key}, w.each}
}

// each visits the last write of each key.
func (w *writes) each(visit func(*Entry) error) error {
	var same []Entry
	for i, p := range w.order {
		if i%touchAhead == 0 {
			for _, next := range w.order[i:min(i+touchAhead, len(w.order))] {
				entry := w.at(next)
				w.touched += entry[0] + entry[min(63, len(entry)-1)]
			}
		}
		same = append(same, Entry{})
		same[len(same)-1].parse(w.at(p))
		if i+1 < len(w.order) && w.order[i+1].key == p.key {
			continue
		}
		if err := visitEach(lastOfEachKey(same), visit); err != nil {
			return err
		}
		same = same[:0]
	}
	return nil
}
