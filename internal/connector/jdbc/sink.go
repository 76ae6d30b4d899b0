package jdbc

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/connector/staged"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

const (
	// begin bounds how long a frozen driver keeps its locks, and how long the next one waits for them in one try.
	// READ COMMITTED lets a statement that has waited for a lock see what the holder wrote.
	begin = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '45s'; SET LOCAL lock_timeout = '30s'"
	// creationLock makes queries that start together create their tables in turn. The number spells gnista.
	creationLock = "SELECT pg_advisory_xact_lock(x'676e69737461'::bigint)"
)

// destination is the table that a query writes, and the driver's connection to it.
type destination struct {
	config
	target        connector.Target
	name, markers tableName
	keys          []int // in the query's schema
	columns       []column
	conn          connection
}

func parseDestination(env connector.Env, target connector.Target) (d *destination, err error) {
	d = &destination{target: target}
	if d.config, err = parseConfig(env, target.Table); err != nil {
		return nil, err
	}
	if d.name, err = d.table("dbtable"); err != nil {
		return nil, err
	}
	if d.markers = append(slices.Clone(d.name[:len(d.name)-1]), "gnista_markers"); d.Has("markerTable") {
		if d.markers, err = d.table("markerTable"); err != nil {
			return nil, err
		}
	}
	if d.keys, err = d.findKeys(target.Table.Schema); err != nil {
		return nil, err
	}
	if target.Mode == connector.Complete || target.Mode == connector.Update && d.keys == nil {
		return nil, sqlerr.Unsupported("A stream writes to PostgreSQL with outputMode 'append', or with 'update' and the option upsertKeys.")
	}
	_, err = d.definition()
	return d, err
}

func (d *destination) findKeys(schema []types.Field) (keys []int, err error) {
	for name := range strings.FieldsFuncSeq(d.String("upsertKeys"), func(r rune) bool { return r == ',' }) {
		i := slices.IndexFunc(schema, func(f types.Field) bool { return strings.EqualFold(f.Name, strings.TrimSpace(name)) })
		if i < 0 {
			return nil, option.Invalid("The option upsertKeys names %q, which is not a column of the query.", name)
		}
		keys = append(keys, i)
	}
	return keys, nil
}

// definition returns the columns and the key of a table that fits the query.
func (d *destination) definition() (string, error) {
	var parts, keys []string
	for _, f := range d.target.Table.Schema {
		name, err := serverType(f)
		if err != nil {
			return "", err
		}
		parts = append(parts, quote(f.Name)+" "+name)
	}
	for _, i := range d.keys {
		keys = append(keys, d.target.Table.Schema[i].Name)
	}
	if keys != nil {
		parts = append(parts, "PRIMARY KEY ("+quoteAll(keys, ", ")+")")
	}
	return strings.Join(parts, ", "), nil
}

func openSink(ctx context.Context, env connector.Env, target connector.Target) (connector.Sink, error) {
	d, err := parseDestination(env, target)
	if err != nil {
		return nil, err
	}
	// A whole batch is one transaction, as nothing here times out.
	return staged.NewSink(ctx, env, target, d.Values, staged.Config{Server: d, Retry: d.retry(), TransactionBytes: math.MaxInt64})
}

func newWriter(ctx context.Context, env connector.Env, target connector.Target, attempt connector.Attempt) (connector.Writer, error) {
	d, err := parseDestination(env, target)
	if err != nil {
		return nil, err
	}
	return staged.NewWriter(ctx, env, target, d.Values, attempt, d.checkRows)
}

func (d *destination) checkRows(batch *vector.Batch) error {
	for i, v := range batch.Columns {
		name := d.target.Table.Schema[i].Name
		if slices.Contains(d.keys, i) && slices.Contains(v.Nulls, true) {
			return sqlerr.New("NOT_NULL_ASSERT_VIOLATION", "A row has null in %s, which is among the upsertKeys. Filter it out, or use coalesce.", name)
		}
		if innermost(v.Type).Kind == types.KindString && !holdsServerText(v, 0, batch.Rows) {
			return sqlerr.New("INVALID_UTF8_STRING", "A row has a zero byte or invalid UTF-8 in %s, which PostgreSQL's text cannot hold. Use make_valid_utf8 and replace, or a cast to BINARY.", name)
		}
	}
	return nil
}

func holdsServerText(v *vector.Vector, from, to int) bool {
	for i := from; i < to; i++ {
		switch {
		case v.IsNull(i):
		case v.Type.Kind == types.KindArray:
			if first, end := v.Span(i); !holdsServerText(v.Children[0], first, end) {
				return false
			}
		case !isServerText(vector.Values[string](v)[i]):
			return false
		}
	}
	return true
}

