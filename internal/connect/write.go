package connect

import (
	"cmp"
	"maps"

	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

var saveModes = map[pb.WriteOperation_SaveMode]connector.Mode{
	pb.WriteOperation_SAVE_MODE_APPEND: connector.Append, pb.WriteOperation_SAVE_MODE_OVERWRITE: connector.Overwrite,
}

func (x *execution) write(w *pb.WriteOperation) {
	if len(w.BucketBy)+len(w.SortColumnNames)+len(w.ClusteringColumns) > 0 {
		x.check(sqlerr.Unsupported("Gnista does not support bucketBy, sortBy or clusterBy. Use partitionBy, repartition and sortWithinPartitions."))
	}
	query := x.batchToWrite(w.Input)
	target := x.describeTable(w.GetSource(), w.Options, w.GetPath())
	target.PartitionBy = w.PartitioningColumns
	mode, ignore := cmp.Or(saveModes[w.Mode], connector.ErrorIfExists), w.Mode == pb.WriteOperation_SAVE_MODE_IGNORE
	if w.GetTable() == nil {
		err := x.client.session.Write(x.ctx, query, target, mode)
		if exists := sqlerr.Condition(err); !ignore || exists != "PATH_ALREADY_EXISTS" && exists != "TABLE_OR_VIEW_ALREADY_EXISTS" {
			x.check(err)
			x.client.refresh(target.Options["path"])
		}
		return
	}
	target.Name = x.tableName(w.GetTable().TableName)
	rows := &ast.Resolved{Plan: query}
	qualified := x.client.session.Qualified(target.Name) // saveAsTable looks past a temporary view
	switch old, exists := x.client.session.Table(qualified); {
	case w.GetTable().SaveMethod == pb.SaveTable_TABLE_SAVE_METHOD_INSERT_INTO:
		x.execute(&ast.Insert{Name: target.Name, Query: rows, Overwrite: mode == connector.Overwrite, Options: target.Options})
	case mode == connector.Append && exists:
		x.checkAppend(old.External, w, query)
		x.execute(&ast.Insert{Name: qualified, Query: rows, ByName: true, Options: target.Options})
	default:
		x.execute(&ast.CreateTable{Table: target, Query: rows, Replace: mode == connector.Overwrite, IfNotExists: ignore})
	}
}

// checkAppend refuses what INSERT would pass over or fill with nulls.
func (x *execution) checkAppend(old *plan.Table, w *pb.WriteOperation, query plan.Node) {
	switch {
	case old == nil:
	case w.Source != nil && shortFormat(w.GetSource()) != old.Format:
		x.fail("_LEGACY_ERROR_TEMP_1159", "The table %s is %s, but the writer's format is %s.", old.Name, old.Format, w.GetSource())
	case old.Schema != nil && len(old.Schema) != len(query.Output()):
		x.fail("_LEGACY_ERROR_TEMP_1161", "The table %s has %d columns, but the DataFrame has %d.", old.Name, len(old.Schema), len(query.Output()))
	}
}

func (x *execution) batchToWrite(r *pb.Relation) plan.Node {
	query := x.planOf(r)
	if plan.IsStreaming(query) {
		x.fail("CALL_ON_STREAMING_DATASET_UNSUPPORTED", "A streaming DataFrame is written with writeStream, not with write.")
	}
	return query
}

// writeTo serves DataFrameWriterV2.
func (x *execution) writeTo(w *pb.WriteOperationV2) {
	if len(w.ClusteringColumns) > 0 {
		x.check(sqlerr.Unsupported("Gnista does not support clusterBy. Use partitionedBy."))
	}
	rows := &ast.Resolved{Plan: x.batchToWrite(w.Input)}
	target := x.describeTable(w.GetProvider(), w.Options, "")
	maps.Copy(target.Options, lowerKeys(w.TableProperties))
	target.Name = x.tableName(w.TableName)
	for _, e := range w.PartitioningColumns {
		if e.GetUnresolvedAttribute() == nil {
			x.check(sqlerr.Unsupported("Gnista partitions by columns, and not by transforms such as years() or bucket(). Add the column first."))
		}
		target.PartitionBy = append(target.PartitionBy, x.tableName(e.GetUnresolvedAttribute().UnparsedIdentifier))
	}
	switch w.Mode {
	case pb.WriteOperationV2_MODE_REPLACE:
		x.mustFind(target.Name)
		fallthrough
	case pb.WriteOperationV2_MODE_CREATE, pb.WriteOperationV2_MODE_CREATE_OR_REPLACE:
		x.execute(&ast.CreateTable{Table: target, Query: rows, Replace: w.Mode != pb.WriteOperationV2_MODE_CREATE})
	case pb.WriteOperationV2_MODE_APPEND:
		x.execute(&ast.Insert{Name: target.Name, Query: rows, ByName: true, Options: target.Options})
	case pb.WriteOperationV2_MODE_OVERWRITE_PARTITIONS:
		target.Options["partitionoverwritemode"] = "dynamic"
		x.execute(&ast.Insert{Name: target.Name, Query: rows, ByName: true, Overwrite: true, Options: target.Options})
	default:
		if !w.OverwriteCondition.GetLiteral().GetBoolean() {
			x.check(sqlerr.Unsupported("Gnista does not support %s with a condition. Use overwritePartitions().", w.Mode))
		}
		target.Options["partitionoverwritemode"] = "static"
		x.execute(&ast.Insert{Name: target.Name, Query: rows, ByName: true, Overwrite: true, Options: target.Options})
	}
}
