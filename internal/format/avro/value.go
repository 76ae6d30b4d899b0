package avro

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/twmb/avro"

	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// In Confluent's framing a value follows a zero byte and the id of its schema.
const frameBytes = 5

// Values describes the options of from_avro and to_avro.
var Values = &format.Format{
	Name: "avro",
	Options: append(option.Set{
		{Name: "mode", Default: "FAILFAST", Check: option.OneOf("FAILFAST", "PERMISSIVE"), Doc: "With `PERMISSIVE`, a value that cannot be read gives nulls."},
		{Name: schemaOption.Name, Doc: "A later version of the schema, as which `from_avro` reads the data."},
		{Name: registryOption, Check: checkRegistryURL, Doc: "A schema registry. With it, values have Confluent's framing."},
		{Name: "subject", Doc: "The registry's subject. `from_avro` takes its latest schema if none is given; `to_avro` registers its schema there."},
		{Name: credentialsOption, Doc: "A file, on the driver and every executor, that holds `user:password` for the registry."},
	}, recordName...),
}

// ErrMalformed marks a failure of one value, as against one of the registry or of a schema.
var ErrMalformed = errors.New("malformed Avro")

// Decoder reads single values. One goroutine uses it at a time.
type Decoder struct {
	Type *types.Type

	wanted   *avro.Schema
	add      appender
	plain    *avro.Schema // without a registry
	registry *registry
	byID     map[uint32]*avro.Schema
}

// LatestSchema returns the newest schema of the options' subject.
func LatestSchema(options option.Values) (string, error) {
	if !options.Has(registryOption) || !options.Has("subject") {
		return "", option.Invalid("from_avro needs a schema, or the options %s and subject.", registryOption)
	}
	return registryOf(options).latest(options.String("subject"))
}

// NewDecoder reads values of a schema, or with a registry values of any schema that resolves to it.
func NewDecoder(schema string, options option.Values) (*Decoder, error) {
	declared, err := parse(schema)
	evolved, evolvedErr := givenSchema(options)
	if err = cmp.Or(err, evolvedErr); err != nil {
		return nil, err
	}
	d := &Decoder{wanted: cmp.Or(evolved, declared), registry: registryOf(options), byID: map[uint32]*avro.Schema{}}
	root := rootOf(d.wanted)
	if d.Type, err = sqlType(root); err != nil {
		return nil, err
	}
	if d.plain, err = d.resolve(declared); err != nil {
		return nil, err
	}
	d.add, err = readAs(root, d.Type, "")
	return d, err
}

func (d *Decoder) resolve(written *avro.Schema) (*avro.Schema, error) {
	resolved, err := avro.Resolve(written, d.wanted)
	if err != nil {
		return nil, incompatible("The data's Avro schema cannot be read as the one asked for: %v.", err)
	}
	return resolved, nil
}

// Decode appends one value to b, or nothing if it fails.
func (d *Decoder) Decode(b *vector.Builder, data []byte) (err error) {
	schema := d.plain
	if d.registry != nil {
		if len(data) < frameBytes || data[0] != 0 {
			return fmt.Errorf("%w: it does not start with a zero byte and a schema's id; for plain Avro leave out %s", ErrMalformed, registryOption)
		}
		if schema, err = d.schemaOfID(binary.BigEndian.Uint32(data[1:])); err != nil {
			return err
		}
		data = data[frameBytes:]
	}
	var value any
	rest, err := schema.Decode(data, &value, avro.TaggedUnions())
	if err == nil && len(rest) > 0 {
		err = fmt.Errorf("%d bytes are left over, so the schema is another or the value has Confluent's framing, which needs %s", len(rest), registryOption)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	d.add(b, value)
	return nil
}

func (d *Decoder) schemaOfID(id uint32) (*avro.Schema, error) {
	if known := d.byID[id]; known != nil {
		return known, nil
	}
	text, err := d.registry.schema(id)
	if err != nil {
		return nil, err
	}
	written, err := parse(text)
	if err == nil {
		written, err = d.resolve(written)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: it has the schema %d: %v", ErrMalformed, id, err.Error())
	}
	d.byID[id] = written
	return written, nil
}

// Encoder writes single values. One goroutine uses it at a time.
type Encoder struct {
	schema   *avro.Schema
	get      getter
	registry *registry
	subject  string
	frame    []byte
}

// NewEncoder writes a SQL type with a schema, or with its own if that is "".
func NewEncoder(t *types.Type, schema string, options option.Values) (e *Encoder, err error) {
	e = &Encoder{registry: registryOf(options), subject: options.String("subject")}
	if e.registry != nil && e.subject == "" {
		return nil, option.Invalid("With %s, to_avro needs the option subject, such as 'TOPIC-value'.", registryOption)
	}
	if schema != "" {
		e.schema, err = parse(schema)
	} else {
		e.schema, err = schemaOf(t, options.String("recordName"), options.String("recordNamespace"))
	}
	if err != nil {
		return nil, err
	}
	e.get, err = writeAs(t, rootOf(e.schema), "the value")
	return e, err
}

// Append appends a row. The first one registers the schema, so that planning a query changes nothing.
func (e *Encoder) Append(out []byte, v *vector.Vector, row int) ([]byte, error) {
	if e.registry != nil && e.frame == nil {
		id, err := e.registry.register(e.subject, e.schema.String())
		if err != nil {
			return nil, err
		}
		e.frame = binary.BigEndian.AppendUint32([]byte{0}, id)
	}
	out, err := e.schema.AppendEncode(append(out, e.frame...), e.get(v, row))
	return out, unencodable(err)
}
