package parquet

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/gnista-io/gnista/internal/sql/typejson"
	"github.com/gnista-io/gnista/internal/sql/types"
)

const (
	// maxDepth bounds the nesting of a file's schema.
	maxDepth = 256
	// sparkSchemaKey is where Spark keeps its own schema in a file. Only that tells an interval from an integer.
	sparkSchemaKey = "org.apache.spark.sql.parquet.row.metadata"
)

// field is a part of a file's schema, as a SQL type and as Parquet's levels.
type field struct {
	name     string
	typ      *types.Type
	children []*field
	levels

	column int                   // of a leaf
	node   *schema.PrimitiveNode // nil unless it is a leaf
	stored *types.Type           // of a variant: the struct that holds it
}

// levels says which entries of a leaf's levels belong to a field above it.
type levels struct {
	present int16 // the definition level from which the field is not null
	exists  int16 // the definition level from which it has a row at all: the list around it is not empty
	repeat  int16 // the repetition level of the list around it
}

func (l levels) inList() levels { return levels{l.present + 1, l.present + 1, l.repeat + 1} }

type describer struct {
	binaryAsString bool
	columns        map[schema.Node]int
}

func describe(m *metadata.FileMetaData, binaryAsString bool) (*field, error) {
	d := describer{binaryAsString, map[schema.Node]int{}}
	for i := range m.Schema.NumColumns() {
		d.columns[m.Schema.Column(i).SchemaNode()] = i
	}
	root, err := d.group(m.Schema.Root(), levels{}, 0)
	if err != nil {
		return nil, err
	}
	spark := types.Null
	if text := m.KeyValueMetadata().FindValue(sparkSchemaKey); text != nil {
		if parsed, err := typejson.Parse(*text); err == nil { // like Spark, do without a hint that cannot be read
			spark = parsed
		}
	}
	root.finish(spark)
	return root, nil
}

// member describes a node that stands in a group, whose levels are given.
func (d describer) member(n schema.Node, l levels, depth int) (*field, error) {
	switch n.RepetitionType() {
	case parquet.Repetitions.Optional:
		l.present++
	case parquet.Repetitions.Repeated:
		element, err := d.value(n, l.inList(), depth)
		return &field{name: n.Name(), typ: types.Array(nil), children: []*field{element}, levels: l}, err
	}
	return d.value(n, l, depth)
}

// value describes a node whose repetition the levels already count.
func (d describer) value(n schema.Node, l levels, depth int) (*field, error) {
	if depth++; depth > maxDepth {
		return nil, fmt.Errorf("its schema nests more than %d levels", maxDepth)
	}
	group, ok := n.(*schema.GroupNode)
	if !ok {
		leaf := n.(*schema.PrimitiveNode)
		return &field{name: n.Name(), typ: d.typeOf(leaf), levels: l, column: d.columns[n], node: leaf}, nil
	}
	if group.NumFields() == 0 {
		return nil, fmt.Errorf("the group %s has no fields", n.Path())
	}
	if repeats := group.NumFields() == 1 && group.Field(0).RepetitionType() == parquet.Repetitions.Repeated; repeats {
		switch n.ConvertedType() {
		case schema.ConvertedTypes.List:
			return d.list(group, l, depth)
		case schema.ConvertedTypes.Map, schema.ConvertedTypes.MapKeyValue:
			return d.mapping(group, l, depth)
		}
	}
	f, err := d.group(group, l, depth)
	if _, isVariant := n.LogicalType().(schema.VariantLogicalType); isVariant && err == nil {
		f.typ = types.Variant
	}
	return f, err
}

func (d describer) group(g *schema.GroupNode, l levels, depth int) (*field, error) {
	f := &field{name: g.Name(), typ: types.Struct(), levels: l}
	for i := range g.NumFields() {
		child, err := d.member(g.Field(i), l, depth)
		if err != nil {
			return nil, err
		}
		f.children = append(f.children, child)
	}
	return f, nil
}

