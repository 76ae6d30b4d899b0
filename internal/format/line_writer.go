package format

import (
	"cmp"
	"io"

	"github.com/gnista-io/gnista/internal/vector"
)

// writeBytes is how much text is gathered for one write.
const writeBytes = 128 << 10

// AppendRow appends the text of one row, without a line ending.
type AppendRow func(out []byte, row int) []byte

type lineWriter struct {
	to      io.Writer
	closers []io.Closer
	ending  string
	bind    func(*vector.Batch) AppendRow
	buffer  []byte
}

// NewLineWriter returns a Writer of one line a row, after the header unless that is nil.
// It follows the options compression, encoding and lineSep.
func NewLineWriter(c Config, w io.Writer, header []byte, bind func(*vector.Batch) AppendRow) (Writer, error) {
	to, closers, err := createText(c, w)
	if err != nil {
		return nil, err
	}
	lines := &lineWriter{to: to, closers: closers, ending: cmp.Or(c.Options.String("lineSep"), "\n"), bind: bind}
	if header != nil {
		lines.buffer = append(header, lines.ending...)
	}
	return lines, nil
}

func (w *lineWriter) Write(batch *vector.Batch) error {
	appendRow := w.bind(batch)
	for row := range batch.Rows {
		if w.buffer = append(appendRow(w.buffer, row), w.ending...); len(w.buffer) >= writeBytes {
			if err := w.Flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *lineWriter) Flush() error {
	if len(w.buffer) == 0 {
		return nil
	}
	_, err := w.to.Write(w.buffer)
	w.buffer = w.buffer[:0]
	return err
}

func (w *lineWriter) Close() error {
	err := w.Flush()
	for _, closer := range w.closers {
		err = cmp.Or(err, closer.Close())
	}
	return err
}
