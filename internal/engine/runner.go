package engine

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"sync"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/gnista-io/gnista/internal/cluster"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/exec"
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/python"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/state"
	"github.com/gnista-io/gnista/internal/storage"
)

// runner is an executor's side. It keeps plans, hash tables and state from batch to batch.
type runner struct {
	executor   cluster.Executor
	taskMemory int
	stores     *state.Provider
	homes      homes
	stop       context.CancelFunc

	mu    sync.Mutex
	plans map[int64]*memo[*loadedPlan]
}

// loadedPlan is a program as an executor keeps it.
type loadedPlan struct {
	program
	exchanges map[int]plan.Node
	built     map[int]*builtBroadcast // what was made of each broadcast
	numbers   map[plan.Node]int
	keepers   map[string]plan.Node // the operator of each store
}

// NewRunner returns what runs tasks in an executor.
func NewRunner(executor cluster.Executor) cluster.Runner {
	memory := float64(conf.ExecutorMemory.Get(executor.Conf))
	ctx, stop := context.WithCancel(context.Background())
	r := &runner{
		stop:       stop,
		executor:   executor,
		taskMemory: int(memory*conf.OperatorMemoryFraction.Get(executor.Conf)) / executor.Cores,
		stores:     state.NewProvider(int64(memory * conf.StateMemoryFraction.Get(executor.Conf))),
		plans:      map[int64]*memo[*loadedPlan]{},
	}
	go r.homes.watch(ctx, executor, r.stores)
	return r
}

// NewProcessRunner is NewRunner for an executor that has its process to itself.
func NewProcessRunner(executor cluster.Executor) cluster.Runner {
	TuneCollector(executor.Conf)
	return NewRunner(executor)
}

func (r *runner) Close() {
	r.stop()
	r.stores.Release(func(state.Spec) bool { return true })
	python.EndIdleWorkers()
}

func (r *runner) Run(ctx context.Context, task *cluster.Task) ([]byte, error) {
	a := &attempt{ctx: ctx, runner: r, task: task}
	if err := msgpack.Unmarshal(task.StagePayload, &a.stage); err != nil {
		return nil, fmt.Errorf("decode a stage: %w", err)
	}
	if err := msgpack.Unmarshal(task.Payload, &a.input); err != nil {
		return nil, fmt.Errorf("decode a task: %w", err)
	}
	var err error
	a.plan, err = r.planSlot(a.stage).get(func() (*loadedPlan, error) { return load(ctx, task, a.stage.Program) })
	if err == nil {
		err = a.run()
	}
	if err != nil {
		return nil, asTaskError(err)
	}
	return pack(&a.result), nil
}

// planSlot also forgets the plans that have ended.
func (r *runner) planSlot(stage stagePayload) *memo[*loadedPlan] {
	r.stores.Release(func(s state.Spec) bool { return stage.Live.ended(s.Owner) })
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.plans, func(id int64, _ *memo[*loadedPlan]) bool { return stage.Live.ended(id) })
	if r.plans[stage.PlanID] == nil {
		r.plans[stage.PlanID] = &memo[*loadedPlan]{}
	}
	return r.plans[stage.PlanID]
}

func load(ctx context.Context, task *cluster.Task, id cluster.BroadcastID) (*loadedPlan, error) {
	data, err := task.Broadcast(ctx, id)
	if err != nil {
		return nil, err
	}
	p := &loadedPlan{exchanges: map[int]plan.Node{}, built: map[int]*builtBroadcast{}}
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&p.program); err != nil {
		return nil, fmt.Errorf("decode the plan: %w", err)
	}
	p.numbers, p.keepers = exec.Number(p.Root), map[string]plan.Node{}
	physical.Walk(p.Root, func(n plan.Node) {
		for _, store := range physical.States(n) {
			p.keepers[store.ID] = n
		}
		switch n := n.(type) {
		case *physical.Shuffle:
			p.exchanges[n.ID] = n
		case *physical.Broadcast:
			p.exchanges[n.ID], p.built[n.ID] = n, &builtBroadcast{}
		}
	})
	return p, p.proveCheckpoint(ctx)
}

func (p *loadedPlan) proveCheckpoint(ctx context.Context) error {
	if p.ProofPath == "" {
		return nil
	}
	files, err := storage.For(ctx, p.ProofPath, p.Conf)
	if err != nil {
		return err
	}
	found, err := storage.ReadFile(ctx, files, p.ProofPath)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !bytes.Equal(found, p.Proof) {
		return sqlerr.New("CHECKPOINT_NOT_SHARED", "An executor does not see the driver's %s. "+
			"Put the checkpoint and the output where every executor finds them under the same path.", p.ProofPath)
	}
	return err
}

// memo keeps the first value that is made without an error.
type memo[T any] struct {
	mu    sync.Mutex
	done  bool
	value T
}

func (m *memo[T]) get(create func() (T, error)) (value T, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.done {
		m.value, err = create()
		m.done = err == nil
	}
	return m.value, err
}

// builtBroadcast keeps what was made of a broadcast until the driver computes it anew.
type builtBroadcast struct {
	mu    sync.Mutex
	block cluster.BroadcastID
	built *memo[any]
}

func (b *builtBroadcast) of(block cluster.BroadcastID) *memo[any] {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.built == nil || b.block != block {
		b.block, b.built = block, &memo[any]{}
	}
	return b.built
}
