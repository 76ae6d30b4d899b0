package registry

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gnista-io/gnista/internal/connector/file"
	"github.com/gnista-io/gnista/internal/manualtest"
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
	want := "\n## Options of all file formats\n\n" + file.Options.Table()
	for _, spec := range All() {
		want += fmt.Sprintf("\n## %s\n\n%s\n", spec.Name, spec.Doc)
		if len(spec.Options) > 0 { // the others have pages of their own
			want += "\n" + spec.Options.Table()
		}
	}
	manualtest.Generated(t, "../../../docs/connectors.md", want)
}
