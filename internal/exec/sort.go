package exec

import (
	"bytes"
	"cmp"
	"container/heap"
	"encoding/binary"
	"slices"

	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/rowcodec"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// maxMergeRuns bounds the files that are open, and the batches held, at once. More runs are merged in steps.
const maxMergeRuns = 64

// sorter orders rows, and keeps the order of equal ones. While it has them, rows carry their key's bytes as a last column.
type sorter struct {
	keys     []plan.SortKey
	evaluate projector
	columns  []*types.Type
	held     []*vector.Batch
}

func (t *Task) newSorter(input []expr.Column, keys []plan.SortKey) *sorter {
	exprs := make([]*expr.Expr, len(keys))
	for i, key := range keys {
		exprs[i] = key.Expr
	}
	return &sorter{keys: keys, evaluate: t.projector(input, exprs...), columns: append(expr.Types(input), types.Binary)}
}

func (s *sorter) withKeys(b *vector.Batch) (*vector.Batch, error) {
	values, err := s.evaluate(b)
	if err != nil {
		return nil, err
	}
	keys := vector.NewBuilder(types.Binary, b.Rows)
	var key []byte
	for row := range b.Rows {
		key = key[:0]
		for i, v := range values.Columns {
			key = rowcodec.AppendSortKey(key, v, row, s.keys[i].Descending, s.keys[i].NullsFirst)
		}
		keys.AppendBytes(key)
	}
	return beside(b, batchOf(keys.Finish())), nil
}

func keysOfRows(b *vector.Batch) []string { return vector.Values[string](b.Columns[len(b.Columns)-1]) }

func withoutKeys(emit Emit) Emit {
	return func(b *vector.Batch) error {
		return emit(&vector.Batch{Rows: b.Rows, Columns: b.Columns[:len(b.Columns)-1]})
	}
}

// order empties the sorter, and returns what it held with the order of those rows.
func (s *sorter) order() (all *vector.Batch, rows []int32) {
	all, s.held = vector.ConcatBatches(s.columns, s.held), nil
	keys := keysOfRows(all)
	// Most comparisons end at the first bytes, which lie beside the row's number and miss no cache.
	type entry struct {
		high, low uint64
		row       int32
	}
	entries := make([]entry, all.Rows)
	for i, key := range keys {
		var head [16]byte
		copy(head[:], key)
		entries[i] = entry{binary.BigEndian.Uint64(head[:]), binary.BigEndian.Uint64(head[8:]), int32(i)}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if a.high != b.high {
			return cmp.Compare(a.high, b.high)
		}
		if a.low != b.low {
			return cmp.Compare(a.low, b.low)
		}
		return cmp.Or(bytes.Compare(vector.Bytes(keys[a.row]), vector.Bytes(keys[b.row])), cmp.Compare(a.row, b.row))
	})
	rows = make([]int32, all.Rows)
	for i, e := range entries {
		rows[i] = e.row
	}
	return all, rows
}

func (s *sorter) emitSorted(emit Emit) error {
	all, rows := s.order()
	for chunk := range slices.Chunk(rows, spillBatchRows(all)) {
		if err := emit(all.Take(chunk)); err != nil {
			return err
		}
	}
	return nil
}

// spillBatchRows keeps a batch of each of many runs within what one run took.
func spillBatchRows(run *vector.Batch) int {
	return min(max(run.Rows/maxMergeRuns, 64), vector.BatchRows)
}

func (t *Task) sort(input stream, columns []expr.Column, keys []plan.SortKey, emit Emit) error {
	s := t.newSorter(columns, keys)
	runs := &sortedRuns{task: t, columns: s.columns}
	defer runs.close()
	size := 0
	err := input(func(b *vector.Batch) (err error) {
		if b, err = s.withKeys(b); err != nil {
			return err
		}
		s.held = append(s.held, b)
		if size += b.Size() + rowOverhead*b.Rows; size <= t.Memory {
			return nil
		}
		size = 0
		return runs.add(s.emitSorted)
	})
	if err != nil {
		return err
	}
	if len(runs.files) == 0 {
		return s.emitSorted(withoutKeys(emit))
	}
	if err := runs.add(s.emitSorted); err != nil {
		return err
	}
	return mergeRuns(runs.files, withoutKeys(emit))
}

