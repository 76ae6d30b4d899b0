package state

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io/fs"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gnista-io/gnista/internal/storage"
)

// maxResidentRun keeps the oldest and largest runs, which are read least, from taking the whole budget.
const maxResidentRun = 16 << 20

// partition is what an executor keeps of some key groups of one store.
type partition struct {
	Spec
	free *atomic.Int64
	turn chan struct{} // held by the one open attempt, which alone touches background

	background *backgroundMerge
	lastBatch  int64 // under the provider's lock

	mu    sync.Mutex
	files map[string]*runFile
}

func (p *partition) unlock() { <-p.turn }

// advance returns the layers of parent, with a finished background merge in place of its inputs.
func (p *partition) advance(ctx context.Context, parent Version, newFileName func() string) ([]*layer, error) {
	layers, err := p.layersOf(ctx, parent)
	if err != nil {
		return nil, err
	}
	if p.background != nil && !slices.Contains(parent.Merging, p.background.file) {
		p.abandonMerge() // no commit has promised to spare its file
	}
	if p.background == nil {
		p.startMerge(layers, parent.floor(), newFileName)
	}
	layers, err = p.adoptMerge(ctx, layers, parent.floor())
	if err != nil {
		return nil, err
	}
	p.keepOnly(slices.Concat(layers, p.mergeInputs()))
	return layers, nil
}

func (p *partition) layersOf(ctx context.Context, v Version) (layers []*layer, err error) {
	for _, run := range v.Runs {
		file, err := p.open(ctx, run.File)
		if err != nil {
			return nil, err
		}
		layers = append(layers, &layer{Run: run, runFile: file, floor: v.floor()})
	}
	return layers, nil
}

func (p *partition) open(ctx context.Context, name string) (*runFile, error) {
	p.mu.Lock()
	f := p.files[name]
	p.mu.Unlock()
	if f != nil {
		return f, nil
	}
	f, err := openRun(ctx, p.FS, storage.Join(p.Dir, name))
	if err != nil {
		return nil, err
	}
	if size := f.file.Size(); p.reserve(size) {
		if err := f.load(); err != nil {
			p.free.Add(size)
			return nil, err
		}
	}
	p.keep(name, f)
	return f, nil
}

func openRun(ctx context.Context, files storage.FS, path string) (f *runFile, err error) {
	f = &runFile{path: path}
	if f.file, err = files.Open(context.WithoutCancel(ctx), path); errors.Is(err, fs.ErrNotExist) {
		return nil, f.damaged("it is missing")
	} else if err != nil {
		return nil, err
	}
	if err := f.readIndex(uint64(f.file.Size())); err != nil {
		return nil, errors.Join(err, f.file.Close())
	}
	return f, nil
}

// load moves the whole file into memory, and closes it.
func (f *runFile) load() (err error) {
	f.data, err = f.read(0, uint64(f.file.Size()))
	err = errors.Join(err, f.file.Close())
	if f.file = nil; err != nil {
		return err
	}
	return f.verify()
}

// Verify reads a whole state file, and returns ErrDamaged if it is not as it was written.
func Verify(ctx context.Context, files storage.FS, path string) error {
	f, err := openRun(ctx, files, path)
	if err != nil {
		return err
	}
	return errors.Join(f.verify(), f.file.Close())
}

func (p *partition) reserve(size int64) bool {
	if size > maxResidentRun {
		return false
	}
	if p.free.Add(-size) < 0 {
		p.free.Add(size)
		return false
	}
	return true
}

func (p *partition) keep(name string, f *runFile) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.files[name] = f
}

// keepOnly closes every file but those of layers and the one being merged.
func (p *partition) keepOnly(layers []*layer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for name, f := range p.files {
		if slices.Contains(p.merging(), name) || slices.ContainsFunc(layers, func(l *layer) bool { return l.runFile == f }) {
			continue
		}
		if f.file != nil {
			_ = f.file.Close() // it was only read
		}
		p.free.Add(int64(len(f.data)))
		delete(p.files, name)
	}
}

// merge writes the entries of layers that expire after floor as one layer. With nothing older, deletions can go too.
func (p *partition) merge(ctx context.Context, name string, layers []*layer, floor int64, oldest bool) (*layer, error) {
	entries := int64(0)
	for _, l := range layers {
		entries += l.Entries
	}
	return p.build(ctx, name, entries, totalBytes(layers), func(visit func(*Entry) error) error {
		return newMerger(layers).all(func(e *Entry) error {
			if e.Expiry <= floor || e.deleted && oldest {
				return nil
			}
			return visit(e)
		})
	})
}

// build makes a layer of at most so many entries and about so many bytes: in a file, or without a name in memory.
func (p *partition) build(ctx context.Context, name string, entries, size int64, source func(func(*Entry) error) error) (*layer, error) {
	out := &runOutput{ctx: ctx, files: p.FS, resident: name == "" || size <= min(maxResidentRun, p.free.Load())}
	if name != "" {
		out.path = storage.Join(p.Dir, name)
	}
	defer out.abort()
	if out.resident {
		out.memory.Grow(int(size))
	}
	w := newRunWriter(out, p.Groups, entries, p.IndexExpiry)
	if err := source(w.add); err != nil {
		return nil, err
	}
	built := &layer{runFile: &runFile{path: out.path}, floor: math.MinInt64}
	if w.run.Entries == 0 {
		return built, nil
	}
	if err := errors.Join(w.finish(), ctx.Err()); err != nil {
		return nil, err
	}
	built.Run, built.index = w.run, w.index
	built.File = name
	if name == "" {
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
	} else if built.file, err = p.FS.Open(context.WithoutCancel(ctx), out.path); err != nil {
		return nil, err
	}
	p.keep(name, built.runFile)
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

func totalBytes(layers []*layer) (total int64) {
	for _, l := range layers {
		total += l.Bytes
	}
	return total
}
