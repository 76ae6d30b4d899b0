package csv

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"strconv"
	"strings"

	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// candidate is a type that a field may have. Inference tries them in order.
type candidate struct {
	typ  *types.Type
	fits func([]byte) bool
}

type inference struct {
	splitter
	config     format.Config
	candidates []candidate
	columns    []types.Field
}

func newInference(c format.Config) (*inference, error) {
	n := &inference{splitter: newSplitter(c.Options), config: c}
	c.Options = maps.Clone(c.Options)
	c.Options["dateFormat"] = cmp.Or(c.Options["dateFormat"], "yyyy-MM-dd")
	c.Options["enableDateTimeParsingFallback"] = "false"
	for _, t := range []*types.Type{types.Int, types.Long, types.Double, types.Date, types.Timestamp, types.Boolean} {
		fits, err := c.Recognizer(t)
		if err != nil {
			return nil, err
		}
		if t.Kind != types.KindDate || c.Options.Bool("preferDate") {
			n.candidates = append(n.candidates, candidate{t, fits})
		}
	}
	return n, nil
}

func inferSchema(ctx context.Context, c format.Config, files iter.Seq2[format.Input, error]) ([]types.Field, error) {
	n, err := newInference(c)
	if err != nil {
		return nil, err
	}
	for in, err := range files {
		if err == nil {
			err = n.readFile(ctx, in)
		}
		if err != nil {
			return nil, err
		}
		if n.columns != nil && !c.Options.Bool("inferSchema") {
			break
		}
	}
	return n.schema(), nil
}

// SchemaOf returns the columns of one record.
func SchemaOf(c format.Config, record string) ([]types.Field, error) {
	n, err := newInference(c)
	if err != nil {
		return nil, err
	}
	n.split([]byte(record))
	n.name(make([][]byte, len(n.fields)))
	n.widen()
	return n.schema(), nil
}

func (n *inference) readFile(ctx context.Context, in format.Input) error {
	s, err := openSource(n.config, in)
	if err != nil {
		return err
	}
	defer s.Close()
	header := n.config.Options.Bool("header")
	for record, more := s.Next(); more && ctx.Err() == nil; record, more = s.Next() {
		if n.split(record); n.columns == nil && header {
			n.name(n.fields)
		} else if n.columns == nil {
			n.name(make([][]byte, len(n.fields)))
		}
		if !n.config.Options.Bool("inferSchema") {
			break
		}
		if !header {
			n.widen()
		}
		header = false
	}
	return cmp.Or(ctx.Err(), s.Err())
}

func (n *inference) name(header [][]byte) {
	for _, name := range columnNames(header, n.config.Options.String("nullValue")) {
		n.columns = append(n.columns, types.Field{Name: name, Type: types.Null})
	}
}

// columnNames numbers the names that are missing or repeated.
func columnNames(header [][]byte, null string) []string {
	uses := map[string]int{}
	for _, name := range header {
		uses[strings.ToLower(string(name))]++
	}
	names := make([]string, len(header))
	for i, name := range header {
		if names[i] = string(name); names[i] == "" || names[i] == null {
			names[i] = "_c" + strconv.Itoa(i)
		} else if uses[strings.ToLower(names[i])] > 1 {
			names[i] += strconv.Itoa(i)
		}
	}
	return names
}

func (n *inference) widen() {
	null := n.config.Options.String("nullValue")
	for i, field := range n.fields[:min(len(n.fields), len(n.columns))] {
		column := &n.columns[i]
		if len(field) == 0 || string(field) == null || column.Type.Kind == types.KindString {
			continue
		}
		t := n.typeOf(field, column.Type)
		if mixed := min(t.Kind, column.Type.Kind) == types.KindDate && t.Kind != column.Type.Kind; mixed && n.config.Options.Has("timestampFormat") {
			t = types.String
		}
		column.Type = format.Widen(column.Type, t)
	}
}

func (n *inference) typeOf(field []byte, soFar *types.Type) *types.Type {
	for _, c := range n.candidates {
		if c.typ.Kind == types.KindDouble && soFar.Kind != types.KindDouble && !soFar.IsTimestamp() {
			if _, precision, scale, err := decimal.ParseExact(vector.Freeze(field)); err == nil && scale == 0 &&
				!strings.ContainsAny(vector.Freeze(field), "eE") {
				return types.Decimal(precision, 0)
			}
		}
		if c.fits(field) {
			return c.typ
		}
	}
	return types.String
}

func (n *inference) schema() []types.Field {
	for i := range n.columns {
		if n.columns[i].Type.Kind == types.KindNull {
			n.columns[i].Type = types.String
		}
	}
	return n.columns
}
