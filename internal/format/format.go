// Package format defines what the file connector asks of a file format, and holds what formats share.
//
// Invariant: a reader never loses input in silence. A record that it drops, or reads with nulls in
// place of values, goes to Receiver.Bad; a file that it cannot read is an error that names the file.
// The byte ranges of a file, however they are cut, together give each of its rows once.
package format

import (
	"context"
	"io"
	"iter"

	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Format is a kind of file.
type Format struct {
	Name    string
	Doc     string
	Options option.Set

	// CheckSchema refuses columns that the format cannot hold.
	CheckSchema func(c Config, schema []types.Field) error
	// Infer returns the schema of some files, or nil if they do not show one.
	Infer func(ctx context.Context, c Config, files iter.Seq2[Input, error]) ([]types.Field, error)
	// Splittable reports whether parts of the file can be read apart.
	Splittable func(c Config, path string) bool
	NewReader  func(c Config, request Request) (Reader, error)

	// Extension returns how the name of a written file ends.
	Extension func(c Config) string
	NewWriter func(c Config, schema []types.Field, w io.Writer) (Writer, error)
}

// Request says what to read from each file.
type Request struct {
	Schema  []types.Field // all that the files hold
	Columns []types.Field // those wanted, in the order wanted
	Hints   []Hint
}

// Hint says that only rows are wanted where Column compares so with one of Values. See plan.Hint.
type Hint struct {
	Column string
	Op     string
	Values []any
}

// Allows reports whether the hint may hold for some value from least to most, which are not null.
func (h Hint) Allows(t *types.Type, least, most any) bool {
	bounds := vector.BatchOf([]*types.Type{t}, []any{least}, []any{most}).Columns[0]
	for _, value := range h.Values {
		wanted := vector.Repeat(t, value, 1)
		low, high := vector.Compare(bounds, 0, wanted, 0), vector.Compare(bounds, 1, wanted, 0)
		if h.Op == "=" && low <= 0 && high >= 0 || h.Op == "<" && low < 0 || h.Op == "<=" && low <= 0 ||
			h.Op == ">" && high > 0 || h.Op == ">=" && high >= 0 {
			return true
		}
	}
	return false
}

// Input is the part of a file from byte From up to byte To.
type Input struct {
	Path     string
	File     io.ReaderAt
	Size     int64
	From, To int64
}

// Reader reads any number of inputs, one at a time.
type Reader interface {
	// Read passes on the rows that start within the input. All have been passed on when it returns.
	Read(ctx context.Context, in Input, to Receiver) error
}

// Receiver takes what a task reads.
type Receiver interface {
	// Rows takes the wanted columns, in their order. An error ends the read, which returns it.
	Rows(batch *vector.Batch) error
	// Bad counts a record that was dropped, or read with nulls in place of values.
	Bad(record BadRecord)
}

// BadRecord is input that could not be read as its schema says.
type BadRecord struct {
	Place   string // such as a file and line
	Cause   string
	Text    string
	Dropped bool
}

// Writer writes one file.
type Writer interface {
	Write(batch *vector.Batch) error
	// Flush passes on the rows held so far, to free their memory.
	Flush() error
	// Close ends the file. It does not close what the Writer writes to.
	Close() error
}
