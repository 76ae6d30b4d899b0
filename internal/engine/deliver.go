package engine

import (
	"context"
	"slices"

	"github.com/gnista-io/gnista/internal/cluster"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/vector"
)

// deliveredRangeRows is the most rows of a range that one task of Deliver makes, unless the query says otherwise.
const deliveredRangeRows = 1 << 20

// Deliver runs a batch query and gives its rows, in order, to emit. If the query has no shuffle, its tasks run a few
// at a time, and the next start once emit has taken their rows. Otherwise the driver first gathers all rows.
func (e *Engine) Deliver(ctx context.Context, query plan.Node, c conf.Conf, emit func(*vector.Batch) error) error {
	planned, err := e.planBatch(ctx, plan.Transform(query, e.cutRange), c)
	if err != nil {
		return err
	}
	p, err := planned.Prepare(Placement{})
	if err != nil {
		return err
	}
	defer p.Close()
	in, result := batchInput(), newResult()
	if err := p.runBroadcasts(ctx, in, result); err != nil {
		return err
	}
	for _, stages := range waves(p.stagesOf(in, p.Physical, 0), e.Cores()) {
		rows, err := p.runStages(ctx, stages, result)
		if err != nil {
			return err
		}
		for len(rows) > 0 {
			var b *vector.Batch
			if b, rows, err = vector.DecodeBatch(expr.Types(p.Physical.Output()), rows); err != nil {
				return err
			}
			if err := emit(b); err != nil {
				return err
			}
		}
	}
	return p.finishBatchQuery(ctx, &result.Report, in.Now)
}

func (e *Engine) cutRange(n plan.Node) plan.Node {
	if r, ok := n.(*plan.Range); ok && r.Partitions == 0 {
		if tasks := (float64(r.End) - float64(r.Start)) / float64(r.Step) / deliveredRangeRows; tasks > float64(e.Cores()) {
			cut := *r
			cut.Partitions = int(tasks) + 1
			return &cut
		}
	}
	return n
}

// waves cuts a job of one stage into jobs of so many tasks. The output of a shuffle lasts only for its job.
func waves(stages []cluster.Stage, tasks int) (jobs [][]cluster.Stage) {
	if len(stages) > 1 {
		return [][]cluster.Stage{stages}
	}
	wave := stages[0]
	for wave.Tasks = range slices.Chunk(stages[0].Tasks, tasks) {
		jobs = append(jobs, []cluster.Stage{wave})
	}
	return jobs
}
