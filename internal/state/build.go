package state

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"math"

	"github.com/gnista-io/gnista/internal/storage"
)

// stretch is some entries in the order of a run.
type stretch struct {
	entries, bytes int64 // at most, and about
	hashes         span
	each           func(visit func(*Entry) error) error
}

// merge writes the entries of layers that expire after floor as one layer. With nothing older, deletions can go too.
func (p *partition) merge(ctx context.Context, name string, layers []*layer, floor int64, oldest bool) (*layer, error) {
	all := stretch{bytes: totalBytes(layers), hashes: span{math.MaxUint64, 0}}
	for _, l := range layers {
		hashes := l.hashes()
		all.entries, all.hashes = all.entries+l.Entries, span{min(all.hashes.first, hashes.first), max(all.hashes.last, hashes.last)}
	}
	all.each = func(visit func(*Entry) error) error {
		return newMerger(layers).all(func(e *Entry) error {
			if e.Expiry <= floor || e.deleted && oldest {
				return nil
			}
			return visit(e)
		})
	}
	return p.build(ctx, name, all)
}

// build makes a layer: in a file, or without a name in memory.
func (p *partition) build(ctx context.Context, name string, all stretch) (*layer, error) {
	b := p.begin(ctx, name, all)
	defer b.out.abort()
	if err := b.add(all); err != nil {
		return nil, err
	}
	return b.finish()
}

// builder is a run that is being written.
type builder struct {
	partition *partition
	name      string
	out       runOutput
	writer    *runWriter
}

// begin fits the run's filter to its first stretch, which it does not add.
func (p *partition) begin(ctx context.Context, name string, first stretch) *builder {
	b := &builder{partition: p, name: name, out: runOutput{ctx: ctx, files: p.FS, resident: true}}
	if name != "" {
		b.out.path = storage.Join(p.Dir, name)
	}
	hashes := p.Groups.hashes()
	if first.hashes.isSmallPartOf(hashes) {
		hashes = first.hashes
	}
	b.writer = newRunWriter(&b.out, p.Groups, newFilter(hashes, first.entries), p.IndexExpiry)
	return b
}

// isBefore reports whether a hash lies beyond all that has been added.
func (b *builder) isBefore(hash uint64) bool { return b.writer.last < hash }

// makeRoom reports whether more may be added: it must follow the rest, and be about as dense, so that one filter suits both.
func (b *builder) makeRoom(more stretch) bool {
	return b.isBefore(more.hashes.first) && b.writer.index.filter.extend(more.hashes.last, b.writer.run.Entries+more.entries)
}

func (b *builder) add(s stretch) error {
	if b.name != "" && b.writer.run.Bytes+s.bytes > min(maxResidentRun, b.partition.free.Load()) {
		b.out.resident, b.out.memory = false, bytes.Buffer{}
	}
	if b.out.resident {
		b.out.memory.Grow(int(s.bytes))
	}
	return s.each(b.writer.add)
}

func (b *builder) finish() (*layer, error) {
	p, out, w := b.partition, &b.out, b.writer
	built := &layer{runFile: &runFile{path: out.path}, floor: math.MinInt64}
	if w.run.Entries == 0 {
		return built, nil
	}
	if err := errors.Join(w.finish(), out.ctx.Err()); err != nil {
		return nil, err
	}
	built.Run, built.index = w.run, w.index
	if built.File = b.name; b.name == "" {
		built.data = out.memory.Bytes()
		return built, nil
	}
	err := out.close()
	if err != nil {
		return nil, err
	}
	if out.resident && p.reserve(built.Bytes) {
		if built.data = out.memory.Bytes(); cap(built.data) > len(built.data)+len(built.data)/8 {
			built.data = bytes.Clone(built.data)
		}
	} else if built.file, err = p.FS.Open(context.WithoutCancel(out.ctx), out.path); err != nil {
		return nil, err
	}
	p.keep(b.name, built.runFile)
	return built, nil
}

// runOutput sends a run to memory, to a file that is created at the first byte, or to both.
type runOutput struct {
	ctx      context.Context
	files    storage.FS
	path     string
	resident bool

	memory   bytes.Buffer
	file     storage.Writer
	buffered *bufio.Writer
}

func (o *runOutput) Write(data []byte) (n int, err error) {
	if o.resident {
		o.memory.Write(data)
	}
	if err := o.ctx.Err(); err != nil || o.path == "" {
		return len(data), err
	}
	if o.buffered == nil {
		file, err := o.files.Create(o.ctx, o.path)
		if err != nil {
			return 0, err
		}
		o.file, o.buffered = file, bufio.NewWriterSize(file, 16*blockBytes)
	}
	return o.buffered.Write(data)
}

func (o *runOutput) close() error {
	if err := o.buffered.Flush(); err != nil {
		return err
	}
	return o.file.Close()
}

func (o *runOutput) abort() {
	if o.file != nil {
		o.file.Abort()
	}
}
