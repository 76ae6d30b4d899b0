package json

import "bytes"

// window is the bytes that matching looks at in one go. It stops where less than that is left.
const window = 32

// step is a part of a line: bytes that must be there, and then perhaps a value. match_amd64.s knows its layout.
type step struct {
	lead   [window]byte
	mask   uint32 // a bit for each byte of the lead
	length uint32
	value  valueKind
	_      uint32
}

type valueKind uint32

const (
	noValue     valueKind = iota
	quotedValue           // between quotes, which are part of the leads; it has no escapes
	bareValue             // a number or a word, shorter than a window
)

// span is where a value lies.
type span struct{ start, end uint32 }

// matchPortably takes the steps again and again, from the start of data, until they do not fit or spans is full.
// It fills one span for each step, and returns how many times all fitted. Unless ascii, text may be malformed UTF-8.
func matchPortably(data []byte, steps []step, spans []span) (rows int, ascii bool) {
	ascii = true
	for pos := 0; len(spans) > 0; spans = spans[len(steps):] {
		for i := range steps {
			s := &steps[i]
			if pos > len(data)-window || !bytes.HasPrefix(data[pos:], s.lead[:s.length]) {
				return rows, ascii
			}
			start := pos + int(s.length)
			switch pos = start; s.value {
			case quotedValue:
				for pos = plainUntil(data, pos); pos < len(data) && data[pos] >= 0x80; pos = plainUntil(data, pos+1) {
					ascii = false
				}
				if pos-(pos-start)%window > len(data)-window {
					return rows, ascii
				}
			case bareValue:
				if start > len(data)-window {
					return rows, ascii
				}
				for ; int8(data[pos]) > ' ' && data[pos] != ',' && data[pos]|0x20 != '}'; pos++ {
					if pos == start+window-1 {
						return rows, ascii
					}
				}
			}
			spans[i] = span{uint32(start), uint32(pos)}
		}
		rows++
	}
	return rows, ascii
}
