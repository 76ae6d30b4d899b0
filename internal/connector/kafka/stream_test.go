package kafka

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/connector/kafka/kafkatest"
	"github.com/gnista-io/gnista/internal/manualtest"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

func TestLimitsAndBacklog(t *testing.T) {
	c := kafkatest.Start(t, kfake.SeedTopics(3, "in"))
	c.Add("in", 0, 0, 300)
	c.Add("in", 1, 0, 99)
	c.Add("in", 2, 0, 1)
	s, err := openStream(t.Context(), connector.Env{Logger: slog.Default()}, &plan.Table{Options: map[string]string{
		"kafka.bootstrap.servers": c.Servers, "subscribe": "in", "startingOffsets": "earliest", "maxOffsetsPerTrigger": "200", "minOffsetsPerTrigger": "2",
	}})
	c.Must(err)
	want := func(all bool, offsets string, backlog int64) {
		t.Helper()
		r, err := s.Next(t.Context(), all)
		if c.Must(err); r != nil {
			c.Must(s.Advance(r))
		}
		_, got, _ := strings.Cut(string(r), `"offsets":`)
		if left, _ := s.Backlog(); strings.Trim(got, "{}") != offsets || left != backlog {
			t.Fatalf("got %s and a backlog of %d", r, left)
		}
	}
	want(false, `"0":[0,150],"1":[0,49],"2":[0,1]`, 200)
	c.Add("in", 0, 0, 500)
	want(true, `"0":[150,800],"1":[49,99]`, 0)
	c.Add("in", 2, 0, 1)
	want(false, "", 1)
	c.Add("in", 2, 0, 1)
	want(false, `"2":[1,3]`, 0)
}

func TestVersion1(t *testing.T) {
	golden, err := os.ReadFile("testdata/v1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	lines := bytes.Fields(golden) // snapshots, with ranges between them
	s := &stream{}
	for i := 0; i < len(lines); i += 2 {
		if i == 0 {
			err = s.Restore(lines[0])
		} else {
			err = s.Advance(lines[i-1])
		}
		if got, _ := s.Snapshot(); err != nil || !bytes.Equal(got, lines[i]) {
			t.Errorf("line %d: got %s, %v", i+1, got, err)
		}
	}
}

func FuzzRange(f *testing.F) {
	f.Add([]byte(`{"version":1,"topics":{"a":{"id":"AAAAAAAAAAAAAAAAAAAAAQ","offsets":{"0":[3,9]}}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if spans, _, err := decodeRange(data); err == nil {
			encoded, _ := encodeRange(spans)
			if again, _, err := decodeRange(encoded); err != nil || fmt.Sprint(again) != fmt.Sprint(spans) {
				t.Errorf("%v became %v, %v", spans, again, err)
			}
		}
	})
}

func FuzzJAAS(f *testing.F) {
	f.Add(`a" username="b\`)
	f.Fuzz(func(t *testing.T, password string) {
		password = strings.ToValidUTF8(password, "?")
		login := parseJAAS(`Module required username='ada' password="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(password) + `";`)
		if login["username"] != "ada" || login["password"] != password {
			t.Errorf("got %q", login)
		}
	})
}

func TestManual(t *testing.T) {
	manualtest.Generated(t, "../../../docs/kafka.md", "\n## Options of the connection\n\n"+connectionOptions.Table()+
		"\n## Options for reading\n\n"+sourceOptions.Table()+"\n## Options for writing\n\n"+sinkOptions.Table()+
		"\nThese tune Java's client, and only give a warning: `"+strings.Join(idleOptions, "`, `")+"`.\n")
}
