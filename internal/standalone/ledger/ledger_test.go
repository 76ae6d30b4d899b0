package ledger

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
)

// transcript drives a ledger whose workers obey at once. After each command it shows what was launched.
type transcript struct {
	State
	now Time
}

func (s *transcript) apply(c Command) error {
	c.Time = s.now
	return s.Apply(s.Index+1, c)
}

func (s *transcript) observe(p *Process, o Observation) {
	o.ProcessID = p.ProcessID
	_ = s.apply(Command{Report: &Report{Worker: p.Worker, Session: 1, Processes: []Observation{o}}})
}

func (s *transcript) run(t *testing.T, d *datadriven.TestData) string {
	number := func(key string) (n int) {
		d.MaybeScanArgs(t, key, &n)
		return n
	}
	var err error
	switch id := d.CmdArgs[0].Key; d.Cmd {
	case "worker":
		err = s.apply(Command{Register: &Worker{Offer: Offer{id, 1, id + ":1", Resources{number("cores"), 8000}}}})
	case "submit":
		err = s.apply(Command{Submit: &Spec{
			ID: id, Supervise: d.HasArg("supervise"), Driver: Resources{1, 1000}, Executor: Resources{number("size"), 1000 + number("memory")},
			MaxCores: number("max"), MaxRetries: 3, MaxBackoff: time.Minute, Blobs: []string{fmt.Sprintf("%064x", number("content"))},
		}})
	case "attach":
		a := s.Application(id)
		s.observe(a.driver(), Observation{Ready: true})
		err = s.apply(Command{Request: &Request{Application: id, Attempt: a.Attempt, Demand: Demand{URL: "url", Executors: AllExecutors}}})
	case "crash":
		p := find(s.Application(id).Processes, func(p *Process) bool { return p.Name() == d.CmdArgs[1].Key })
		s.observe(p, Observation{Ended: true, Ready: d.HasArg("joined"), Failure: "boom"})
	case "fence":
		err = s.apply(Command{Fence: &Fence{id, 1}})
	case "drain":
		err = s.apply(Command{Report: &Report{Worker: id, Session: 1, Draining: true}})
	case "kill":
		err = s.apply(Command{End: &End{id, Killed, ""}})
	case "wait":
		span, _ := time.ParseDuration(id)
		s.now = s.now.add(span)
	case "show":
		v := s.View(s.Application(id))
		return strings.TrimSpace(fmt.Sprintf("%s restarts=%d %s%s", v.State, v.Restarts, v.Error, v.Needs))
	}
	if err != nil {
		return err.Error()
	}
	return s.settle()
}

func (s *transcript) settle() (text string) {
	for _, w := range slices.Concat(s.Workers, s.Workers) { // a driver's end stops its executors
		for _, at := range s.on(w.ID) {
			if at.process.State == Stopping {
				s.observe(at.process, Observation{Ended: true, Stopped: true})
			}
		}
	}
	plan := s.Plan(s.now)
	for _, l := range plan {
		text += fmt.Sprintf("%s %s on %s, cores=%d\n", l.Application, l.Name(), l.Worker, l.Cores)
	}
	_ = s.apply(Command{Launch: plan})
	return text
}

func TestTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata/transcripts", func(t *testing.T, path string) { datadriven.RunTest(t, path, new(transcript).run) })
}

func TestHistoryIsBounded(t *testing.T) {
	s := &transcript{}
	for i := range maxEnded + 100 {
		id := fmt.Sprint("a", i)
		_ = s.apply(Command{Submit: &Spec{ID: id, Client: true, Executor: Resources{0, 1}, Blobs: []string{fmt.Sprintf("%064x", i)}}})
		_ = s.apply(Command{End: &End{id, Finished, ""}})
	}
	if len(s.Applications) != maxEnded+100 || len(s.Blobs()) != 0 {
		t.Errorf("%d applications and %d blobs, while their submitters may still be asking", len(s.Applications), len(s.Blobs()))
	}
	s.now = s.now.add(time.Hour)
	if _ = s.apply(Command{}); len(s.Applications) != maxEnded || s.Applications[0].ID != "a100" {
		t.Errorf("%d applications, from %s", len(s.Applications), s.Applications[0].ID)
	}
}

func TestAWorkerGetsOnlyWhatItMissed(t *testing.T) {
	s := &transcript{}
	_ = s.apply(Command{Register: &Worker{Offer: Offer{"w", 1, "w:1", Resources{8, 8}}}})
	var known uint64
	for _, id := range []string{"a", "b"} {
		known = s.Index
		_ = s.apply(Command{Submit: &Spec{ID: id, Driver: Resources{1, 1}, Executor: Resources{1, 1}, Blobs: []string{strings.Repeat("0", 64)}}})
		s.settle()
	}
	stray := ProcessID{"gone", Driver, 1}
	orders := s.Orders(Report{Worker: "w", Known: known, Processes: []Observation{{ProcessID: ProcessID{"a", Driver, 1}}, {ProcessID: stray}}})
	if len(orders.Start) != 1 || orders.Start[0].Application != "b" || !slices.Equal(orders.Stop, []ProcessID{stray}) {
		t.Errorf("got %+v", orders)
	}
}
