package stream

import (
	"time"

	"github.com/gnista-io/gnista/internal/checkpoint"
	"github.com/gnista-io/gnista/internal/engine"
	"github.com/gnista-io/gnista/internal/monitor"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

// beginMonitoring shows the plan's nodes under the numbers that tasks give them, and then the sink.
func (r *run) beginMonitoring() {
	var operators []monitor.Operator
	var add func(n plan.Node) int
	add = func(n plan.Node) int {
		inputs := []int{}
		for _, input := range n.Inputs() {
			inputs = append(inputs, add(input))
		}
		operators = append(operators, monitor.Operator{Description: plan.Describe(n), Inputs: inputs})
		return len(operators) - 1
	}
	root := add(r.planned.Physical)
	operators = append(operators, monitor.Operator{Description: "Write " + r.options.sink.Format, Inputs: []int{root}})
	r.monitor = r.engine.Monitor().Begin(r.query.ID, r.runID, r.query.Name, operators, r.Conf)
}

func (r *run) monitorBatch(batch checkpoint.Plan, result *engine.Result, p *Progress, timing *stopwatch) {
	b := monitor.Batch{
		ID: batch.Batch, Duration: timing.last.Sub(timing.start), Phases: timing.laps,
		InputRows: p.NumInputRows, OutputRows: result.OutputRows, LateRows: result.LateRows, BadRows: result.Bad.Count,
		Backlog: map[string]int64{}, Operators: map[int]monitor.Work{},
	}
	for _, s := range p.StateOperators {
		b.StateRows, b.StateBytes = b.StateRows+s.NumRowsTotal, b.StateBytes+s.MemoryUsedBytes
	}
	for _, s := range p.Sources {
		b.Backlog[s.BacklogUnit] += s.Backlog
	}
	if watermark := r.log.Last().Commit.Watermark; watermark > 0 {
		b.Watermark = time.UnixMicro(watermark).UTC()
	}
	for number, work := range result.Operators {
		b.Operators[number] = monitor.Work(work)
	}
	r.monitor.Add(b, timing.last)
}
