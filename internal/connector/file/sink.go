package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/storage"
	"github.com/gnista-io/gnista/internal/storage/s3"
)

// output is a table that is being written.
type output struct {
	*table
	target          connector.Target
	data, partition []types.Field
	stage           stage
}

// pendingFiles is what one attempt has written.
type pendingFiles struct {
	versioned
	Files []pendingFile `json:"files"`
}

// pendingFile has paths relative to the staging folder and to the output folder.
type pendingFile struct {
	Staged string     `json:"staged"` // it starts with the epoch
	Path   storedPath `json:"path"`
	Size   int64      `json:"size"`
	Upload *s3.Upload `json:"upload,omitempty"`
}

func (c files) openOutput(ctx context.Context, env connector.Env, target connector.Target) (*output, error) {
	t, err := c.open(ctx, env, target.Table)
	if err != nil {
		return nil, err
	}
	if target.Streaming && target.Mode != connector.Append {
		return nil, sqlerr.New("STREAMING_OUTPUT_MODE.UNSUPPORTED_DATASOURCE",
			"Files can only be added to, so the format %s takes the output mode append, not %s. Use a watermark with append, or another sink.",
			t.format.Name, target.Mode)
	}
	staging := storage.Join(t.path, stagingPrefix+shortHash(target.Owner))
	o := &output{table: t, target: target, stage: diskStage{t.fs, t.path, staging}}
	if objects, ok := t.fs.(storage.Objects); ok {
		o.stage = uploadStage{objects, t.path, staging, target.Streaming}
	}
	if o.data, o.partition, err = t.splitSchema(t.Schema, t.PartitionBy); err != nil {
		return nil, err
	}
	if len(o.data) == 0 {
		return nil, sqlerr.New("ALL_PARTITION_COLUMNS_NOT_ALLOWED", "The files at %s would have no columns. Leave one out of PARTITIONED BY.", t.path)
	}
	return o, t.format.CheckSchema(t.config, o.data)
}

func (c files) openSink(ctx context.Context, env connector.Env, target connector.Target) (connector.Sink, error) {
	o, err := c.openOutput(ctx, env, target)
	if err != nil {
		return nil, err
	}
	if _, err := o.format.NewWriter(o.config, o.data, io.Discard); err != nil {
		return nil, err
	}
	if info, err := o.fs.Stat(ctx, o.path); err == nil && !info.IsDir {
		return nil, sqlerr.New("PATH_ALREADY_EXISTS", "The path %s is a file, and output goes to a folder. Choose another path.", o.path)
	}
	if target.Streaming {
		return &streamSink{output: o, manifest: manifest{o.fs, o.path}}, nil
	}
	if uploads, ok := o.stage.(uploadStage); ok {
		return newS3BatchSink(o, uploads), nil
	}
	return batchSink{o}, nil
}

func (o *output) pendingFiles(pending []connector.Pending) (files []pendingFile, err error) {
	for _, p := range pending {
		if p == nil {
			continue
		}
		var attempt pendingFiles
		if err := decode("the checkpoint's list of files for "+o.path, p, &attempt); err != nil {
			return nil, err
		}
		files = append(files, attempt.Files...)
	}
	return files, nil
}

// reveal puts pending files in place, and returns them relative to the output folder. It can be repeated.
func (o *output) reveal(ctx context.Context, pending []connector.Pending) ([]entry, error) {
	files, err := o.pendingFiles(pending)
	if err != nil {
		return nil, err
	}
	revealed, now := []entry{}, time.Now().UnixMicro()
	for _, f := range files {
		revealed = append(revealed, entry{f.Path, f.Size, now})
	}
	err = o.stage.reveal(ctx, files)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("committed output for %s is neither pending nor in place: %w; restore the file, or rewind the checkpoint to before its batch", o.path, err)
	}
	return revealed, err
}

// visibleFiles returns the data files in a folder of the output and in its partitions, relative to the output folder.
func (o *output) visibleFiles(ctx context.Context, dir string) ([]entry, error) {
	children, err := o.fs.List(ctx, storage.Join(o.path, dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	found := []entry{}
	for _, child := range children {
		switch name := path.Base(child.Path); {
		case isHidden(name):
		case !child.IsDir:
			found = append(found, entry{storedPath(path.Join(dir, name)), child.Size, child.Modified.UnixMicro()})
		case strings.Contains(name, "=") && strings.Count(dir, "/") < maxFolderDepth:
			below, err := o.visibleFiles(ctx, path.Join(dir, name))
			if err != nil {
				return nil, err
			}
			found = append(found, below...)
		}
	}
	return found, nil
}

func (o *output) Sweep(ctx context.Context) error { return o.stage.sweep(ctx, o.target.Epoch) }

func (o *output) Close() error { return nil }
