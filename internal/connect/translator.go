package connect

import (
	"context"
	"crypto/sha256"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/session"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// translator turns the messages of one request into a syntax tree, which is then analyzed once, as a whole.
// Its methods fail by unwinding to the server's guard.
type translator struct {
	ctx    context.Context
	client *client
	runs   bool // the plan will be run, and not only described

	references  map[int64]*pb.Relation   // those of with_relations that are in reach, by their ids
	referenced  map[int64]ast.Relation   // and their trees, so that each is translated once
	observers   map[string]int64         // the plan that each observation belongs to
	metadata    map[expr.ColumnID]string // that aliases have given
	cachedPaths []string                 // what the cached rows that it has met came from
}

func (t *translator) check(err error) {
	if err != nil {
		panic(refusal{err})
	}
}

func (t *translator) fail(condition, format string, args ...any) {
	t.check(sqlerr.New(condition, format, args...))
}

// refuse fails with the name of what a message has chosen.
func (t *translator) refuse(m proto.Message) { t.check(unserved(m)) }

// parsed checks an error of the parser.
func (t *translator) parsed(err error) {
	if err != nil {
		t.check(syntaxError{err})
	}
}

func (t *translator) settings() expr.Settings {
	settings, err := function.SettingsFrom(t.client.session.Conf())
	t.check(err)
	return settings
}

type translatorKey struct{}

// analysis returns the context of an analysis, by which a cached DataFrame learns whether it will be read.
func (t *translator) analysis() context.Context { return context.WithValue(t.ctx, translatorKey{}, t) }

func (t *translator) analyze(r ast.Relation) plan.Node {
	analyzed, err := t.client.session.Analyze(t.analysis(), r)
	t.check(err)
	return analyzed
}

func (t *translator) planOf(r *pb.Relation) plan.Node { return t.analyze(t.relation(r)) }

// lastingPlan is planOf for a plan that may outlast the caches that it could read.
func (t *translator) lastingPlan(r *pb.Relation) plan.Node { return t.lasting(t.relation(r)) }

func (t *translator) lasting(r ast.Relation) plan.Node {
	analyzed, err := t.client.session.AnalyzeUncached(t.ctx, r)
	t.check(err)
	return analyzed
}

// collect runs a query on whose rows the tree depends.
func (t *translator) collect(r ast.Relation) (rows [][]any) {
	_, rows = t.collectTyped(r)
	return rows
}

func (t *translator) collectTyped(r ast.Relation) (schema []types.Field, rows [][]any) {
	result := t.gather(r)
	return result.Schema, session.ValuesOf(result.Batches...)
}

func (t *translator) gather(r ast.Relation) *session.Rows {
	defer func(before bool) { t.runs = before }(t.runs)
	t.runs = true
	query := t.analyze(r)
	t.mustBeBatch(query)
	batches, err := t.client.server.engine.Collect(t.ctx, query, t.client.session.Conf())
	t.check(err)
	return &session.Rows{Schema: expr.Fields(query.Output()), Batches: batches}
}

type digest [sha256.Size]byte

// remembered does for each DataFrame only once what reads data to find its columns. A client sends its
// whole plan with every question, and the plan's id tells two frames of one spelling apart.
func remembered[T any](t *translator, r *pb.Relation, find func() T) T {
	if r.Common == nil || r.Common.PlanId == nil {
		return find()
	}
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(r)
	t.check(err)
	key := sha256.Sum256(encoded)
	if found, ok := t.client.findings.get(key); ok {
		return found.(T)
	}
	found := find()
	t.client.findings.put(key, found)
	return found
}

// reshape defers build until the columns of input are known.
func (t *translator) reshape(input ast.Relation, build func(*ast.Shape) ast.Relation) ast.Relation {
	return &ast.Reshape{Input: input, Build: func(shape *ast.Shape) (built ast.Relation, err error) {
		defer func() {
			switch r := recover().(type) {
			case nil:
			case refusal:
				err = r.err
			default: // the analyzer's own, on its way up
				panic(r)
			}
		}()
		return build(shape), nil
	}}
}

// nameParts splits a name at its dots, except within backquotes. Unlike in SQL, a part may hold any character.
func (t *translator) nameParts(name string) (parts []string) {
	var part strings.Builder
	quoted, wasQuoted, malformed := false, false, false
	for i := 0; i < len(name); i++ {
		switch c := name[i]; {
		case quoted && strings.HasPrefix(name[i:], "``"):
			part.WriteByte(c)
			i++
		case c == '`':
			malformed = malformed || !quoted && part.Len() > 0
			quoted, wasQuoted = !quoted, true
		case c == '.' && !quoted:
			malformed = malformed || part.Len() == 0 && !wasQuoted || i == len(name)-1
			parts, wasQuoted = append(parts, part.String()), false
			part.Reset()
		default:
			malformed = malformed || wasQuoted && !quoted
			part.WriteByte(c)
		}
	}
	if malformed || quoted {
		t.fail("INVALID_ATTRIBUTE_NAME_SYNTAX", "%q is not a name. Put a part that has a dot in backquotes, and double a backquote within it.", name)
	}
	return append(parts, part.String())
}

func (t *translator) name(text string) *ast.Name { return &ast.Name{Parts: t.nameParts(text)} }

// frameID leaves zero for no frame; a client's ids start there.
func frameID(planID *int64) ast.FrameID {
	if planID == nil {
		return 0
	}
	return ast.FrameID(*planID + 1)
}
