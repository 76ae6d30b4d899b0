package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/storage"
)

// Job is a writer, alive or dead, that has unfinished work in an output folder on S3.
type Job struct {
	ID        string
	Streaming bool
	// Committing says that a batch write had begun to change the folder.
	Committing bool
	Uploads    []Upload

	stage uploadStage
}

// Upload is a file that a Job has begun and not committed.
type Upload struct {
	Path    string
	Started time.Time
}

func stagesIn(ctx context.Context, objects storage.Objects, dir string) (stages []uploadStage, err error) {
	found, err := objects.Bucket.List(ctx, storage.Key(storage.Join(dir, stagingPrefix)))
	for _, folder := range found {
		if strings.HasSuffix(folder.Key, "/") {
			stages = append(stages, uploadStage{Objects: objects, dir: dir, staging: storage.Join(dir, path.Base(folder.Key))})
		}
	}
	return stages, storage.Failed("list", dir, err)
}

// Jobs returns the jobs that have unfinished work in an output folder.
func Jobs(ctx context.Context, dir string, c conf.Conf) (jobs []*Job, err error) {
	dir = storage.Absolute(dir)
	files, err := storage.For(ctx, dir, c)
	if err != nil {
		return nil, err
	}
	objects, ok := files.(storage.Objects)
	if !ok {
		return nil, fmt.Errorf("%s is not on S3; give an output folder such as s3a://bucket/folder", dir)
	}
	stages, err := stagesIn(ctx, objects, dir)
	if err != nil {
		return nil, err
	}
	for _, stage := range stages {
		job := &Job{ID: stage.job(), stage: stage}
		if err := job.read(ctx); err != nil {
			return nil, err
		}
		jobs = append(jobs, job)
	}
	return jobs, nil
}

func (j *Job) read(ctx context.Context) error {
	var mu sync.Mutex
	err := j.stage.eachNote(ctx, math.MaxInt64, func(ctx context.Context, _ storage.Info, note uploadNote) error {
		file := j.stage.pathOf(note.Path)
		uploads, err := j.stage.Bucket.Uploads(ctx, storage.Key(file))
		mu.Lock()
		defer mu.Unlock()
		j.Streaming = note.Streaming
		for _, u := range uploads {
			j.Uploads = append(j.Uploads, Upload{file, u.At})
		}
		return storage.Failed("list the uploads of", file, err)
	})
	if err != nil {
		return err
	}
	slices.SortFunc(j.Uploads, func(a, b Upload) int { return cmp.Compare(a.Path, b.Path) })
	plan, err := j.plan(ctx)
	j.Committing = plan != nil
	return err
}

// plan returns nil for a job that has none.
func (j *Job) plan(ctx context.Context) (*commitPlan, error) {
	plan, at := &commitPlan{}, storage.Join(j.stage.staging, planName)
	if err := readJSON(ctx, j.stage, at, plan); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, relative := range slices.Concat(plan.Add, plan.Delete) {
		if err := checkInside(at, relative); err != nil {
			return nil, err
		}
	}
	return plan, nil
}

// Abort removes the uploads of a dead job. If the job had begun to commit, it undoes that, or
// past the commit point finishes it; committed tells of the latter.
func (j *Job) Abort(ctx context.Context) (committed bool, err error) {
	plan, err := j.plan(ctx)
	if plan != nil {
		var verdict string
		verdict, err = j.stage.settle(ctx, *plan, verdictUndo)
		committed = verdict == verdictCommit
	}
	if err != nil {
		return false, err
	}
	return committed, j.stage.forget(ctx)
}
