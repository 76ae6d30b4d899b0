package connect

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/parser"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

func (t *translator) relation(r *pb.Relation) ast.Relation {
	t.check(t.ctx.Err())
	built := t.relationOf(r)
	if r.Common == nil || r.Common.PlanId == nil {
		return built
	}
	tagged := &ast.Tagged{ID: frameID(r.Common.PlanId), Input: built}
	if p := t.client.persistedAs(r); p != nil {
		tagged.Cached = p.cached
	}
	return tagged
}

func (t *translator) relationOf(r *pb.Relation) ast.Relation {
	switch n := r.GetRelType().(type) {
	case *pb.Relation_Read:
		return t.read(r, n.Read)
	case *pb.Relation_LocalRelation:
		return t.localRelation(n.LocalRelation)
	case *pb.Relation_ChunkedCachedLocalRelation:
		return t.uploadedRelation(n.ChunkedCachedLocalRelation)
	case *pb.Relation_CachedRemoteRelation:
		return t.remoteRelation(n.CachedRemoteRelation.RelationId)
	case *pb.Relation_Range:
		return rangeOf(n.Range)
	case *pb.Relation_UnresolvedTableValuedFunction:
		return &ast.TableFunction{Name: strings.ToLower(n.UnresolvedTableValuedFunction.FunctionName), Args: t.exprs(n.UnresolvedTableValuedFunction.Arguments)}
	case *pb.Relation_CommonInlineUserDefinedTableFunction:
		udtf := n.CommonInlineUserDefinedTableFunction
		return &ast.TableFunction{Name: udtf.FunctionName, Python: t.tableFunc(udtf), Args: t.exprs(udtf.Arguments)}
	case *pb.Relation_Sql:
		return t.sqlRelation(r)
	case *pb.Relation_WithRelations:
		return t.withRelations(r, n.WithRelations)
	case *pb.Relation_Catalog:
		return t.catalog(r, n.Catalog)

	case *pb.Relation_Project:
		if n.Project.Input == nil {
			return &ast.Project{Input: &ast.OneRow{}, Columns: t.exprs(n.Project.Expressions)}
		}
		return &ast.Project{Input: t.relation(n.Project.Input), Columns: t.exprs(n.Project.Expressions)}
	case *pb.Relation_WithColumns:
		return t.withColumns(n.WithColumns)
	case *pb.Relation_WithColumnsRenamed:
		return t.rename(n.WithColumnsRenamed)
	case *pb.Relation_Drop:
		return t.drop(n.Drop)
	case *pb.Relation_ToDf:
		return &ast.Alias{Input: t.relation(n.ToDf.Input), Columns: append([]string{}, n.ToDf.ColumnNames...)}
	case *pb.Relation_ToSchema:
		return t.toSchema(n.ToSchema)
	case *pb.Relation_SubqueryAlias:
		return &ast.Alias{Input: t.relation(n.SubqueryAlias.Input), Name: n.SubqueryAlias.Alias}
	case *pb.Relation_FillNa:
		return t.fillNulls(n.FillNa)
	case *pb.Relation_DropNa:
		return t.dropNulls(n.DropNa)
	case *pb.Relation_Replace:
		return t.replace(n.Replace)
	case *pb.Relation_Unpivot:
		return t.unpivot(n.Unpivot)

	case *pb.Relation_Filter:
		return t.filter(n.Filter)
	case *pb.Relation_Deduplicate:
		return t.deduplicate(n.Deduplicate)
	case *pb.Relation_Sample:
		return t.sample(n.Sample)
	case *pb.Relation_Sort:
		return t.sort(n.Sort)
	case *pb.Relation_Limit:
		return &ast.Limit{Input: t.relation(n.Limit.Input), Count: integer(n.Limit.Limit)}
	case *pb.Relation_Offset:
		return &ast.Limit{Input: t.relation(n.Offset.Input), Offset: integer(n.Offset.Offset)}
	case *pb.Relation_Tail:
		return t.tail(n.Tail)
	case *pb.Relation_Aggregate:
		return t.aggregate(r, n.Aggregate)
	case *pb.Relation_Join:
		return t.join(n.Join)
	case *pb.Relation_LateralJoin:
		join := t.join(&pb.Join{Left: n.LateralJoin.Left, Right: n.LateralJoin.Right, JoinCondition: n.LateralJoin.JoinCondition, JoinType: n.LateralJoin.JoinType})
		join.Lateral = true
		return join
	case *pb.Relation_SetOp:
		return t.setOp(n.SetOp)

	case *pb.Relation_Repartition:
		name := choose(n.Repartition.GetShuffle(), "repartition", "coalesce")
		return &ast.Hint{Input: t.relation(n.Repartition.Input), Name: name, Args: []ast.Expr{integer(n.Repartition.NumPartitions)}}
	case *pb.Relation_RepartitionByExpression:
		return t.repartition(n.RepartitionByExpression)
	case *pb.Relation_Hint:
		return t.hint(n.Hint)
	case *pb.Relation_WithWatermark:
		return &ast.Watermark{Input: t.relation(n.WithWatermark.Input), Time: t.name(n.WithWatermark.EventTime), Delay: text(n.WithWatermark.DelayThreshold)}
	case *pb.Relation_CollectMetrics:
		return t.observe(r, n.CollectMetrics)
	case *pb.Relation_MapPartitions:
		return t.mapPartitions(n.MapPartitions)
	case *pb.Relation_GroupMap:
		return t.groupMap(n.GroupMap)
	case *pb.Relation_CoGroupMap:
		return t.cogroupMap(n.CoGroupMap)
	case *pb.Relation_ApplyInPandasWithState:
		return t.applyWithState(n.ApplyInPandasWithState)
	case *pb.Relation_ShowString:
		return t.show(n.ShowString)
	case *pb.Relation_HtmlString:
		return t.html(n.HtmlString)
	}
	return t.statistic(r)
}

