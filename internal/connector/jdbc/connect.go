package jdbc

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/gnista-io/gnista/internal/connector/remote"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

// closeTimeout bounds the goodbye to a server that may be gone.
const closeTimeout = time.Second

// parameters maps the URL parameters of the Java driver to those of libpq.
var parameters = map[string]string{
	"user": "user", "password": "password", "ssl": "", "sslmode": "sslmode", "sslrootcert": "sslrootcert", "sslcert": "sslcert", "sslkey": "sslkey",
	"sslpassword": "sslpassword", "currentSchema": "search_path", "ApplicationName": "application_name", "options": "options",
	"connectTimeout": "connect_timeout", "targetServerType": "target_session_attrs",
	"reWriteBatchedInserts": "", "stringtype": "", "tcpKeepAlive": "", // all three are how this connector works anyway
}

func parameterNames() string { return strings.Join(slices.Sorted(maps.Keys(parameters)), ", ") }

var serverTypes = map[string]string{"master": "primary", "secondary": "standby", "preferSecondary": "prefer-standby"}

var jdbcURL = regexp.MustCompile(`^jdbc:postgresql://((?:(?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::\d{1,5})?,?)+)(?:/([^?;&=@/]*))?(?:\?(.*))?$`)

// server is where to connect.
type server struct {
	address string // safe to show
	secret  string // the URL for libpq
}

func parseURL(values option.Values) (server, error) {
	match := jdbcURL.FindStringSubmatch(strings.TrimSpace(values.String("url")))
	if match == nil {
		return server{}, option.Invalid("The option url must be jdbc:postgresql://host:port/database, perhaps with ?name=value&name=value; " +
			"no other database is supported. Give the user and the password as options of those names.")
	}
	given, err := url.ParseQuery(match[3])
	settings := url.Values{"application_name": {"gnista"}, "connect_timeout": {"10"}, "client_encoding": {"UTF8"}}
	if given.Has("ssl") && given.Get("ssl") != "false" {
		settings.Set("sslmode", "verify-full")
	}
	known := err == nil
	for name := range given {
		ours, ok := parameters[name]
		if known = known && ok; ours != "" {
			settings.Set(ours, given.Get(name))
		}
	}
	if !known { // the name is not shown, as it may be the tail of a password with an & in it
		return server{}, option.Invalid("The option url has a parameter that is unknown or not percent-encoded. It takes: %s.", parameterNames())
	}
	if kind := serverTypes[given.Get("targetServerType")]; kind != "" {
		settings.Set("target_session_attrs", kind)
	}
	for _, name := range []string{"user", "password"} {
		if values.Has(name) && !given.Has(name) {
			settings.Set(name, values.String(name))
		}
	}
	address := match[1] + "/" + match[2]
	return server{address, "postgresql://" + address + "?" + strings.ReplaceAll(settings.Encode(), "+", "%20")}, nil
}

type connection struct{ *pgconn.PgConn }

func (c connection) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_ = c.PgConn.Close(ctx) // the server ends the session either way
}

// run executes one statement with parameters in text, and returns its rows in text.
func (c connection) run(ctx context.Context, sql string, args ...[]byte) ([][][]byte, error) {
	result := c.ExecParams(ctx, sql, args, nil, nil, nil).Read()
	return result.Rows, result.Err
}

func (c connection) runAll(ctx context.Context, statements ...string) error {
	return c.Exec(ctx, strings.Join(statements, "; ")).Close()
}

func (c config) connect(ctx context.Context) (connection, error) {
	settings, err := pgconn.ParseConfig(c.server.secret)
	if err != nil { // its text quotes the URL
		return connection{}, option.Invalid("The option url, for PostgreSQL at %s, has a bad port, sslmode, connectTimeout or targetServerType, or names a key or certificate that cannot be read.", c.server.address)
	}
	inner, err := pgconn.ConnectConfig(ctx, settings)
	return connection{inner}, err
}

var idleConnections remote.Pool[connection]

// withConnection lends use a connection, and calls it again after a failure that may pass.
func (c config) withConnection(ctx context.Context, use func(context.Context, connection) error) error {
	return c.retry().Do(ctx, func(bool) (err error) {
		conn, ok := idleConnections.Take(c.server.secret)
		if !ok {
			if conn, err = c.connect(ctx); err != nil {
				return c.classify(err)
			}
		}
		if err := c.timed(ctx, func(ctx context.Context) error { return use(ctx, conn) }); err != nil {
			conn.Close()
			return c.classify(err)
		}
		idleConnections.Put(c.server.secret, conn)
		return nil
	})
}

func (c config) timed(ctx context.Context, work func(context.Context) error) error {
	if c.Int("queryTimeout") == 0 {
		return work(ctx)
	}
	late := sqlerr.New("FAILED_JDBC", "PostgreSQL at %s took longer than the option queryTimeout, %d s.", c.server.address, c.Int("queryTimeout"))
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(c.Int("queryTimeout"))*time.Second, late)
	defer cancel()
	if err := work(ctx); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

func (c config) retry() remote.Retry {
	return remote.Retry{
		Patience: time.Duration(c.Int("retryTimeout")) * time.Second, MaxPause: time.Second, Logger: c.env.Logger,
		Explain: func(err error) error {
			return fmt.Errorf("no success with PostgreSQL at %s: %w; check the server and the option url", c.server.address, err)
		},
	}
}

// passing starts the states that may pass: of connections, conflicts, resources, locks, shutdowns, and a session that stood still.
var passing = []string{"08", "40", "53", "55P03", "57", "25006", "25P03"}

// classify gives a condition to the failures that waiting will not mend.
func (c config) classify(err error) error {
	var refusal *pgconn.PgError
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return sqlerr.New("FAILED_JDBC.CONNECTION", "PostgreSQL at %s: %v. Check sslrootcert and sslmode in the option url.", c.server.address, err)
	case !errors.As(err, &refusal) || slices.ContainsFunc(passing, func(class string) bool { return strings.HasPrefix(refusal.Code, class) }):
		return err
	case strings.HasPrefix(refusal.Code, "28"):
		return sqlerr.New("FAILED_JDBC.CONNECTION", "PostgreSQL at %s refuses the login: %s. Check the options user and password.", c.server.address, refusal.Message)
	}
	advice := map[string]string{
		"3D000": "Check the option url.", "42P01": "Check the option dbtable.", "42P10": "The columns of the option upsertKeys need a unique index.",
		"23505": "The option upsertKeys makes a row replace the one with its key.",
	}[refusal.Code]
	parts := slices.DeleteFunc([]string{refusal.Detail, refusal.Where, advice}, func(part string) bool { return part == "" })
	return sqlerr.New("FAILED_JDBC", "%s", strings.Join(slices.Insert(parts, 0, fmt.Sprintf("PostgreSQL at %s: %s (SQLSTATE %s).", c.server.address, refusal.Message, refusal.Code)), " "))
}
