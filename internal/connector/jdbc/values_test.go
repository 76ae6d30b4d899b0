package jdbc

import (
	"slices"
	"testing"

	"github.com/gnista-io/gnista/internal/manualtest"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

func FuzzValue(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x19\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x011"))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, element := range []*types.Type{types.Byte, types.Date, types.Timestamp, types.String, types.Decimal(5, 2)} {
			for _, kind := range []*types.Type{element, types.Array(element)} {
				if b := vector.NewBuilder(kind, 1); decodeValue(b, data, datetime.UTC) == nil && b.Finish().Len() != 1 {
					t.Errorf("%v did not give one row", kind)
				}
			}
		}
	})
}

func FuzzTableName(f *testing.F) {
	f.Add(`Sales . "a"".b"`)
	f.Fuzz(func(t *testing.T, text string) {
		parse := func(text string) (tableName, error) { return config{Values: option.Values{"t": text}}.table("t") }
		if name, err := parse(text); err == nil {
			if again, err := parse(name.String()); err != nil || !slices.Equal(again, name) {
				t.Errorf("%q became %q, %v", name, again, err)
			}
		}
	})
}

func TestManual(t *testing.T) {
	manualtest.Generated(t, "../../../docs/postgresql.md", "\n## Options\n\n"+options.Table()+"\nThe URL takes the parameters "+parameterNames()+".\n")
}
