// Package blockmanager holds the shuffle, broadcast, cached and spilled blocks of one process: in
// memory up to a budget, and past it in files of a scratch folder, encrypted if asked.
//
// Invariant: a block reads back as it was written, or the read fails. Every block on disk is
// checked against a checksum or an AES-GCM tag. The files have no meaning without the index and
// key in memory, so they never outlive the process and have no format to keep.
//
// The package serves Gnista's own executors. Programs that run jobs have no need of it.
package blockmanager

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
)

// Block is an immutable piece of data. From memory a reader gets the very value that was stored;
// from disk it gets Bytes, which it may keep.
type Block interface {
	// Size is about the memory that the block holds on to.
	Size() int
	// AppendTo appends the block's encoding.
	AppendTo([]byte) []byte
}

// Bytes is a block that is its own encoding.
type Bytes []byte

// Size returns len(b).
func (b Bytes) Size() int { return len(b) }

// AppendTo appends b to dst.
func (b Bytes) AppendTo(dst []byte) []byte { return append(dst, b...) }

// Encode returns a block's encoding: Bytes as they are, and any other block in *scratch.
func Encode(b Block, scratch *[]byte) []byte {
	if raw, ok := b.(Bytes); ok {
		return raw
	}
	*scratch = b.AppendTo((*scratch)[:0])
	return *scratch
}

// ErrNotFound is wrapped by the error for a block that was never stored or has been removed.
var ErrNotFound = errors.New("no such block")

// Options configures a Manager.
type Options struct {
	Dir         string // the scratch folder, from NewDirName; made when first needed
	MemoryBytes int64  // the budget for blocks in memory
	KeyBits     int    // 128, 192 or 256 to encrypt what goes to disk; 0 not to
}

// Manager stores blocks. It is safe for concurrent use.
type Manager struct {
	budget  int64
	aead    cipher.AEAD // nil without encryption; its key exists nowhere else
	serial  atomic.Uint64
	memory  atomic.Int64
	disk    atomic.Int64
	scratch scratch

	mu       sync.RWMutex
	named    map[string]*group
	shuffles map[int64]map[int64]*group // by job and attempt
}

// New returns a manager. It does not touch the disk.
func New(o Options) (*Manager, error) {
	m := &Manager{budget: o.MemoryBytes, named: map[string]*group{}, shuffles: map[int64]map[int64]*group{}}
	m.scratch.path = o.Dir
	if o.KeyBits == 0 {
		return m, nil
	}
	key := make([]byte, o.KeyBits/8)
	rand.Read(key)
	block, err := aes.NewCipher(key)
	if err == nil {
		m.aead, err = cipher.NewGCM(block)
	}
	return m, err
}

// Path returns where the scratch folder is or will be.
func (m *Manager) Path() string { return m.scratch.path }

// Dir makes the scratch folder, if it is not there yet, and returns it. Close removes all it holds.
func (m *Manager) Dir() (string, error) { return m.scratch.ensure() }

// Usage returns the bytes of the blocks in memory and on disk.
func (m *Manager) Usage() (memory, disk int64) { return m.memory.Load(), m.disk.Load() }

// Put caches a block under a name, in place of any other of that name.
func (m *Manager) Put(name string, b Block) error {
	g := &group{m: m}
	if err := errors.Join(g.add(0, b), g.seal()); err != nil {
		g.free()
		return err
	}
	m.replace(name, g)
	return nil
}

// Pin is Put that keeps the block in memory whatever the budget, and so cannot fail.
func (m *Manager) Pin(name string, b Block) {
	g := &group{m: m}
	m.memory.Add(cost(b))
	g.keep(0, b)
	m.replace(name, g)
}

// Get returns a cached block.
func (m *Manager) Get(name string) (b Block, err error) {
	m.mu.RLock()
	g := m.named[name]
	m.mu.RUnlock()
	if g == nil {
		return nil, fmt.Errorf("%w: %s", ErrNotFound, name)
	}
	for b, err = range g.blocks(0) {
		break
	}
	return b, err
}

// Remove frees a cached block, if there is one.
func (m *Manager) Remove(name string) { m.replace(name, nil) }

func (m *Manager) replace(name string, g *group) {
	m.mu.Lock()
	old := m.named[name]
	if m.named[name] = g; g == nil {
		delete(m.named, name)
	}
	m.mu.Unlock()
	if old != nil {
		old.free()
	}
}

// Close removes the scratch folder. Nothing can go to disk after it.
func (m *Manager) Close() error { return m.scratch.remove() }

// reserve takes n bytes of the budget, if they are left.
func (m *Manager) reserve(n int64) bool {
	if m.memory.Add(n) <= m.budget {
		return true
	}
	m.memory.Add(-n)
	return false
}
