package file

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/storage"
)

// resolve puts partition columns last, as Spark does, and makes paths absolute for the executors.
func (c files) resolve(ctx context.Context, env connector.Env, described plan.Table) (*plan.Table, error) {
	t, err := c.open(ctx, env, &described)
	if err != nil {
		return nil, err
	}
	t.Options, t.Schema, t.PartitionBy = maps.Clone(t.Options), slices.Clone(t.Schema), slices.Clone(t.PartitionBy)
	t.Options["path"] = t.path
	if t.options.Has("basePath") {
		base := storage.Absolute(t.options.String("basePath"))
		if !strings.HasPrefix(t.path+"/", strings.TrimSuffix(base, "/")+"/") {
			return nil, option.Invalid("The option basePath is %s, but must be a folder above the path %s.", base, t.path)
		}
		t.Options["basepath"], t.options["basePath"] = base, base
	}
	if err := t.completeSchema(ctx); err != nil {
		return nil, err
	}
	data, partition, err := t.splitSchema(t.Schema, t.PartitionBy)
	if err != nil {
		return nil, err
	}
	t.Schema = slices.Concat(data, partition)
	for i := range t.Schema {
		t.Schema[i].NotNull = false // no file can promise that
	}
	if t.Metadata = nil; format.Index(t.Schema, metadataColumn.Name) < 0 {
		t.Metadata = []types.Field{metadataColumn}
	}
	return t.Table, t.format.CheckSchema(t.config, data)
}

func (t *table) completeSchema(ctx context.Context) error {
	found, err := t.firstListing(ctx)
	if err != nil {
		return err
	}
	discovered, err := t.discoverPartitions(found)
	if err != nil {
		return err
	}
	if len(t.Schema) == 0 {
		if t.Schema, err = t.format.Infer(ctx, t.config, t.inputs(ctx, found)); err != nil {
			return err
		}
		if len(t.Schema) == 0 {
			return sqlerr.New("UNABLE_TO_INFER_SCHEMA", "No %s file at %s shows any columns. Declare them, as in CREATE TABLE t (id INT, ...).", t.format.Name, t.path)
		}
		t.Schema = slices.DeleteFunc(t.Schema, func(f types.Field) bool { return format.Index(discovered, f.Name) >= 0 })
	}
	for _, f := range discovered {
		if format.Index(t.Schema, f.Name) < 0 {
			t.Schema = append(t.Schema, f)
		}
		if !t.isDeclaredPartition(f.Name) {
			t.PartitionBy = append(t.PartitionBy, f.Name)
		}
	}
	return nil
}

// firstListing lets a glob match nothing, as a stream may wait for its first file.
func (t *table) firstListing(ctx context.Context) ([]entry, error) {
	l := lister{table: t}
	found, err := l.list(ctx)
	if err != nil {
		return nil, err
	}
	if l.skipped != "" {
		t.config.Warn(l.skipped, "this folder is not read, as its name is not column=value; set the option recursiveFileLookup to read it")
	}
	if !l.matched {
		if _, err := t.fs.Stat(ctx, fixedFolder(t.path)); errors.Is(err, fs.ErrNotExist) || !isGlob(t.path) || len(t.Schema) == 0 {
			return nil, t.notFound()
		}
	}
	return found, nil
}

// inputs opens the files that are not empty, one at a time.
func (t *table) inputs(ctx context.Context, found []entry) iter.Seq2[format.Input, error] {
	return func(yield func(format.Input, error) bool) {
		for _, e := range found {
			if e.Size == 0 {
				continue
			}
			file, err := t.openFile(ctx, e)
			if err != nil {
				yield(format.Input{}, err)
				return
			}
			more := yield(format.Input{Path: string(e.Path), File: file, Size: e.Size, To: e.Size}, nil)
			if file.Close(); !more {
				return
			}
		}
	}
}
