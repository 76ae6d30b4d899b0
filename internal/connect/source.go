package connect

import (
	"cmp"
	"path"
	"strings"

	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/format/arrowipc"
	"github.com/gnista-io/gnista/internal/session"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/storage"
	"github.com/gnista-io/gnista/internal/vector"
)

// The relations that rows come from.

func (t *translator) read(r *pb.Relation, read *pb.Read) ast.Relation {
	switch from := read.ReadType.(type) {
	case *pb.Read_NamedTable:
		return &ast.Table{Name: t.tableParts(from.NamedTable.UnparsedIdentifier), Streaming: read.IsStreaming, Options: lowerKeys(from.NamedTable.Options)}
	case *pb.Read_DataSource:
		return &ast.Source{Streaming: read.IsStreaming, Table: remembered(t, r, func() *plan.Table { return t.resolve(from.DataSource) })}
	}
	t.refuse(read)
	return nil
}

func lowerKeys(options map[string]string) map[string]string {
	lower := make(map[string]string, len(options))
	for key, value := range options {
		lower[strings.ToLower(key)] = value
	}
	return lower
}

// shortFormat also takes the names of Java packages by which older programs choose a format.
func shortFormat(name string) string {
	name = strings.ToLower(name)
	for _, prefix := range []string{"org.apache.spark.sql.", "com.databricks.spark."} {
		if short, ok := strings.CutPrefix(name, prefix); ok && !strings.Contains(short, ".") {
			return short
		}
	}
	return name
}

func (t *translator) describeTable(format string, options map[string]string, path string) plan.Table {
	described := plan.Table{Format: shortFormat(cmp.Or(format, t.client.session.DefaultFormat())), Options: lowerKeys(options)}
	if path != "" {
		described.Options["path"] = path
	}
	return described
}

func (t *translator) resolve(source *pb.DataSource) *plan.Table {
	if len(source.Predicates) > 0 {
		t.check(sqlerr.Unsupported("Gnista does not support the predicates of jdbc(). Use partitionColumn, lowerBound, upperBound and numPartitions."))
	}
	resolve := func(path string, schema []types.Field) *plan.Table {
		described := t.describeTable(source.GetFormat(), source.Options, path)
		described.Schema = schema
		resolved, err := t.client.session.Resolve(t.ctx, described)
		t.check(err)
		return resolved
	}
	var schema []types.Field
	if source.GetSchema() != "" {
		schema = t.parseSchema(source.GetSchema())
	}
	resolved := resolve(t.globOf(source.Paths), schema)
	for i := 0; i < len(source.Paths) && len(source.Paths) > 1; i++ {
		resolve(source.Paths[i], resolved.Schema) // a glob would pass over a path that is missing
	}
	return resolved
}

// globOf returns one path that matches all.
func (t *translator) globOf(paths []string) string {
	if len(paths) < 2 {
		return strings.Join(paths, "")
	}
	paths = mapSlice(paths, storage.Absolute)
	common, _ := path.Split(beforeWildcard(paths[0]))
	for _, p := range paths {
		if strings.Contains(p, ",") && !strings.Contains(p, "{") {
			t.check(sqlerr.Unsupported("Gnista cannot read %s, which has a comma, in a list of paths. Read it alone, and take the union.", p))
		}
		for !strings.HasPrefix(p, common) || p == common {
			common, _ = path.Split(strings.TrimSuffix(common, "/"))
		}
	}
	if common == "" || strings.HasSuffix(common, ":/") || strings.HasSuffix(common, "://") {
		t.check(sqlerr.Unsupported("Gnista reads a list of paths from one bucket or file system. Read each alone, and take the union."))
	}
	return common + "{" + strings.Join(mapSlice(paths, func(p string) string { return p[len(common):] }), ",") + "}"
}

func beforeWildcard(glob string) string { return glob[:strings.IndexAny(glob+"*", "*?[{")] }

func distinctPaths(files *plan.Table) ast.Relation {
	paths := &ast.Project{Input: &ast.Source{Table: files}, Columns: []ast.Expr{call("input_file_name")}}
	return &ast.Distinct{Input: paths}
}

// decode reads uploaded rows. A schema beside them, unless it is empty, gives their names and types.
func (t *translator) decode(schemaText string, chunks ...[]byte) (schema []types.Field, rows []*vector.Batch) {
	if schemaText != "" {
		schema = t.parseSchema(schemaText)
	}
	for _, chunk := range chunks {
		found, batches, err := arrowipc.Decode(chunk, schema)
		t.check(err)
		if rows = append(rows, batches...); schema == nil {
			schema = found
		}
	}
	return schema, rows
}

func (t *translator) localRelation(local *pb.LocalRelation) ast.Relation {
	schema, batches := t.decode(local.GetSchema(), choose(local.Data != nil, [][]byte{local.Data}, nil)...)
	rows := session.ValuesOf(batches...)
	if isJSON(local.GetSchema()) {
		return declaredTable(local.GetSchema(), schema, rows)
	}
	return table(schema, rows...)
}

// uploadedRelation decodes the artifacts once, into the block manager.
func (t *translator) uploadedRelation(upload *pb.ChunkedCachedLocalRelation) ast.Relation {
	id := upload.GetSchemaHash() + "/" + strings.Join(upload.DataHashes, ",")
	if held := t.client.remote(id); held != nil {
		return &ast.Resolved{Plan: held}
	}
	artifact := func(hash string) []byte {
		data, ok := t.client.artifacts.get(cachePrefix + hash)
		if !ok {
			t.fail("CONNECT_INVALID_PLAN", "The session has no uploaded rows with the hash %s. Create the DataFrame again.", hash)
		}
		return data
	}
	var schemaText string
	if upload.SchemaHash != nil {
		schemaText = string(artifact(*upload.SchemaHash))
	}
	schema, rows := t.decode(schemaText, mapSlice(upload.DataHashes, artifact)...)
	held, release := t.client.session.Hold(plan.NewColumns(schema), rows)
	return &ast.Resolved{Plan: t.client.putRemote(id, remote{held, release})}
}

func (t *translator) remoteRelation(id string) ast.Relation {
	held := t.client.remote(id)
	if held == nil {
		t.fail("DATAFRAME_NOT_FOUND", "The session no longer has the rows of the DataFrame %s. Those of foreachBatch last only for its call.", id)
	}
	return &ast.Resolved{Plan: held}
}
