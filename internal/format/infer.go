package format

import (
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// MaxInferredFields bounds an inferred schema, which data whose keys are values would make endless.
const MaxInferredFields = 50000

// SamplingOption is accepted for Spark's sake.
var SamplingOption = option.Option{Name: "samplingRatio", Doc: "Has no effect: a schema is inferred from all records."}

// TooManyFields is the error past MaxInferredFields.
func TooManyFields(place string) error {
	return sqlerr.New("UNABLE_TO_INFER_SCHEMA", "By %s the data has more than %d fields. Declare the schema, with a MAP where keys are data.", place, MaxInferredFields)
}

// Recognizer returns a test of whether text spells a value of the type.
func (c Config) Recognizer(t *types.Type) (func(text []byte) bool, error) {
	parse, err := c.Parser(t)
	scratch := vector.NewBuilder(t, 1)
	return func(text []byte) bool {
		scratch.Truncate(0)
		return parse(text, scratch)
	}, err
}

// Widen returns the type to infer for a column that has values of both types, which are not nested.
func Widen(a, b *types.Type) *types.Type {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch {
	case a.Kind == types.KindNull, a.IsIntegral() && b.IsNumeric() && b.Kind != types.KindDecimal:
		return b
	case a.IsNumeric() && b.Kind == types.KindDecimal:
		switch a.Kind {
		case types.KindInt:
			a = types.Decimal(10, 0)
		case types.KindLong:
			a = types.Decimal(20, 0)
		}
		scale := max(a.Scale, b.Scale)
		precision := max(a.Precision-a.Scale, b.Precision-b.Scale) + scale
		if a.Kind != types.KindDecimal || precision > types.MaxPrecision {
			return types.Double
		}
		return types.Decimal(precision, scale)
	case a.Kind == b.Kind, a.Kind == types.KindDate && b.IsTimestamp():
		return b
	case a.IsTimestamp() && b.IsTimestamp():
		return types.Timestamp
	}
	return types.String
}
