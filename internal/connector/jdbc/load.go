package jdbc

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/connector/staged"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// incoming is the temporary table through which upserts go.
const incoming = "pg_temp.gnista_incoming"

// load appends or upserts the files of one batch, which have one schema. All go through one
// temporary table, as each such table would hold locks until the transaction ends.
func (d *destination) load(ctx context.Context, files iter.Seq2[staged.Rows, error]) error {
	var way route
	for rows, err := range files {
		if err == nil && way.table == "" {
			way, err = d.openRoute(ctx, rows.Schema)
		}
		if err == nil {
			err = d.copy(ctx, way.table, way.columns, rows)
		}
		if err != nil {
			return err
		}
	}
	if way.finish == nil {
		return nil
	}
	return d.conn.runAll(ctx, way.finish...)
}

// route is where rows are copied to, and the statements that take them on from there.
type route struct {
	table, columns string
	finish         []string
}

func (d *destination) openRoute(ctx context.Context, schema []types.Field) (route, error) {
	var names []string
	for _, f := range schema {
		found, err := findColumn(d.columns, f.Name)
		if err != nil {
			return route{}, err
		}
		names = append(names, found.name)
	}
	all := quoteAll(names, ", ")
	if d.keys == nil {
		return route{table: d.name.String(), columns: all}, nil
	}
	keys, err := d.findKeys(schema)
	if err == nil {
		err = d.conn.runAll(ctx, fmt.Sprintf("CREATE TEMPORARY TABLE %s AS SELECT %s FROM %s WITH NO DATA", incoming, all, d.name),
			"ALTER TABLE "+incoming+" ADD gnista_order bigint GENERATED ALWAYS AS IDENTITY")
	}
	return route{incoming, all, []string{upsert(d.name, names, keys), "DROP TABLE " + incoming}}, err
}

// upsert keeps the last of the rows with one key.
func upsert(table tableName, names []string, keys []int) string {
	var keyNames, changes []string
	for i, name := range names {
		if slices.Contains(keys, i) {
			keyNames = append(keyNames, name)
		} else {
			changes = append(changes, fmt.Sprintf("%s = excluded.%[1]s", quote(name)))
		}
	}
	action := "NOTHING"
	if changes != nil {
		action = "UPDATE SET " + strings.Join(changes, ", ")
	}
	return fmt.Sprintf("INSERT INTO %s (%s) SELECT DISTINCT ON (%s) %[2]s FROM %[4]s ORDER BY %[3]s, gnista_order DESC ON CONFLICT (%[3]s) DO %[5]s",
		table, quoteAll(names, ", "), quoteAll(keyNames, ", "), incoming, action)
}

func (d *destination) copy(ctx context.Context, table, columns string, rows staged.Rows) error {
	var text []byte
	err := rows.Each(func(batch *vector.Batch) error {
		text = appendCopy(text, batch, d.zone)
		return nil
	})
	if err == nil {
		_, err = d.conn.CopyFrom(ctx, bytes.NewReader(text), fmt.Sprintf("COPY %s (%s) FROM STDIN", table, columns))
	}
	return err
}
