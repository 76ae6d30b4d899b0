package monitor

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/prometheus/common/expfmt"

	"github.com/gnista-io/gnista/internal/conf"
)

func TestMetricsJoinTheRunsOfAName(t *testing.T) {
	m := New()
	first := m.Begin("id", "run-1", "clicks", nil, nil)
	first.Add(Batch{InputRows: 5, LateRows: 1, StateBytes: 99}, time.Now())
	first.End(errors.New("the disk is full"))
	m.Begin("id", "run-2", "clicks", nil, nil).Add(Batch{InputRows: 2, StateBytes: 7, Backlog: map[string]int64{"files": 3}}, time.Now())
	for name, want := range map[string]string{
		"input_rows_total": `{query="clicks"} 7`, "late_rows_total": `{query="clicks"} 1`, "failures_total": `{query="clicks"} 1`,
		"active": `{query="clicks"} 1`, "state_bytes": `{query="clicks"} 7`, "backlog": `{query="clicks",unit="files"} 3`,
	} {
		if text, err := testutil.CollectAndFormat(m, expfmt.TypeTextPlain, prefix+name); err != nil || !strings.HasSuffix(string(text), want+"\n") {
			t.Errorf("%s: got %s, %v", name, text, err)
		}
	}
	if problems, err := testutil.CollectAndLint(m); len(problems) > 0 || err != nil {
		t.Error(problems, err)
	}
}

func TestWhatIsKeptIsBounded(t *testing.T) {
	m := New()
	long := m.Begin("id", "long", "long", nil, nil)
	start := long.Started.Truncate(time.Second).Add(time.Second)
	for i := range 4 * 3 * maxPoints {
		long.Add(Batch{InputRows: 10}, start.Add(time.Duration(i)*time.Second/4))
	}
	if last := long.history[maxPoints-1]; len(long.history) != maxPoints || last.InputRows != 40 || last.Seconds != 1 {
		t.Errorf("%d points, and the last is %+v", len(long.history), last)
	}
	for i := range 3 * maxEndedQueries {
		m.Begin("id", "", fmt.Sprint("short", i), nil, nil).End(nil)
	}
	if n := testutil.CollectAndCount(m, prefix+"input_rows_total"); n != maxEndedQueries+1 || len(m.queries) != n {
		t.Errorf("%d series of %d queries", n, len(m.queries))
	}
	for i := range 3 * maxLabels {
		m.Begin("id", "", fmt.Sprint("\xff", i), nil, nil)
	}
	if n := testutil.CollectAndCount(m, prefix+"active"); n != maxLabels+1 {
		t.Errorf("%d series", n)
	}
}

func TestSecretsAreNotShown(t *testing.T) {
	m := New()
	plan := []Operator{{Description: "Filter key = 'hunter2'"}, {Description: "Project [aes_encrypt(card, X'6b6579')]"}}
	m.Begin("id", "run", "", plan, conf.Conf{"api.token": "hunter2"}).End(errors.New("hunter2 was refused"))
	query, _ := m.Find("run")
	text, _ := json.Marshal(query)
	if s := string(text); strings.Contains(s, "hunter2") || strings.Contains(s, "6b6579") || !strings.Contains(s, "was refused") {
		t.Error(s)
	}
}
