package state

import (
	"math"
	"slices"
)

const (
	// maxOverlayBytes is what an attempt's writes may hold in memory before they go to a file.
	maxOverlayBytes = 32 << 20
	// ownFileBytes is where writes are many enough to be sorted straight into a file of their own.
	ownFileBytes = 4 << 20
	// pieceShare lowers that for writes within a small range of hashes, which more are likely to follow unless the operator reads them back.
	pieceShare = 16
	// maxOverlayLayers keeps reads quick for an operator that alternates them with writes.
	maxOverlayLayers = 12
)

// seal sorts the newest writes into the growing run, into a new one if they have so many bytes, or else into the overlay.
func (s *Store) seal(fileBytes int64) error {
	if s.writes.bytes == 0 {
		return nil
	}
	w := s.writes
	s.writes = writes{}
	sorted := w.sort(s.partition.IndexExpiry)
	if s.growing != nil && s.growing.makeRoom(sorted) {
		return s.growing.add(sorted)
	}
	if err := s.endGrowing(); err != nil {
		return err
	}
	if !s.readsBack && sorted.hashes.isSmallPartOf(s.partition.Groups.hashes()) {
		fileBytes /= pieceShare
	}
	if w.bytes < fileBytes || len(s.overlay) > 0 {
		return s.addToOverlay(sorted)
	}
	s.growing = s.partition.begin(s.ctx, s.newFileName(), sorted)
	return s.growing.add(sorted)
}

func (s *Store) endGrowing() error {
	if s.growing == nil {
		return nil
	}
	built, err := s.growing.finish()
	if err == nil {
		s.stored, s.growing = append(slices.Clip(s.stored), built), nil
	}
	return err
}

func (s *Store) addToOverlay(sorted stretch) error {
	sealed, err := s.partition.build(s.ctx, "", sorted)
	if err != nil {
		return err
	}
	s.overlay = append(s.overlay, sealed)
	switch {
	case totalBytes(s.overlay) >= maxOverlayBytes:
		return s.flush(len(s.stored), math.MinInt64)
	case len(s.overlay) > maxOverlayLayers:
		sealed, err = s.partition.merge(s.ctx, "", s.overlay, math.MinInt64, false)
		s.overlay = []*layer{sealed}
	}
	return err
}

// flush writes the overlay, merged with the stored layers from index from on, to one file.
func (s *Store) flush(from int, floor int64) error {
	inputs := slices.Concat(s.stored[from:], s.overlay)
	written, err := s.partition.merge(s.ctx, s.newFileName(), inputs, floor, from == 0)
	if err != nil {
		return err
	}
	s.stored, s.overlay = s.stored[:from:from], nil
	if written.Entries > 0 {
		s.stored = append(s.stored, written)
	}
	return nil
}
