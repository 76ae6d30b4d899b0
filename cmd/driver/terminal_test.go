package main

import (
	"slices"
	"testing"

	"github.com/gnista-io/gnista/internal/stream"
)

func TestHistoryKeepsWholeStatementsAndSavesNoSecret(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	h := loadHistory()
	for _, statement := range []string{"SELECT '--a', -- why\n  2;\n", "SET password = hunter2;\n", "\n", "help\n", "help\n"} {
		h.remember(statement)
	}
	if h.Len() != 3 || h.At(1) != "SET password = hunter2;" {
		t.Errorf("in memory: %q", h.entries)
	}
	if saved := loadHistory().entries; !slices.Equal(saved, []string{"SELECT '--a', 2;", "help"}) {
		t.Errorf("saved: %q", saved)
	}
}

func TestTheLiveLine(t *testing.T) {
	got := describeProgress("totals", &stream.Progress{
		BatchID: 7, ProcessedRowsPerSecond: 2_340_000, EventTime: map[string]string{"watermark": "2026-03-01T09:00:00.000Z"},
		Sources: []stream.SourceProgress{{Backlog: 12, BacklogUnit: "files"}},
	})
	if got != "totals: batch 7, 2.3M rows/s, backlog 12 files, watermark 2026-03-01T09:00:00Z" {
		t.Error(got)
	}
}
