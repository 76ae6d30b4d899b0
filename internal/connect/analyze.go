package connect

import (
	"cmp"
	"context"
	"encoding/binary"
	"strings"

	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// sparkVersion is the release of Spark whose protocol and answers the server follows.
const sparkVersion = "4.1.2"

func (c *client) analyze(ctx context.Context, r *pb.AnalyzePlanRequest) (*pb.AnalyzePlanResponse, error) {
	t := &translator{ctx: ctx, client: c}
	answer := &pb.AnalyzePlanResponse{SessionId: c.id, ServerSideSessionId: c.serverID}
	switch ask := r.Analyze.(type) {
	case *pb.AnalyzePlanRequest_Schema:
		answer.Result = &pb.AnalyzePlanResponse_Schema{Schema: &pb.SchemaAnswer{Schema: t.schemaOf(t.planOf(ask.Schema.Plan.GetRoot()))}}
	case *pb.AnalyzePlanRequest_TreeString:
		text := t.treeString(t.schemaOf(t.planOf(ask.TreeString.Plan.GetRoot())), int(ask.TreeString.GetLevel()))
		answer.Result = &pb.AnalyzePlanResponse_TreeString{TreeString: &pb.TreeStringAnswer{TreeString: text}}
	case *pb.AnalyzePlanRequest_Explain:
		answer.Result = &pb.AnalyzePlanResponse_Explain{Explain: &pb.ExplainAnswer{ExplainString: t.explain(ask.Explain)}}
	case *pb.AnalyzePlanRequest_IsLocal:
		_, local := t.planOf(ask.IsLocal.Plan.GetRoot()).(*plan.Values)
		answer.Result = &pb.AnalyzePlanResponse_IsLocal{IsLocal: &pb.IsLocalAnswer{IsLocal: local}}
	case *pb.AnalyzePlanRequest_IsStreaming:
		streaming := plan.IsStreaming(t.planOf(ask.IsStreaming.Plan.GetRoot()))
		answer.Result = &pb.AnalyzePlanResponse_IsStreaming{IsStreaming: &pb.IsStreamingAnswer{IsStreaming: streaming}}
	case *pb.AnalyzePlanRequest_InputFiles:
		answer.Result = &pb.AnalyzePlanResponse_InputFiles{InputFiles: &pb.InputFilesAnswer{Files: t.inputFiles(t.planOf(ask.InputFiles.Plan.GetRoot()))}}
	case *pb.AnalyzePlanRequest_SparkVersion:
		answer.Result = &pb.AnalyzePlanResponse_SparkVersion{SparkVersion: &pb.SparkVersionAnswer{Version: sparkVersion}}
	case *pb.AnalyzePlanRequest_DdlParse:
		answer.Result = &pb.AnalyzePlanResponse_DdlParse{DdlParse: &pb.DDLParseAnswer{Parsed: protoType(t.parseType(ask.DdlParse.DdlString))}}
	case *pb.AnalyzePlanRequest_JsonToDdl:
		answer.Result = &pb.AnalyzePlanResponse_JsonToDdl{JsonToDdl: &pb.JsonToDDLAnswer{DdlString: ddlOf(t.parseSchema(ask.JsonToDdl.JsonString))}}
	case *pb.AnalyzePlanRequest_SameSemantics:
		same := t.semantics(ask.SameSemantics.TargetPlan) == t.semantics(ask.SameSemantics.OtherPlan)
		answer.Result = &pb.AnalyzePlanResponse_SameSemantics{SameSemantics: &pb.SameSemanticsAnswer{Result: same}}
	case *pb.AnalyzePlanRequest_SemanticHash:
		hash := t.semantics(ask.SemanticHash.Plan)
		answer.Result = &pb.AnalyzePlanResponse_SemanticHash{SemanticHash: &pb.SemanticHashAnswer{Result: int32(binary.BigEndian.Uint32(hash[:]))}}
	case *pb.AnalyzePlanRequest_Persist:
		t.planOf(ask.Persist.Relation)
		c.persist(ask.Persist.Relation, cmp.Or(ask.Persist.StorageLevel, &pb.StorageLevel{UseDisk: true, UseMemory: true, Deserialized: true, Replication: 1}))
		answer.Result = &pb.AnalyzePlanResponse_Persist{Persist: &pb.Empty{}}
	case *pb.AnalyzePlanRequest_Unpersist:
		c.unpersist(ask.Unpersist.Relation)
		answer.Result = &pb.AnalyzePlanResponse_Unpersist{Unpersist: &pb.Empty{}}
	case *pb.AnalyzePlanRequest_GetStorageLevel:
		level := &pb.StorageLevel{Replication: 1}
		if p := c.persistedAs(ask.GetStorageLevel.Relation); p != nil {
			level = p.level
		}
		answer.Result = &pb.AnalyzePlanResponse_GetStorageLevel{GetStorageLevel: &pb.GetStorageLevelAnswer{StorageLevel: level}}
	default:
		return nil, unserved(r)
	}
	return answer, nil
}

func (t *translator) explain(r *pb.Explain) string {
	planned, err := t.client.session.Plan(t.ctx, t.relation(r.Plan.GetRoot()))
	t.check(err)
	return planned.Explain(r.ExplainMode == pb.Explain_EXPLAIN_MODE_EXTENDED || r.ExplainMode == pb.Explain_EXPLAIN_MODE_COST)
}

// inputFiles asks each table of files for the paths of its rows, and so leaves empty files out.
func (t *translator) inputFiles(query plan.Node) (files []string) {
	seen := map[any]bool{}
	plan.Walk(query, func(n plan.Node) {
		if scan, ok := n.(*plan.Scan); ok && !scan.Streaming && len(scan.Table.Metadata) > 0 {
			for _, row := range t.collect(distinctPaths(scan.Table)) {
				if !seen[row[0]] {
					seen[row[0]], files = true, append(files, row[0].(string))
				}
			}
		}
	})
	return files
}

func ddlOf(fields []types.Field) string {
	return strings.Join(mapSlice(fields, func(f types.Field) string {
		return types.QuoteIfNeeded(f.Name) + " " + f.Type.SQL() + choose(f.NotNull, " NOT NULL", "")
	}), ",")
}
