package engine

import (
	"strings"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/connector/console"
	"github.com/gnista-io/gnista/internal/exec"
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// maxSampleBytes keeps an example in a warning to a line or two.
const maxSampleBytes = 200

// SideSchemas holds the columns of each side output.
var SideSchemas = map[string][]types.Field{
	LateOutput: {{Name: "watermark", Type: types.Timestamp}, {Name: "row", Type: types.String}},
	DeadLetterOutput: {
		{Name: "place", Type: types.String}, {Name: "cause", Type: types.String},
		{Name: "text", Type: types.String}, {Name: "bytes", Type: types.Binary},
	},
}

// receiver counts what a source reads, and keeps its bad records where the query asks for that.
type receiver struct {
	*attempt
	source      *physical.Source
	emit        exec.Emit
	quiet       bool
	deadLetters [][]any
	err         error
}

func (r *receiver) Rows(b *vector.Batch) error {
	if r.err != nil {
		return r.err
	}
	r.result.SourceRows[r.source.ID] += int64(b.Rows)
	return r.emit(b)
}

// auditor takes only the bad records.
type auditor struct{ *receiver }

func (a auditor) Rows(*vector.Batch) error { return a.err }

func (r *receiver) Bad(record connector.BadRecord) {
	if r.quiet {
		return
	}
	if r.result.Bad.Count++; r.result.Bad.Count == 1 {
		r.result.Bad.First = record
		r.result.Bad.First.Text = shorten(record.Text)
	}
	if record.Dropped {
		r.result.BadDropped++
	}
	if _, wanted := r.plan.Outputs[DeadLetterOutput]; !wanted || !r.source.Scan.Streaming || r.err != nil {
		return
	}
	text := strings.Clone(record.Text)
	r.deadLetters = append(r.deadLetters, []any{record.Place, record.Cause, strings.ToValidUTF8(text, "\uFFFD"), text})
	if len(r.deadLetters) == vector.BatchRows {
		r.err = r.flushDeadLetters()
	}
}

func (r *receiver) flushDeadLetters() error {
	if r.err != nil || len(r.deadLetters) == 0 {
		return r.err
	}
	rows := vector.BatchOf(types.OfFields(SideSchemas[DeadLetterOutput]), r.deadLetters...)
	r.deadLetters = nil
	return r.write(DeadLetterOutput, rows)
}

func (a *attempt) Late(n *physical.DropLate, rows *vector.Batch) error {
	_, wanted := a.plan.Outputs[LateOutput]
	if !wanted && a.result.LateSample != "" {
		return nil
	} else if !wanted {
		rows = rows.Slice(0, 1)
	}
	texts, err := a.asJSON(n.Columns, rows)
	if err != nil {
		return err
	}
	if a.result.LateSample = shorten(vector.Values[string](texts)[0]); !wanted {
		return nil
	}
	watermark := vector.Repeat(types.Timestamp, a.stage.Watermarks.Late-n.Lag, rows.Rows)
	return a.write(LateOutput, &vector.Batch{Rows: rows.Rows, Columns: []*vector.Vector{watermark, texts}})
}

func (a *attempt) asJSON(columns []expr.Column, rows *vector.Batch) (*vector.Vector, error) {
	var text strings.Builder
	if err := console.Print(&text, "json", expr.Fields(columns), []*vector.Batch{rows}, a.plan.Conf); err != nil {
		return nil, err
	}
	return vector.Of(types.String, strings.Split(text.String(), "\n")[:rows.Rows], nil), nil
}

func shorten(text string) string {
	if len(text) <= maxSampleBytes {
		return strings.Clone(text)
	}
	return strings.ToValidUTF8(text[:maxSampleBytes], "") + "…"
}
