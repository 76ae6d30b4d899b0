package cluster

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/gnista-io/gnista/internal/conf"
)

func TestSpeculationOvertakesAFrozenTask(t *testing.T) {
	thaw, late := make(chan struct{}), make(chan error, 1)
	c := startPair(t, conf.Conf{conf.Speculation.Key: "true", conf.SpeculationMinRuntime.Key: "10ms"},
		func(ctx context.Context, x Executor, task *Task) ([]byte, error) {
			if x.ID == "1" {
				<-thaw
				late <- task.CanCommit(context.WithoutCancel(ctx))
			}
			return []byte(x.ID), task.CanCommit(ctx)
		})
	result, err := c.RunJob(t.Context(), Job{Stages: []Stage{{Tasks: make([][]byte, 2)}}})
	close(thaw)
	if err != nil || fmt.Sprintf("%s", result.Results) != "[[2 2]]" {
		t.Fatalf("got %s, %v", result, err)
	}
	if err := <-late; !errors.Is(err, ErrCommitDenied) {
		t.Errorf("the attempt that lost is told %v", err)
	}
	if n := testutil.ToFloat64(c.driver.metrics.speculative); n != 1 {
		t.Errorf("%v speculative attempts", n)
	}
}

func TestFailingExecutorIsExcluded(t *testing.T) {
	c := startPair(t, conf.Conf{conf.TaskMaxFailures.Key: "2"}, func(_ context.Context, x Executor, _ *Task) ([]byte, error) {
		if x.ID == "1" {
			return nil, errors.New("the disk is broken")
		}
		time.Sleep(5 * time.Millisecond) // so that the broken one is the one that is free
		return nil, nil
	})
	for range 10 {
		if _, err := c.RunJob(t.Context(), Job{Stages: []Stage{{Tasks: make([][]byte, 2)}}}); err != nil {
			t.Fatal(err)
		}
	}
	if broken := c.driver.executorStatuses().([]executorStatus)[1]; broken.State != "excluded" || broken.Failed != 2 {
		t.Errorf("got %+v", broken)
	}
}
