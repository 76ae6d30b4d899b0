// Package jdbctest gives a test a schema of its own, on the server that GNISTA_TEST_POSTGRES names.
//
// Invariant: a test touches no other schema, and is skipped where there is no server.
package jdbctest

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// Database is a schema that goes with the test.
type Database struct {
	Address, Name, Schema, User, Password string

	t    testing.TB
	conn *pgconn.PgConn
}

// Start creates the schema.
func Start(t testing.TB) *Database {
	t.Helper()
	url := os.Getenv("GNISTA_TEST_POSTGRES")
	if url == "" {
		t.Skip("needs GNISTA_TEST_POSTGRES, which .ci/servers sets")
	}
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		t.Fatal(err)
	}
	d := &Database{
		Address: fmt.Sprint(config.Host, ":", config.Port), Name: config.Database, Schema: "test_" + strings.ToLower(rand.Text()),
		User: config.User, Password: config.Password, t: t,
	}
	if d.conn, err = pgconn.ConnectConfig(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	d.Run(fmt.Sprintf("CREATE SCHEMA %s; SET search_path = %[1]s; SET TIME ZONE 'UTC'", d.Schema))
	t.Cleanup(func() {
		d.Run("DROP SCHEMA " + d.Schema + " CASCADE")
		_ = d.conn.Close(context.Background())
	})
	return d
}

// Options returns the options that reach the schema.
func (d *Database) Options() string {
	return fmt.Sprintf("url 'jdbc:postgresql://%s/%s?currentSchema=%s', user '%s', password '%s'", d.Address, d.Name, d.Schema, d.User, d.Password)
}

// Run executes SQL, and returns its rows with bars between the values.
func (d *Database) Run(sql string) (rows []string) {
	d.t.Helper()
	results, err := d.conn.Exec(context.Background(), sql).ReadAll()
	if err != nil {
		d.t.Fatal(err)
	}
	for _, result := range results {
		for _, row := range result.Rows {
			rows = append(rows, string(bytes.Join(row, []byte("|"))))
		}
	}
	return rows
}
