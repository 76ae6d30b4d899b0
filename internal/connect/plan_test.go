package connect

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

func column(name string, of int64) *pb.Expression {
	return &pb.Expression{ExprType: &pb.Expression_UnresolvedAttribute{UnresolvedAttribute: &pb.UnresolvedAttribute{UnparsedIdentifier: name, PlanId: &of}}}
}

// chain is so many calls that keep the width of a frame, each of which needs the columns of the one before.
func chain(calls int) *pb.Relation {
	r := sqlOf("SELECT 1 AS c0, true AS keep")
	r.Common = &pb.RelationCommon{PlanId: new(int64(0))}
	for i := range int64(calls) {
		next := &pb.Relation{Common: &pb.RelationCommon{PlanId: new(i + 1)}}
		switch i % 3 {
		case 0:
			rename := &pb.Rename{ColName: fmt.Sprint("c", i/3), NewColName: fmt.Sprint("c", i/3+1)}
			next.RelType = &pb.Relation_WithColumnsRenamed{WithColumnsRenamed: &pb.WithColumnsRenamed{Input: r, Renames: []*pb.Rename{rename}}}
		case 1:
			next.RelType = &pb.Relation_Filter{Filter: &pb.Filter{Input: r, Condition: column("keep", i)}}
		default:
			next.RelType = &pb.Relation_Drop{Drop: &pb.Drop{Input: r, ColumnNames: []string{"absent"}}}
		}
		r = next
	}
	return r
}

func askSchema(ctx context.Context, c *client, r *pb.Relation) error {
	return c.server.guard(func() error {
		_, err := c.analyze(ctx, &pb.AnalyzePlanRequest{Analyze: &pb.AnalyzePlanRequest_Schema{Schema: &pb.OfPlan{Plan: queryOf(r)}}})
		return err
	})
}

func TestAChainCostsInProportionToItsLength(t *testing.T) {
	c := startServer(t, nil).newClient(clientKey{})
	cost := func(calls int) float64 {
		r := chain(calls)
		return testing.AllocsPerRun(1, func() {
			if err := askSchema(t.Context(), c, r); err != nil {
				t.Fatal(err)
			}
		})
	}
	if short, long := cost(150), cost(1500); long > 12*short {
		t.Errorf("150 calls take %.0f allocations, and 1,500 take %.0f", short, long)
	}
}

// FuzzPlan asks for the schema of any plan that reads and changes nothing outside the server.
func FuzzPlan(f *testing.F) {
	c := startServer(f, nil).newClient(clientKey{})
	stat := &pb.Relation{RelType: &pb.Relation_Summary{Summary: &pb.StatSummary{Input: chain(2)}}}
	for _, seed := range []*pb.Relation{chain(4), stat, limited(sqlOf("SELECT array(1), struct(2 AS a)"), 1)} {
		data, _ := proto.Marshal(seed)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		r := &pb.Relation{}
		if proto.Unmarshal(data, r) != nil || checkMessage(r) != nil {
			return
		}
		if text := strings.ToLower(r.String()); strings.Contains(text, "read:") || strings.Contains(text, "catalog:") || strings.Contains(text, "`") {
			return
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := askSchema(ctx, c, r); sqlerr.Condition(err) == "INTERNAL_ERROR" {
			t.Fatalf("%v in %v", err, r)
		}
	})
}
