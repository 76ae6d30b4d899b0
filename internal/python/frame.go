package python

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// A frame is a count of parts, their sizes, and their bytes; numbers are 32 bits, little-endian. The first
// part is JSON, and the others are pickles or Arrow streams. Both ends come from one binary, so there is no version.
const (
	maxFrameParts = 1 << 12 // a request has a part for each state variable
	maxPartBytes  = 1<<31 - 1
	// readStep is the most that is allocated for bytes that have not yet come.
	readStep = 16 << 20
)

var errBadFrame = errors.New("it sent something that is not a reply")

// fields is the JSON part of a request.
type fields = map[string]any

// reply is a frame from a worker. Any number with Rows come before the last.
type reply struct {
	Rows      bool
	Condition string // with Error
	Error     string
	Warning   string
	Finished  bool // the function wants no more input
	Variables []declaredVariable

	parts [][]byte
}

func writeFrame(w *bufio.Writer, header fields, parts [][]byte) error {
	text, err := json.Marshal(header)
	if err != nil {
		return err
	}
	parts = append([][]byte{text}, parts...)
	sizes := binary.LittleEndian.AppendUint32(nil, uint32(len(parts)))
	for _, part := range parts {
		if len(part) > maxPartBytes {
			return fmt.Errorf("%d bytes are more than one request can carry", len(part))
		}
		sizes = binary.LittleEndian.AppendUint32(sizes, uint32(len(part)))
	}
	for _, part := range append([][]byte{sizes}, parts...) {
		_, _ = w.Write(part) // Flush repeats the error
	}
	return w.Flush()
}

func readFrame(r io.Reader) (*reply, error) {
	var count uint32
	if err := binary.Read(r, binary.LittleEndian, &count); err != nil {
		return nil, err
	}
	if count == 0 || count > maxFrameParts {
		return nil, errBadFrame
	}
	sizes, parts := make([]uint32, count), make([][]byte, count)
	if err := binary.Read(r, binary.LittleEndian, sizes); err != nil {
		return nil, err
	}
	for i, size := range sizes {
		if size > maxPartBytes {
			return nil, errBadFrame
		}
		for have := 0; have < int(size); have = len(parts[i]) {
			parts[i] = append(parts[i], make([]byte, min(int(size)-have, readStep))...)
			if _, err := io.ReadFull(r, parts[i][have:]); err != nil {
				return nil, err
			}
		}
	}
	out := &reply{parts: parts[1:]}
	if json.Unmarshal(parts[0], out) != nil {
		return nil, errBadFrame
	}
	return out, nil
}
