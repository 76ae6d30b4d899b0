package engine

import (
	"fmt"

	"github.com/gnista-io/gnista/internal/cluster"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/exec"
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/state"
)

const (
	// pieceBytes of input give an operator about as many keys as stay in the processor's cache.
	pieceBytes = 24 << 20
	// pieceMemoryShare lowers that to a share of the operators' memory, where there is little.
	pieceMemoryShare = 6
	// maxPieces is where dealing rows out to more costs more than it saves. Operators spill what is still too large.
	maxPieces = 32
)

// piecesFor returns in how many pieces the shuffles up to top should be worked through, going by the size of their input.
func (p *Prepared) piecesFor(in Input, top plan.Node) int {
	var bytes float64
	physical.Walk(top, func(n plan.Node) {
		switch n := n.(type) {
		case *physical.Source:
			for _, split := range p.splitsOf(in, n) {
				bytes += float64(split.Bytes)
			}
		case *plan.Range:
			bytes += 8 * max((float64(n.End)-float64(n.Start))/float64(n.Step), 0)
		}
	})
	c := p.program.Conf
	memory := float64(conf.ExecutorMemory.Get(c)) * conf.OperatorMemoryFraction.Get(c)
	return int(min(bytes/min(pieceBytes, memory/pieceMemoryShare+1)+1, maxPieces))
}

func (p *Prepared) splitsOf(in Input, n *physical.Source) []connector.Split {
	if n.Scan.Streaming {
		return in.Splits[n.ID]
	}
	return p.splits[n.Scan]
}

// jobBuilder cuts a plan into stages at its shuffles.
type jobBuilder struct {
	*Prepared
	in     Input
	live   livePlans
	pieces int
	stages []cluster.Stage
}

// stageBuilder gathers one stage.
type stageBuilder struct {
	cluster.Stage
	parents map[int]int
	tasks   []taskPayload
}

// addStage adds the stage whose last node is top, after its parents, and returns its index.
func (b *jobBuilder) addStage(top plan.Node, exchange, partitions int) int {
	s := &stageBuilder{Stage: cluster.Stage{Name: fmt.Sprintf("plan %d, exchange %d", b.id, exchange), Partitions: partitions, Indeterminate: b.indeterminate}, parents: map[int]int{}}
	s.widen(1)
	b.gather(s, top)
	s.Payload = pack(stagePayload{
		PlanID: b.id, Program: b.programID, Exchange: exchange, Parents: s.parents, Broadcasts: b.broadcasts,
		Live: b.live, Affinity: s.Affinity, Pieces: b.pieces, Clock: b.in.Clock, FilesInUse: b.filesInUse(b.in),
	})
	for _, task := range s.tasks {
		s.Tasks = append(s.Tasks, pack(task))
	}
	b.stages = append(b.stages, s.Stage)
	return len(b.stages) - 1
}

func (s *stageBuilder) widen(tasks int) {
	for len(s.tasks) < tasks {
		s.tasks = append(s.tasks, taskPayload{Partition: len(s.tasks), Splits: map[int][]byte{}, Stores: map[string]state.Version{}})
	}
}

func (b *jobBuilder) gather(s *stageBuilder, n plan.Node) {
	s.widen(exec.FixedPartitions(n))
	switch n := n.(type) {
	case *physical.Source:
		splits := b.splitsOf(b.in, n)
		s.widen(len(splits))
		for i, split := range splits {
			s.tasks[i].Splits[n.ID] = split.Data
		}
	case *physical.Shuffle:
		parent := b.addStage(n.In[0], n.ID, n.Partitions)
		s.parents[n.ID], s.Parents = parent, append(s.Parents, parent)
		b.stages[parent].Slices = n.Slices(b.pieces)
		if len(n.Keys) == 0 && n.Partitions > 1 {
			b.stages[parent].Indeterminate = true
		}
	}
	if exec.IsLeaf(n) {
		return
	}
	for _, input := range n.Inputs() {
		b.gather(s, input)
	}
	for _, store := range physical.States(n) {
		s.Indeterminate, s.Affinity = true, b.affinity(store)
		partitions := exec.FixedPartitions(n.Inputs()[0])
		for i := range partitions {
			s.tasks[i].Stores[store.ID] = b.in.Stores[store.ID].Narrow(state.GroupsOf(i, partitions))
		}
	}
}
