// Package document holds the functions on JSON, CSV, variants and Avro.
//
// Invariant: they read and write with the code and the options of the file formats, so a value means
// the same in a column as in a file. Schemas and options are constants, checked when a call is bound.
package document

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/parser"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/typejson"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Funcs is the family.
var Funcs = slices.Concat(jsonFuncs, csvFuncs, variantFuncs, avroFuncs, xpathFuncs)

var optionsType = types.Map(types.String, types.String)

// bindOptions returns the literal for a call's optional argument i, and what it says.
func bindOptions(b *kernel.Binder, f *format.Format, args []*expr.Expr, i int) (*expr.Expr, format.Config, error) {
	literal := expr.Literal(optionsType, types.MapValue{})
	if i < len(args) {
		switch t := args[i].Type; {
		case t.Kind != types.KindMap || !b.Foldable(args[i]):
			return nil, format.Config{}, sqlerr.New("INVALID_OPTIONS.NON_MAP_FUNCTION", "The options must be a constant map, as in map('mode', 'FAILFAST'), not %s.", args[i])
		case !t.Equal(optionsType) && t.Key.Kind != types.KindNull:
			return nil, format.Config{}, sqlerr.New("INVALID_OPTIONS.NON_STRING_TYPE", "The options must be strings, not %s. Put them in quotes.", t.SQL())
		}
		literal = b.Constant(b.Cast(args[i], optionsType))
	}
	config, err := configOf(f, literal, b.Settings)
	return literal, config, err
}

func configOf(f *format.Format, literal *expr.Expr, s expr.Settings) (format.Config, error) {
	entries, _ := literal.Value.(types.MapValue)
	given := map[string]string{}
	for i, key := range entries.Keys {
		given[strings.ToLower(key.(string))], _ = entries.Values[i].(string)
	}
	session := conf.Conf{
		conf.SessionTimeZone.Key:      s.TimeZone,
		conf.CorruptRecordColumn.Key:  s.CorruptColumn,
		conf.JSONIgnoreNullFields.Key: strconv.FormatBool(!s.KeepJSONNulls),
	}
	if s.LegacyPatterns {
		session[conf.TimeParserPolicy.Key] = "LEGACY"
	}
	return format.NewConfig("the format "+f.Name, f.Options, given, session)
}

// bindSchema reads a constant such as 'a INT, b STRING' or 'ARRAY<INT>', or a type in JSON.
func bindSchema(b *kernel.Binder, e *expr.Expr) (*types.Type, error) {
	ddl, ok := "", b.Foldable(e) && e.Type.Kind == types.KindString
	if ok {
		ddl, ok = b.Constant(e).Value.(string)
	}
	if !ok {
		return nil, sqlerr.New("INVALID_SCHEMA.NON_STRING_LITERAL", "The schema must be a constant string, as in 'a INT, b STRING', not %s.", e)
	}
	if t, err := parser.Type(ddl); err == nil {
		return t, nil
	}
	if t, err := typejson.Parse(ddl); err == nil {
		return t, nil
	}
	fields, err := parser.Schema(ddl)
	if err != nil { // a new error, as the place of this one is in the string and not in the script
		return nil, sqlerr.New("PARSE_SYNTAX_ERROR", "The schema %s cannot be read: %v", kernel.Quote(ddl), err)
	}
	for i := range fields {
		fields[i].NotNull = false
	}
	return types.Struct(fields...), nil
}

type newDecoder func(c format.Config, t *types.Type) (format.Decoder, error)

// parsing is the overload of from_json and from_csv. Its bound arguments are the text and the options.
func parsing(f *format.Format, check func(*kernel.Binder, *types.Type) *expr.Expr, open newDecoder) *kernel.Overload {
	run := kernel.Maker{Run: func(c *kernel.Call) *vector.Vector { return parse(c, f, open) }, Fails: func(e *expr.Expr, s expr.Settings) bool {
		config, _ := configOf(f, e.Args[1], s)
		return !strings.EqualFold(config.Options.String("mode"), "PERMISSIVE")
	}}
	return kernel.On("string, any, any?", run).Then(func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
		t, err := bindSchema(b, a[1])
		if err != nil {
			return b.Fail(err)
		}
		if refused := check(b, t); refused != nil {
			return refused
		}
		options, config, err := bindOptions(b, f, a, 2)
		if err == nil && strings.EqualFold(config.Options.String("mode"), "DROPMALFORMED") {
			err = sqlerr.New("PARSE_MODE_UNSUPPORTED", "A function cannot drop rows. Use the mode PERMISSIVE or FAILFAST, and filter.")
		}
		if err == nil {
			err = format.CheckTypes(config, f.Name, t.Fields, func(*types.Type) bool { return true })
		}
		if err == nil {
			_, err = open(config, t)
		}
		if err != nil {
			return b.Fail(err)
		}
		return b.Result(t, a[0], options)
	})
}

