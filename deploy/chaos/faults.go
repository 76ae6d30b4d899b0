package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gnista-io/gnista/internal/standalone/ledger"
	"github.com/gnista-io/gnista/internal/testbed"
)

var (
	victims = []string{"leader", "standby", "driver", "executor", "driver's worker", "executor's worker"}
	harms   = []string{"kill", "freeze", "partition"}
)

// A fault is drawn before the cluster is looked at, so that a seed always gives the same ones.
type fault struct {
	harm, victim string
	choice       int // among standbys and executors, and among the kinds of freeze and partition
}

// A scene is the cluster at rest, as faults find it.
type scene struct {
	ledger.Overview
	driver    ledger.ProcessView
	executors []ledger.ProcessView
}

func (t *trial) awaitRest() (s scene, err error) {
	s.Overview, err = t.Await("the job has its processes and all workers are alive", func(o ledger.Overview) bool {
		a := testbed.Application(o, jobID)
		drivers := testbed.Running(a.Drivers)
		if s.executors = testbed.Running(a.Executors); len(drivers) != 1 || len(s.executors) != 2 {
			return false
		}
		s.driver = drivers[0]
		live := launchedProcesses()
		return !slices.ContainsFunc(o.Workers, func(w ledger.WorkerView) bool { return w.State != ledger.Alive }) &&
			!slices.ContainsFunc(append(drivers, s.executors...), func(p ledger.ProcessView) bool {
				return !slices.ContainsFunc(live, func(l launchedProcess) bool { return l.pid == p.PID })
			})
	})
	return s, err
}

// causeFaults goes in rounds of one fault, or of two at once. Some last longer than every timeout.
func (t *trial) causeFaults(count int) error {
	caused := map[string]int{}
	for done := 0; done < count; {
		round := make([]fault, min(1+t.random.IntN(3)/2, count-done))
		for i := range round {
			round[i] = fault{harms[t.random.IntN(len(harms))], victims[t.random.IntN(len(victims))], t.random.IntN(1 << 20)}
			caused[round[i].harm]++
		}
		hold := time.Duration(t.random.Int64N(int64(*session / 3)))
		if t.random.IntN(3) == 0 {
			hold += *session * 5 / 4
		}
		if done += len(round); !slices.ContainsFunc(round, func(f fault) bool { return f.harm != "kill" || f.victim != "driver" && f.victim != "executor" }) {
			hold = 0 // there is nothing to heal
		}
		fmt.Printf("%3d %s ", done, time.Now().UTC().Format("15:04:05.000"))
		if err := t.runRound(round, hold, time.Duration(t.random.Int64N(int64(100*time.Millisecond)))); err != nil {
			fmt.Println()
			return err
		}
	}
	for _, harm := range slices.Sorted(maps.Keys(caused)) {
		fmt.Printf("%s: %d  ", harm, caused[harm])
	}
	return nil
}

// runRound starts a submission a moment before the faults, so that some are hit on their way.
func (t *trial) runRound(round []fault, hold, lead time.Duration) error {
	before, err := t.awaitRest()
	if err := errors.Join(err, t.submitter.submit()); err != nil {
		return err
	}
	time.Sleep(lead)
	var told []string
	for _, f := range round {
		how, err := t.cause(f, before)
		if told = append(told, f.harm+" the "+f.victim+how); err != nil {
			return err
		}
	}
	fmt.Printf("%s, for %v", strings.Join(told, " and "), hold.Round(time.Millisecond))
	time.Sleep(hold)
	healed := time.Now()
	if err := errors.Join(t.heal(), t.job.awaitNewOutput()); err != nil {
		return err
	}
	fmt.Printf(": output after %v\n", time.Since(healed).Round(time.Millisecond))
	t.drivers.readLogs()
	after, err := t.awaitRest()
	if f := round[0]; err == nil && len(round) == 1 && (f.victim == "leader" || f.victim == "standby") && after.driver.ID != before.driver.ID {
		return fmt.Errorf("the loss of one master has cost the job its driver: %s", testbed.Application(after.Overview, jobID).Error)
	}
	return err
}

func (t *trial) cause(f fault, s scene) (how string, err error) {
	process, leader := s.driver, t.Node(s.Overview, s.Leader)
	if strings.HasPrefix(f.victim, "executor") {
		process = s.executors[f.choice%len(s.executors)]
	}
	node, variant := t.Node(s.Overview, process.Worker), f.choice/2
	switch f.victim {
	case "leader":
		node = leader
	case "standby":
		node = without(t.Masters, leader)[f.choice%2]
	}
	signal := map[string]syscall.Signal{"kill": syscall.SIGKILL, "freeze": syscall.SIGSTOP}[f.harm]
	switch isProcess := f.victim == "driver" || f.victim == "executor"; {
	case f.harm == "partition" && isProcess:
		return " from the other workers", cut(node, without(t.Workers, node), variant%3 == 0)
	case f.harm == "partition" && variant%2 == 0:
		return " from the masters", cut(node, without(t.Masters, node), variant%3 == 0)
	case f.harm == "partition":
		return " from all", cut(node, without(slices.Concat(t.Masters, t.Workers), node), variant%3 == 0)
	case isProcess:
		signalLaunched(signal, func(p launchedProcess) bool { return p.pid == process.PID })
	case f.harm == "kill":
		node.Kill()
	case strings.HasSuffix(f.victim, "worker") && variant%2 == 0:
		node.Signal(signal)
		signalLaunched(signal, func(p launchedProcess) bool { return p.worker == node.Dir })
		return " with its processes", nil
	default:
		node.Signal(signal)
	}
	return "", nil
}

func signalLaunched(signal syscall.Signal, match func(launchedProcess) bool) {
	for _, p := range launchedProcesses() {
		if match(p) {
			_ = syscall.Kill(p.pid, signal) // it may just have ended
		}
	}
}

func without(nodes []*testbed.Node, node *testbed.Node) []*testbed.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *testbed.Node) bool { return n == node })
}

// cut loses what the others send to node and, unless oneWay, what it sends to them.
func cut(node *testbed.Node, others []*testbed.Node, oneWay bool) error {
	var errs []error
	for _, other := range others {
		if errs = append(errs, other.Host.Drop(node.Host)); !oneWay {
			errs = append(errs, node.Host.Drop(other.Host))
		}
	}
	return errors.Join(errs...)
}

// heal thaws launched processes first, which gives a replaced driver its best chance to commit.
func (t *trial) heal() error {
	signalLaunched(syscall.SIGCONT, func(p launchedProcess) bool { return p.state == "T" })
	var errs []error
	for _, n := range slices.Concat(t.Masters, t.Workers) {
		n.Signal(syscall.SIGCONT)
		errs = append(errs, n.Host.Heal(), n.Start())
	}
	return errors.Join(errs...)
}
