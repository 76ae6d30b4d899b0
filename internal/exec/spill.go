package exec

import (
	"errors"
	"io"

	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// spillFile holds batches on disk. The zero file, given its task and columns, is empty.
type spillFile struct {
	task    *Task
	columns []*types.Type
	file    Spill
}

func (f *spillFile) write(b *vector.Batch) error {
	if f.file == nil {
		f.file = f.task.Host.NewSpill()
	}
	return f.file.Write(b)
}

// next returns nil at the end.
func (f *spillFile) next() (*vector.Batch, error) {
	if f.file == nil {
		return nil, nil
	}
	data, err := f.file.Next()
	if errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	b, _, err := vector.DecodeBatch(f.columns, data)
	return b, errors.Join(err, f.task.Ctx.Err())
}

func (f *spillFile) each(emit Emit) error {
	for {
		b, err := f.next()
		if b == nil || err != nil {
			return err
		}
		if err := emit(b); err != nil {
			return err
		}
	}
}

func (f *spillFile) close() {
	if f.file != nil {
		f.file.Close()
		f.file = nil
	}
}
