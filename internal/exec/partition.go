package exec

import (
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/state"
	"github.com/gnista-io/gnista/internal/vector"
)

// WriteShuffle runs the input of n, and gives each slice of each partition its rows.
func (t *Task) WriteShuffle(n *physical.Shuffle, write func(partition int, b *vector.Batch) error) error {
	targets := n.Partitions * n.Slices(t.Pieces)
	out := newSplitter(expr.Types(n.Columns), targets, t.Memory, write)
	keysOf := t.keyer(n.Columns, n.Keys)
	turn := t.Functions.Partition
	err := t.Run(n.In[0], func(b *vector.Batch) error {
		if len(n.Keys) == 0 || targets == 1 {
			return out.add(b, func(int) int { turn++; return turn % targets })
		}
		if n.Encoded {
			keys := vector.Values[string](b.Columns[0])
			return out.add(b, func(row int) int { return state.PartitionOf(state.Hash(vector.Bytes(keys[row])), targets) })
		}
		keys, err := keysOf(b)
		if err != nil {
			return err
		}
		return out.add(b, func(row int) int { return state.PartitionOf(state.Hash(keys.At(row)), targets) })
	})
	if err != nil {
		return err
	}
	return out.flush()
}

func (t *Task) readShuffle(n *physical.Shuffle, emit Emit) error {
	for slice := range n.Slices(t.Pieces) {
		if err := t.Host.ReadShuffle(n, slice, emit); err != nil {
			return err
		}
	}
	return nil
}

// minBlockRows is how many rows a partition gathers before they are written.
const minBlockRows = vector.BatchRows / 4

// splitter deals rows out to partitions, and gathers them into batches of a useful size.
type splitter struct {
	columns []*types.Type
	write   func(partition int, b *vector.Batch) error
	limit   int

	pieces  []*vector.BatchBuilder // nil while empty
	bytes   int                    // of the input since all pieces were last written; a piece's strings keep their neighbours alive
	targets []int32
}

func newSplitter(columns []*types.Type, partitions, memory int, write func(int, *vector.Batch) error) *splitter {
	return &splitter{columns: columns, write: write, limit: memory / 4, pieces: make([]*vector.BatchBuilder, partitions)}
}

func (s *splitter) add(b *vector.Batch, partitionOf func(row int) int) error {
	s.targets = s.targets[:0]
	for row := range b.Rows {
		s.targets = append(s.targets, int32(partitionOf(row)))
	}
	starts, members := groupRows(s.targets, len(s.pieces))
	for p := range s.pieces {
		if err := s.addTo(p, b, members[starts[p]:starts[p+1]]); err != nil {
			return err
		}
	}
	if s.bytes += b.Size(); s.bytes > s.limit {
		return s.flush()
	}
	return nil
}

func (s *splitter) addTo(p int, b *vector.Batch, rows []int32) error {
	switch {
	case len(rows) == 0:
		return nil
	case s.pieces[p] == nil && len(rows) >= minBlockRows:
		return s.write(p, keep(b, rows))
	case s.pieces[p] == nil:
		s.pieces[p] = vector.NewBatchBuilder(s.columns, min(minBlockRows+len(rows), len(rows)*len(s.pieces)))
	}
	if s.pieces[p].AppendRows(b, rows); s.pieces[p].Rows < minBlockRows {
		return nil
	}
	return s.flushPartition(p)
}

func (s *splitter) flushPartition(p int) error {
	piece := s.pieces[p]
	if piece == nil {
		return nil
	}
	s.pieces[p] = nil
	return s.write(p, piece.Finish())
}

func (s *splitter) flush() error {
	s.bytes = 0
	for p := range s.pieces {
		if err := s.flushPartition(p); err != nil {
			return err
		}
	}
	return nil
}
