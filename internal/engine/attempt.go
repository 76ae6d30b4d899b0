package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/gnista-io/gnista/blockmanager"
	"github.com/gnista-io/gnista/internal/cluster"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/connector/registry"
	"github.com/gnista-io/gnista/internal/exec"
	"github.com/gnista-io/gnista/internal/panics"
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/state"
	"github.com/gnista-io/gnista/internal/vector"
)

// attempt is one try at one task. It is the operators' exec.Host.
type attempt struct {
	ctx    context.Context
	runner *runner
	task   *cluster.Task
	stage  stagePayload
	input  taskPayload
	plan   *loadedPlan

	stores  map[string]*state.Store
	writers map[string]connector.Writer
	result  taskResult
}

func (a *attempt) run() (err error) {
	a.stores, a.writers = map[string]*state.Store{}, map[string]connector.Writer{}
	a.result = taskResult{Report: Report{SourceRows: map[int]int64{}}, Pending: map[string]connector.Pending{}, Versions: map[string]state.Version{}}
	succeeded := false // which also covers a panic
	defer func() { a.release(succeeded) }()
	t := &exec.Task{
		Ctx: a.ctx, Host: a, Memory: a.runner.taskMemory, Mode: a.plan.Mode, Pieces: a.stage.Pieces,
		Functions: function.Context{Settings: a.plan.Settings, Now: a.stage.Now, Partition: a.input.Partition, Streaming: a.plan.Mode != "", Batch: a.stage.Batch},
		Batch:     a.stage.Batch, Watermarks: a.stage.Watermarks, MaxEventTime: a.stage.MaxEventTime, Numbers: a.plan.numbers,
	}
	t.Charge(a.plan.exchanges[a.stage.Exchange])
	a.offerPython(t)
	defer t.Python.Abandon()
	switch top := a.plan.exchanges[a.stage.Exchange].(type) {
	case *physical.Shuffle:
		err = t.WriteShuffle(top, func(partition int, b *vector.Batch) error { return a.task.WriteShuffle(partition, blockOf(b)) })
	case *physical.Broadcast:
		err = t.Run(top.In[0], a.collect)
	default:
		err = t.Run(a.plan.Root, a.output)
	}
	if err == nil {
		err = t.Python.Finish()
	}
	if err == nil {
		err = a.finish(t)
	}
	t.Charge(nil)
	t.Count(nil, exec.OperatorStats{Rows: a.result.OutputRows})
	a.result.Stats = t.Stats
	succeeded = err == nil
	return err
}

// finish makes state and output durable, though not visible. It waits for both at once.
func (a *attempt) finish(t *exec.Task) error {
	if len(a.writers) == 0 {
		return a.finishStores(t)
	}
	var written error
	var writing sync.WaitGroup
	defer writing.Wait() // also after a panic
	writing.Go(func() { written = a.finishWriters() })
	err := a.finishStores(t)
	t.Charge(nil)
	writing.Wait()
	return cmp.Or(err, written)
}

func (a *attempt) finishStores(t *exec.Task) (err error) {
	for id, store := range a.stores {
		start := time.Now()
		t.Charge(a.plan.keepers[id])
		if a.result.Versions[id], err = store.Finish(); err != nil {
			return err
		}
		stale, err := store.Stale()
		if err != nil {
			return err
		}
		t.Stats.AddStore(id, exec.StoreStats{Stale: stale, CommitTime: time.Since(start)})
	}
	return nil
}

func (a *attempt) finishWriters() (err error) {
	defer panics.AsError(&err) // on its own goroutine, a panic would end the executor and not just the task
	if a.stage.Exchange == 0 {
		if err := a.task.CanCommit(a.ctx); err != nil {
			return err
		}
	}
	for output, writer := range a.writers {
		pending, err := writer.Finish()
		if err != nil {
			return err
		}
		if pending != nil {
			a.result.Pending[output] = pending
		}
	}
	return nil
}

func (a *attempt) release(succeeded bool) {
	for _, store := range a.stores {
		store.Close()
	}
	for _, writer := range a.writers {
		if !succeeded {
			writer.Abort()
		}
	}
}

func (a *attempt) env() connector.Env {
	return connector.Env{Conf: a.plan.Conf, Logger: a.runner.executor.Logger}
}

