package gnista

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"

	"github.com/gnista-io/gnista/internal/cluster"
	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/engine"
	"github.com/gnista-io/gnista/internal/gorow"
	"github.com/gnista-io/gnista/internal/session"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/parser"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

// Config is what a session starts with. The zero Config runs on all cores of this process.
type Config struct {
	// Master is local[N], local[*], local-cluster[EXECUTORS,CORES] or spark://HOST:PORT[,HOST:PORT...].
	// By default it is the setting spark.master, which `driver submit` sets.
	Master string
	// Settings have Spark's names, and take precedence over spark-defaults.conf.
	Settings map[string]string
	// Logger is by default one to the standard error stream.
	Logger *slog.Logger
	// Stdout gets what Show and the console sink print. It is by default the standard output.
	Stdout io.Writer
}

// Session is an application: its executors, settings, named tables and streams. It is safe for concurrent use.
type Session struct {
	engine *engine.Engine
	inner  *session.Session
	stdout io.Writer
}

// RunIfExecutor never returns in a process that was started as an executor, and does nothing in any other.
// NewSession calls it. Call it yourself first thing in main to keep executors from running the
// lines before NewSession, and in TestMain for tests on local-cluster.
func RunIfExecutor() { cluster.RunExecutorIfAsked(engine.NewProcessRunner) }

// NewSession starts the executors. It reports any mistake in the program's declarations.
func NewSession(ctx context.Context, config Config) (*Session, error) {
	RunIfExecutor()
	if err := declarations.close(); err != nil {
		return nil, err
	}
	c, err := conf.Load("", nil, config.Settings)
	if err != nil {
		return nil, err
	}
	options := engine.Options{Master: cmp.Or(config.Master, conf.Master.Get(c)), Conf: c, Logger: config.Logger, Stdout: config.Stdout}
	if options.Logger == nil {
		options.Logger = conf.NewLogger(c, os.Stderr)
	}
	if options.Stdout == nil {
		options.Stdout = os.Stdout
	}
	if err := session.CheckSettings(c, options.Logger); err != nil {
		return nil, err
	}
	e, err := engine.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	return &Session{e, session.New(e, c), options.Stdout}, nil
}

// Close stops the streams and the executors. A cluster lists an application in client mode as failed
// if the last run of one of its streams has.
func (s *Session) Close() error {
	err := s.inner.Close()
	s.engine.SetFailure(s.inner.StreamFailure())
	return errors.Join(err, s.engine.Close())
}

// Set changes a setting for the queries that start from now on.
func (s *Session) Set(key, value string) error { return s.inner.Set(key, value) }

// Setting returns a setting's value, or its default.
func (s *Session) Setting(key string) (value string, ok bool) { return s.inner.Setting(key) }

// Exec runs a script of statements as the driver would, and discards their rows.
func (s *Session) Exec(ctx context.Context, script string) error {
	for _, source := range parser.Split(script) {
		statement, err := s.inner.Parse(source)
		if err == nil {
			_, err = s.inner.Execute(ctx, statement)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// SQL returns a query. Each ? in it stands for one of args, which is a Go value and is never read as SQL.
func (s *Session) SQL(query string, args ...any) DataFrame {
	statement, err := s.inner.Parse(parser.Source{Text: query, Pos: sqlerr.Pos{Line: 1, Column: 1}})
	parsed, ok := statement.(*ast.Query)
	if err != nil || !ok {
		return DataFrame{session: s, err: cmp.Or(err, error(sqlerr.New("INVALID_ARGUMENT", "SQL takes a query. Give other statements to Exec.")))}
	}
	df := DataFrame{session: s, relation: parsed.Relation}
	if len(args) == 0 {
		return df
	}
	values, err := nodesOf(columnsOf(args))
	return df.next(&ast.WithParameters{Input: parsed.Relation, Positional: values}, err)
}

// Table returns a table or a view by its name, as a batch.
func (s *Session) Table(name string) DataFrame { return s.table(name, false) }

func (s *Session) table(name string, streaming bool) DataFrame {
	parts, err := parser.Name(name)
	return DataFrame{s, &ast.Table{Name: parts, Streaming: streaming}, err}
}

// Range returns the column id, from start up to and without end.
func (s *Session) Range(start, end int64) DataFrame {
	return DataFrame{session: s, relation: &ast.TableFunction{Name: "range", Args: []ast.Expr{Lit(start).node, Lit(end).node}}}
}

// FromRows returns a DataFrame of values that the program holds. They travel with the plan, so keep them to some megabytes.
func FromRows[T any](s *Session, rows []T) DataFrame {
	codec, err := gorow.RowsOf[T]()
	if err != nil {
		return DataFrame{session: s, err: err}
	}
	batch, err := codec.Batch(rows)
	if err != nil {
		return DataFrame{session: s, err: err}
	}
	return s.fromPlan(&plan.Values{Columns: plan.NewColumns(codec.Schema), Rows: session.ValuesOf(batch)})
}

func (s *Session) fromPlan(n plan.Node) DataFrame {
	return DataFrame{session: s, relation: &ast.Resolved{Plan: n}}
}

// Condition returns Spark's name for an error, such as DIVIDE_BY_ZERO, or "" if it has none.
func Condition(err error) string { return sqlerr.Condition(err) }
