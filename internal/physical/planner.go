package physical

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/pycode"
	"github.com/gnista-io/gnista/internal/state"
)

// maxTopN is the largest LIMIT that is worth keeping in memory, in place of a sort that can spill.
const maxTopN = 100_000

// Options is what planning needs beside the plan.
type Options struct {
	Partitions int
	// BroadcastBytes is the most input that a join's side may read and still be broadcast.
	BroadcastBytes int64
	// SizeOf returns about how many bytes a batch scan reads.
	SizeOf func(*plan.Scan) (int64, error)
	// StateOf returns the variables that a StatefulProcessor in Python declares.
	StateOf func(*pycode.Func) ([]plan.StateVariable, error)

	// Mode is a stream's output mode.
	Mode connector.Mode
	// Stored is the state that a stream's checkpoint holds, by operator id.
	Stored map[string]state.Schema
}

// Plan lowers an optimized plan. It refuses what a stream cannot do.
func Plan(logical plan.Node, options Options) (plan.Node, error) {
	p := &planner{Options: options, lineage: lineage{}}
	root, err := p.plan(logical)
	if err != nil {
		return nil, err
	}
	if root.streaming && options.Mode == connector.Complete && !root.aggregated {
		return nil, p.unsupportedMode("no streaming aggregations", "use append or update")
	}
	return root.node, nil
}

type planner struct {
	Options
	lineage  lineage
	stateIDs []string

	sources, exchanges, watermarks int
	observed                       int
}

// part is a planned subtree and what is known of its rows.
type part struct {
	node   plan.Node
	single bool    // it has one partition
	bytes  float64 // a guess; infinite for a stream

	streaming  bool
	aggregated bool                    // a streaming aggregate is under it
	eventTimes map[expr.ColumnID]int64 // with each one's delay
	lag        int64                   // how far its rows may trail the query's watermark
}

func (p part) with(node plan.Node) part {
	p.node = node
	return p
}

func (p *planner) plan(n plan.Node) (part, error) {
	var inputs []part
	for _, input := range n.Inputs() {
		planned, err := p.plan(input)
		if err != nil {
			return part{}, err
		}
		inputs = append(inputs, planned)
	}
	p.lineage.add(n)
	switch n := n.(type) {
	case *plan.Scan:
		return p.scan(n)
	case *plan.Values:
		return part{node: n, single: true, bytes: float64(len(n.Rows))}, nil
	case *plan.Range:
		return p.numbers(*n), nil
	case *plan.Union:
		return union(n, inputs)
	case *plan.Process:
		return p.process(n, inputs)
	case *plan.Join:
		return p.join(n, inputs[0], inputs[1])
	}
	return p.unary(n, inputs[0])
}

func (p *planner) unary(n plan.Node, in part) (part, error) {
	switch n := n.(type) {
	case *plan.Filter, *plan.Project, *plan.Expand, *plan.Generate, *plan.TimeWindow, *plan.SessionWindow:
		return rowByRow(n, in), nil
	case *plan.Observe:
		numbered := *n
		p.observed++
		numbered.ID = p.observed
		return rowByRow(&numbered, in), nil
	case *plan.Watermark:
		return p.watermark(n, in)
	case *plan.Aggregate:
		return p.aggregate(n, in)
	case *plan.Deduplicate:
		return p.deduplicate(n, in)
	case *plan.PythonMap:
		return pythonMap(n, in), nil
	case *plan.Sort:
		return p.sort(n, in)
	case *plan.Limit:
		return p.limit(n, in)
	case *plan.Window:
		if in.streaming {
			return part{}, errAnalyticOnStream
		}
		return rowByRow(n, p.cluster(in, n.PartitionBy)), nil
	case *plan.Repartition:
		if n.Partitions == 0 {
			return p.shuffle(in, n.Keys, p.Partitions), nil
		}
		return p.shuffle(in, n.Keys, min(n.Partitions, maxPartitions)), nil
	}
	return part{}, fmt.Errorf("no physical operator for %T", n)
}

func (p *planner) scan(n *plan.Scan) (part, error) {
	out := part{node: &Source{Shape: Shape{Columns: n.Columns}, ID: p.sources, Scan: n}, streaming: n.Streaming, bytes: math.Inf(1)}
	p.sources++
	if n.Streaming {
		return out, nil
	}
	size, err := p.SizeOf(n)
	out.bytes = float64(size)
	return out, err
}

func (p *planner) numbers(n plan.Range) part {
	const bytesPerTask = 1 << 20
	bytes := 8 * max((float64(n.End)-float64(n.Start))/float64(n.Step), 0)
	if n.Partitions == 0 {
		n.Partitions = int(min(float64(p.Partitions), bytes/bytesPerTask+1))
	}
	n.Partitions = min(n.Partitions, maxPartitions)
	return part{node: &n, single: n.Partitions == 1, bytes: bytes}
}