// Open tries all that the first transaction will, so that a wrong table fails the query before any batch commits.
// A batch write then takes it back, and leaves no trace until it commits.
func (d *destination) Open(ctx context.Context) (marker []byte, err error) {
	d.Close()
	if d.conn, err = d.connect(ctx); err != nil {
		return nil, d.classify(err)
	}
	if !d.target.Streaming {
		return nil, d.transact(ctx, "ROLLBACK", d.prepare)
	}
	err = d.transact(ctx, "COMMIT", func(ctx context.Context) (err error) {
		if err = d.prepare(ctx); err == nil {
			marker, err = d.lockMarker(ctx)
		}
		return err
	})
	return marker, err
}

func (d *destination) transact(ctx context.Context, end string, work func(context.Context) error) error {
	err := d.timed(ctx, func(ctx context.Context) error {
		if err := d.conn.runAll(ctx, begin); err != nil {
			return err
		}
		if err := work(ctx); err != nil {
			return err
		}
		return d.conn.runAll(ctx, end)
	})
	if err != nil {
		d.Close()
	}
	return d.classify(err)
}

func (d *destination) exists(ctx context.Context, table tableName) (bool, error) {
	rows, err := d.conn.run(ctx, "SELECT 1 WHERE pg_catalog.to_regclass($1) IS NOT NULL", []byte(table.String()))
	return len(rows) > 0, err
}

// create needs no right to create where the table exists, unlike IF NOT EXISTS alone.
func (d *destination) create(ctx context.Context, table tableName, definition string) error {
	if found, err := d.exists(ctx, table); found || err != nil {
		return err
	}
	return d.conn.runAll(ctx, creationLock, fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (%s)", table, definition))
}

// prepare makes the table ready for the query's rows.
func (d *destination) prepare(ctx context.Context) error {
	found, err := d.exists(ctx, d.name)
	switch {
	case err != nil || !found:
	case d.target.Mode == connector.ErrorIfExists:
		return sqlerr.New("TABLE_OR_VIEW_ALREADY_EXISTS", "PostgreSQL at %s has the table %s. Use INSERT INTO, or CREATE OR REPLACE.", d.server.address, d.name)
	case d.target.Mode == connector.Overwrite && d.Bool("truncate"):
		err = d.conn.runAll(ctx, fmt.Sprint("TRUNCATE ", d.name))
	case d.target.Mode == connector.Overwrite:
		err = d.conn.runAll(ctx, fmt.Sprint("DROP TABLE ", d.name))
	}
	if definition, _ := d.definition(); err == nil {
		err = d.create(ctx, d.name, definition)
	}
	if err == nil {
		d.columns, err = describe(ctx, d.conn, d.name.String())
	}
	if err != nil {
		return err
	}
	return d.load(ctx, func(yield func(staged.Rows, error) bool) { yield(staged.Rows{Schema: d.target.Table.Schema}, nil) })
}

// lockMarker waits for any transaction that moves the marker, such as the last one of a killed driver.
func (d *destination) lockMarker(ctx context.Context) ([]byte, error) {
	err := d.create(ctx, d.markers, "checkpoint text PRIMARY KEY, output text NOT NULL, marker text NOT NULL, updated timestamptz NOT NULL")
	if err != nil {
		return nil, err
	}
	rows, err := d.conn.run(ctx, fmt.Sprintf("INSERT INTO %s VALUES ($1, $2, '', now()) ON CONFLICT (checkpoint) DO UPDATE SET output = $2 RETURNING nullif(marker, '')", d.markers),
		[]byte(d.target.Owner), []byte(d.name.String()))
	if err != nil {
		return nil, err
	}
	return rows[0][0], nil
}

func (d *destination) Commit(ctx context.Context, t staged.Transaction) error {
	return d.transact(ctx, "COMMIT", func(ctx context.Context) error {
		if err := d.start(ctx, t); err != nil {
			return err
		}
		return d.load(ctx, t.Files)
	})
}

// start moves the marker only from where this driver left it, so of two drivers one publishes.
func (d *destination) start(ctx context.Context, t staged.Transaction) error {
	if !d.target.Streaming {
		return d.prepare(ctx)
	}
	rows, err := d.conn.run(ctx, fmt.Sprintf("UPDATE %s SET marker = $1, updated = now() WHERE checkpoint = $2 AND marker = $3 RETURNING 1", d.markers),
		t.Marker, []byte(d.target.Owner), append([]byte{}, t.Previous...))
	if err == nil && len(rows) == 0 {
		return errors.New("the marker has been moved")
	}
	return err
}

func (d *destination) Close() {
	if d.conn.PgConn != nil {
		d.conn.Close()
	}
}
