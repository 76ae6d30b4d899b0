package vector

import "unsafe"

const (
	minArenaChunk = 256
	maxArenaChunk = 64 << 10 // one kept string keeps its whole chunk alive
)

// Arena makes many strings with few allocations. Its memory is never reused. The zero Arena is ready.
type Arena struct{ chunk []byte }

// Copy returns text as a string.
func (a *Arena) Copy(text []byte) string {
	out := a.Alloc(len(text))
	copy(out, text)
	return Freeze(out)
}

// Alloc returns n zero bytes for the caller to fill and then Freeze.
func (a *Arena) Alloc(n int) []byte {
	if n > cap(a.chunk)-len(a.chunk) {
		if n > maxArenaChunk/4 {
			return make([]byte, n)
		}
		a.chunk = make([]byte, 0, min(max(4*cap(a.chunk), minArenaChunk, n), maxArenaChunk))
	}
	start := len(a.chunk)
	a.chunk = a.chunk[:start+n]
	return a.chunk[start : start+n : start+n]
}

// Freeze views text as a string. The bytes must not change while the string is in use.
func Freeze(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// Bytes views s as bytes, which must not be written.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
