package document

import (
	"slices"

	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/format/csv"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

var csvFuncs = []*kernel.Func{
	kernel.Define("from_csv(text, schema[, options])", "Reads one CSV record as a struct, with the options of the format. What is malformed is null.",
		"from_csv('1,x', 'a INT, b STRING') => {1, x}", parsing(csv.Format, checkCSVSchema, func(c format.Config, t *types.Type) (format.Decoder, error) {
			return csv.NewDecoder(c, t.Fields, t.Fields)
		})),
	kernel.Define("to_csv(struct[, options])", "Writes a struct as one CSV record, with the options of the format.",
		`to_csv(struct(1, 'a,b')) => 1,"a,b"`, printing(csv.Format, checkCSVValue, csvPrinter)),
	kernel.Define("schema_of_csv(text[, options])", "The type of a constant sample, as from_csv takes it.",
		"schema_of_csv('1,x') => STRUCT<_c0: INT, _c1: STRING>", inferring(csv.Format, func(c format.Config, text string) (*types.Type, error) {
			fields, err := csv.SchemaOf(c, text)
			return types.Struct(fields...), err
		})),
}

func checkCSVSchema(b *kernel.Binder, t *types.Type) *expr.Expr {
	if t.Kind != types.KindStruct {
		return b.Fail(sqlerr.New("INVALID_SCHEMA.NON_STRUCT_TYPE", "The schema must list columns, as in 'a INT, b STRING', not be %s.", t.SQL()))
	}
	if i := slices.IndexFunc(t.Fields, func(f types.Field) bool { return f.Type.Kind >= types.KindInterval }); i >= 0 {
		return b.Fail(sqlerr.New("UNSUPPORTED_DATATYPE", "CSV cannot hold %s. Read the field as a string.", t.Fields[i].Type.SQL()))
	}
	return nil
}

func checkCSVValue(b *kernel.Binder, t *types.Type) *expr.Expr {
	if t.Kind != types.KindStruct || t.Contains(types.KindVariant) {
		return b.Mismatch("UNSUPPORTED_INPUT_TYPE", "the value must be a struct without variants, not %s", t.SQL())
	}
	return nil
}

func csvPrinter(c format.Config, t *types.Type) (format.Print, error) {
	encoder, err := csv.NewEncoder(c, t.Fields)
	return func(v *vector.Vector) format.AppendRow {
		return encoder.Records(&vector.Batch{Rows: v.Len(), Columns: v.Children})
	}, err
}
