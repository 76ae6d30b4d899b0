// Package analyzer resolves the names and types of a syntax tree, and makes a logical plan of it.
//
// Invariant: what it returns passes plan.Check, with no subquery, set operator or grouping set left.
// It passes columns on freely and leaves pruning to the optimizer. Its depth and its work are
// bounded, whether the tree came from SQL or from a program.
package analyzer

import (
	"context"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

const (
	// maxDepth bounds operators and expressions within each other. Each + of a sum is a level.
	maxDepth = 2000
	// maxWork bounds the expressions and columns of a plan with its views, functions and common tables written out.
	maxWork = 2_000_000
	// maxNodes bounds a plan's operators.
	maxNodes = 20_000
)

// Catalog is what the names in a query can mean. Names arrive in lower case, their parts joined by dots.
type Catalog interface {
	Table(ctx context.Context, name string) (entry Entry, found bool, err error)
	// Path describes the data of format.`path`, schema included. It gives nil if there is no such format.
	Path(ctx context.Context, format, path string, options map[string]string) (*plan.Table, error)
	// TableNames serves suggestions.
	TableNames() []string
	// Function returns a function defined in SQL, or nil.
	Function(name string) *ast.CreateFunction
	// Variable returns a session variable's value as a literal, or nil.
	Variable(name string) *expr.Expr
}

// Entry is what a table's name stands for. One of Table, View and Plan is set.
type Entry struct {
	Table *plan.Table
	View  ast.Relation
	Plan  plan.Node
	// Database, unless empty, is where the names in View are looked up first.
	Database string
}

// Runner is a Catalog that can run a batch plan, which is not yet optimized. WITH RECURSIVE needs one.
type Runner interface {
	Run(ctx context.Context, query plan.Node) ([][]any, error)
}

// Analyze returns the plan of a query.
func Analyze(ctx context.Context, query ast.Relation, catalog Catalog, s expr.Settings) (plan.Node, error) {
	return run(ctx, catalog, s, func(a *analyzer) plan.Node {
		a.place = query.Pos()
		return a.finish(a.relation(query, scope{}).exact())
	})
}

// Constant returns the value of e as a literal, converted to a type as an INSERT would if to is not nil.
func Constant(ctx context.Context, e ast.Expr, to *types.Type, catalog Catalog, s expr.Settings) (*expr.Expr, error) {
	return run(ctx, catalog, s, func(a *analyzer) *expr.Expr {
		r := a.relation(&ast.Project{Input: &ast.OneRow{}, Columns: []ast.Expr{&ast.As{Value: e, Names: []string{"value"}}}}, scope{})
		a.place = e.Pos()
		value := r.attrs[0].Ref()
		if to != nil {
			value = a.storeCast(value, to)
		}
		if project, ok := r.node.(*plan.Project); ok && isOneRow(project.Input) {
			if direct := (plan.Substitution{r.attrs[0].ID: project.Columns[0].Expr}).Apply(value); foldable(direct) {
				return expr.Literal(value.Type, a.fold(direct))
			}
		}
		query := &plan.Project{Input: r.node, Columns: []plan.Named{named("value", value)}}
		return expr.Literal(value.Type, a.execute(query)[0][0])
	})
}

// analyzer is the state of one analysis. Its methods fail by unwinding to run.
type analyzer struct {
	ctx      context.Context
	catalog  Catalog
	settings expr.Settings

	place       sqlerr.Pos // of the node at hand, for errors
	depth, work int
	sizes       map[*expr.Expr]int
	nodes       int
	expanding   []string              // the views and functions that are being written out
	qualified   map[*ast.Name]int     // how many parts of a resolved name were its table's, or lambdaParameter
	structReads map[*ast.Extract]bool // whether a resolved x[key] reads a field
	frames      frames
	database    string                    // that of the view that is being written out
	origins     map[plan.Node]expr.Column // the _metadata that has been added to a node
}

const lambdaParameter = -1

type refusal struct{ err error }

func run[T any](ctx context.Context, catalog Catalog, s expr.Settings, job func(*analyzer) T) (result T, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case refusal:
			err = r.err
		default:
			panic(r)
		}
	}()
	return job(&analyzer{ctx: ctx, catalog: catalog, settings: s, frames: newFrames(), sizes: map[*expr.Expr]int{}, qualified: map[*ast.Name]int{}, structReads: map[*ast.Extract]bool{},
		origins: map[plan.Node]expr.Column{}}), nil
}

