package stream

import (
	"context"
	"maps"
	"slices"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/sparkmeta"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

// importSources moves the sources past what Spark had read, if the checkpoint was imported. Until a batch
// has been planned, which binds the checkpoint to its sources, input of Spark's that none of them owns is refused.
func (r *run) importSources(ctx context.Context) error {
	position, err := r.history.Imported(ctx)
	if position == nil || err != nil {
		return err
	}
	unclaimed := sparkmeta.Position{Files: maps.Clone(position.Files), Kafka: maps.Clone(position.Kafka)}
	for _, s := range r.sources {
		if importer, ok := s.Stream.(connector.Importer); ok {
			importer.Import(*position, unclaimed)
		}
	}
	inputs := slices.Concat(slices.Sorted(maps.Keys(unclaimed.Files)), slices.Sorted(maps.Keys(unclaimed.Kafka)))
	if len(inputs) == 0 || len(r.history.Batches) > 0 || r.history.Unfinished != nil || conf.AllowLoss.Get(r.Conf) {
		return nil
	}
	return sqlerr.New("STREAMING_QUERY_CHANGED", "Spark had read %s, the first of %d files or topics that no source of this query covers, so rows might repeat. "+
		"Give the sources the paths and topics that they had in Spark, or go on without that input with %s=true.", inputs[0], len(inputs), conf.AllowLoss.Key)
}
