package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gnista-io/gnista/endpoint"
	"github.com/gnista-io/gnista/internal/standalone"
	"github.com/gnista-io/gnista/internal/standalone/ledger"
	"github.com/gnista-io/gnista/internal/testbed"
)

// roundLength lets each process live for so long that its death is not answered with a backoff.
const roundLength = 10500 * time.Millisecond

// timings holds durations by what they measure.
type timings map[string][]time.Duration

func (t timings) print() {
	for _, what := range slices.Sorted(maps.Keys(t)) {
		all := slices.Sorted(slices.Values(t[what]))
		fmt.Printf("%s: median %d ms, at most %d ms, in %d kills\n", what, all[len(all)/2].Milliseconds(), all[len(all)-1].Milliseconds(), len(all))
	}
}

// measure times each from SIGKILL: until a new leader has answered a read that a majority confirmed,
// or until an id that was fed after the kill is in the output.
func (t *trial) measure(rounds int) error {
	for range rounds {
		steady := time.After(roundLength)
		if err := t.timeKill("leader", "a new leader after the leader's kill", t.awaitLeader); err != nil {
			return err
		}
		<-steady
		for _, victim := range []string{"executor", "driver"} {
			if err := t.timeKill(victim, "output after the "+victim+"'s kill", t.job.awaitNewOutput); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *trial) timeKill(victim, what string, recovered func() error) error {
	s, err := t.awaitRest()
	if err != nil {
		return err
	}
	time.Sleep(time.Duration(t.random.Int64N(int64(500 * time.Millisecond))))
	start := time.Now()
	_, err = t.cause(fault{"kill", victim, t.random.IntN(2)}, s)
	err = errors.Join(err, recovered())
	took := time.Since(start)
	t.timings[what] = append(t.timings[what], took)
	fmt.Printf("%s: %d ms\n", what, took.Milliseconds())
	t.drivers.readLogs()
	return errors.Join(err, t.heal())
}

func (t *trial) awaitLeader() error {
	ctx, cancel := context.WithTimeout(context.Background(), testbed.Patience)
	defer cancel()
	_, err := standalone.Ask[ledger.Overview](ctx, t.Client, time.Second, endpoint.Describe{Application: jobID})
	return err
}
