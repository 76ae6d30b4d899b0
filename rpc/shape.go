package rpc

import (
	"errors"
	"fmt"
)

const (
	// maxDepth is deeper than any sensible message and far below what overflows a stack.
	maxDepth = 100
	// maxValues bounds what decoding allocates: one byte on the wire may become a whole struct.
	maxValues = 1 << 22
)

var errCutShort = errors.New("a length points past the end of the message")

// checkShape walks one MessagePack value without recursion or allocation. The decoder trusts
// lengths and recurses without a limit, so nothing reaches it that has not passed here.
func checkShape(b []byte) error {
	var outer [maxDepth]uint32 // the values still due at each enclosing level
	depth, due, total := 0, uint32(1), uint64(0)
	for {
		for due == 0 {
			if depth == 0 {
				if len(b) > 0 {
					return errors.New("bytes follow the message")
				}
				return nil
			}
			depth--
			due = outer[depth]
		}
		due--
		size, children, err := measure(b)
		if err != nil {
			return err
		}
		if size+children > uint64(len(b)) { // each child takes at least a byte
			return errCutShort
		}
		b = b[size:]
		if children == 0 {
			continue
		}
		if total += children; total > maxValues {
			return fmt.Errorf("it has more than %d values; send bulk as []byte or as a stream", maxValues)
		}
		if depth == maxDepth {
			return fmt.Errorf("it is nested more than %d deep", maxDepth)
		}
		outer[depth], due = due, uint32(children)
		depth++
	}
}

// measure returns the bytes that the value at the start of b takes itself, and how many values it holds.
func measure(b []byte) (size, children uint64, err error) {
	if len(b) == 0 {
		return 0, 0, errCutShort
	}
	code := uint64(b[0])
	switch {
	case code <= 0x7f, code >= 0xe0, code == 0xc0, code == 0xc2, code == 0xc3: // small int, nil, bool
		return 1, 0, nil
	case code <= 0x8f: // small map
		return 1, 2 * (code & 0xf), nil
	case code <= 0x9f: // small array
		return 1, code & 0xf, nil
	case code <= 0xbf: // small string
		return 1 + code&0x1f, 0, nil
	case code == 0xc1:
		return 0, 0, errors.New("0xc1 is not MessagePack")
	case code <= 0xc6: // bytes
		head, n, err := counted(b, 1<<(code-0xc4))
		return head + n, 0, err
	case code <= 0xc9: // extension
		head, n, err := counted(b, 1<<(code-0xc7))
		return head + 1 + n, 0, err
	case code <= 0xcb: // float
		return 1 + 4<<(code-0xca), 0, nil
	case code <= 0xd3: // int
		return 1 + 1<<((code-0xcc)%4), 0, nil
	case code <= 0xd8: // extension of fixed size
		return 2 + 1<<(code-0xd4), 0, nil
	case code <= 0xdb: // string
		head, n, err := counted(b, 1<<(code-0xd9))
		return head + n, 0, err
	case code <= 0xdd: // array
		return counted(b, 2<<(code-0xdc))
	default: // map
		head, n, err := counted(b, 2<<(code-0xde))
		return head, 2 * n, err
	}
}

// counted reads the count of width bytes that follows a code.
func counted(b []byte, width int) (head, n uint64, err error) {
	if len(b) <= width {
		return 0, 0, errCutShort
	}
	for _, digit := range b[1 : 1+width] {
		n = n<<8 | uint64(digit)
	}
	return uint64(1 + width), n, nil
}
