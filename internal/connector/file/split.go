package file

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

const (
	// minSplitBytes is the least work that is worth a task of its own.
	minSplitBytes = 1 << 20
	// openCostBytes is what opening a file costs, as bytes that could be read in that time.
	openCostBytes = 32 << 10
)

// piece is a range of a file's bytes. A split is a list of them.
type piece struct {
	entry
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

func (c files) splits(ctx context.Context, env connector.Env, scan *plan.Scan, cores int) ([]connector.Split, error) {
	t, err := c.open(ctx, env, scan.Table)
	if err != nil {
		return nil, err
	}
	l := lister{table: t}
	found, err := l.list(ctx)
	if err != nil {
		return nil, err
	}
	if !l.matched {
		return nil, t.notFound()
	}
	return t.split(found, scan, cores)
}

func (t *table) split(found []entry, scan *plan.Scan, cores int) ([]connector.Split, error) {
	found = slices.DeleteFunc(found, func(e entry) bool { return e.Size == 0 || t.isRuledOut(e, scan.Hints) })
	splittable := func(e entry) bool { return t.format.Splittable(t.config, string(e.Path)) }
	var splits []connector.Split
	for _, pieces := range pack(found, int64(max(cores, 1)), conf.MaxPartitionBytes.Get(t.env.Conf), splittable) {
		data, err := json.Marshal(pieces)
		if err != nil {
			return nil, err
		}
		split := connector.Split{Data: data}
		for _, p := range pieces {
			split.Bytes += p.To - p.From
		}
		splits = append(splits, split)
	}
	return splits, nil
}

// pack lays the files end to end and cuts them into equal shares, a whole number for each core.
// A cut that falls near the end of a file, or in one that cannot be split, moves to the nearer end.
func pack(found []entry, cores, maxBytes int64, splittable func(entry) bool) [][]piece {
	var total int64
	for _, e := range found {
		total += openCostBytes + e.Size
	}
	count := min(cores, max(1, total/minSplitBytes))
	if needed := (total-1)/maxBytes + 1; needed > count {
		count = (needed + cores - 1) / cores * cores
	}
	share := min(total/count+1, maxBytes)
	var splits [][]piece
	last := int64(-1)
	add := func(position int64, p piece) {
		if index := position / share; index != last {
			splits, last = append(splits, nil), index
		}
		splits[len(splits)-1] = append(splits[len(splits)-1], p)
	}
	position, slack := int64(0), share/16
	for _, e := range found {
		position += openCostBytes
		from := int64(0)
		if splittable(e) {
			for cut := share - position%share; cut < e.Size-slack; cut += share {
				if cut > slack {
					add(position+(from+cut)/2, piece{e, from, cut})
					from = cut
				}
			}
		}
		add(position+(from+e.Size)/2, piece{e, from, e.Size})
		position += e.Size
	}
	return splits
}
