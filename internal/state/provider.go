package state

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/gnista-io/gnista/internal/storage"
)

// maxIdleBatches is how long an executor keeps key groups whose tasks have moved elsewhere.
const maxIdleBatches = 10

// Provider holds an executor's open stores between batches. It is safe for concurrent use.
type Provider struct {
	free atomic.Int64 // bytes of runs that may still be kept in memory

	mu         sync.Mutex
	partitions map[partitionKey]*partition
}

type partitionKey struct {
	owner  int64
	dir    string
	groups Groups
}

// Spec says which store a task opens.
type Spec struct {
	Owner  int64 // the running query, for Release
	FS     storage.FS
	Dir    string
	Groups Groups
	// IndexExpiry lets Expired find entries without reading the rest.
	IndexExpiry bool
	// Timers has each version tell its NextExpiry. It needs IndexExpiry.
	Timers bool
}

// NewProvider returns a provider that keeps at most budget bytes of runs in memory, and reads the rest from their files.
func NewProvider(budget int64) *Provider {
	p := &Provider{partitions: map[partitionKey]*partition{}}
	p.free.Store(budget)
	return p
}

// Open starts an attempt on top of a committed version, narrowed to the spec's groups.
// It waits while another attempt has the same store open here.
func (p *Provider) Open(ctx context.Context, spec Spec, parent Version, attempt Attempt) (*Store, error) {
	part, err := p.lock(ctx, spec, attempt.Batch)
	if err != nil {
		return nil, err
	}
	s := &Store{ctx: ctx, partition: part, attempt: attempt, floor: parent.floor()}
	if s.stored, err = part.advance(ctx, parent, s.newFileName); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (p *Provider) lock(ctx context.Context, spec Spec, batch int64) (*partition, error) {
	p.release(func(other *partition) bool {
		return other.Owner == spec.Owner && other.lastBatch < batch-maxIdleBatches
	})
	key := partitionKey{spec.Owner, spec.Dir, spec.Groups}
	p.mu.Lock()
	part := p.partitions[key]
	if part == nil {
		part = &partition{Spec: spec, free: &p.free, turn: make(chan struct{}, 1), files: map[string]*runFile{}}
		p.partitions[key] = part
	}
	part.lastBatch = batch
	p.mu.Unlock()
	select {
	case part.turn <- struct{}{}:
		return part, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Release frees the stores that are no longer wanted here. It waits for their open attempts.
func (p *Provider) Release(unwanted func(Spec) bool) {
	p.release(func(part *partition) bool { return unwanted(part.Spec) })
}

func (p *Provider) release(unwanted func(*partition) bool) {
	var released []*partition
	p.mu.Lock()
	for key, part := range p.partitions {
		if unwanted(part) {
			released = append(released, part)
			delete(p.partitions, key)
		}
	}
	p.mu.Unlock()
	for _, part := range released {
		part.turn <- struct{}{}
		part.abandonMerge()
		part.keepOnly(nil)
		part.unlock()
	}
}

// Read visits every entry of a committed version, and writes nothing.
func Read(ctx context.Context, files storage.FS, dir string, v Version, visit func(*Entry) error) error {
	part := &partition{Spec: Spec{FS: files, Dir: dir}, free: new(atomic.Int64), files: map[string]*runFile{}}
	defer part.keepOnly(nil)
	layers, err := part.layersOf(ctx, v)
	if err != nil {
		return err
	}
	return (&Store{stored: layers}).All(visit)
}
