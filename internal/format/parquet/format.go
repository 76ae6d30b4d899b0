// Package parquet moves Parquet's columns straight to and from vectors.
//
// Invariant: a damaged file is an error that names it, never a panic, and a column is read as
// another type only where no value can change. A row group belongs to the input that holds its middle.
package parquet

import (
	"context"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// readBytes is the buffer of each column that is being read.
const readBytes = 64 << 10

// Format is Parquet.
var Format = &format.Format{
	Name: "parquet",
	Doc:  "Columns bind by name, in any letter case; one that a file lacks is null. Timestamps are written as microseconds.",
	Options: option.Set{
		option.Overriding("compression", conf.ParquetCodec.Info),
		option.Overriding("mergeSchema", conf.ParquetMergeSchema.Info),
		option.Overriding("binaryAsString", conf.ParquetBinaryAsString.Info),
		{Name: "parquet.block.size", Default: "67108864", Check: option.AtLeast(1), Doc: "The bytes of values, before encoding, in a written row group."},
		option.Flag("parquet.enable.dictionary", "true", "A written column whose values repeat gets a dictionary."),
		{Name: "datetimeRebaseMode", Default: "CORRECTED", Check: option.OneOf("CORRECTED"), Doc: "Old dates are read as they are stored. No other value is supported."},
		{Name: "int96RebaseMode", Default: "CORRECTED", Check: option.OneOf("CORRECTED"), Doc: "The same, for INT96."},
	},
	CheckSchema: func(c format.Config, schema []types.Field) error {
		return format.CheckTypes(c, "parquet", schema, func(t *types.Type) bool {
			return t.Kind != types.KindInterval && (t.Kind != types.KindStruct || len(t.Fields) > 0)
		})
	},
	Infer:      inferSchema,
	Splittable: func(format.Config, string) bool { return true },
	NewReader: func(c format.Config, request format.Request) (format.Reader, error) {
		return &reader{config: c, Request: request}, nil
	},
	Extension: func(c format.Config) string { return codecOf(c).extension + ".parquet" },
	NewWriter: newWriter,
}

// guard turns the library's errors and panics into an error that names the file.
func guard(path string, read func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil && sqlerr.Condition(err) == "" {
			err = format.Unreadable(path, fmt.Errorf("it is damaged, or not Parquet (%w)", err))
		}
	}()
	return read()
}

// open returns a file's reader and its columns, as the fields of a struct.
func open(c format.Config, in format.Input) (r *file.Reader, root *field, err error) {
	registerCodecs()
	err = guard(in.Path, func() error {
		properties := parquet.NewReaderProperties(nil)
		properties.BufferedStreamEnabled, properties.BufferSize = true, readBytes
		if r, err = file.NewParquetReader(io.NewSectionReader(in.File, 0, in.Size), file.WithReadProps(properties)); err != nil {
			return err
		}
		root, err = describe(r.MetaData(), c.Options.Bool("binaryAsString"))
		return err
	})
	return r, root, err
}

func inferSchema(ctx context.Context, c format.Config, files iter.Seq2[format.Input, error]) ([]types.Field, error) {
	merged := types.Struct()
	for in, err := range files {
		if err != nil {
			return nil, err
		}
		_, root, err := open(c, in)
		if sqlerr.Condition(err) == format.UnreadableCondition && c.Options.Bool("ignoreCorruptFiles") {
			continue
		}
		if err != nil {
			return nil, err
		}
		wider := merge(merged, root.typ)
		if wider == nil {
			return nil, sqlerr.New("CANNOT_MERGE_SCHEMAS", "The file %s has the schema %s, and those before it %s. Declare the schema.", in.Path, root.typ.SQL(), merged.SQL())
		}
		if merged = wider; !c.Options.Bool("mergeSchema") || ctx.Err() != nil {
			break
		}
	}
	return merged.Fields, ctx.Err()
}

// merge returns the type with the fields of both, or nil.
func merge(a, b *types.Type) *types.Type {
	switch {
	case a.Kind != b.Kind:
	case a.Kind == types.KindStruct:
		fields := slices.Clone(a.Fields)
		for _, f := range b.Fields {
			if i := format.Index(a.Fields, f.Name); i < 0 {
				fields = append(fields, f)
			} else if fields[i].Type = merge(fields[i].Type, f.Type); fields[i].Type == nil {
				return nil
			}
		}
		return types.Struct(fields...)
	case a.Kind == types.KindArray:
		if element := merge(a.Elem, b.Elem); element != nil {
			return types.Array(element)
		}
	case a.Kind == types.KindMap:
		if key, value := merge(a.Key, b.Key), merge(a.Elem, b.Elem); key != nil && value != nil {
			return types.Map(key, value)
		}
	case a.Kind == types.KindDecimal && a.Scale == b.Scale:
		return types.Decimal(max(a.Precision, b.Precision), a.Scale)
	case a.Equal(b):
		return a
	}
	return nil
}
