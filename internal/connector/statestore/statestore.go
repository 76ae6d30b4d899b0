// Package statestore reads a checkpoint's state as a table.
//
// Invariant: it only reads, and a table is pinned to one batch when it is resolved, so it may be used beside the running query.
package statestore

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gnista-io/gnista/internal/checkpoint"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/parser"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/state"
	"github.com/gnista-io/gnista/internal/storage"
)

var options = option.Set{
	{Name: "path", Check: option.NotEmpty, Doc: "The query's checkpointLocation. Required."},
	{Name: "batchId", Check: option.AtLeast(0), Doc: "The batch after which the state is read; by default the last."},
	{Name: "operatorId", Default: "0", Check: option.AtLeast(0), Doc: "The stateful operator, counted from the top of the plan."},
	{Name: "joinSide", Check: option.OneOf("left", "right"), Doc: "Which side of a join of two streams."},
	option.Flag("readRegisteredTimers", "false", "Read a stateful function's timers in place of its variables."),
}

// Spec is the source.
var Spec = &connector.Spec{
	Name:    "statestore",
	Doc:     "The state in a checkpoint, as a batch table of `key`, `value` and `partition_id`, which is the key group. Values are as operators keep them: an average is a sum and a count.",
	Options: options, Resolve: resolve, Splits: splits, Read: read,
}

// source is one store after one batch. With some of its key groups, it is a split.
type source struct {
	Dir    string
	Batch  int64
	Groups state.Groups
	checkpoint.Store
}

func find(ctx context.Context, env connector.Env, table *plan.Table) (*source, error) {
	given, err := options.Parse("the source statestore", table.Options, env.Conf)
	if err != nil {
		return nil, err
	}
	if !given.Has("path") {
		return nil, option.Invalid("The source statestore needs the option path, a query's checkpointLocation.")
	}
	history, err := checkpoint.Read(ctx, storage.Absolute(given.String("path")), env.Conf)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(history.Batches, func(b checkpoint.Batch) bool { return b.Commit.Batch == given.Int("batchId") })
	if !given.Has("batchId") {
		at = len(history.Batches) - 1
	}
	if at < 0 {
		return nil, sqlerr.New("STDS_COMMITTED_BATCH_UNAVAILABLE", "%s holds no such committed batch. `driver checkpoint inspect` lists those that it has.", history.Dir)
	}
	commit := history.Batches[at].Commit
	var choices []string
	for _, id := range slices.Sorted(maps.Keys(commit.Stores)) {
		store := commit.Stores[id]
		side, isJoin := strings.CutPrefix(store.Kind, "join-")
		timers := strings.HasSuffix(store.Kind, "-timers") == given.Bool("readRegisteredTimers")
		if int64(store.Operator) == given.Int("operatorId") && timers && (!isJoin || strings.EqualFold(side, given.String("joinSide"))) {
			return &source{Dir: storage.Join(history.StateDir(), id), Batch: commit.Batch, Store: store}, nil
		}
		choices = append(choices, fmt.Sprintf("operatorId %d is %v", store.Operator, store.Schema))
	}
	return nil, sqlerr.New("STDS_FAILED_TO_READ_STATE_SCHEMA", "%s has no such state; a join needs the option joinSide. It has: [%s].", history.Dir, strings.Join(choices, "; "))
}

func resolve(ctx context.Context, env connector.Env, table plan.Table) (*plan.Table, error) {
	s, err := find(ctx, env, &table)
	if err != nil {
		return nil, err
	}
	key, value, err := s.rowTypes()
	if err != nil {
		return nil, err
	}
	table.Options = maps.Clone(table.Options)
	table.Options["batchid"] = strconv.FormatInt(s.Batch, 10)
	table.Schema = []types.Field{{Name: "key", Type: key}, {Name: "value", Type: value}, {Name: "partition_id", Type: types.Int}}
	return &table, nil
}

func (s *source) rowTypes() (key, value *types.Type, err error) {
	var structs [2]*types.Type
	for i, slots := range [][]state.Slot{s.Keys, s.Values} {
		var fields []types.Field
		for _, slot := range slots {
			field := types.Field{Name: slot.Caption()}
			if field.Type, err = parser.Type(slot.Type); err != nil {
				return nil, nil, err
			}
			fields = append(fields, field)
		}
		structs[i] = types.Struct(fields...)
	}
	return structs[0], structs[1], nil
}

func splits(ctx context.Context, env connector.Env, scan *plan.Scan, cores int) (all []connector.Split, err error) {
	whole, err := find(ctx, env, scan.Table)
	if err != nil {
		return nil, err
	}
	tasks := min(cores, state.KeyGroups)
	for i := range tasks {
		part := *whole
		part.Groups = state.GroupsOf(i, tasks)
		part.Version = whole.Narrow(part.Groups)
		part.Merging = nil
		split := connector.Split{}
		_, split.Bytes = part.Size()
		if split.Data, err = json.Marshal(part); err != nil {
			return nil, err
		}
		all = append(all, split)
	}
	return all, nil
}