// rowByRow plans a node that needs no other partition's rows.
func rowByRow(n plan.Node, in part) part {
	const guessedFanOut = 8
	out := in.with(n.WithInputs([]plan.Node{in.node}))
	switch n := n.(type) {
	case *plan.Project:
		out.eventTimes = in.eventTimesOf(n.Columns...)
	case *plan.Expand:
		out.eventTimes, out.bytes = nil, in.bytes*float64(len(n.Projections))
		for i, column := range n.Columns {
			for _, row := range n.Projections { // the other grouping sets have a null there, which is never late
				out.eventTimes = merged(out.eventTimes, in.eventTimesOf(plan.Named{Column: column, Expr: row[i]}))
			}
		}
	case *plan.Generate:
		out.bytes *= guessedFanOut
	case *plan.TimeWindow:
		out.eventTimes = merged(in.eventTimes, in.eventTimesOf(plan.Named{Column: n.Column, Expr: n.Time}))
	case *plan.SessionWindow:
		out.eventTimes = merged(in.eventTimes, in.eventTimesOf(plan.Named{Column: n.Column, Expr: n.Start}))
	}
	return out
}

func merged(a, b map[expr.ColumnID]int64) map[expr.ColumnID]int64 {
	out := map[expr.ColumnID]int64{}
	maps.Copy(out, a)
	maps.Copy(out, b)
	return out
}

func union(n *plan.Union, parts []part) (part, error) {
	out := part{single: true, streaming: parts[0].streaming}
	var nodes []plan.Node
	for _, in := range parts {
		if in.streaming != out.streaming {
			return part{}, unsupported("a union of a stream and a static table", "read both with STREAM, or neither")
		}
		nodes = append(nodes, in.node)
		out.single, out.aggregated = out.single && in.single, out.aggregated || in.aggregated
		out.bytes, out.lag = out.bytes+in.bytes, max(out.lag, in.lag)
	}
	var first []plan.Named
	for i, column := range parts[0].node.Output() {
		first = append(first, plan.Named{Column: n.Columns[i], Expr: column.Ref()})
	}
	out.node, out.eventTimes = n.WithInputs(nodes), parts[0].eventTimesOf(first...)
	return out, nil
}

func (p *planner) shuffle(in part, keys []*expr.Expr, partitions int) part {
	p.exchanges++
	out := in.with(&Shuffle{Shape: over(in.node), ID: p.exchanges, Keys: keys, Partitions: partitions})
	out.single = partitions == 1
	return out
}

// shuffleByKey is for an operator that needs no more than the rows of each key together.
func (p *planner) shuffleByKey(in part, keys []*expr.Expr, partitions int) part {
	out := p.shuffle(in, keys, partitions)
	out.node.(*Shuffle).Sliced = len(keys) > 0
	return out
}

// cluster brings the rows of each key together, or all rows if there are no keys.
func (p *planner) cluster(in part, keys []*expr.Expr) part {
	if in.single && !in.streaming {
		return in
	}
	return p.shuffleByKey(in, keys, p.partitionsFor(len(keys)))
}

func (p *planner) partitionsFor(keys int) int {
	if keys == 0 {
		return 1
	}
	return p.Partitions
}

func (p *planner) sort(n *plan.Sort, in part) (part, error) {
	if in.streaming && (p.Mode != connector.Complete || !in.aggregated) {
		return part{}, unsupported("sorting a stream", "sort only an aggregate, in complete mode")
	}
	if !n.PerPartition {
		in = p.cluster(in, nil)
	}
	return rowByRow(n, in), nil
}

func (p *planner) limit(n *plan.Limit, in part) (part, error) {
	if in.streaming && n.Offset > 0 {
		return part{}, unsupported("OFFSET on a stream", "use LIMIT alone")
	}
	if in.streaming && (p.Mode != connector.Complete || !in.aggregated) {
		return p.streamLimit(n, in)
	}
	if n.Count < 0 || n.Offset+n.Count < 0 {
		return rowByRow(n, p.cluster(in, nil)), nil
	}
	needed := n.Offset + n.Count
	if needed <= maxTopN {
		const guessedRowBytes = 100
		in.node, in.bytes = firstRows(in.node, int(needed)), min(in.bytes, float64(needed*guessedRowBytes))
	}
	if !in.single {
		in = p.cluster(rowByRow(&plan.Limit{Count: needed}, in), nil)
	}
	return rowByRow(n, in), nil
}

// firstRows turns the sort under a limit into a TopN, on both sides of its shuffle.
func firstRows(n plan.Node, count int) plan.Node {
	switch n := n.(type) {
	case *plan.Project:
		return n.WithInputs([]plan.Node{firstRows(n.Input, count)})
	case *plan.Sort:
		if shuffle, ok := n.Input.(*Shuffle); ok && shuffle.Partitions == 1 {
			shuffle.In[0] = &TopN{over(shuffle.In[0]), n.Keys, count}
		}
		return &TopN{over(n.Input), n.Keys, count}
	}
	return n
}

func refs(columns []expr.Column) []*expr.Expr {
	out := make([]*expr.Expr, len(columns))
	for i, c := range columns {
		out[i] = c.Ref()
	}
	return out
}

func columnByID(n plan.Node, id expr.ColumnID) expr.Column {
	columns := n.Output()
	return columns[slices.IndexFunc(columns, func(c expr.Column) bool { return c.ID == id })]
}
