package registry

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/gnista-io/gnista/internal/connector/file"
)

func TestLookup(t *testing.T) {
	if spec, err := Lookup("JSON"); err != nil || spec.Name != "json" {
		t.Errorf("got %v, %v", spec, err)
	}
	if _, err := Lookup("orc"); err == nil || !strings.Contains(err.Error(), "parquet") {
		t.Errorf("got %v", err)
	}
}

func TestManual(t *testing.T) {
	const path, marker = "../../../docs/connectors.md", "<!-- The rest is generated from the code. -->\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	want, _, _ := strings.Cut(string(page), marker)
	want += marker + "\n## Options of all file formats\n\n" + file.Options.Table()
	for _, spec := range All() {
		want += fmt.Sprintf("\n## %s\n\n%s\n\n%s", spec.Name, spec.Doc, spec.Options.Table())
	}
	if os.Getenv("GNISTA_UPDATE") != "" {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(page) != want {
		t.Error("docs/connectors.md is stale: run GNISTA_UPDATE=1 go test ./internal/connector/registry")
	}
}