func rangeOf(r *pb.Range) ast.Relation {
	args := []ast.Expr{long(r.GetStart()), long(r.End), long(r.Step)}
	if r.NumPartitions != nil {
		args = append(args, integer(*r.NumPartitions))
	}
	return &ast.TableFunction{Name: "range", Args: args}
}

func (t *translator) withRelations(r *pb.Relation, with *pb.WithRelations) ast.Relation {
	if with.Root.GetSql() != nil {
		return t.sqlRelation(r)
	}
	defer func(outer map[int64]*pb.Relation) { t.references = outer }(t.references)
	inner := map[int64]*pb.Relation{}
	maps.Copy(inner, t.references)
	for _, reference := range with.References {
		inner[reference.GetCommon().GetPlanId()] = reference
	}
	t.references = inner
	return t.relation(with.Root)
}

// reference returns the relation that a subquery names.
func (t *translator) reference(id int64) ast.Relation {
	r := t.references[id]
	if r == nil {
		t.fail("CONNECT_INVALID_PLAN", "A subquery refers to the plan %d, which the request lacks, or which holds that subquery.", id)
	}
	if t.referenced[id] == nil {
		delete(t.references, id)
		built := t.relation(r)
		if t.references[id] = r; t.referenced == nil {
			t.referenced = map[int64]ast.Relation{}
		}
		t.referenced[id] = built
	}
	return t.referenced[id]
}

// grouped returns the aggregation that input is, if exprs hold an aggregate: that is then computed by it, as in HAVING.
func grouped(input ast.Relation, exprs ...*pb.Expression) *ast.Aggregate {
	if tagged, ok := input.(*ast.Tagged); ok {
		if group, ok := tagged.Input.(*ast.Aggregate); ok && slices.ContainsFunc(exprs, aggregates) {
			return group
		}
	}
	return nil
}

func (t *translator) filter(f *pb.Filter) ast.Relation {
	input := t.relation(f.Input)
	if group := grouped(input, f.Condition); group != nil && group.Having == nil {
		having := *group
		having.Having = t.expr(f.Condition)
		return &having
	}
	return &ast.Filter{Input: input, Condition: t.expr(f.Condition)}
}

func (t *translator) sort(s *pb.Sort) ast.Relation {
	if len(s.Order) == 0 {
		t.fail("CONNECT_INVALID_PLAN", "A sort needs a column.")
	}
	input := t.relation(s.Input)
	if group := grouped(input, mapSlice(s.Order, (*pb.SortOrder).GetChild)...); group != nil {
		input = group
	}
	return &ast.Sort{Input: input, Keys: mapSlice(s.Order, t.sortKey), PerPartition: !s.GetIsGlobal()}
}

func (t *translator) aggregate(r *pb.Relation, a *pb.Aggregate) ast.Relation {
	group := &ast.Aggregate{Input: t.relation(a.Input), GroupBy: t.exprs(a.GroupingExpressions), Columns: t.exprs(a.AggregateExpressions), KeysFirst: true}
	switch a.GroupType {
	case pb.Aggregate_GROUP_TYPE_GROUPBY:
	case pb.Aggregate_GROUP_TYPE_ROLLUP, pb.Aggregate_GROUP_TYPE_CUBE:
		var err error
		group.Sets, err = parser.Rollup(len(group.GroupBy), a.GroupType == pb.Aggregate_GROUP_TYPE_CUBE)
		t.check(err)
	case pb.Aggregate_GROUP_TYPE_GROUPING_SETS:
		group.Columns, group.KeysFirst = slices.Concat(group.GroupBy, group.Columns), false
		for _, set := range a.GroupingSets {
			indexes := []int{}
			for _, key := range t.exprs(set.GroupingSet) { // the analyzer merges keys that are equal
				indexes, group.GroupBy = append(indexes, len(group.GroupBy)), append(group.GroupBy, key)
			}
			group.Sets = append(group.Sets, indexes)
		}
	case pb.Aggregate_GROUP_TYPE_PIVOT:
		return t.pivot(r, group, a.Pivot)
	default:
		t.check(sqlerr.Unsupported("Gnista does not support the grouping %s.", a.GroupType))
	}
	return group
}