func (a *attempt) collect(b *vector.Batch) error {
	a.result.Rows = b.AppendTo(a.result.Rows)
	return checkResultSize(a.plan.Conf, len(a.result.Rows))
}

func (a *attempt) output(b *vector.Batch) error {
	a.result.OutputRows += int64(b.Rows)
	if _, ok := a.plan.Outputs[MainOutput]; ok {
		return a.write(MainOutput, b)
	}
	return a.collect(b)
}

func (a *attempt) write(output string, b *vector.Batch) error {
	writer := a.writers[output]
	if writer == nil {
		target := a.plan.Outputs[output]
		spec, err := registry.Lookup(target.Table.Format)
		if err != nil {
			return err
		}
		writer, err = spec.NewWriter(a.ctx, a.env(), target, connector.Attempt{Batch: a.stage.Batch, Partition: a.task.Index, ID: a.task.Attempt})
		if err != nil {
			return err
		}
		a.writers[output] = writer
	}
	return writer.Write(b)
}

func (a *attempt) HasSplit(n *physical.Source) bool {
	_, ok := a.input.Splits[n.ID]
	return ok
}

func (a *attempt) Read(n *physical.Source, emit exec.Emit) error {
	split, ok := a.input.Splits[n.ID]
	if !ok {
		return nil
	}
	if n.Scan.Table.Format == heldFormat {
		return readHeld(a.ctx, a.task, n.Scan, split, emit)
	}
	spec, err := registry.Lookup(n.Scan.Table.Format)
	if err != nil {
		return err
	}
	to := &receiver{attempt: a, source: n, emit: emit, quiet: n.Quiet}
	if err := spec.Read(a.ctx, a.env(), n.Scan, split, to); err != nil {
		return err
	}
	if n.Audit != nil {
		to.quiet = false
		if err := spec.Read(a.ctx, a.env(), n.Audit, split, auditor{to}); err != nil {
			return err
		}
	}
	return to.flushDeadLetters()
}

// blockOf encodes rows with text or lists. These would keep their neighbours alive, and the collector would follow each string.
func blockOf(b *vector.Batch) cluster.Block {
	if slices.ContainsFunc(b.Columns, func(v *vector.Vector) bool { return !hasFixedWidth(v.Type) }) {
		return cluster.Bytes(b.AppendTo(make([]byte, 0, b.WireSize())))
	}
	return b
}

func hasFixedWidth(t *types.Type) bool {
	switch t.Kind {
	case types.KindString, types.KindBinary, types.KindVariant, types.KindArray, types.KindMap:
		return false
	}
	return !slices.ContainsFunc(t.Children(), func(child *types.Type) bool { return !hasFixedWidth(child) })
}

func (a *attempt) ReadShuffle(n *physical.Shuffle, slice int, emit exec.Emit) error {
	if a.task.Index >= n.Partitions {
		return nil
	}
	columns := expr.Types(n.Columns)
	return a.task.ReadShuffle(a.ctx, a.stage.Parents[n.ID], a.task.Index*n.Slices(a.stage.Pieces)+slice, func(block cluster.Block) (err error) {
		b, ok := block.(*vector.Batch)
		if !ok {
			if b, _, err = vector.DecodeBatch(columns, block.(cluster.Bytes)); err != nil {
				return err
			}
		}
		return emit(b)
	})
}

func (a *attempt) Broadcast(n *physical.Broadcast, build func([]*vector.Batch) (any, error)) (any, error) {
	return a.plan.built[n.ID].of(a.stage.Broadcasts[n.ID]).get(func() (any, error) {
		data, err := a.task.Broadcast(a.ctx, a.stage.Broadcasts[n.ID])
		if err != nil {
			return nil, err
		}
		rows, err := decodeBatches(expr.Types(n.Columns), data)
		if err != nil {
			return nil, err
		}
		return build(rows)
	})
}

func (a *attempt) NewSpill() exec.Spill { return spill{a.runner.executor.Blocks.NewSpill()} }

type spill struct{ *blockmanager.Spill }

func (s spill) Write(b *vector.Batch) error { return s.Spill.Write(b) }
func (s spill) Next() ([]byte, error)       { return s.Spill.Next() }
