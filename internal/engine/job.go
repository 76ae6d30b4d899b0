package engine

import (
	"context"
	"fmt"
	"strconv"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/gnista-io/gnista/internal/cluster"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/state"
	"github.com/gnista-io/gnista/internal/vector"
)

// Input is what differs between runs of a plan.
type Input struct {
	Clock
	Splits map[int][]connector.Split // of the streaming sources, by ID
	Stores map[string]state.Version
}

// Result is what the winning attempts of a run made.
type Result struct {
	Report
	Rows     []*vector.Batch // without a main output
	Pending  map[string][]connector.Pending
	Versions map[string]state.Version
}

func newResult() *Result {
	return &Result{Pending: map[string][]connector.Pending{}, Versions: map[string]state.Version{}}
}

// Run runs the plan once.
func (p *Prepared) Run(ctx context.Context, in Input) (*Result, error) {
	result := newResult()
	if err := p.runBroadcasts(ctx, in, result); err != nil {
		return nil, err
	}
	rows, err := p.runStages(ctx, p.stagesOf(in, p.Physical, 0), result)
	if err != nil {
		return nil, err
	}
	result.Rows, err = decodeBatches(expr.Types(p.Physical.Output()), rows)
	return result, err
}

func (p *Prepared) runBroadcasts(ctx context.Context, in Input, result *Result) error {
	for _, broadcast := range physical.All[*physical.Broadcast](p.Physical) {
		if id, done := p.broadcasts[broadcast.ID]; done {
			if !changesBetweenBatches(broadcast) {
				continue
			}
			p.engine.cluster.Unbroadcast(id)
			delete(p.broadcasts, broadcast.ID)
		}
		rows, err := p.runStages(ctx, p.stagesOf(in, broadcast.In[0], broadcast.ID), result)
		if err != nil {
			return err
		}
		p.broadcasts[broadcast.ID] = p.engine.cluster.Broadcast(rows)
	}
	return nil
}

// stagesOf returns the stages up to top.
func (p *Prepared) stagesOf(in Input, top plan.Node, exchange int) []cluster.Stage {
	b := &jobBuilder{Prepared: p, in: in, live: p.engine.livePlans(), pieces: p.piecesFor(in, top)}
	b.addStage(top, exchange, 0)
	return b.stages
}

// runStages adds what the stages report to result, and returns the rows of the last.
func (p *Prepared) runStages(ctx context.Context, stages []cluster.Stage, result *Result) (rows []byte, err error) {
	done, err := p.engine.cluster.RunJob(ctx, cluster.Job{Pool: strconv.FormatInt(p.id, 10), Stages: stages})
	if err != nil {
		return nil, fromTaskError(err)
	}
	for _, stage := range done.Results {
		for _, data := range stage {
			var task taskResult
			if err := msgpack.Unmarshal(data, &task); err != nil {
				return nil, fmt.Errorf("decode a task's result: %w", err)
			}
			result.addTask(task)
			rows = append(rows, task.Rows...)
			if err := checkResultSize(p.program.Conf, len(rows)); err != nil {
				return nil, err
			}
		}
	}
	return rows, nil
}

func (r *Result) addTask(task taskResult) {
	r.Add(task.Report)
	for output, pending := range task.Pending {
		r.Pending[output] = append(r.Pending[output], pending)
	}
	for id, part := range task.Versions {
		whole := r.Versions[id]
		whole.Add(part)
		r.Versions[id] = whole
	}
}

func checkResultSize(c conf.Conf, bytes int) error {
	if limit := conf.MaxResultSize.Get(c); limit > 0 && int64(bytes) > limit {
		return sqlerr.New("RESULT_TOO_LARGE", "The rows for the driver take more than the %d bytes of %s. "+
			"Write them to a table, add a LIMIT, or raise the setting.", limit, conf.MaxResultSize.Key)
	}
	return nil
}

func decodeBatches(columns []*types.Type, data []byte) (batches []*vector.Batch, err error) {
	for len(data) > 0 {
		var b *vector.Batch
		if b, data, err = vector.DecodeBatch(columns, data); err != nil {
			return nil, err
		}
		batches = append(batches, b)
	}
	return batches, nil
}