type parseState struct {
	records *format.Records
	decoder format.Decoder
}

func parse(c *kernel.Call, f *format.Format, open newDecoder) *vector.Vector {
	s := kernel.State[parseState](c)
	if s.records == nil { // binding has met any error
		config, _ := configOf(f, c.Expr.Args[1], c.Settings)
		s.decoder, _ = open(config, c.Type)
		if s.records = format.NewRecords(config, c.Type.Fields); c.Type.Kind != types.KindStruct {
			s.records = format.NewRecords(config, []types.Field{{Type: c.Type}})
		}
	}
	c.Begin(c.Rows, c.Args[0].Nulls)
	s.records.Reserve(c.Rows)
	for i, text := range vector.Values[string](c.Args[0]) {
		added, cause := 0, ""
		if c.Visit(i) {
			added, cause = s.records.Add(s.decoder, vector.Bytes(text))
		}
		if added == 0 {
			s.records.AddNulls()
			c.Null()
		} else if cause != "" {
			if err := s.records.Refuse(c.Expr.Name, vector.Bytes(text), cause); err != nil {
				c.Abort(err)
			}
		}
	}
	batch := s.records.Finish()
	if c.Type.Kind != types.KindStruct {
		return batch.Columns[0]
	}
	return vector.OfStruct(c.Type, batch.Rows, batch.Columns, c.Nulls())
}

type newPrinter func(c format.Config, t *types.Type) (format.Print, error)

// printing is the overload of to_json and to_csv.
func printing(f *format.Format, check func(*kernel.Binder, *types.Type) *expr.Expr, open newPrinter) *kernel.Overload {
	return kernel.On("any, any?", kernel.Whole(func(c *kernel.Call) *vector.Vector {
		printer := kernel.State[format.Print](c)
		if *printer == nil { // binding has met any error
			config, _ := configOf(f, c.Expr.Args[1], c.Settings)
			*printer, _ = open(config, c.Args[0].Type)
		}
		v, out := c.Args[0], make([]string, c.Rows)
		appendRow := (*printer)(v)
		c.Begin(c.Rows, v.Nulls)
		for i := range out {
			if c.Visit(i) {
				if out[i] = c.Keep(appendRow(c.Buffer(), i)); out[i] == "" { // Spark has no CSV record for one null
					c.Null()
				}
			}
		}
		return vector.Of(c.Type, out, c.Nulls())
	})).Then(func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
		if refused := check(b, a[0].Type); refused != nil {
			return refused
		}
		options, config, err := bindOptions(b, f, a, 1)
		if err == nil {
			_, err = open(config, a[0].Type)
		}
		if err != nil {
			return b.Fail(err)
		}
		return b.Result(types.String, a[0], options)
	})
}

// inferring is the overload of schema_of_json and schema_of_csv, which are constants.
func inferring(f *format.Format, infer func(c format.Config, text string) (*types.Type, error)) *kernel.Overload {
	return kernel.Rewrite("string!, any?", func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
		text, ok := a[0].Value.(string)
		if !ok {
			return b.Mismatch("UNEXPECTED_NULL", "the sample must not be null")
		}
		_, config, err := bindOptions(b, f, a, 1)
		if err != nil {
			return b.Fail(err)
		}
		t, err := infer(config, text)
		if err != nil && sqlerr.Condition(err) == "" {
			err = sqlerr.New(format.MalformedCondition, "The sample %s is %v.", kernel.Quote(text), err)
		}
		if err != nil {
			return b.Fail(err)
		}
		return kernel.String(t.SQL())
	})
}
