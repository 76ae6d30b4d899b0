package jdbc

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// plainTypes are the types, and their arrays, that are not read as text.
var plainTypes = map[uint32]*types.Type{
	pgtype.BoolOID: types.Boolean, pgtype.Int2OID: types.Short, pgtype.Int4OID: types.Int, pgtype.Int8OID: types.Long,
	pgtype.Float4OID: types.Float, pgtype.Float8OID: types.Double, pgtype.ByteaOID: types.Binary, pgtype.DateOID: types.Date,
	pgtype.TimestamptzOID: types.Timestamp, pgtype.TimestampOID: types.TimestampNTZ, pgtype.TextOID: types.String, pgtype.VarcharOID: types.String,
}

var elements = map[uint32]uint32{
	pgtype.BoolArrayOID: pgtype.BoolOID, pgtype.Int2ArrayOID: pgtype.Int2OID, pgtype.Int4ArrayOID: pgtype.Int4OID, pgtype.Int8ArrayOID: pgtype.Int8OID,
	pgtype.Float4ArrayOID: pgtype.Float4OID, pgtype.Float8ArrayOID: pgtype.Float8OID, pgtype.ByteaArrayOID: pgtype.ByteaOID, pgtype.DateArrayOID: pgtype.DateOID,
	pgtype.TimestamptzArrayOID: pgtype.TimestamptzOID, pgtype.TimestampArrayOID: pgtype.TimestampOID, pgtype.NumericArrayOID: pgtype.NumericOID,
	pgtype.TextArrayOID: pgtype.TextOID, pgtype.VarcharArrayOID: pgtype.VarcharOID, pgtype.BPCharArrayOID: pgtype.BPCharOID,
	pgtype.UUIDArrayOID: pgtype.UUIDOID, pgtype.JSONArrayOID: pgtype.JSONOID, pgtype.JSONBArrayOID: pgtype.JSONBOID,
}

// column is a column on the server.
type column struct {
	name string
	// natural holds its values, with TIMESTAMP_NTZ for a time without a zone.
	natural *types.Type
	// exact says that the server compares the very values that natural holds.
	exact bool
}

func naturalType(oid uint32, modifier int32) (t *types.Type, exact bool) {
	if element, ok := elements[oid]; ok {
		t, _ = naturalType(element, modifier)
		return types.Array(t), false
	}
	if t, ok := plainTypes[oid]; ok {
		return t, true
	}
	if oid != pgtype.NumericOID {
		return types.String, false
	}
	if modifier < 0 {
		return types.Decimal(types.MaxPrecision, 18), false
	}
	precision, scale := int((modifier-4)>>16), int((modifier-4)<<21>>21) // the scale has 11 bits and a sign
	whole, scale := max(precision-scale, 0), max(scale, 0)
	if whole+scale <= types.MaxPrecision {
		return types.Decimal(whole+scale, scale), true
	}
	return types.Decimal(types.MaxPrecision, max(types.MaxPrecision-whole, 0)), false
}

// innermost returns an array's element type, or any other type itself.
func innermost(t *types.Type) *types.Type {
	if t.Kind == types.KindArray {
		return t.Elem
	}
	return t
}

func withInnermost(t, inner *types.Type) *types.Type {
	if t.Kind == types.KindArray {
		return types.Array(inner)
	}
	return inner
}

var typeNames = map[types.Kind]string{
	types.KindBoolean: "boolean", types.KindByte: "smallint", types.KindShort: "smallint", types.KindInt: "integer", types.KindLong: "bigint",
	types.KindFloat: "real", types.KindDouble: "double precision", types.KindString: "text", types.KindBinary: "bytea",
	types.KindDate: "date", types.KindTimestamp: "timestamptz", types.KindTimestampNTZ: "timestamp", types.KindNull: "text",
}

// serverType returns the type that holds a column on the server.
func serverType(f types.Field) (string, error) {
	t := innermost(f.Type)
	name := typeNames[t.Kind]
	if t.Kind == types.KindDecimal {
		name = fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	}
	if name == "" {
		return "", sqlerr.New("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", "PostgreSQL has no type for the column %s, which is %s. Use to_json, or a cast to STRING.", f.Name, f.Type.SQL())
	}
	if f.Type.Kind == types.KindArray {
		name += "[]"
	}
	return name, nil
}

// describe returns the columns of what follows FROM, without running anything.
func describe(ctx context.Context, conn connection, from string) ([]column, error) {
	statement, err := conn.Prepare(ctx, "", "SELECT * FROM "+from, nil)
	if err != nil {
		return nil, err
	}
	columns := make([]column, len(statement.Fields))
	for i, f := range statement.Fields {
		columns[i].name = f.Name
		columns[i].natural, columns[i].exact = naturalType(f.DataTypeOID, f.TypeModifier)
	}
	return columns, nil
}

// findColumn prefers the very name to one in another letter case.
func findColumn(columns []column, name string) (column, error) {
	i := slices.IndexFunc(columns, func(c column) bool { return c.name == name })
	if i < 0 {
		i = slices.IndexFunc(columns, func(c column) bool { return strings.EqualFold(c.name, name) })
	}
	if i < 0 {
		var names []string
		for _, c := range columns {
			names = append(names, c.name)
		}
		return column{}, sqlerr.New("COLUMN_NOT_DEFINED_IN_TABLE", "The table in PostgreSQL has no column %s. It has: %s.", name, strings.Join(names, ", "))
	}
	return columns[i], nil
}
