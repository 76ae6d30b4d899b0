package engine

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"runtime"
	"slices"

	"github.com/gnista-io/gnista/internal/cluster"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/exec"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

const (
	heldFormat     = "(blocks)" // which no script can name
	heldBlockBytes = 4 << 20
)

// HeldTable is rows that the block manager keeps, in memory or past its budget on disk: a cached table or
// a memory sink. The driver has every block, so the loss of an executor loses none. It is safe for concurrent use.
type HeldTable struct {
	engine *Engine
	table  *plan.Table
	splits []connector.Split // under the engine's lock
}

// Hold returns an empty table, whose column names must differ.
func (e *Engine) Hold(name string, schema []types.Field) *HeldTable {
	id := rand.Text()
	h := &HeldTable{engine: e, table: &plan.Table{Name: name, Format: heldFormat, Schema: schema, Options: map[string]string{"id": id}}}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.held[id] = h
	return h
}

// Table returns what a scan reads.
func (h *HeldTable) Table() *plan.Table { return h.table }

// Add appends rows, or with replace puts them in place of all others.
func (h *HeldTable) Add(rows []*vector.Batch, replace bool) {
	var added []connector.Split
	var block []byte
	for i, b := range rows {
		if block = b.AppendTo(block); len(block) >= heldBlockBytes || i == len(rows)-1 {
			added, block = append(added, h.engine.holdBlock(block)), nil
		}
	}
	h.engine.mu.Lock()
	defer h.engine.mu.Unlock()
	if replace {
		h.splits = nil
	}
	h.splits = append(h.splits, added...)
}

// holdBlock frees the block once nothing has its split: a query may still be reading rows that have been replaced.
func (e *Engine) holdBlock(block []byte) connector.Split {
	id, name := e.cluster.Broadcast(block), new([4 * binary.MaxVarintLen64]byte) // too large to share an allocation
	runtime.AddCleanup(name, e.cluster.Unbroadcast, id)
	return connector.Split{Data: binary.AppendVarint(name[:0], int64(id)), Bytes: int64(len(block))}
}

// Release frees the rows.
func (h *HeldTable) Release() {
	h.Add(nil, true)
	h.engine.mu.Lock()
	defer h.engine.mu.Unlock()
	delete(h.engine.held, h.table.Options["id"])
}

func (e *Engine) heldSplits(table *plan.Table) ([]connector.Split, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	h := e.held[table.Options["id"]]
	if h == nil {
		return nil, sqlerr.New("TABLE_OR_VIEW_NOT_FOUND", "The rows of %s are no longer kept in memory.", table.Name)
	}
	return slices.Clone(h.splits), nil
}

func heldBlock(split []byte) cluster.BroadcastID {
	id, _ := binary.Varint(split)
	return cluster.BroadcastID(id)
}

func readHeld(ctx context.Context, task *cluster.Task, scan *plan.Scan, split []byte, emit exec.Emit) error {
	data, err := task.Broadcast(ctx, heldBlock(split))
	if err != nil {
		return err
	}
	batches, err := decodeBatches(types.OfFields(scan.Table.Schema), data)
	if err != nil {
		return err
	}
	for _, all := range batches {
		if err := emit(connector.Narrow(scan, all)); err != nil {
			return err
		}
	}
	return nil
}
