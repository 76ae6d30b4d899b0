package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gnista-io/gnista/internal/sessiontest"
)

func TestTheFlightsJobGivesSparksRows(t *testing.T) {
	data := os.Getenv("GNISTA_DATA")
	if data == "" || testing.Short() {
		t.Skip("GNISTA_DATA does not name the folder of outside data, or time is short")
	}
	expected, err := os.ReadFile(filepath.Join(data, "flights.expected.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	for name, flags := range map[string][]string{
		"local":   {"--master", "local[2]"},
		"cluster": {"--master", "local-cluster[2,1]"},
		"encrypted, with every block on disk": {
			"--master", "local-cluster[2,1]", "-c", "spark.authenticate=true", "-c", "spark.network.crypto.enabled=true",
			"-c", "spark.io.encryption.enabled=true", "-c", "gnista.blocks.memoryFraction=0",
		},
	} {
		t.Run(name, func(t *testing.T) {
			out := t.TempDir()
			args := append([]string{"run", "-c", "data=" + data, "-c", "out=" + out, filepath.Join(data, "flights.sql")}, flags...)
			for range 2 { // the second run must add nothing
				if log, err := exec.CommandContext(t.Context(), "driver", args...).CombinedOutput(); err != nil {
					t.Fatalf("%v\n%s", err, log)
				}
				sessiontest.WantRows(t, sessiontest.Output(t, filepath.Join(out, "delays")), sessiontest.Lines(string(expected)))
			}
		})
	}
}
