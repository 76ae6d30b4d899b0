package document

import (
	"errors"
	"strings"

	"github.com/gnista-io/gnista/internal/format/avro"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Both are bound to the value, the schema's text and the options.
var avroFuncs = []*kernel.Func{
	kernel.Define("from_avro(bytes, schema[, options])", "Reads one [Avro](avro.md) value. The schema may be NULL where a registry gives it.",
		`from_avro(X'54', '"int"') => 42`, kernel.On("binary, string!~, any?", asksRegistry(kernel.Build(fromAvro))).Then(bindFromAvro)),
	kernel.Define("to_avro(value[, schema[, options]])", "Writes one [Avro](avro.md) value, by default with a schema made from its type.",
		`hex(to_avro(42, '"int"')) => 54`, kernel.On("any, string!~?, any?", asksRegistry(kernel.Row(toAvro))).Then(bindToAvro)),
}

func asksRegistry(m kernel.Maker) kernel.Maker { m.Fails = kernel.Always; return m }

func avroArguments(b *kernel.Binder, a []*expr.Expr) (schema string, literal *expr.Expr, options option.Values, err error) {
	if len(a) > 1 {
		schema, _ = a[1].Value.(string)
	}
	literal, config, err := bindOptions(b, avro.Values, a, 2)
	return schema, literal, config.Options, err
}

func boundAvroArguments(c *kernel.Call) (schema string, options option.Values) {
	config, _ := configOf(avro.Values, c.Expr.Args[2], c.Settings) // binding has met any error
	return c.Expr.Args[1].Value.(string), config.Options
}

func bindFromAvro(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	schema, literal, options, err := avroArguments(b, a)
	if err == nil && schema == "" {
		schema, err = avro.LatestSchema(options)
	}
	if err != nil {
		return b.Fail(err)
	}
	decoder, err := avro.NewDecoder(schema, options)
	if err != nil {
		return b.Fail(err)
	}
	return b.Result(decoder.Type, a[0], kernel.String(schema), literal)
}

type avroReader struct {
	*avro.Decoder
	permissive bool
}

func fromAvro(c *kernel.Call, out *vector.Builder) {
	r := kernel.State[avroReader](c)
	if r.Decoder == nil {
		schema, options := boundAvroArguments(c)
		r.Decoder, _ = avro.NewDecoder(schema, options)
		r.permissive = strings.EqualFold(options.String("mode"), "PERMISSIVE")
	}
	switch err := r.Decode(out, vector.Bytes(kernel.Arg[string](c, 0))); {
	case err == nil:
	case !errors.Is(err, avro.ErrMalformed):
		c.Abort(err)
	case !r.permissive:
		c.Raise("MALFORMED_AVRO_MESSAGE", "A value is %v. The option mode 'PERMISSIVE' gives nulls instead.", err)
	case c.Type.Kind == types.KindStruct:
		out.AppendValue(make([]any, len(c.Type.Fields)))
	default:
		c.Null()
	}
}

func bindToAvro(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	schema, literal, options, err := avroArguments(b, a)
	if err == nil {
		_, err = avro.NewEncoder(a[0].Type, schema, options)
	}
	if err != nil {
		return b.Fail(err)
	}
	return b.Result(types.Binary, a[0], kernel.String(schema), literal)
}

func toAvro(c *kernel.Call) string {
	encoder := kernel.State[*avro.Encoder](c)
	if *encoder == nil {
		schema, options := boundAvroArguments(c)
		*encoder, _ = avro.NewEncoder(c.Args[0].Type, schema, options)
	}
	data, err := (*encoder).Append(c.Buffer(), c.Args[0], c.Row)
	if err != nil {
		c.Abort(err)
	}
	return c.Keep(data)
}
