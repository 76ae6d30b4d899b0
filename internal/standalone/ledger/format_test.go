package ledger

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"
)

// fixture returns a log of format 1, and the snapshot that it led to.
func fixture(t testing.TB) (log [][]byte, snapshot []byte) {
	entries, err := os.ReadFile("testdata/log-v1.jsonl")
	if err == nil {
		snapshot, err = os.ReadFile("testdata/snapshot-v1.json")
	}
	if err != nil {
		t.Fatal(err)
	}
	return slices.Collect(bytes.Lines(entries)), snapshot
}

func TestAStoredLogStillLeadsToItsSnapshot(t *testing.T) {
	log, snapshot := fixture(t)
	want, err := Decode[State](snapshot)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := replay(log, -1); err != nil || !bytes.Equal(Encode(got), Encode(want)) || want.Restarts == 0 {
		t.Errorf("got %s, %v", Encode(got), err)
	}
}

func TestWhatCannotBeReadIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"Version":2,"Body":{}}`:                 "upgrade this master",
		`{"Version":1,"Body":{"Mystery":1}}`:      "damaged",
		`{"Version":1,"Body":{"Workers":[null]}}`: "damaged",
		`{"Version":1,"Bo`:                        "damaged",
	} {
		if _, err := Decode[State]([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	log, snapshot := fixture(f)
	for _, entry := range log[:20] {
		f.Add(snapshot, entry)
	}
	f.Fuzz(func(t *testing.T, snapshot, entry []byte) {
		s, err := Decode[State](snapshot)
		c, bad := Decode[Command](entry)
		if err != nil || bad != nil {
			return
		}
		_ = s.Apply(s.Index+1, *c)
		_ = s.Apply(s.Index+1, Command{Launch: s.Plan(c.Time)})
		s.Overview()
		if _, err := Decode[State](Encode(s)); err != nil {
			t.Error(err)
		}
	})
}
