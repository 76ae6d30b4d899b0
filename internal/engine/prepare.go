package engine

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"slices"
	"sync"

	"github.com/gnista-io/gnista/internal/cluster"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/connector/registry"
	"github.com/gnista-io/gnista/internal/physical"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/optimizer"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/state"
)

// The names of a query's outputs. Without a main output, its rows come to the driver.
const (
	MainOutput       = "main"
	LateOutput       = "late"
	DeadLetterOutput = "deadLetters"
)

// Query is an analyzed plan with the settings that it runs under.
type Query struct {
	Plan plan.Node
	Conf conf.Conf
	// Mode and Stored are a stream's output mode and the state that its checkpoint holds.
	Mode   connector.Mode
	Stored map[string]state.Schema
	// WholeRows keeps unused columns, for the output of late rows.
	WholeRows bool
	// DeadLetters has each bad record reported once, however often the plan scans its stream.
	DeadLetters bool
}

// Placement says where a query writes.
type Placement struct {
	Outputs map[string]connector.Target
	// Of a stream:
	CheckpointID string
	StateDir     string
	Epoch        int64
	// Every executor must find Proof in the file ProofPath, or it does not see the driver's checkpoint.
	ProofPath string
	Proof     []byte
}

// Planned is a query whose plan is settled. Its static tables have been listed, and stay as they were then.
type Planned struct {
	Logical, Physical plan.Node

	engine        *Engine
	program       program
	splits        map[*plan.Scan][]connector.Split
	indeterminate bool
}

// Plan optimizes a query and decides how it runs. It changes nothing.
func (e *Engine) Plan(ctx context.Context, q Query) (*Planned, error) {
	settings, err := function.SettingsFrom(q.Conf)
	if err != nil {
		return nil, err
	}
	p := &Planned{engine: e, splits: map[*plan.Scan][]connector.Split{}}
	optimize := optimizer.Optimize
	if q.WholeRows {
		optimize = optimizer.OptimizeWholeRows
	}
	if p.Logical, err = optimize(q.Plan, settings); err != nil {
		return nil, err
	}
	partitions := conf.ShufflePartitions.Get(q.Conf)
	if partitions == 0 {
		partitions = e.Cores()
	}
	p.Physical, err = physical.Plan(p.Logical, physical.Options{
		Mode: q.Mode, Stored: q.Stored,
		Partitions:     min(partitions, state.KeyGroups),
		BroadcastBytes: conf.BroadcastThreshold.Get(q.Conf),
		StateOf:        pythonStateOf(ctx, q.Conf),
		SizeOf:         func(scan *plan.Scan) (int64, error) { return p.list(ctx, q.Conf, scan) },
	})
	if err == nil && q.DeadLetters {
		physical.AuditSharedStreams(p.Physical)
	}
	physical.Walk(p.Logical, func(n plan.Node) {
		p.indeterminate = p.indeterminate || slices.ContainsFunc(plan.Exprs(n), func(e *expr.Expr) bool { return !function.Deterministic(e) })
	})
	shipped := q.Conf.With(conf.Conf{conf.SessionTimeZone.Key: settings.TimeZone}) // an executor's own zone may differ
	delete(shipped, conf.AuthSecret.Key)
	delete(shipped, conf.ConnectToken.Key)
	p.program = program{Root: p.Physical, Settings: settings, Conf: shipped, Mode: q.Mode}
	p.bundlePython()
	return p, err
}

// list notes the splits of a static scan, and returns their size.
func (p *Planned) list(ctx context.Context, c conf.Conf, scan *plan.Scan) (size int64, err error) {
	if scan.Table.Format == heldFormat {
		p.splits[scan], err = p.engine.heldSplits(scan.Table)
	} else if spec, lookupErr := registry.Lookup(scan.Table.Format); lookupErr != nil {
		err = lookupErr
	} else if spec.Splits == nil {
		err = sqlerr.Unsupported("The format %s can be read only as a stream: write STREAM before the table's name.", spec.Name)
	} else {
		p.splits[scan], err = spec.Splits(ctx, p.engine.Env(c), scan, p.engine.Cores())
	}
	for _, split := range p.splits[scan] {
		size += split.Bytes
	}
	return size, err
}

// Prepared is a plan that the executors can fetch. One goroutine runs it at a time.
type Prepared struct {
	*Planned
	id         int64
	stateDir   string
	programID  cluster.BroadcastID
	broadcasts map[int]cluster.BroadcastID // those that have been computed
	close      func()
}

// Prepare publishes the plan. Close releases it.
func (p *Planned) Prepare(placement Placement) (*Prepared, error) {
	shipped := p.program
	shipped.Placement = placement
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(&shipped); err != nil {
		return nil, fmt.Errorf("encode the plan: %w", err)
	}
	c := p.engine.cluster
	out := &Prepared{
		Planned: p, id: p.engine.addLive(), stateDir: placement.StateDir,
		programID: c.Broadcast(encoded.Bytes()), broadcasts: map[int]cluster.BroadcastID{},
	}
	out.close = sync.OnceFunc(func() {
		p.engine.removeLive(out.id)
		c.Unbroadcast(out.programID)
		for _, store := range physical.AllStates(p.Physical) {
			c.ForgetAffinity(out.affinity(store))
		}
		for _, id := range out.broadcasts {
			c.Unbroadcast(id)
		}
	})
	return out, nil
}

func (p *Prepared) affinity(store *physical.State) string {
	return fmt.Sprintf("%d/%s", p.id, store.ID)
}

// Close frees the plan and its broadcasts.
func (p *Prepared) Close() { p.close() }

// Settings returns what the plan's expressions run under.
func (p *Planned) Settings() expr.Settings { return p.program.Settings }

// Explain returns the physical plan as text, after the logical one if that is wanted.
func (p *Planned) Explain(logical bool) string {
	text := "== Physical Plan ==\n" + plan.Explain(p.Physical)
	if logical {
		return "== Optimized Logical Plan ==\n" + plan.Explain(p.Logical) + "\n" + text
	}
	return text
}
