package standalone

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gnista-io/gnista/internal/conf"
)

func TestAStoredManifestStillOpens(t *testing.T) {
	text, err := os.ReadFile("testdata/manifest-v1.hex")
	if err != nil {
		t.Fatal(err)
	}
	blob := must(hex.DecodeString(strings.TrimSpace(string(text))))
	content, err := Keys{"fixture"}.Open(blob)
	if err != nil || !bytes.Equal(Keys{"fixture"}.Seal(content), blob) {
		t.Fatalf("it does not open, or seals to another blob: %v", err)
	}
	if m, err := ParseManifest(content); err != nil || fmt.Sprint(m) != "{1 job [-x] map[k:v] [{job [ab]}]}" {
		t.Errorf("got %v, %v", m, err)
	}
	for _, keys := range []Keys{{"other"}, {}} {
		if _, err := keys.Open(blob); err == nil {
			t.Errorf("it opens under %v", keys)
		}
	}
	if _, err := (Keys{"fixture"}).Open(Keys{}.Seal(content)); err == nil {
		t.Error("a worker with a secret takes a blob that is not sealed")
	}
}

// A driver and its workers may be of different releases, and must derive the same.
func TestAnApplicationsSecret(t *testing.T) {
	got := Keys{"fixture"}.ForApplication("a", conf.Conf{conf.AuthSecretFile.Key: "/secret", conf.AuthSecret.Key: "fixture"})
	if len(got) != 1 || got[conf.AuthSecret.Key] != "c03fc9278184e683fb8d2e5e2acb56dbc2a329926840fd4e463fc5c93d3721e7" {
		t.Errorf("got %v", got)
	}
}

func TestParseMasters(t *testing.T) {
	for url, want := range map[string]string{
		"spark://a:1": "[a:1]", " spark://a:1, spark://[::1]:2/,a:1": "[a:1 [::1]:2]", "a:1,b:2": "[a:1 b:2]",
		"": "[]", "spark://a": "[]", "spark://a:1,": "[]", "spark://a:0": "[]", "http://a:1": "[]",
	} {
		if got, err := ParseMasters(url); fmt.Sprint(got) != want || (err != nil) != (want == "[]") {
			t.Errorf("%q: got %v, %v", url, got, err)
		}
	}
}

func FuzzWhatAWorkerReads(f *testing.F) {
	f.Add([]byte(`{"Version":1,"Program":"a","Files":[{"Name":"a"},{"Name":"../b"}]}`))
	f.Add([]byte("\x02spark://a:1,b:2"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := ParseManifest(data); err == nil {
			for _, file := range m.Files {
				if filepath.Dir(filepath.Join("/folder", file.Name)) != "/folder" {
					t.Errorf("%q leaves the folder", file.Name)
				}
			}
		}
		keys := Keys{"secret"}
		if content, err := keys.Open(keys.Seal(data)); err != nil || !bytes.Equal(content, data) {
			t.Errorf("got %q, %v", content, err)
		}
		if _, err := keys.Open(data); err == nil {
			t.Error("a blob is forged")
		}
		if masters, err := ParseMasters(string(data)); err == nil && len(masters) == 0 {
			t.Error("no master, and no error")
		}
	})
}