// list follows the specification's rules for older files, in which the repeated node is itself the element.
func (d describer) list(g *schema.GroupNode, l levels, depth int) (f *field, err error) {
	f = &field{name: g.Name(), typ: types.Array(nil), children: make([]*field, 1), levels: l}
	inner, isGroup := g.Field(0).(*schema.GroupNode)
	if !isGroup || inner.NumFields() != 1 || inner.Name() == "array" || inner.Name() == g.Name()+"_tuple" ||
		inner.Field(0).RepetitionType() == parquet.Repetitions.Repeated && inner.ConvertedType() == schema.ConvertedTypes.List {
		f.children[0], err = d.value(g.Field(0), l.inList(), depth)
	} else {
		f.children[0], err = d.member(inner.Field(0), l.inList(), depth)
	}
	return f, err
}

// mapping reads a map without values as an array of its keys.
func (d describer) mapping(g *schema.GroupNode, l levels, depth int) (*field, error) {
	inner, isGroup := g.Field(0).(*schema.GroupNode)
	if !isGroup || inner.NumFields() < 1 || inner.NumFields() > 2 {
		return nil, errors.New("the map " + g.Path() + " is not made of keys and values")
	}
	f, err := d.group(inner, l.inList(), depth)
	if err != nil {
		return nil, err
	}
	if f.name, f.levels, f.typ = g.Name(), l, types.Map(nil, nil); inner.NumFields() == 1 {
		f.typ = types.Array(nil)
	}
	return f, nil
}

func (d describer) typeOf(n *schema.PrimitiveNode) *types.Type {
	switch logical := n.LogicalType().(type) {
	case schema.StringLogicalType, schema.EnumLogicalType, schema.JSONLogicalType:
		return types.String
	case schema.DateLogicalType:
		return types.Date
	case schema.DecimalLogicalType:
		if logical.Precision() <= types.MaxPrecision {
			return types.Decimal(int(logical.Precision()), int(logical.Scale()))
		}
	case schema.TimestampLogicalType:
		if logical.IsAdjustedToUTC() {
			return types.Timestamp
		}
		return types.TimestampNTZ
	case schema.IntLogicalType:
		widths := map[int8]*types.Type{8: types.Byte, 16: types.Short, 32: types.Int, 64: types.Long}
		if !logical.IsSigned() {
			widths = map[int8]*types.Type{8: types.Short, 16: types.Int, 32: types.Long, 64: types.Decimal(20, 0)}
		}
		return widths[logical.BitWidth()]
	}
	switch physical := n.PhysicalType(); {
	case physical == parquet.Types.Int96:
		return types.Timestamp
	case physical == parquet.Types.ByteArray && d.binaryAsString:
		return types.String
	default:
		return physicalType(physical)
	}
}

// physicalType returns the type of a column's values as they are decoded.
func physicalType(t parquet.Type) *types.Type {
	switch t {
	case parquet.Types.Boolean:
		return types.Boolean
	case parquet.Types.Int32:
		return types.Int
	case parquet.Types.Int64, parquet.Types.Int96:
		return types.Long
	case parquet.Types.Float:
		return types.Float
	case parquet.Types.Double:
		return types.Double
	}
	return types.Binary
}

// finish fills in the nested types, and takes from Spark's type what Parquet's cannot say.
func (f *field) finish(spark *types.Type) {
	hints := spark.Children()
	if spark.Kind != f.typ.Kind || len(hints) != len(f.children) {
		hints = slices.Repeat([]*types.Type{types.Null}, len(f.children))
	}
	for i, child := range f.children {
		child.finish(hints[i])
	}
	switch {
	case f.node != nil:
		if spark.Kind == types.KindYearMonth || spark.Kind == types.KindDayTime {
			f.typ = spark
		}
	case f.typ.Kind == types.KindArray:
		f.typ = types.Array(f.children[0].typ)
	case f.typ.Kind == types.KindMap:
		f.typ = types.Map(f.children[0].typ, f.children[1].typ)
	default:
		f.stored = types.Struct()
		for _, child := range f.children {
			f.stored.Fields = append(f.stored.Fields, types.Field{Name: child.name, Type: child.typ})
		}
		if spark.Kind == types.KindVariant {
			f.typ = types.Variant
		} else if f.typ.Kind == types.KindStruct {
			f.typ = f.stored
		}
	}
}
