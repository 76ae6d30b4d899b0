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
			if d.HasArg("at") {
				now = start.Add(time.Duration(arg("at")) * time.Second)
			}
			switch d.Cmd {
			case "speculate":
				s.cfg.Speculation = Speculation{Quantile: 0.5, Multiplier: 3, MinRuntime: time.Second}
				return ""
			case "exclude":
				s.cfg.Exclusion = Exclusion{MaxFailedTasks: 2, Timeout: time.Minute}
				return ""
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
				ev = Tick{}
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
		if a.Speculative {
			return "launch twin " + attempt(a.Attempt)
		}
		return "launch " + attempt(a.Attempt)
	case Exclude:
		return fmt.Sprint("exclude e", a.Executor)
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
