package sparkmeta

import (
	"errors"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/gnista-io/gnista/internal/storage"
)

func read(t *testing.T, offsets, first, second string) (Position, error) {
	dir := t.TempDir()
	archive := &txtar.Archive{}
	for name, text := range map[string]string{"commits/0": "{}", "offsets/0": "{}\n" + offsets, "sources/0/0": first, "sources/1/0": second} {
		archive.Files = append(archive.Files, txtar.File{Name: name, Data: []byte("v1\n" + text)})
	}
	files, err := storage.For(t.Context(), dir, nil)
	if err := errors.Join(err, txtar.Write(archive, dir)); err != nil {
		t.Fatal(err)
	}
	c, err := OpenCheckpoint(t.Context(), files, dir)
	if err != nil {
		t.Fatal(err)
	}
	p, _, err := c.After(t.Context(), 0)
	return p, err
}

const (
	a, b     = `{"path":"file:///in/a"}` + "\n", `{"path":"file:///in/b"}` + "\n"
	twoFiles = `{"logOffset":0}` + "\n" + `{"logOffset":0}`
)

func TestSourcesMustAgreeOnWhatTheyShare(t *testing.T) {
	for _, c := range []struct {
		offsets, first, second string
		want                   error
	}{
		{twoFiles, a, b, nil}, {twoFiles, a + b, b + a, nil}, {twoFiles, a + b, a, errUneven}, {twoFiles, a, a + b, errUneven},
		{`{"t":{"0":1}}` + "\n" + `{"t":{"0":2}}`, "", "", errUneven},
	} {
		if p, err := read(t, c.offsets, c.first, c.second); !errors.Is(err, c.want) || err == nil && len(p.Files) != 2 {
			t.Errorf("%+v: got %v, %v", c, p, err)
		}
	}
}

func FuzzCheckpoint(f *testing.F) {
	for _, offsets := range []string{twoFiles, "-", `{"t":{"0":-2}}`, `{"logOffset":99999999999}`, "null", "7"} {
		f.Add(offsets, a)
	}
	f.Fuzz(func(t *testing.T, offsets, files string) {
		p, err := read(t, offsets, files, b)
		for name := range p.Files {
			if err == nil && strings.HasPrefix(name, "file:/") {
				t.Errorf("%s is not spelled as a listing spells it", name)
			}
		}
		for _, partitions := range p.Kafka {
			for number, next := range partitions {
				if number < 0 || next < 0 {
					t.Errorf("partition %d is at %d", number, next)
				}
			}
		}
	})
}
