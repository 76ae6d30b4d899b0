package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/state"
	"github.com/gnista-io/gnista/internal/storage"
)

// pruneInterval, in batches, is how often executors are told which state files are in use.
const pruneInterval = 4

// copiesState reports whether executors keep state on their own disks. A checkpoint that is on one already needs no copy.
func copiesState(c conf.Conf, stateDir string) bool {
	return conf.LocalStateDir.Get(c) != "" || strings.Contains(stateDir, "://")
}

// filesInUse returns each store's files, in the batches in which local copies are pruned.
func (p *Prepared) filesInUse(in Input) map[string][]string {
	if in.Batch%pruneInterval != 0 || !copiesState(p.program.Conf, p.stateDir) {
		return nil
	}
	files := map[string][]string{}
	for id, version := range in.Stores {
		files[id] = version.Files()
	}
	return files
}

func (a *attempt) OpenStore(s *physical.State, partitions int) (*state.Store, error) {
	files, err := a.stateFiles(s.ID)
	if err != nil {
		return nil, err
	}
	spec := state.Spec{
		Owner: a.stage.PlanID, FS: files, Dir: storage.Join(a.plan.StateDir, s.ID),
		Groups: state.GroupsOf(a.task.Index, partitions), IndexExpiry: s.IndexExpiry, Timers: s.Timers == plan.ProcessingTime,
	}
	store, err := a.runner.stores.Open(a.ctx, spec, a.input.Stores[s.ID], state.Attempt{Epoch: a.plan.Epoch, Batch: a.stage.Batch, ID: a.task.Attempt})
	if err == nil {
		a.stores[s.ID] = store
		a.runner.homes.tasks.Store(home{a.stage.PlanID, a.stage.Affinity, a.task.Index, spec.Groups}, nil)
	}
	return store, err
}

func (a *attempt) stateFiles(id string) (storage.FS, error) {
	c := a.plan.Conf
	files, err := storage.For(a.ctx, a.plan.StateDir, c)
	if err != nil || !copiesState(c, a.plan.StateDir) {
		return files, err
	}
	root := conf.LocalStateDir.Get(c)
	if root == "" {
		root = filepath.Join(os.TempDir(), fmt.Sprintf("gnista-state-%d", os.Getuid()))
	}
	local := state.LocalCopy{FS: files, Dir: filepath.Join(root, a.plan.CheckpointID, id)}
	if inUse, due := a.stage.FilesInUse[id]; due {
		retention := state.Retention{Batches: conf.LocalRetainBatches.Get(c), Age: conf.LocalRetainAge.Get(c), Bytes: conf.LocalRetainBytes.Get(c)}
		err = local.Prune(inUse, a.stage.Batch, retention, time.Now())
	}
	return local, err
}
