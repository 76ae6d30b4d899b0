package state

import (
	"context"
	"errors"
	"io/fs"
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

func totalBytes(layers []*layer) (total int64) {
	for _, l := range layers {
		total += l.Bytes
	}
	return total
}
