package blockmanager

import (
	"errors"
	"io"
)

var (
	errSpillSealed = errors.New("a spill file cannot be written once it is read")
	errSpillClosed = errors.New("the spill file is closed")
)

// Spill is an operator's temporary file: a sequence of blocks that is written and then read back.
// It belongs to one goroutine.
type Spill struct {
	reader
	next    int
	reading bool
	err     error
}

// NewSpill returns an empty spill file. The caller must Close it.
func (m *Manager) NewSpill() *Spill { return &Spill{reader: reader{g: &group{m: m}}} }

// Write appends a block's encoding. It keeps no reference to b.
func (s *Spill) Write(b Block) error {
	if s.reading {
		return errSpillSealed
	}
	if s.err == nil {
		s.err = s.g.write(0, b)
	}
	return s.err
}

// Next ends the writing and returns the next block, or io.EOF after the last.
func (s *Spill) Next() (Bytes, error) {
	if !s.reading && s.err == nil {
		s.reading, s.err = true, s.g.seal()
	}
	if s.err != nil {
		return nil, s.err
	}
	if s.next == len(s.g.entries) {
		return nil, io.EOF
	}
	b, err := s.read(s.g.entries[s.next])
	if err != nil {
		return nil, err
	}
	s.next++
	return b.(Bytes), nil
}

// Rewind makes Next start again at the first block.
func (s *Spill) Rewind() { s.next = 0 }

// Close removes the file.
func (s *Spill) Close() {
	if !errors.Is(s.err, errSpillClosed) {
		s.err = errSpillClosed
		s.close()
		s.g.free()
	}
}
