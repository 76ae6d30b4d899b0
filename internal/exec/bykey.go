package exec

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/state"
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

// keyedInput is rows that an operator needs by key.
type keyedInput struct {
	from plan.Node
	keys keyer
	// reduce, unless nil, sees the rows first, and gives on those that are still to be gathered.
	reduce func(rows stream, rest Emit) error
	// passing is for an input that is only pushed through, so that it need not fit memory. It must come last.
	passing bool
}

// byKey calls work at least once, with the inputs cut into pieces that fit memory. All rows of a key, from every input, come
// in one call and in their order. From sliced shuffles the pieces come by rising hash, so that a state store reads each of its
// runs once, and writes a single one.
func (t *Task) byKey(work func(pieces []stream) error, inputs ...keyedInput) error {
	rows := make([]stream, len(inputs))
	var shuffles []*physical.Shuffle
	for i, in := range inputs {
		if n, ok := in.from.(*physical.Shuffle); ok && n.Sliced {
			shuffles = append(shuffles, n)
		}
		rows[i] = in.reduced(t.input(in.from))
	}
	if len(shuffles) < len(inputs) { // the keys may share the top of the hash that an earlier shuffle has used
		place := func(key []byte) int { return int(xxh3.HashSeed(key, 1) % spillPieces) }
		return (&gatherer{task: t, inputs: inputs, work: work, place: place}).run(rows)
	}
	count := shuffles[0].Slices(t.Pieces)
	for slice := range count {
		for i, n := range shuffles {
			read := func(emit Emit) error { return t.Host.ReadShuffle(n, slice, emit) }
			rows[i] = inputs[i].reduced(func(emit Emit) error { return t.measure(n, emit, read) })
		}
		groups := state.GroupsOf(t.Functions.Partition*count+slice, shuffles[0].Partitions*count)
		if err := (&gatherer{task: t, inputs: inputs, work: work, place: groups.Placer(spillPieces)}).run(rows); err != nil {
			return err
		}
	}
	return nil
}

func (in keyedInput) reduced(rows stream) stream {
	if in.reduce == nil {
		return rows
	}
	return func(emit Emit) error { return in.reduce(rows, emit) }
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
	work   func(pieces []stream) error

	held        [][]*vector.Batch // by input
	bytes       int
	files       [][spillFanOut]spillFile
	splitters   []*splitter
	ones, zeros int // the bits that are set, and those that are clear, in the place of any spilled row
}

func (g *gatherer) run(rows []stream) error {
	g.held = make([][]*vector.Batch, len(rows))
	defer g.close()
	pieces := slices.Clone(rows)
	for i, in := range g.inputs {
		if in.passing && g.files == nil {
			continue
		}
		if err := rows[i](func(b *vector.Batch) error { return g.add(i, b) }); err != nil {
			return err
		}
		pieces[i] = drain(&g.held[i])
	}
	if g.files == nil {
		return g.work(pieces)
	}
	return g.workThroughFiles()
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
		columns := expr.Types(in.from.Output())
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
	return g.splitters[input].add(b, func(row int) int {
		place := g.place(keys.At(row))
		g.ones, g.zeros = g.ones|place, g.zeros|^place
		return place >> shift % spillFanOut
	})
}

func (g *gatherer) workThroughFiles() error {
	for _, s := range g.splitters {
		if err := s.flush(); err != nil {
			return err
		}
	}
	used := rowsWhere(spillFanOut, func(p int) bool {
		return slices.ContainsFunc(g.files, func(files [spillFanOut]spillFile) bool { return files[p].file != nil })
	})
	depth := g.depth + 1
	if g.ones&g.zeros == 0 { // all rows have one place, so no further cut can part them
		depth = maxSpillDepth
	}
	for _, p := range used {
		pieces := make([]stream, len(g.inputs))
		for i := range pieces {
			pieces[i] = g.files[i][p].each
		}
		deeper := gatherer{task: g.task, inputs: g.inputs, work: g.work, place: g.place, depth: depth}
		if err := deeper.run(pieces); err != nil {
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
