package plan

import (
	"encoding/gob"
)

// Gob must know every type that a plan holds behind an interface. Package expr registers the constants.
func init() {
	for _, v := range []any{
		&Scan{}, &Values{}, &Range{}, &Project{}, &Filter{}, &Expand{}, &Generate{}, &Sort{}, &Limit{}, &Repartition{},
		&Aggregate{}, &Deduplicate{}, &Window{}, &Join{}, &Union{}, &Watermark{}, &TimeWindow{}, &SessionWindow{},
		&Observe{}, &Process{}, &PythonMap{},
	} {
		gob.Register(v)
	}
}
