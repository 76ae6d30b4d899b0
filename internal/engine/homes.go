package engine

import (
	"context"
	"sync"
	"time"

	"github.com/gnista-io/gnista/internal/cluster"
	"github.com/gnista-io/gnista/internal/state"
)

// homeCheckInterval is how long an executor that gets no tasks may hold state that has moved, or whose query has ended.
const homeCheckInterval = time.Minute

// homes remembers the stateful tasks whose state an executor holds.
type homes struct {
	tasks sync.Map // of home
}

type home struct {
	plan     int64
	affinity string
	index    int
	groups   state.Groups
}

// watch frees the state of the tasks that are no longer at home here, until ctx ends.
func (h *homes) watch(ctx context.Context, executor cluster.Executor, stores *state.Provider) {
	ticker := time.NewTicker(homeCheckInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			h.check(ctx, executor, stores)
		}
	}
}

func (h *homes) check(ctx context.Context, executor cluster.Executor, stores *state.Provider) {
	for key := range h.tasks.Range {
		task := key.(home)
		if here, err := executor.IsHome(ctx, task.affinity, task.index); !here && err == nil {
			h.tasks.Delete(task)
			stores.Release(func(s state.Spec) bool { return s.Owner == task.plan && s.Groups == task.groups })
		}
	}
}
