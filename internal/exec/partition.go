package exec

import (
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/state"
	"github.com/gnista-io/gnista/internal/vector"
)

// WriteShuffle runs the input of n, and gives each partition its rows.
func (t *Task) WriteShuffle(n *physical.Shuffle, write func(partition int, b *vector.Batch) error) error {
	out := newSplitter(expr.Types(n.Columns), n.Partitions, t.Memory, write)
	keysOf := t.keyer(n.Columns, n.Keys)
	turn := t.Functions.Partition
	err := t.Run(n.In[0], func(b *vector.Batch) error {
		if len(n.Keys) == 0 || n.Partitions == 1 {
			return out.add(b, func(int) int { turn++; return turn % n.Partitions })
		}
		if n.Encoded {
			keys := vector.Values[string](b.Columns[0])
			return out.add(b, func(row int) int { return state.PartitionOf(state.Hash(vector.Bytes(keys[row])), n.Partitions) })
		}
		keys, err := keysOf(b)
		if err != nil {
			return err
		}
		return out.add(b, func(row int) int { return state.PartitionOf(state.Hash(keys.At(row)), n.Partitions) })
	})
	if err != nil {
		return err
	}
	return out.flush()
}

// splitter deals rows out to partitions, and gathers them into batches of a useful size.
type splitter struct {
	columns []*types.Type
	write   func(partition int, b *vector.Batch) error
	limit   int

	pieces  [][]*vector.Batch
	rows    []int
	bytes   int // of the input since all pieces were last written; a piece's strings keep their neighbours alive
	targets []int32
}

func newSplitter(columns []*types.Type, partitions, memory int, write func(int, *vector.Batch) error) *splitter {
	return &splitter{columns: columns, write: write, limit: memory / 4, pieces: make([][]*vector.Batch, partitions), rows: make([]int, partitions)}
}

func (s *splitter) add(b *vector.Batch, partitionOf func(row int) int) error {
	s.targets = s.targets[:0]
	for row := range b.Rows {
		s.targets = append(s.targets, int32(partitionOf(row)))
	}
	starts, members := groupRows(s.targets, len(s.pieces))
	for p := range s.pieces {
		if rows := members[starts[p]:starts[p+1]]; len(rows) > 0 {
			s.pieces[p], s.rows[p] = append(s.pieces[p], keep(b, rows)), s.rows[p]+len(rows)
		}
		if s.rows[p] >= vector.BatchRows/4 {
			if err := s.flushPartition(p); err != nil {
				return err
			}
		}
	}
	if s.bytes += b.Size(); s.bytes > s.limit {
		return s.flush()
	}
	return nil
}

func (s *splitter) flushPartition(p int) error {
	if s.rows[p] == 0 {
		return nil
	}
	b := vector.ConcatBatches(s.columns, s.pieces[p])
	s.pieces[p], s.rows[p] = nil, 0
	return s.write(p, b)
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
