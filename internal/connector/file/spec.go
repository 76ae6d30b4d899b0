// Package file reads and writes folders of files, in any format, as a batch or as a stream.
//
// Invariant: in an output folder, whatever is not committed data is hidden behind a name that starts
// with an underscore. Attempts write there, or on S3 leave uploads pending; Publish puts their
// files in place and only then adds them to the folder's manifest,
// so a plain listing never shows a row twice and the manifest shows
// whole batches. A stream reads each input file once, up to the size at which it first saw it.
package file

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/storage"
)

// Options are those of every format.
var Options = option.Set{
	{Name: "path", Check: option.NotEmpty, Doc: "A folder. To read, it may also be a file, or a glob with `*`, `?`, `[a-z]` and `{a,b}`."},
	{Name: "basePath", Check: option.NotEmpty, Doc: "The folder below which names such as `day=1` are partitions, if `path` points further down."},
	{Name: "pathGlobFilter", Check: checkGlob, Doc: "Read only files whose name matches this glob."},
	{Name: "modifiedAfter", Check: checkTime, Doc: "A batch query reads only files that changed after this time, such as `2024-05-17T13:00:00`."},
	{Name: "modifiedBefore", Check: checkTime, Doc: "The same, for files that last changed before it."},
	option.Flag("recursiveFileLookup", "false", "Read all folders below the path, and infer no partitions."),
	{Name: "maxFilesPerTrigger", Check: option.AtLeast(1), Doc: "The most files in one micro-batch."},
	{Name: "maxBytesPerTrigger", Check: checkBytes, Doc: "The most bytes in one micro-batch, such as `1g`. A batch takes at least one file."},
	option.Flag("latestFirst", "false", "A stream reads the newest files first."),
	{Name: "maxFileAge", Default: "7d", Check: checkAge,
		Doc: "A stream forgets, and from then on skips, files that are this much older than the newest one read."},
	{Name: "fileNameOnly", Default: "false", Check: option.OneOf("false"), Doc: "A stream knows a file by its whole path. No other value is supported."},
	{Name: "cleanSource", Default: "off", Check: option.OneOf("off", "delete", "archive"),
		Doc: "What a stream does with a file once its batch has committed: `off`, `delete` or `archive`."},
	{Name: "sourceArchiveDir", Check: option.NotEmpty, Doc: "The folder under which `archive` puts each file, by its whole path."},
	option.Overriding("ignoreMissingFiles", conf.IgnoreMissingFiles.Info),
	option.Overriding("ignoreCorruptFiles", conf.IgnoreCorruptFiles.Info),
	option.Overriding("maxRecordsPerFile", conf.MaxRecordsPerFile.Info),
	option.Overriding("partitionOverwriteMode", conf.PartitionOverwriteMode.Info),
}

func checkBytes(text string) error {
	if n, err := conf.ParseBytes(text, conf.Byte); err != nil || n <= 0 {
		return errors.New("a size such as 512m")
	}
	return nil
}

func checkTime(text string) error {
	if _, ok := datetime.ParseTimestamp(text, datetime.UTC); !ok {
		return errors.New("a time such as 2024-05-17T13:00:00")
	}
	return nil
}

func checkAge(text string) error {
	if age, err := conf.ParseDuration(text, time.Millisecond); err != nil || age < 0 {
		return errors.New("a time such as 12h or 7d")
	}
	return nil
}

// Spec returns the connector for files of a format.
func Spec(f *format.Format) *connector.Spec {
	c := files{f, slices.Concat(Options, f.Options)}
	return &connector.Spec{
		Name: f.Name, Doc: f.Doc, Options: f.Options, InFiles: true,
		Resolve: c.resolve, Splits: c.splits, OpenStream: c.openStream, Read: c.read,
		OpenSink: c.openSink, NewWriter: c.newWriter,
	}
}

type files struct {
	format  *format.Format
	options option.Set
}

// table is a plan's table with its options checked and its storage found.
type table struct {
	*plan.Table
	format  *format.Format
	env     connector.Env
	options option.Values
	config  format.Config
	fs      storage.FS
	path    string // absolute
}

func (c files) open(ctx context.Context, env connector.Env, described *plan.Table) (*table, error) {
	config, err := format.NewConfig("the format "+c.format.Name, c.options, described.Options, env.Conf)
	if err != nil {
		return nil, err
	}
	options := config.Options
	if !options.Has("path") {
		return nil, option.Invalid("The format %s needs a place for its files. Add OPTIONS (path '...').", c.format.Name)
	}
	if options.Has("maxFilesPerTrigger") && options.Has("maxBytesPerTrigger") {
		return nil, option.Invalid("The options maxFilesPerTrigger and maxBytesPerTrigger cannot both be set. Keep one.")
	}
	if env.Logger != nil {
		config.Warn = func(path, message string) { env.Logger.Warn(path + ": " + message) }
	}
	t := &table{Table: described, format: c.format, env: env, options: options, config: config, path: storage.Absolute(options.String("path"))}
	t.fs, err = storage.For(ctx, t.path, env.Conf)
	return t, err
}

// splitSchema parts a schema into the columns that files hold and those that their folders' names do.
func (t *table) splitSchema(schema []types.Field, partitionBy []string) (data, partition []types.Field, err error) {
	seen := map[string]bool{}
	for _, f := range schema {
		if seen[strings.ToLower(f.Name)] {
			return nil, nil, sqlerr.New("COLUMN_ALREADY_EXISTS", "The files at %s would have two columns named %s. Rename one.", t.path, types.QuoteIfNeeded(f.Name))
		}
		seen[strings.ToLower(f.Name)] = true
	}
	data = slices.Clone(schema)
	for _, name := range partitionBy {
		i := format.Index(data, name)
		if i < 0 {
			return nil, nil, sqlerr.New("PARTITION_COLUMN_NOT_FOUND_IN_SCHEMA", "The partition column %s is not in %s, or is named twice.",
				types.QuoteIfNeeded(name), types.Struct(schema...).SQL())
		}
		if kind := data[i].Type.Kind; data[i].Type.IsNested() || kind == types.KindVariant || kind == types.KindInterval || kind == types.KindNull {
			return nil, nil, sqlerr.New("INVALID_PARTITION_COLUMN_DATA_TYPE", "The column %s is %s, which cannot name a folder.",
				types.QuoteIfNeeded(name), data[i].Type.SQL())
		}
		partition = append(partition, data[i])
		data = slices.Delete(data, i, i+1)
	}
	return data, partition, nil
}

func (t *table) isDeclaredPartition(name string) bool {
	return slices.ContainsFunc(t.PartitionBy, func(p string) bool { return strings.EqualFold(p, name) })
}
