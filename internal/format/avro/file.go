package avro

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

const readBytes = 1 << 20

var (
	schemaOption = option.Option{Name: "avroSchema", Doc: "A schema in JSON. Data is written with it, or read as it says, with its defaults and aliases."}
	recordName   = option.Set{
		{Name: "recordName", Default: "topLevelRecord", Doc: "The name of a written record."},
		{Name: "recordNamespace", Doc: "Its namespace."},
	}
)

// Format is Avro's container files.
var Format = &format.Format{
	Name: "avro",
	Doc:  "Columns bind by name, in any letter case; one that a file lacks is null. A file is read by one task, and a block may take 64 MiB.",
	Options: append(option.Set{
		schemaOption,
		{Name: "compression", Default: "snappy", Check: option.OneOf("uncompressed", "snappy", "deflate", "zstandard", "xz"), Doc: "Of written files. `bzip2` is read too."},
	}, recordName...),
	CheckSchema: func(c format.Config, schema []types.Field) error {
		return format.CheckTypes(c, "avro", schema, func(t *types.Type) bool {
			return t.Kind != types.KindInterval && t.Kind != types.KindVariant && (t.Key == nil || t.Key.Kind == types.KindString)
		})
	},
	Infer:      inferSchema,
	Splittable: func(format.Config, string) bool { return false },
	NewReader: func(c format.Config, request format.Request) (format.Reader, error) {
		wanted, err := givenSchema(c.Options)
		return &reader{wanted, types.Struct(request.Columns...)}, err
	},
	Extension: func(format.Config) string { return ".avro" },
	NewWriter: newWriter,
}

// givenSchema returns nil without the option.
func givenSchema(options option.Values) (*avro.Schema, error) {
	if !options.Has(schemaOption.Name) {
		return nil, nil
	}
	return parse(options.String(schemaOption.Name))
}

func open(in format.Input, wanted *avro.Schema) (*ocf.Reader, *node, error) {
	r, err := ocf.NewReader(bufio.NewReaderSize(io.NewSectionReader(in.File, 0, in.Size), int(min(in.Size, readBytes))),
		ocf.WithCodec(bzip2Codec), ocf.WithCodec(xzCodec), ocf.WithDecodeOpts(avro.TaggedUnions()),
		ocf.WithReaderSchemaFunc(func(*ocf.Reader) (*avro.Schema, error) { return wanted, nil }))
	if err != nil {
		return nil, nil, format.Unreadable(in.Path, fmt.Errorf("it is damaged, is not Avro, or does not suit the option avroSchema (%w)", err))
	}
	return r, rootOf(cmp.Or(wanted, r.Schema())), nil
}

func inferSchema(_ context.Context, c format.Config, files iter.Seq2[format.Input, error]) ([]types.Field, error) {
	wanted, err := givenSchema(c.Options)
	if err != nil {
		return nil, err
	} else if wanted != nil {
		return columnsOf(rootOf(wanted))
	}
	for in, err := range files {
		if err != nil {
			return nil, err
		}
		r, root, err := open(in, nil)
		if err == nil {
			defer r.Close()
			return columnsOf(root)
		} else if !c.Options.Bool("ignoreCorruptFiles") {
			return nil, err
		}
	}
	return nil, nil
}

func columnsOf(root *node) ([]types.Field, error) {
	t, err := sqlType(root)
	if err != nil || t.Kind != types.KindStruct {
		return nil, cmp.Or(err, incompatible("A table needs Avro records, not the type %s.", root.Type))
	}
	return t.Fields, nil
}

type reader struct {
	wanted *avro.Schema
	row    *types.Type
}

func (r *reader) Read(ctx context.Context, in format.Input, to format.Receiver) error {
	file, root, err := open(in, r.wanted)
	if err != nil {
		return err
	}
	defer file.Close()
	add, err := readAs(root, r.row, "")
	if err != nil {
		return incompatible("In %s, %s", in.Path, strings.SplitN(err.Error(), "] ", 2)[1])
	}
	for {
		rows := vector.NewBuilder(r.row, 0)
		for err == nil && rows.Len() < vector.BatchRows {
			var value any
			if err = file.Decode(&value); err == nil {
				add(rows, value)
			}
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return format.Unreadable(in.Path, fmt.Errorf("it is damaged (%w)", err))
		}
		if sendErr := cmp.Or(ctx.Err(), to.Rows(batchOf(rows.Finish()))); err != nil || sendErr != nil {
			return sendErr
		}
	}
}

func batchOf(structs *vector.Vector) *vector.Batch {
	return &vector.Batch{Rows: structs.Len(), Columns: structs.Children}
}

type writer struct {
	*ocf.Writer
	row *types.Type
	get getter
}

func newWriter(c format.Config, schema []types.Field, to io.Writer) (format.Writer, error) {
	w := &writer{row: types.Struct(schema...)}
	written, err := givenSchema(c.Options)
	if written == nil && err == nil {
		written, err = schemaOf(w.row, c.Options.String("recordName"), c.Options.String("recordNamespace"))
	}
	if err != nil {
		return nil, err
	}
	if w.get, err = writeAs(w.row, rootOf(written), ""); err != nil {
		return nil, err
	}
	w.Writer, err = ocf.NewWriter(to, written, ocf.WithCodec(codecNamed(c.Options.String("compression"))))
	return w, err
}

func (w *writer) Write(b *vector.Batch) error {
	rows := vector.OfStruct(w.row, b.Rows, b.Columns, nil)
	for i := range b.Rows {
		if err := w.Encode(w.get(rows, i)); err != nil {
			return unencodable(err)
		}
	}
	return nil
}

// unencodable tells a value that the schema refuses from a failure to write.
func unencodable(err error) error {
	if errors.As(err, new(*avro.SemanticError)) {
		return incompatible("A value does not fit the Avro schema: %v.", err)
	}
	return err
}
