package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"sort"

	"github.com/gnista-io/gnista/internal/storage"
)

// maxReadAhead is the most bytes that a cursor reads at once, when it finds itself reading block after block.
const maxReadAhead = 256 << 10

// runFile is an open run, wholly in memory or read from file as needed. It is safe for concurrent use.
type runFile struct {
	path  string
	index index
	data  []byte
	file  storage.File
}

func (f *runFile) damaged(what string) error {
	return fmt.Errorf("%w: %s: %s", ErrDamaged, f.path, what)
}

func (f *runFile) read(offset, length uint64) ([]byte, error) {
	if f.file == nil {
		return f.data[offset : offset+length], nil
	}
	data := make([]byte, length)
	if n, err := f.file.ReadAt(data, int64(offset)); n < len(data) {
		if errors.Is(err, io.EOF) {
			return nil, f.damaged("it is cut short")
		}
		return nil, err
	}
	return data, nil
}

func (f *runFile) readIndex(size uint64) error {
	if size < uint64(trailerBytes) {
		return f.damaged("it is empty or cut short")
	}
	size -= uint64(trailerBytes)
	trailer, err := f.read(size, uint64(trailerBytes))
	if err != nil {
		return err
	}
	length := binary.LittleEndian.Uint64(trailer)
	if string(trailer[8:]) != runMagic || length > size {
		return f.damaged("it does not end as a state file of this version does")
	}
	data, err := f.read(size-length, length)
	if err != nil {
		return err
	}
	if body, ok := stripChecksum(data); !ok || !f.index.parse(body, size-length) {
		return f.damaged("its index fails its checksum")
	}
	return nil
}

func (f *runFile) check(b block, data []byte) ([]byte, error) {
	body, ok := stripChecksum(data)
	if !ok {
		return nil, f.damaged(fmt.Sprintf("the block at byte %d fails its checksum", b.offset))
	}
	return body, nil
}

func (f *runFile) readBlock(b block) ([]byte, error) {
	data, err := f.read(b.offset, b.length)
	if err != nil {
		return nil, err
	}
	return f.check(b, data)
}

// verify checks every block.
func (f *runFile) verify() error {
	for _, blocks := range [][]block{f.index.entries, f.index.expiries} {
		for _, b := range blocks {
			if _, err := f.readBlock(b); err != nil {
				return err
			}
		}
	}
	return nil
}

// layer is a run as one version sees it: some of its key groups, and the entries that expire after floor.
type layer struct {
	Run
	*runFile
	floor int64
}

// mayExpire reports whether a block of expiries has any from the floor up to limit.
func (l *layer) mayExpire(b block, limit int64) bool {
	return b.last > orderedTime(l.floor) && b.first <= orderedTime(limit)
}

// mostExpired returns at most how many entries expire by limit.
func (l *layer) mostExpired(limit int64) (entries int64) {
	for _, b := range l.index.expiries {
		if l.mayExpire(b, limit) {
			entries += int64(b.length / 16)
		}
	}
	return entries
}

// appendExpired appends, as keys, the hashes of the entries that expire by limit.
func (l *layer) appendExpired(hashes []pair, limit int64) ([]pair, error) {
	after, until, owned := orderedTime(l.floor), orderedTime(limit), l.hashes()
	for _, b := range l.index.expiries {
		if !l.mayExpire(b, limit) {
			continue
		}
		data, err := l.readBlock(b)
		if err != nil {
			return nil, err
		}
		for ; len(data) >= 16; data = data[16:] {
			expiry, hash := binary.LittleEndian.Uint64(data), binary.LittleEndian.Uint64(data[8:])
			if expiry > after && expiry <= until && owned.has(hash) {
				hashes = append(hashes, pair{key: hash})
			}
		}
	}
	return hashes, nil
}

// firstExpiryAfter returns Never if there is none.
func (l *layer) firstExpiryAfter(floor int64) (int64, error) {
	after, first := orderedTime(floor), orderedTime(Never)
	for _, b := range l.index.expiries {
		if b.last <= after || b.first >= first {
			continue
		}
		data, err := l.readBlock(b)
		if err != nil {
			return 0, err
		}
		for ; len(data) >= 16; data = data[16:] {
			if expiry := binary.LittleEndian.Uint64(data); expiry > after {
				first = min(first, expiry)
			}
		}
	}
	return int64(orderedTime(int64(first))), nil
}

// hashes returns the range of the entries that count.
func (l *layer) hashes() span {
	blocks, owned := l.index.entries, l.Groups.hashes()
	if len(blocks) == 0 {
		return span{math.MaxUint64, 0}
	}
	return span{max(owned.first, blocks[0].first), min(owned.last, blocks[len(blocks)-1].last)}
}

// cursor moves forward through a layer.
type cursor struct {
	*layer
	owned span
	entry Entry
	valid bool // entry is the current one
	block int  // that holds it; -1 at the start
	rest  []byte

	buffer       []byte
	bufferOffset uint64
}

// seek moves to the first entry whose hash is at least hash, if it is not there yet.
func (c *cursor) seek(hash uint64) error {
	blocks := c.index.entries
	if c.block < 0 || c.block < len(blocks) && blocks[c.block].last < hash {
		ahead := blocks[c.block+1:]
		c.block += sort.Search(len(ahead), func(i int) bool { return ahead[i].last >= hash })
		c.rest = nil
		if err := c.next(); err != nil {
			return err
		}
	}
	for c.valid && c.entry.hash < hash {
		if err := c.next(); err != nil {
			return err
		}
	}
	return nil
}

func (c *cursor) next() (err error) {
	if len(c.rest) == 0 {
		if c.block++; c.block >= len(c.index.entries) {
			c.valid = false
			return nil
		}
		if c.rest, err = c.load(c.index.entries[c.block]); err != nil {
			return err
		}
	}
	if c.rest, c.valid = c.entry.parse(c.rest); !c.valid {
		return c.damaged("an entry is malformed")
	}
	return nil
}

// load never reuses a buffer, because entries that were given out point into it.
func (c *cursor) load(b block) (data []byte, err error) {
	if c.file == nil {
		return c.data[b.offset : b.offset+b.length-checksumBytes], nil // verified when it was loaded
	}
	if end := c.bufferOffset + uint64(len(c.buffer)); b.offset+b.length > end {
		length := b.length
		if b.offset <= end {
			length = max(length, min(2*uint64(len(c.buffer)), maxReadAhead, uint64(c.file.Size())-b.offset))
		}
		if c.buffer, err = c.read(b.offset, length); err != nil {
			return nil, err
		}
		c.bufferOffset = b.offset
	}
	return c.check(b, c.buffer[b.offset-c.bufferOffset:][:b.length])
}
