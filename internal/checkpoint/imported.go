package checkpoint

import (
	"context"
	"fmt"

	"github.com/gnista-io/gnista/internal/sparkmeta"
	"github.com/gnista-io/gnista/internal/storage"
)

const importedFile = "imported"

// Origin is the last batch that Spark ran, of a query that was taken over. Times are in microseconds.
type Origin struct {
	Batch         int64 `json:"batch"`
	Watermark     int64 `json:"watermark"`
	NextWatermark int64 `json:"nextWatermark"`
}

// Import creates the checkpoint, to go on from where Spark stopped. It counts once the identity is written.
func (h *History) Import(ctx context.Context, id string, origin Origin, position sparkmeta.Position) error {
	taken := fmt.Errorf("%s already holds a checkpoint: import into a new folder", h.Dir)
	if h.Identity.ID != "" {
		return taken
	}
	path := storage.Join(h.Dir, importedFile)
	err := h.files.Remove(ctx, path) // of an import that was cut off
	if err == nil {
		err = h.put(ctx, path, position)
	}
	if err == nil {
		err = h.create(ctx, id, &origin)
	}
	if err == nil && h.Identity.ID != id {
		return taken
	}
	return err
}

// Imported returns how far Spark had read, or nil if the checkpoint began here.
func (h *History) Imported(ctx context.Context) (position *sparkmeta.Position, err error) {
	if h.Identity.Origin == nil {
		return nil, nil
	}
	err = h.readFile(ctx, storage.Join(h.Dir, importedFile), &position)
	return position, err
}

// beginning is what stands before the first batch.
func (h *History) beginning() Batch {
	o := h.Identity.Origin
	if o == nil {
		o = &Origin{Batch: -1}
	}
	return Batch{Plan: Plan{Batch: o.Batch, EvictWatermark: o.Watermark}, Commit: Commit{Batch: o.Batch, Watermark: o.NextWatermark}}
}
