package connect

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"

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

// inventor makes messages at random, of words that often mean something. Its plans touch nothing outside the server.
type inventor struct {
	*rand.Rand
	leaf *pb.Relation
}

var (
	words   = strings.Fields("n k s s.x * `.*` sum count lag explode window when + == int a`b 50% {} 1")
	outside = strings.Fields("read catalog map_partitions group_map co_group_map apply_in_pandas_with_state common_inline_user_defined_function range")
)

func (in inventor) fill(m protoreflect.Message, depth int) {
	var chosen protoreflect.FieldDescriptor
	if oneofs := m.Descriptor().Oneofs(); oneofs.Len() > 0 && !oneofs.Get(0).IsSynthetic() {
		choices := oneofs.Get(0).Fields()
		chosen = choices.Get(in.IntN(choose(depth > 3 && in.IntN(3) > 0, min(2, choices.Len()), choices.Len())))
	}
	for i := range m.Descriptor().Fields().Len() {
		f := m.Descriptor().Fields().Get(i)
		switch other := f.ContainingOneof() != nil && !f.ContainingOneof().IsSynthetic() && f != chosen; {
		case other || f.IsMap() || depth > 7 || in.IntN(12) == 0 || slices.Contains(outside, string(f.Name())):
		case f.IsList():
			for list := m.Mutable(f).List(); list.Len() < 3 && in.IntN(3) > 0; {
				list.Append(in.value(f, list.NewElement(), depth))
			}
		default:
			m.Set(f, in.value(f, m.NewField(f), depth))
		}
	}
}

func (in inventor) value(f protoreflect.FieldDescriptor, empty protoreflect.Value, depth int) protoreflect.Value {
	switch n := in.IntN(5) - 1; f.Kind() {
	case protoreflect.MessageKind:
		if _, ok := empty.Message().Interface().(*pb.Relation); ok && in.IntN(5) > 0 {
			return protoreflect.ValueOf(in.leaf.ProtoReflect())
		}
		in.fill(empty.Message(), depth+1)
	case protoreflect.StringKind:
		return protoreflect.ValueOf(words[in.IntN(choose(n > 0, 3, len(words)))])
	case protoreflect.BoolKind:
		return protoreflect.ValueOf(n > 1)
	case protoreflect.EnumKind:
		return protoreflect.ValueOf(protoreflect.EnumNumber(n + 1))
	case protoreflect.Int32Kind:
		return protoreflect.ValueOf(int32(n))
	case protoreflect.Int64Kind:
		return protoreflect.ValueOf(int64(n))
	case protoreflect.DoubleKind:
		return protoreflect.ValueOf(float64(n) / 2)
	}
	return empty
}

// FuzzPlan wants an answer or a refusal for any plan, and never a fault.
func FuzzPlan(f *testing.F) {
	s := startServer(f, nil)
	c := s.newClient(clientKey{})
	f.Add(uint64(1))
	f.Fuzz(func(t *testing.T, seed uint64) {
		in := inventor{rand.New(rand.NewPCG(seed, 0)), sqlOf("SELECT 1 AS n, 'a' AS k, struct(2.5 AS x) AS s")}
		answered := 0
		for range 4000 {
			r := &pb.Relation{}
			in.fill(r.ProtoReflect(), 0)
			if err := askSchema(t.Context(), c, r); sqlerr.Condition(err) == "INTERNAL_ERROR" {
				t.Errorf("%v in %v", err, r)
			} else if err == nil {
				answered++
			}
		}
		if answered < 200 {
			t.Errorf("only %d plans were valid, so little was tried", answered)
		}
	})
}
