package plan

import (
	"encoding/gob"

	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// Gob must know every type that a plan holds behind an interface: its nodes and its constants.
func init() {
	for _, v := range []any{
		&Scan{}, &Values{}, &Range{}, &Project{}, &Filter{}, &Expand{}, &Generate{}, &Sort{}, &Limit{}, &Repartition{},
		&Aggregate{}, &Deduplicate{}, &Window{}, &Join{}, &Union{}, &Watermark{}, &TimeWindow{}, &SessionWindow{},
		[]any{}, types.MapValue{}, types.CalendarInterval{}, decimal.Int128{},
	} {
		gob.Register(v)
	}
}
