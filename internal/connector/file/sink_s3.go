package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/storage"
)

// A batch write to S3 commits in steps that anyone can take up: it writes its plan, completes its
// uploads, and puts its verdict, which is the commit point. Only then does it delete what it replaces.
const (
	planName      = "plan"
	verdictName   = "verdict"
	verdictCommit = "commit"
	verdictUndo   = "undo"
)

// commitPlan has paths relative to the output folder.
type commitPlan struct {
	versioned
	Committer string       `json:"committer"`
	Add       []storedPath `json:"add"`
	Delete    []storedPath `json:"delete"`
}

// successMarker is the content of _SUCCESS.
type successMarker struct {
	versioned
	Committer string       `json:"committer"`
	Job       string       `json:"jobId"`
	Timestamp int64        `json:"timestamp"` // milliseconds since the epoch
	Files     []storedPath `json:"filenames"`
}

// s3BatchSink is a batchSink under the rules of an S3 committer.
type s3BatchSink struct {
	batchSink
	uploads             uploadStage
	committer, conflict string
	planned             bool // from here on Publish cleans up, if it is safe to
}

func newS3BatchSink(o *output, uploads uploadStage) *s3BatchSink {
	s := &s3BatchSink{batchSink: batchSink{o}, uploads: uploads, committer: conf.S3Committer.Get(uploads.Conf), conflict: conf.S3ConflictMode.Get(uploads.Conf)}
	if s.committer == "magic" || o.target.Mode == connector.Overwrite {
		s.conflict = "append"
	}
	return s
}

// warnOfIdleConflictMode is for where Spark, too, pays the setting no heed.
func (o *output) warnOfIdleConflictMode() {
	uploads, ok := o.stage.(uploadStage)
	if ok && conf.S3ConflictMode.Get(uploads.Conf) != "append" && (o.target.Streaming || conf.S3Committer.Get(uploads.Conf) == "magic") {
		o.config.Warn(o.path, conf.S3ConflictMode.Key+" has no effect here: it is for batch writes by the committers directory and partitioned")
	}
}

func (s *s3BatchSink) Claim(ctx context.Context) (int64, error) {
	if _, err := s.batchSink.Claim(ctx); err != nil {
		return 0, err
	}
	s.warnOfIdleConflictMode()
	others, err := stagesIn(ctx, s.uploads.Objects, s.path)
	if err != nil {
		return 0, err
	}
	if len(others) > 0 {
		s.config.Warn(s.path, fmt.Sprintf("%d other jobs are writing here, or have died doing so; `driver uploads list %s` shows them", len(others), s.path))
	}
	if s.committer == "directory" && s.conflict == "fail" { // before any work is done
		_, err = s.replaced(ctx, nil)
	}
	return -1, err
}

// replaced returns the files that must go once the new ones are in place, or the conflict that forbids the write.
func (s *s3BatchSink) replaced(ctx context.Context, files []pendingFile) ([]storedPath, error) {
	overwrite := s.target.Mode == connector.Overwrite
	if !overwrite && s.conflict == "append" {
		return nil, nil
	}
	folders := map[string]bool{"": true}
	if overwrite && s.overwritesDynamically() || !overwrite && len(s.partition) > 0 && s.committer == "partitioned" {
		clear(folders)
		for _, f := range files {
			folders[path.Dir(string(f.Path))] = true
		}
	}
	var mu sync.Mutex
	var old []storedPath
	err := inParallel(ctx, s.uploads, slices.Collect(maps.Keys(folders)), func(ctx context.Context, dir string) error {
		found, err := s.visibleFiles(ctx, dir)
		mu.Lock()
		defer mu.Unlock()
		for _, e := range found {
			if !s.spares(e.Path) {
				old = append(old, e.Path)
			}
		}
		return err
	})
	if slices.Sort(old); err == nil && len(old) > 0 && s.conflict == "fail" {
		err = sqlerr.New("PATH_ALREADY_EXISTS", "The folder %s already holds data, such as %s, and %s is fail. Choose another path, or append or replace.",
			s.path, old[0], conf.S3ConflictMode.Key)
	}
	return old, err
}