func (a *analyzer) check(err error) {
	if err != nil {
		panic(refusal{sqlerr.At(err, a.place)})
	}
}

func (a *analyzer) fail(condition, format string, args ...any) {
	panic(refusal{sqlerr.At(sqlerr.New(condition, format, args...), a.place)})
}

// failAt is fail at the place of a node other than the one at hand.
func (a *analyzer) failAt(pos sqlerr.Pos, condition, format string, args ...any) {
	a.moveTo(pos)
	a.fail(condition, format, args...)
}

func (a *analyzer) moveTo(pos sqlerr.Pos) {
	if pos != (sqlerr.Pos{}) {
		a.place = pos
	}
}

// enter descends to a node: defer a.leave(a.enter(pos)).
func (a *analyzer) enter(pos sqlerr.Pos) (before sqlerr.Pos) {
	before = a.place
	a.moveTo(pos)
	a.spend(1)
	if a.depth++; a.depth > maxDepth {
		a.fail(tooComplex, "The query has operators or expressions more than %d levels deep. Group a long chain with parentheses.", maxDepth)
	}
	return before
}

func (a *analyzer) leave(before sqlerr.Pos) { a.place, a.depth = before, a.depth-1 }

const tooComplex = "QUERY_TOO_COMPLEX"

func (a *analyzer) spend(work int) {
	if a.work += work; a.work > maxWork {
		a.fail(tooComplex, "With its views, functions and WITH tables written out, the query has more than %d columns and expressions. Write a part of it to a table.", maxWork)
	}
}

// weigh spends on each node of e, which is about to stand in one more place.
func (a *analyzer) weigh(e *expr.Expr) *expr.Expr {
	a.spend(a.size(e))
	return e
}

// size counts the nodes of e, and a shared one as often as it stands.
func (a *analyzer) size(e *expr.Expr) int {
	if len(e.Args) == 0 {
		return 1
	}
	n := a.sizes[e]
	if n == 0 {
		n = 1
		for _, arg := range e.Args {
			n += a.size(arg)
		}
		a.sizes[e] = n
	}
	return n
}

func (a *analyzer) countNode() {
	if a.nodes++; a.nodes > maxNodes {
		a.fail(tooComplex, "With its views and WITH tables written out, the query has more than %d operators. Write a part of it to a table.", maxNodes)
	}
}

// copyOf returns n with new columns.
func (a *analyzer) copyOf(n plan.Node) plan.Node {
	plan.Walk(n, func(n plan.Node) {
		a.countNode()
		for _, e := range plan.Exprs(n) {
			a.weigh(e)
		}
	})
	return plan.Refresh(n)
}

// expand notes that a view or a function is being written out: defer a.expand(...)().
func (a *analyzer) expand(kind, name, condition string) func() {
	key := kind + " `" + strings.ToLower(name) + "`"
	for _, open := range a.expanding {
		if open == key {
			a.fail(condition, "The %s is defined in terms of itself.", key)
		}
	}
	a.expanding = append(a.expanding, key)
	return func() { a.expanding = a.expanding[:len(a.expanding)-1] }
}

func (a *analyzer) finish(n plan.Node) plan.Node {
	if err := plan.Check(n); err != nil {
		a.check(sqlerr.Unsupported("The query cannot be planned: %v. A lambda's parameter cannot be used in an aggregate or a window function.", err))
	}
	return n
}

func (a *analyzer) execute(n plan.Node) [][]any {
	runner, ok := a.catalog.(Runner)
	if !ok || plan.IsStreaming(n) {
		a.check(sqlerr.Unsupported("This part of the query must be computed while it is planned, which a stream does not allow."))
	}
	rows, err := runner.Run(a.ctx, a.finish(n))
	a.check(err)
	return rows
}
