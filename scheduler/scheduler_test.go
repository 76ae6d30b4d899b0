package scheduler

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
)

var testConfig = Config{MaxTaskFailures: 2, MaxTaskLosses: 3, MaxFetchFailures: 2, LocalityWait: 3 * time.Second}

// TestTranscripts replays testdata. Tasks are written JOB/STAGE.INDEX, attempts aN and executors eN.
func TestTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		s, start := New(testConfig), time.Unix(0, 0)
		now := start
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			arg := func(key string) (n int) {
				d.ScanArgs(t, key, &n)
				return n
			}
			var ev Event
			switch d.Cmd {
			case "add":
				ev = ExecutorAdded{ExecutorID(arg("e")), arg("cores")}
			case "lose":
				ev = ExecutorLost{ExecutorID(arg("e"))}
			case "submit":
				submitted := JobSubmitted{Job: JobID(arg("job")), Stages: parseStages(d.Input)}
				d.MaybeScanArgs(t, "pool", &submitted.Pool)
				ev = submitted
			case "cancel":
				ev = JobCancelled{JobID(arg("job"))}
			case "ok":
				ev = TaskSucceeded{AttemptID(arg("a")), !d.HasArg("empty")}
			case "fail":
				ev = TaskFailed{AttemptID(arg("a")), d.HasArg("permanent")}
			case "fetch-failed":
				ev = FetchFailed{AttemptID(arg("a")), arg("parent"), arg("map"), AttemptID(arg("source"))}
			case "tick":
				ev, now = Tick{}, start.Add(time.Duration(arg("at"))*time.Second)
			case "can-commit":
				return fmt.Sprint(s.CanCommit(AttemptID(arg("a"))))
			case "outputs":
				outputs, _ := s.MapOutputs(JobID(arg("job")), arg("stage"))
				return fmt.Sprintf("%+v", outputs)
			default:
				t.Fatalf("unknown command %s", d.Cmd)
			}
			var out strings.Builder
			for _, action := range s.Step(now, ev, nil) {
				fmt.Fprintln(&out, show(action))
			}
			if at, ok := s.NextTick(); ok {
				fmt.Fprintln(&out, "tick at", at.Sub(start))
			}
			return out.String()
		})
	})
}

func parseStages(text string) (stages []Stage) {
	for line := range strings.Lines(text) {
		var st Stage
		for field := range strings.FieldsSeq(line) {
			key, value, _ := strings.Cut(field, "=")
			n, _ := strconv.Atoi(value)
			switch key {
			case "tasks":
				st.Tasks = n
			case "parent":
				st.Parents = append(st.Parents, n)
			case "affinity":
				st.Affinity = value
			case "indeterminate":
				st.Indeterminate = true
			}
		}
		stages = append(stages, st)
	}
	return stages
}

func show(action Action) string {
	attempt := func(a Attempt) string {
		return fmt.Sprintf("a%d %d/%d.%d e%d", a.ID, a.Job, a.Stage, a.Index, a.Executor)
	}
	switch a := action.(type) {
	case Launch:
		return "launch " + attempt(a.Attempt)
	case Kill:
		return "kill " + attempt(a.Attempt)
	case Accept:
		return "accept " + attempt(a.Attempt)
	case EndJob:
		if a.Culprit.ID != 0 {
			return fmt.Sprintf("job %d %s by %s", a.Job, a.Outcome, attempt(a.Culprit))
		}
		return fmt.Sprintf("job %d %s", a.Job, a.Outcome)
	}
	return fmt.Sprint("release job ", action.(ReleaseJob).Job)
}

// BenchmarkLargeStage reports tasks a second with 1,000 executors and a stage of 100,000 tasks.
func BenchmarkLargeStage(b *testing.B) {
	const tasks = 100_000
	for b.Loop() {
		s := New(testConfig)
		for id := range ExecutorID(1000) {
			s.Step(time.Time{}, ExecutorAdded{id + 1, 4}, nil)
		}
		todo := s.Step(time.Time{}, JobSubmitted{Job: 1, Stages: []Stage{{Tasks: tasks}}}, nil)
		for i := 0; i < len(todo); i++ {
			if l, ok := todo[i].(Launch); ok {
				todo = s.Step(time.Time{}, TaskSucceeded{l.ID, true}, todo)
			}
		}
	}
	b.ReportMetric(float64(tasks*b.N)/b.Elapsed().Seconds(), "tasks/s")
}
