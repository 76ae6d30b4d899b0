package statestore

import (
	"context"
	"encoding/json"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/rowcodec"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/state"
	"github.com/gnista-io/gnista/internal/storage"
	"github.com/gnista-io/gnista/internal/vector"
)

func read(ctx context.Context, env connector.Env, scan *plan.Scan, split []byte, to connector.Receiver) error {
	var s source
	if err := json.Unmarshal(split, &s); err != nil {
		return err
	}
	files, err := storage.For(ctx, s.Dir, env.Conf)
	if err != nil {
		return err
	}
	rows := &rowBuilder{scan: scan, to: to}
	if rows.key, rows.value, err = s.rowTypes(); err != nil {
		return err
	}
	if err := state.Read(ctx, files, s.Dir, s.Version, rows.add); err != nil {
		return err
	}
	return rows.flush()
}

type rowBuilder struct {
	scan       *plan.Scan
	to         connector.Receiver
	key, value *types.Type

	keys, values *vector.BatchBuilder
	groups       []int32
}

func (b *rowBuilder) add(e *state.Entry) error {
	if len(b.groups) == 0 {
		b.keys, b.values = vector.NewBatchBuilder(b.key.Children(), 0), vector.NewBatchBuilder(b.value.Children(), 0)
	}
	if _, err := rowcodec.DecodeRow(b.keys, e.Key); err != nil {
		return err
	}
	if _, err := rowcodec.DecodeRow(b.values, e.Value); err != nil {
		return err
	}
	if b.groups = append(b.groups, int32(e.KeyGroup())); len(b.groups) < vector.BatchRows {
		return nil
	}
	return b.flush()
}

func (b *rowBuilder) flush() error {
	n := len(b.groups)
	if n == 0 {
		return nil
	}
	all := &vector.Batch{Rows: n, Columns: []*vector.Vector{
		vector.OfStruct(b.key, n, b.keys.Finish().Columns, nil),
		vector.OfStruct(b.value, n, b.values.Finish().Columns, nil),
		vector.Of(types.Int, b.groups, nil),
	}}
	b.groups = nil
	return b.to.Rows(connector.Narrow(b.scan, all))
}
