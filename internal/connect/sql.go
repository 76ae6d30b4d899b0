package connect

import (
	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/format/arrowipc"
	"github.com/gnista-io/gnista/internal/session"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/parser"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// statement parses the SQL of a relation, which may come with the DataFrames that it names.
func (t *translator) statement(r *pb.Relation) ast.Statement {
	var frames []*pb.Relation
	if with := r.GetWithRelations(); with != nil {
		r, frames = with.Root, with.References
	}
	sql := r.GetSql()
	if sql == nil {
		t.fail("CONNECT_INVALID_PLAN", "A SQL command holds no SQL.")
	}
	sources := parser.Split(sql.GetQuery())
	if len(sources) != 1 {
		t.parsed(sqlerr.New(choose(len(sources) == 0, "PARSE_EMPTY_STATEMENT", "PARSE_SYNTAX_ERROR"), "sql() takes one statement, not %d.", len(sources)))
	}
	statement, err := parser.Statement(sources[0], t.client.variable)
	t.parsed(err)
	if query := queryIn(statement); query != nil && *query != nil {
		*query = t.withArguments(sql, t.withFrames(frames, *query))
		switch statement.(type) {
		case *ast.CreateView, *ast.Cache:
			if len(frames)+len(sql.NamedArguments)+len(sql.PosArguments) > 0 {
				*query = &ast.Resolved{Plan: t.lasting(*query)} // the trees of this request end with it
			}
		}
	}
	return statement
}

// queryIn returns the place of a statement's query, or nil.
func queryIn(statement ast.Statement) *ast.Relation {
	switch st := statement.(type) {
	case *ast.Query:
		return &st.Relation
	case *ast.Explain:
		return queryIn(st.Statement)
	case *ast.DescribeQuery:
		return &st.Query
	case *ast.Insert:
		return &st.Query
	case *ast.CreateTable:
		return &st.Query
	case *ast.CreateStreamingTable:
		return &st.Query
	case *ast.CreateView:
		return &st.Query
	case *ast.Cache:
		return &st.Query
	case *ast.SetVariable:
		return &st.Query
	}
	return nil
}

func (t *translator) withFrames(frames []*pb.Relation, query ast.Relation) ast.Relation {
	if len(frames) == 0 {
		return query
	}
	return &ast.With{Input: query, Tables: mapSlice(frames, func(frame *pb.Relation) ast.CommonTable {
		return ast.CommonTable{Name: frame.GetSubqueryAlias().GetAlias(), Query: t.relation(frame)}
	})}
}

func (t *translator) withArguments(sql *pb.SQL, query ast.Relation) ast.Relation {
	if len(sql.NamedArguments)+len(sql.PosArguments) == 0 {
		return query
	}
	given := &ast.WithParameters{Input: query, Named: map[string]ast.Expr{}, Positional: t.exprs(sql.PosArguments)}
	for name, value := range sql.NamedArguments {
		given.Named[name] = t.expr(value)
	}
	return given
}

func (t *translator) sqlRelation(r *pb.Relation) ast.Relation {
	query, ok := t.statement(r).(*ast.Query)
	if !ok {
		t.fail("CONNECT_INVALID_PLAN", "Only a query can be part of a plan. Other statements are sent as commands.")
	}
	return query.Relation
}

// sqlCommand runs a statement, but only checks a query. It answers with the relation that the client builds on.
func (x *execution) sqlCommand(r *pb.Relation) {
	statement := x.statement(r)
	if query, ok := statement.(*ast.Query); ok {
		x.runs = false
		x.analyze(query.Relation)
	} else {
		r = x.asLocal(x.execute(statement))
	}
	x.send(&pb.ExecutePlanResponse{ResponseType: &pb.ExecutePlanResponse_SqlCommandResult{SqlCommandResult: &pb.OfRelation{Relation: r}}})
}

func (t *translator) execute(statement ast.Statement) *session.Rows {
	rows, err := t.client.session.Execute(t.ctx, statement)
	t.check(err)
	switch st := statement.(type) {
	case *ast.Insert, *ast.CreateTable, *ast.Truncate, *ast.Refresh:
		t.client.refresh("")
	case *ast.Uncache:
		t.client.uncacheView(st.Name)
	case *ast.Set:
		if st.HasValue {
			return t.execute(&ast.Set{Key: st.Key})
		}
	}
	return rows
}

func (t *translator) asLocal(rows *session.Rows) *pb.Relation {
	local := &pb.LocalRelation{Schema: new("struct<>")}
	if rows != nil {
		data, err := arrowipc.Encode(rows.Schema, vector.ConcatBatches(types.OfFields(rows.Schema), rows.Batches), t.settings().TimeZone)
		t.check(err)
		local = &pb.LocalRelation{Data: data}
	}
	return &pb.Relation{RelType: &pb.Relation_LocalRelation{LocalRelation: local}}
}
