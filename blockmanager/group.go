package blockmanager

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"
	"os"
	"slices"
)

const (
	// entryBytes is charged for each block besides its size, so that tiny ones cannot evade the budget.
	entryBytes      = 64
	fileBufferBytes = 64 << 10
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A group is blocks that are written together, sealed, and later freed together. Those that are not
// in memory share one file. Once sealed it may be read concurrently.
type group struct {
	m       *Manager
	entries []entry // sorted by partition once sealed
	memory  int64
	disk    int64
	path    string

	file    *os.File // open until sealed
	out     *bufio.Writer
	scratch []byte
}

type entry struct {
	partition int
	block     Block // nil if on disk
	offset    int64
	size      int
	check     uint64 // the nonce if encrypted, else the checksum
}

func cost(b Block) int64 { return int64(b.Size()) + entryBytes }

// add keeps b in memory if the budget allows, and else writes it.
func (g *group) add(partition int, b Block) error {
	if !g.m.reserve(cost(b)) {
		return g.write(partition, b)
	}
	g.keep(partition, b)
	return nil
}

func (g *group) keep(partition int, b Block) {
	g.memory += cost(b)
	g.entries = append(g.entries, entry{partition: partition, block: b})
}

func (g *group) write(partition int, b Block) error {
	if g.file == nil {
		dir, err := g.m.Dir()
		if err == nil {
			g.file, err = os.CreateTemp(dir, "blocks-")
		}
		if err != nil {
			return g.m.diskError(err)
		}
		g.path, g.out = g.file.Name(), bufio.NewWriterSize(g.file, fileBufferBytes)
	}
	e := entry{partition: partition, offset: g.disk}
	data := Encode(b, &g.scratch)
	if g.m.aead == nil {
		e.check = uint64(crc32.Checksum(data, castagnoli))
	} else {
		e.check = g.m.serial.Add(1)
		g.scratch = g.m.aead.Seal(g.scratch[:0], nonce(e.check), data, nil)
		data = g.scratch
	}
	if _, err := g.out.Write(data); err != nil {
		return g.m.diskError(err)
	}
	e.size = len(data)
	g.entries = append(g.entries, e)
	g.disk += int64(e.size)
	g.m.disk.Add(int64(e.size))
	return nil
}

func nonce(serial uint64) []byte { return binary.BigEndian.AppendUint64(make([]byte, 4, 12), serial) }

func (m *Manager) diskError(err error) error {
	return fmt.Errorf("spill blocks to %s: %w; make room there, or set spark.local.dir", m.scratch.path, err)
}

func (g *group) seal() error {
	slices.SortStableFunc(g.entries, func(a, b entry) int { return cmp.Compare(a.partition, b.partition) })
	if g.file == nil {
		return nil
	}
	err := errors.Join(g.out.Flush(), g.file.Close())
	g.file, g.out, g.scratch = nil, nil, nil
	if err != nil {
		return g.m.diskError(err)
	}
	return nil
}

// free gives back the group's memory and file. It is called once; readers may still be at work.
func (g *group) free() {
	if g.file != nil {
		g.file.Close()
	}
	if g.path != "" {
		os.Remove(g.path)
	}
	g.m.memory.Add(-g.memory)
	g.m.disk.Add(-g.disk)
}

// blocks yields a partition's blocks in the order of their writing, and stops after an error.
func (g *group) blocks(partition int) iter.Seq2[Block, error] {
	return func(yield func(Block, error) bool) {
		r := reader{g: g}
		defer r.close()
		first, _ := slices.BinarySearchFunc(g.entries, partition, func(e entry, p int) int { return cmp.Compare(e.partition, p) })
		for _, e := range g.entries[first:] {
			if e.partition != partition {
				return
			}
			if b, err := r.read(e); !yield(b, err) || err != nil {
				return
			}
		}
	}
}

// A reader opens a group's file when it first needs it.
type reader struct {
	g    *group
	file *os.File
}

func (r *reader) read(e entry) (_ Block, err error) {
	if e.block != nil {
		return e.block, nil
	}
	if r.file == nil {
		if r.file, err = os.Open(r.g.path); err != nil {
			return nil, fmt.Errorf("read a spilled block: %w", err)
		}
	}
	data := make([]byte, e.size)
	_, err = r.file.ReadAt(data, e.offset)
	switch aead := r.g.m.aead; {
	case err != nil:
	case aead != nil:
		data, err = aead.Open(data[:0], nonce(e.check), data, nil)
	case uint64(crc32.Checksum(data, castagnoli)) != e.check:
		err = errors.New("its checksum is wrong")
	}
	if err != nil {
		return nil, fmt.Errorf("the block at byte %d of %s is damaged: %w", e.offset, r.g.path, err)
	}
	return Bytes(data), nil
}

func (r *reader) close() {
	if r.file != nil {
		r.file.Close()
	}
}