func (s *s3BatchSink) Publish(ctx context.Context, _ int64, pending []connector.Pending) error {
	files, err := s.pendingFiles(pending)
	if err != nil {
		return err
	}
	plan := commitPlan{versioned: current, Committer: s.committer, Add: make([]storedPath, len(files))}
	for i, f := range files {
		plan.Add[i] = f.Path
	}
	if plan.Delete, err = s.replaced(ctx, files); err != nil {
		return err
	}
	s.planned = true
	wish, cause := verdictCommit, s.prepare(ctx, plan, files)
	if cause != nil {
		wish = verdictUndo
	}
	verdict, err := s.uploads.settle(ctx, plan, wish)
	if err != nil {
		return errors.Join(cause, fmt.Errorf("the commit was interrupted: %w; before you run the job again, `driver uploads abort %s %s` "+
			"finishes or undoes it, and says which", err, s.path, s.uploads.job()))
	}
	if err := s.uploads.forget(ctx); err != nil {
		s.config.Warn(s.path, fmt.Sprintf("%v; `driver uploads abort %s %s` removes what is left", err, s.path, s.uploads.job()))
	}
	if cause == nil && verdict != verdictCommit {
		cause = fmt.Errorf("the write to %s was aborted from outside", s.path)
	}
	return cause
}

func (s *s3BatchSink) prepare(ctx context.Context, plan commitPlan, files []pendingFile) error {
	if err := writeJSON(ctx, s.fs, storage.Join(s.uploads.staging, planName), plan); err != nil {
		return err
	}
	if err := s.fs.Remove(ctx, storage.Join(s.path, successName)); err != nil {
		return err
	}
	return s.uploads.reveal(ctx, files)
}

func (s *s3BatchSink) Sweep(ctx context.Context) error {
	if s.planned {
		return nil
	}
	return s.batchSink.Sweep(ctx)
}

func (s uploadStage) job() string { return strings.TrimPrefix(path.Base(s.staging), stagingPrefix) }

// settle carries out the verdict on a plan, which is wish unless there is one already. It can be repeated.
func (s uploadStage) settle(ctx context.Context, plan commitPlan, wish string) (verdict string, err error) {
	if verdict, err = s.decide(ctx, plan, wish); err != nil {
		return "", err
	}
	remove := func(ctx context.Context, relative storedPath) error { return s.Remove(ctx, s.pathOf(relative)) }
	if verdict != verdictCommit {
		if err := s.sweep(ctx, math.MaxInt64); err != nil { // first, so that no late request completes an upload
			return "", err
		}
		return verdict, inParallel(ctx, s, plan.Add, remove)
	}
	if err := inParallel(ctx, s, plan.Delete, remove); err != nil {
		return "", err
	}
	return verdict, writeJSON(ctx, s, s.pathOf(successName), successMarker{current, plan.Committer, s.job(), time.Now().UnixMilli(), plan.Add})
}

func (s uploadStage) decide(ctx context.Context, plan commitPlan, wish string) (string, error) {
	at := storage.Join(s.staging, verdictName)
	err := s.PutIfAbsent(ctx, at, []byte(wish))
	if errors.Is(err, fs.ErrExist) {
		verdict, err := storage.ReadFile(ctx, s, at)
		if err == nil && string(verdict) != verdictCommit && string(verdict) != verdictUndo {
			err = fmt.Errorf("%s is damaged: it should say %s or %s", at, verdictCommit, verdictUndo)
		}
		return string(verdict), err
	}
	if err == nil && wish == verdictCommit { // the name is also free once someone has settled the job and forgotten it
		planPath := storage.Join(s.staging, planName)
		if _, err = s.Bucket.Head(ctx, storage.Key(planPath)); errors.Is(err, fs.ErrNotExist) {
			return s.forgottenVerdict(ctx, plan)
		}
		err = storage.Failed("stat", planPath, err)
	}
	return wish, err
}

// forgottenVerdict goes by what is left of a job that had completed its uploads: an undo removes them all before the plan.
func (s uploadStage) forgottenVerdict(ctx context.Context, plan commitPlan) (string, error) {
	if len(plan.Add) == 0 {
		return verdictUndo, nil // which changes nothing
	}
	added := s.pathOf(plan.Add[0])
	_, err := s.Bucket.Head(ctx, storage.Key(added))
	if errors.Is(err, fs.ErrNotExist) {
		return verdictUndo, nil
	}
	return verdictCommit, storage.Failed("stat", added, err)
}

// forget empties the staging folder of a job that is settled. A plan never outlives its verdict.
func (s uploadStage) forget(ctx context.Context) error {
	if err := s.sweep(ctx, math.MaxInt64); err != nil {
		return err
	}
	if err := s.Remove(ctx, storage.Join(s.staging, planName)); err != nil {
		return err
	}
	return s.Remove(ctx, storage.Join(s.staging, verdictName))
}
