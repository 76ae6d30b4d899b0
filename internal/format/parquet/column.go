package parquet

import (
	"errors"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

const typeMismatch = "FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH"

var errLevels = errors.New("its columns disagree on their rows")

// column makes vectors of a wanted type from a field of the file.
type column struct {
	wanted   *types.Type
	field    *field // nil if the file lacks it
	children []*column
	leaf     *leaf // its own, or any below it, whose levels show its nulls and lengths
}

// child prefers a field whose name has the same letter case.
func (f *field) child(name string) *field {
	i := slices.IndexFunc(f.children, func(c *field) bool { return c.name == name })
	if i < 0 {
		i = slices.IndexFunc(f.children, func(c *field) bool { return strings.EqualFold(c.name, name) })
	}
	if i < 0 {
		return nil
	}
	return f.children[i]
}

// binder matches wanted types to a file's fields, and gathers the leaves that must be read.
type binder struct {
	path   string
	leaves []*leaf
}

func (b *binder) bindFields(f *field, wanted []types.Field) (columns []*column, err error) {
	columns = make([]*column, len(wanted))
	for i, w := range wanted {
		if columns[i], err = b.bind(f.child(w.Name), w.Type); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

func (b *binder) bind(f *field, wanted *types.Type) (c *column, err error) {
	c = &column{wanted: wanted}
	if f == nil || wanted.Kind == types.KindNull {
		return c, nil
	}
	c.field = f
	first := len(b.leaves)
	switch {
	case f.node != nil && converter(f, wanted) != nil:
		b.leaves = append(b.leaves, &leaf{field: f, convert: converter(f, wanted)})
	case f.stored != nil && wanted.Kind == types.KindStruct:
		c.children, err = b.bindFields(f, wanted.Fields)
	case f.stored != nil && wanted.Kind == types.KindVariant && f.child("metadata") != nil:
		c.children, err = b.bindFields(f, f.stored.Fields)
	case f.node == nil && f.typ.Kind == wanted.Kind && wanted.IsNested():
		c.children = make([]*column, len(f.children))
		for i, t := range wanted.Children() {
			if c.children[i], err = b.bind(f.children[i], t); err != nil {
				return nil, err
			}
		}
	default:
		return nil, sqlerr.New(typeMismatch, "In %s the column %s is %s, which cannot be read as %s. Declare it as the file has it, and cast it.",
			b.path, types.QuoteIfNeeded(f.name), f.typ.SQL(), wanted.SQL())
	}
	if len(b.leaves) == first { // no value is wanted, but the nulls are
		for f.node == nil {
			f = f.children[0]
		}
		b.leaves = append(b.leaves, &leaf{field: f, convert: relabel(physicalType(f.node.PhysicalType()))})
	}
	c.leaf = b.leaves[first]
	return c, err
}

// assemble returns the rows that the leaves have advanced over, of which there must be so many.
func (c *column) assemble(rows int) (*vector.Vector, error) {
	if c.field == nil {
		return vector.Repeat(c.wanted, nil, rows), nil
	}
	if c.field.node != nil && c.field.repeat == 0 && c.leaf.values.Len() == rows {
		return c.leaf.values, nil
	}
	nulls, offsets := c.outline(rows)
	if len(nulls) != rows {
		return nil, errLevels
	}
	if c.field.node != nil {
		return spread(c.leaf.values, nulls), nil
	}
	if !slices.Contains(nulls, true) {
		nulls = nil
	}
	inner := rows
	if offsets != nil {
		inner = int(offsets[rows])
	}
	children := make([]*vector.Vector, len(c.children))
	for i, child := range c.children {
		var err error
		if children[i], err = child.assemble(inner); err != nil {
			return nil, err
		}
	}
	switch c.wanted.Kind {
	case types.KindStruct:
		return vector.OfStruct(c.wanted, rows, children, nulls), nil
	case types.KindVariant:
		return joinVariants(vector.OfStruct(c.field.stored, rows, children, nulls))
	}
	if c.wanted.Kind == types.KindMap && slices.Contains(children[0].Nulls, true) {
		return nil, errors.New("a map has a null key")
	}
	return vector.OfList(c.wanted, offsets, nulls, children...), nil
}

// outline returns which of the field's rows are null, and for a list where the elements of each start.
func (c *column) outline(rows int) (nulls []bool, offsets []int32) {
	l, isList := c.field.levels, c.wanted.Kind == types.KindArray || c.wanted.Kind == types.KindMap
	nulls = make([]bool, 0, rows)
	elements := int32(0)
	for i, defined := range c.leaf.definitions {
		repeated := c.leaf.repetitions[i]
		if repeated <= l.repeat && defined >= l.exists {
			if nulls = append(nulls, defined < l.present); isList {
				offsets = append(offsets, elements)
			}
		}
		if repeated <= l.repeat+1 && defined > l.present {
			elements++
		}
	}
	if isList {
		offsets = append(offsets, elements)
	}
	return nulls, offsets
}

// spread puts values into the rows that are not null.
func spread(values *vector.Vector, nulls []bool) *vector.Vector {
	if values.Len() == len(nulls) {
		return values
	}
	rows, next := make([]int32, len(nulls)), int32(0)
	for i, null := range nulls {
		if rows[i] = -1; !null {
			rows[i] = next
			next++
		}
	}
	return values.TakeOrNull(rows)
}