var joinKinds = map[pb.Join_JoinType]plan.JoinKind{
	pb.Join_JOIN_TYPE_INNER: plan.Inner, pb.Join_JOIN_TYPE_CROSS: plan.Inner, pb.Join_JOIN_TYPE_FULL_OUTER: plan.FullOuter,
	pb.Join_JOIN_TYPE_LEFT_OUTER: plan.LeftOuter, pb.Join_JOIN_TYPE_RIGHT_OUTER: plan.RightOuter,
	pb.Join_JOIN_TYPE_LEFT_SEMI: plan.LeftSemi, pb.Join_JOIN_TYPE_LEFT_ANTI: plan.LeftAnti,
}

func (t *translator) join(j *pb.Join) *ast.Join {
	kind, known := joinKinds[j.JoinType]
	if !known || len(j.JoinDataType) > 0 || j.JoinCondition != nil && len(j.UsingColumns) > 0 {
		t.check(sqlerr.Unsupported("Gnista does not support a join of the type %s with join_data_type, or with both a condition and columns.", j.JoinType))
	}
	join := &ast.Join{Kind: kind, Left: t.relation(j.Left), Right: t.relation(j.Right), Using: j.UsingColumns}
	if j.JoinCondition != nil {
		join.On = t.expr(j.JoinCondition)
	}
	return join
}

var setKinds = map[pb.SetOperation_SetOpType]ast.SetKind{
	pb.SetOperation_SET_OP_TYPE_UNION: ast.Union, pb.SetOperation_SET_OP_TYPE_INTERSECT: ast.Intersect, pb.SetOperation_SET_OP_TYPE_EXCEPT: ast.Except,
}

func (t *translator) setOp(s *pb.SetOperation) ast.Relation {
	kind, known := setKinds[s.SetOpType]
	if !known {
		t.check(sqlerr.Unsupported("Gnista does not support the set operation %s.", s.SetOpType))
	}
	parts := []ast.Relation{t.relation(s.LeftInput), t.relation(s.RightInput)}
	return &ast.SetOp{Kind: kind, All: s.GetIsAll(), Parts: parts, ByName: s.GetByName(), AllowMissing: s.GetAllowMissingColumns()}
}

// repartition spreads ranges by their hash too: equal keys meet either way.
func (t *translator) repartition(r *pb.RepartitionByExpression) ast.Relation {
	if r.NumPartitions != nil && *r.NumPartitions < 1 {
		t.fail("INVALID_PARTITION_NUMBER", "repartition needs at least one partition, not %d.", *r.NumPartitions)
	}
	keys := mapSlice(r.PartitionExprs, func(e *pb.Expression) ast.Expr { return t.expr(cmp.Or(e.GetSortOrder().GetChild(), e)) })
	return &ast.Repartition{Input: t.relation(r.Input), Keys: keys, Partitions: int(r.GetNumPartitions())}
}

func (t *translator) hint(h *pb.Hint) ast.Relation {
	return &ast.Hint{Input: t.relation(h.Input), Name: strings.ToLower(h.Name), Args: mapSlice(h.Parameters, func(e *pb.Expression) ast.Expr {
		if name := e.GetLiteral().GetString_(); name != "" {
			return &ast.Name{Parts: []string{name}}
		}
		return t.expr(e)
	})}
}

func (t *translator) observe(r *pb.Relation, c *pb.CollectMetrics) ast.Relation {
	if t.observers == nil {
		t.observers = map[string]int64{}
	}
	if id, known := t.observers[c.Name]; known && id != r.GetCommon().GetPlanId() {
		t.fail("DUPLICATED_METRICS_NAME", "The query has two observations called %q. Give each its own name.", c.Name)
	}
	t.observers[c.Name] = r.GetCommon().GetPlanId()
	return &ast.Observe{Input: t.relation(c.Input), Name: c.Name, Metrics: t.exprs(c.Metrics)}
}

func seedOf(seed *int64) ast.Expr {
	if seed == nil {
		return long(rand.Int64())
	}
	return long(*seed)
}
