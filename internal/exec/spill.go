package exec

import (
	"errors"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

const (
	spillBits   = 4
	spillFanOut = 1 << spillBits
	// maxSpillDepth gives 4,096 pieces. What is still too large then is one key's rows, which no hash can part.
	maxSpillDepth = 3
	spillPieces   = 1 << (spillBits * maxSpillDepth)
	// rowOverhead is about what an operator's hash table and work lists add to each row that it holds.
	rowOverhead = 48
)

// spillFile holds batches on disk. The zero file, given its task and columns, is empty.
type spillFile struct {
	task    *Task
	columns []*types.Type
	file    Spill
}

func (f *spillFile) write(b *vector.Batch) error {
	if f.file == nil {
		f.file = f.task.Host.NewSpill()
	}
	return f.file.Write(b)
}

// next returns nil at the end.
func (f *spillFile) next() (*vector.Batch, error) {
	if f.file == nil {
		return nil, nil
	}
	data, err := f.file.Next()
	if errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	b, _, err := vector.DecodeBatch(f.columns, data)
	return b, errors.Join(err, f.task.Ctx.Err())
}

func (f *spillFile) each(emit Emit) error {
	for {
		b, err := f.next()
		if b == nil || err != nil {
			return err
		}
		if err := emit(b); err != nil {
			return err
		}
	}
}

func (f *spillFile) close() {
	if f.file != nil {
		f.file.Close()
		f.file = nil
	}
}

// keyedInput is rows that an operator needs by key.
type keyedInput struct {
	rows    stream
	columns []expr.Column
	keys    keyer
	// passing is for an input that is only pushed through, so that it need not fit memory. It must come last.
	passing bool
}

// byKey calls work with the inputs cut into pieces that fit memory. All rows of a key, from every input, come
// in one call and in their order. If all fits there is exactly one call. With a store, the pieces come in its order.
func (t *Task) byKey(store *rowStore, work func(pieces []stream) error, inputs ...keyedInput) error {
	place := func(key []byte) int { return int(xxh3.HashSeed(key, 1) % spillPieces) } // not the hash that the shuffle has used
	if store != nil {
		place = store.Placer(spillPieces)
	}
	return t.byKeyAtDepth(0, place, work, inputs)
}

func (t *Task) byKeyAtDepth(depth int, place func(key []byte) int, work func([]stream) error, inputs []keyedInput) error {
	g := &gatherer{task: t, depth: depth, place: place, inputs: inputs, held: make([][]*vector.Batch, len(inputs))}
	defer g.close()
	pieces := make([]stream, len(inputs))
	for i, in := range inputs {
		if in.passing && g.files == nil {
			pieces[i] = in.rows
			continue
		}
		if err := in.rows(func(b *vector.Batch) error { return g.add(i, b) }); err != nil {
			return err
		}
		pieces[i] = drain(&g.held[i])
	}
	if g.files == nil {
		return work(pieces)
	}
	return g.workThroughFiles(work)
}

// drain lets go of each batch as it is emitted.
func drain(batches *[]*vector.Batch) stream {
	return func(emit Emit) error {
		for i, b := range *batches {
			(*batches)[i] = nil
			if err := emit(b); err != nil {
				return err
			}
		}
		return nil
	}
}

// gatherer holds rows in memory until they are too many, and from then on in files by the hash of their key.
type gatherer struct {
	task   *Task
	depth  int
	place  func(key []byte) int // in one of spillPieces
	inputs []keyedInput

	held      [][]*vector.Batch // by input
	bytes     int
	files     [][spillFanOut]spillFile
	splitters []*splitter
}

func (g *gatherer) add(input int, b *vector.Batch) error {
	if g.files != nil {
		return g.spill(input, b)
	}
	g.held[input] = append(g.held[input], b)
	if g.bytes += b.Size() + rowOverhead*b.Rows; g.bytes <= g.task.Memory || g.depth == maxSpillDepth {
		return nil
	}
	g.files = make([][spillFanOut]spillFile, len(g.inputs))
	for i, in := range g.inputs {
		columns := expr.Types(in.columns)
		for p := range g.files[i] {
			g.files[i][p] = spillFile{task: g.task, columns: columns}
		}
		g.splitters = append(g.splitters, newSplitter(columns, spillFanOut, g.task.Memory, func(p int, b *vector.Batch) error {
			return g.files[i][p].write(b)
		}))
		if err := drain(&g.held[i])(func(b *vector.Batch) error { return g.spill(i, b) }); err != nil {
			return err
		}
	}
	return nil
}

func (g *gatherer) spill(input int, b *vector.Batch) error {
	keys, err := g.inputs[input].keys(b)
	if err != nil {
		return err
	}
	shift := spillBits * (maxSpillDepth - 1 - g.depth)
	return g.splitters[input].add(b, func(row int) int { return g.place(keys.At(row)) >> shift % spillFanOut })
}

func (g *gatherer) workThroughFiles(work func([]stream) error) error {
	for _, s := range g.splitters {
		if err := s.flush(); err != nil {
			return err
		}
	}
	used := rowsWhere(spillFanOut, func(p int) bool {
		return slices.ContainsFunc(g.files, func(files [spillFanOut]spillFile) bool { return files[p].file != nil })
	})
	depth := g.depth + 1
	if len(used) == 1 { // so it is one key
		depth = maxSpillDepth
	}
	for _, p := range used {
		pieces := slices.Clone(g.inputs)
		for i := range pieces {
			pieces[i].rows = g.files[i][p].each
		}
		if err := g.task.byKeyAtDepth(depth, g.place, work, pieces); err != nil {
			return err
		}
		for i := range pieces {
			g.files[i][p].close()
		}
	}
	return nil
}

func (g *gatherer) close() {
	for i := range g.files {
		for p := range g.files[i] {
			g.files[i][p].close()
		}
	}
}

// collect joins all rows of a stream into one batch.
func collect(rows stream, columns []expr.Column) (*vector.Batch, error) {
	var parts []*vector.Batch
	err := rows(func(b *vector.Batch) error {
		parts = append(parts, b)
		return nil
	})
	return vector.ConcatBatches(expr.Types(columns), parts), err
}
