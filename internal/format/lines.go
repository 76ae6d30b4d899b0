package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

const (
	// MaxRecordBytes bounds a line, and a file that is read whole, as each is held in memory.
	MaxRecordBytes = 1 << 30
	// readBytes is small enough for a buffer to stay in the L2 cache between its read and its scan.
	readBytes = 128 << 10
	// maxCountedBytes bounds how much is read again to give a record's line; past it a place is a byte.
	maxCountedBytes = 256 << 20
)

var (
	utf8Mark    = []byte("\xef\xbb\xbf")
	readBuffers = sync.Pool{New: func() any { return new([readBytes]byte) }}
)

// Lines reads the lines that start within an input, as UTF-8 without a byte order mark.
// Unless the option lineSep is set, a line ends with LF, CR LF or CR.
type Lines struct {
	in        Input
	config    Config
	source    io.ReadCloser
	separator []byte
	pooled    *[readBytes]byte

	buffer []byte // buffer[next:] is read and not yet returned
	next   int
	cr     int   // the first CR at or after next, or len(buffer); stale when below next
	offset int64 // of buffer[0] in the file
	end    int64 // no line starts here or later
	eof    bool
	err    error

	start  int64 // of the last line
	count  int64 // lines returned
	before int64 // lines before the input, or -1 until they are counted
}

// OpenLines starts to read an input, undoing its compression and encoding.
func OpenLines(c Config, in Input) (*Lines, error) {
	l := &Lines{in: in, config: c, separator: []byte(c.Options.String("lineSep")), end: in.To, cr: -1, before: -1}
	if in.To >= in.Size {
		l.end = math.MaxInt64 // a compressed file has more text than bytes
	}
	l.offset = max(0, in.From-int64(max(1, len(l.separator))))
	source, err := openText(c, in, l.offset)
	if err != nil {
		return nil, Unreadable(in.Path, err)
	}
	l.source, l.pooled = source, readBuffers.Get().(*[readBytes]byte)
	l.buffer = l.pooled[:0]
	if in.From > 0 {
		l.Next() // the rest of a line that an earlier input owns
		l.count = 0
		return l, nil
	}
	l.before = 0
	l.fill()
	if bytes.HasPrefix(l.buffer, utf8Mark) {
		l.buffer, l.offset = l.buffer[:copy(l.buffer, l.buffer[len(utf8Mark):])], int64(len(utf8Mark))
		l.end = max(l.end, l.offset+1)
	} else if problem := misreadStart(l.buffer); problem != "" {
		c.Warn(in.Path, problem)
	}
	return l, nil
}

// Next returns the next line, which is valid until the next call. After the last one, see Err.
func (l *Lines) Next() ([]byte, bool) {
	for {
		start := l.offset + int64(l.next)
		if start >= l.end || l.err != nil {
			return nil, false
		}
		rest := l.buffer[l.next:]
		length, ending := l.findEnd(rest)
		if length < 0 {
			if !l.eof {
				l.fill()
				continue
			}
			if len(rest) == 0 {
				return nil, false
			}
			length, ending = len(rest), 0
		}
		l.next += length + ending
		l.start = start
		l.count++
		return rest[:length], true
	}
}

// around returns the ending of the last line, and the text after it as far as that has been read and is this input's.
// Without an ending that a look at the text can tell, both are empty.
func (l *Lines) around(last []byte) (ending, ahead []byte) {
	ending = l.buffer[int(l.start-l.offset)+len(last) : l.next]
	if len(l.separator) > 0 || !bytes.HasSuffix(ending, []byte("\n")) {
		return nil, nil
	}
	return ending, l.buffer[l.next:max(min(int64(len(l.buffer)), l.end-l.offset), int64(l.next))]
}

// skip moves past whole lines of what around returned.
func (l *Lines) skip(lines, size int) { l.next, l.count = l.next+size, l.count+int64(lines) }

// findEnd returns the lengths of the first line in rest and of its ending, or -1 if more must be read.
func (l *Lines) findEnd(rest []byte) (length, ending int) {
	if len(l.separator) > 0 {
		return bytes.Index(rest, l.separator), len(l.separator)
	}
	if l.cr < l.next {
		l.cr = len(l.buffer)
		if i := bytes.IndexByte(rest, '\r'); i >= 0 {
			l.cr = l.next + i
		}
	}
	cr := l.cr - l.next
	if length = bytes.IndexByte(rest[:cr], '\n'); length >= 0 || cr == len(rest) {
		return length, 1
	}
	if cr+1 == len(rest) && !l.eof {
		return -1, 0
	}
	if cr+1 < len(rest) && rest[cr+1] == '\n' {
		return cr, 2
	}
	return cr, 1
}

// Whole returns a source whose one record is all the text, for formats that read a file whole.
func (l *Lines) Whole() RecordSource { return wholeFile{l} }

type wholeFile struct{ *Lines }

func (w wholeFile) Place() string { return w.in.Path }

func (w wholeFile) Next() ([]byte, bool) {
	for !w.eof && w.err == nil {
		w.fill()
	}
	w.count++
	return w.buffer, w.count == 1 && w.err == nil
}

func (l *Lines) fill() {
	held := l.buffer[l.next:]
	if len(held) >= MaxRecordBytes {
		l.err = fmt.Errorf("a record is longer than the limit of %d MiB; check the options lineSep and multiLine", MaxRecordBytes>>20)
		return
	}
	if len(held) > cap(l.buffer)/2 {
		l.buffer = make([]byte, min(2*cap(l.buffer), MaxRecordBytes))
	}
	l.buffer = l.buffer[:copy(l.buffer[:cap(l.buffer)], held)]
	l.offset, l.next, l.cr = l.offset+int64(l.next), 0, -1
	for len(l.buffer) < cap(l.buffer) && !l.eof && l.err == nil {
		n, err := l.source.Read(l.buffer[len(l.buffer):cap(l.buffer)])
		l.buffer = l.buffer[:len(l.buffer)+n]
		if l.eof = errors.Is(err, io.EOF); !l.eof {
			l.err = err
		}
	}
}

// Err returns the failure that ended the lines early, if one did.
func (l *Lines) Err() error {
	if l.err != nil {
		return Unreadable(l.in.Path, l.err)
	}
	return nil
}

// Place names the file and the last line returned.
func (l *Lines) Place() string {
	if l.before < 0 && l.in.From <= maxCountedBytes {
		l.countBefore()
	}
	if l.before < 0 {
		return fmt.Sprintf("%s, byte %d", l.in.Path, l.start)
	}
	return LinePlace(l.in.Path, l.before+l.count)
}

func (l *Lines) countBefore() {
	head, quiet := l.in, l.config
	head.From, head.To, quiet.Warn = 0, l.in.From, func(_, _ string) {}
	earlier, err := OpenLines(quiet, head)
	if err != nil {
		return
	}
	defer earlier.Close()
	for more := true; more; {
		_, more = earlier.Next()
	}
	if earlier.err == nil {
		l.before = earlier.count
	}
}

// Close frees the buffer, and with it every line returned.
func (l *Lines) Close() {
	l.source.Close()
	readBuffers.Put(l.pooled)
}

// LinePlace names a line of a file, counted from 1.
func LinePlace(path string, line int64) string { return fmt.Sprintf("%s, line %d", path, line) }

// UnreadableCondition is the condition of the errors that Unreadable makes.
const UnreadableCondition = "FAILED_READ_FILE.NO_HINT"

// Unreadable is the error for a file that cannot be read at all.
func Unreadable(path string, cause error) error {
	return sqlerr.New(UnreadableCondition, "Cannot read %s: %v.", path, cause)
}
