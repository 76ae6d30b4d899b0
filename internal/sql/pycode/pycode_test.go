package pycode

import (
	"bytes"
	"encoding/gob"
	"testing"

	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

func TestLibraryTakesOnlySafeNames(t *testing.T) {
	l := NewLibrary()
	for _, c := range [][3]string{
		{"a.py", "1", ""}, {"a.py", "1", ""}, {"my deps-1.0.zip", "", ""}, {"a.py", "2", "ARTIFACT_ALREADY_EXISTS"},
		{"../a.py", "", "INVALID_ARTIFACT_PATH"}, {"/a.py", "", "INVALID_ARTIFACT_PATH"}, {"b/a.py", "", "INVALID_ARTIFACT_PATH"},
		{".py", "", "INVALID_ARTIFACT_PATH"}, {"a.so", "", "INVALID_ARTIFACT_PATH"}, {"a\x00.py", "", "INVALID_ARTIFACT_PATH"},
	} {
		if got := sqlerr.Condition(l.Add(c[0], []byte(c[1]))); got != c[2] {
			t.Errorf("%q: got %q, want %q", c[0], got, c[2])
		}
	}
}

func TestCodeTravelsOnlyInTheBundle(t *testing.T) {
	pickle, library := []byte("the pickle"), NewLibrary()
	f, foreign := Func{Name: "f"}.WithCode(pickle, "3.12", library), Func{Name: "f"}.WithCode(pickle, "3.12", NewLibrary())
	if err := library.Add("later.py", nil); err != nil {
		t.Fatal(err)
	}
	var bundle Bundle
	bundle.Add(f)
	bundle.Add(f)
	var sent bytes.Buffer
	if err := gob.NewEncoder(&sent).Encode(struct {
		Uses   []*Func
		Bundle Bundle
	}{[]*Func{f, f}, bundle}); err != nil || bytes.Count(sent.Bytes(), pickle) != 1 {
		t.Errorf("the pickle was sent %d times (%v)", bytes.Count(sent.Bytes(), pickle), err)
	}
	bundle.Add(foreign)
	if own, others := bundle.Modules[bundle.Code[f.ID].Library], bundle.Modules[bundle.Code[foreign.ID].Library]; len(own) != 1 || len(others) != 0 {
		t.Errorf("the sessions have the modules %v and %v", own, others)
	}
}