// sortedRuns holds sorted files, oldest first.
type sortedRuns struct {
	task    *Task
	columns []*types.Type
	files   []*spillFile
	merged  int // how many at the front are themselves merges
}

func (r *sortedRuns) add(rows stream) error {
	file := &spillFile{task: r.task, columns: r.columns}
	r.files = append(r.files, file)
	if err := rows(file.write); err != nil || len(r.files)-r.merged < maxMergeRuns {
		return err
	}
	inputs := slices.Clone(r.files[r.merged:])
	r.files, r.merged = r.files[:r.merged], r.merged+1
	defer (&sortedRuns{files: inputs}).close()
	return r.add(func(emit Emit) error { return mergeRuns(inputs, emit) })
}

func (r *sortedRuns) close() {
	for _, file := range r.files {
		file.close()
	}
}

type runCursor struct {
	file  *spillFile
	age   int
	batch *vector.Batch
	keys  []string
	row   int
}

// load reads the next batch, and reports whether there was one.
func (c *runCursor) load() (ok bool, err error) {
	if c.batch, err = c.file.next(); c.batch == nil || err != nil {
		return false, err
	}
	c.keys, c.row = keysOfRows(c.batch), 0
	return true, nil
}

type runHeap []*runCursor

func (h runHeap) Len() int      { return len(h) }
func (h runHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(x any)   { *h = append(*h, x.(*runCursor)) }
func (h *runHeap) Pop() any     { *h = (*h)[:len(*h)-1]; return nil }
func (h runHeap) Less(i, j int) bool {
	a, b := h[i], h[j]
	return cmp.Or(cmp.Compare(a.keys[a.row], b.keys[b.row]), a.age-b.age) < 0
}

func mergeRuns(files []*spillFile, emit Emit) error {
	var cursors runHeap
	for age, file := range files {
		c := &runCursor{file: file, age: age}
		if ok, err := c.load(); err != nil {
			return err
		} else if ok {
			heap.Push(&cursors, c)
		}
	}
	for len(cursors) > 0 {
		out := vector.NewBatchBuilder(files[0].columns, vector.BatchRows)
		for len(cursors) > 0 && out.Rows < vector.BatchRows {
			c := cursors[0]
			out.AppendRange(c.batch, c.row, c.row+1)
			if c.row++; c.row == c.batch.Rows {
				if ok, err := c.load(); err != nil {
					return err
				} else if !ok {
					heap.Pop(&cursors)
					continue
				}
			}
			heap.Fix(&cursors, 0)
		}
		if err := emit(out.Finish()); err != nil {
			return err
		}
	}
	return nil
}

func (t *Task) topN(n *physical.TopN, emit Emit) error {
	s := t.newSorter(n.Columns, n.Keys)
	held, worst := 0, "" // once known, no row at or past the worst key can be among the first
	trim := func() *vector.Batch {
		all, rows := s.order()
		best := all.Take(rows[:min(len(rows), n.Count)]).Compact()
		if s.held, held = []*vector.Batch{best}, best.Rows; held == n.Count && held > 0 {
			worst = keysOfRows(best)[held-1]
		}
		return best
	}
	err := t.run(n.In[0], func(b *vector.Batch) (err error) {
		if b, err = s.withKeys(b); err != nil {
			return err
		}
		keys := keysOfRows(b)
		b = keep(b, rowsWhere(b.Rows, func(i int) bool { return worst == "" || keys[i] < worst }))
		if b.Rows > 0 {
			s.held, held = append(s.held, b.Compact()), held+b.Rows
		}
		if held >= max(2*n.Count, vector.BatchRows) {
			trim()
		}
		return nil
	})
	if err != nil {
		return err
	}
	return emitInSlices(trim(), withoutKeys(emit))
}
