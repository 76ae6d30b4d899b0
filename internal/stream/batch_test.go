package stream_test

import (
	"bytes"
	"context"
	"errors"
	"testing"
	"time"

	"github.com/gnista-io/gnista/internal/storage"
)

// planLoser fails to log a plan, though only once the batch has had time to run.
type planLoser struct{ storage.FS }

func (f planLoser) PutIfAbsent(ctx context.Context, path string, data []byte) error {
	if !bytes.Contains(data, []byte(`{"plan":`)) {
		return f.FS.PutIfAbsent(ctx, path, data)
	}
	time.Sleep(200 * time.Millisecond)
	return errors.New("the plan is lost")
}

func losingPlans(ctx context.Context) context.Context {
	return storage.WithWrapper(ctx, func(inner storage.FS) storage.FS { return planLoser{inner} })
}

func TestABatchWhosePlanIsLostLeavesNoTrace(t *testing.T) {
	j := newJob(t, firstOfEachID)
	j.addIDs(0, 5)
	wantError(t, j.try(losingPlans(t.Context())), "the plan is lost")
	j.wantOutput()
	j.addIDs(5, 9)
	j.run()
	j.wantIDs(9)
	j.wantNoDebris()
}

func TestAnAtLeastOnceSinkGetsNoBatchBeforeItsPlanIsLogged(t *testing.T) {
	j := newJob(t, firstOfEachID)
	j.addIDs(0, 5)
	script := tables + `CREATE STREAMING TABLE shown USING console
		OPTIONS (format 'json', checkpointLocation '${dir}/checkpoint', trigger 'availableNow') AS ` + j.query
	rows, err := j.app.Run(losingPlans(t.Context()), j.conf, script)
	if wantError(t, err, "the plan is lost"); len(rows) > 0 {
		t.Errorf("the sink has got %v", rows)
	}
	if rows := j.app.MustRun(t, j.conf, script); len(rows) != 5 {
		t.Errorf("the next run shows %v", rows)
	}
}
