// Package jdbc reads and writes PostgreSQL tables, under the options of Spark's JDBC source.
//
// Invariant: names reach the server quoted, and values bound or as COPY data; only the options query and
// dbtable may hold SQL, and only for reading. Rows are written only in a transaction that also moves the
// checkpoint's marker. No error shows the URL, which may hold a password.
package jdbc

import (
	"regexp"
	"strings"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/connector/staged"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

// Spec is the connector.
var Spec = &connector.Spec{
	Name: "jdbc", Doc: "PostgreSQL tables. See [PostgreSQL](postgresql.md).",
	Resolve: resolve, Splits: splits, Live: true, Read: read, OpenSink: openSink, NewWriter: newWriter,
}

const (
	maxPartitions = 10_000
	maxSeconds    = 1_000_000
)

// Options that hold secrets have no Check, because its error would show the value.
var options = option.Set{
	{Name: "url", Doc: "`jdbc:postgresql://host:port/database`, perhaps with several hosts and with parameters. Required."},
	{Name: "user", Doc: "The user, unless the URL or `PGUSER` names one."},
	{Name: "password", Doc: "The password, unless the URL, `PGPASSWORD` or `~/.pgpass` has it."},
	{Name: "dbtable", Doc: "A table, spelled as in PostgreSQL: `sales.\"Orders\"`. For reading also `(SELECT ...) AS name`."},
	{Name: "query", Doc: "For reading, in place of `dbtable`: a query in PostgreSQL's SQL."},
	{Name: "partitionColumn", Doc: "A column of numbers, dates or times by which reading is shared among tasks. It needs the next three."},
	{Name: "lowerBound", Doc: "About its least value. Rows below it are read too."},
	{Name: "upperBound", Doc: "About its greatest value. Rows above it are read too."},
	{Name: "numPartitions", Check: option.Between(1, maxPartitions), Doc: "The tasks that read. Writing takes one connection."},
	option.Flag("pushDownPredicate", "true", "Whether comparisons with constants are sent to the server."),
	option.Flag("preferTimestampNTZ", "false", "Reads `timestamp` as `TIMESTAMP_NTZ`, not as a time in the session's zone."),
	{Name: "queryTimeout", Default: "0", Check: option.Between(0, maxSeconds), Doc: "The seconds that one read or transaction may take; 0 for any."},
	{Name: "retryTimeout", Default: "60", Check: option.Between(0, maxSeconds), Doc: "The seconds for which a server that is down is tried again. Not in Spark."},
	{Name: "upsertKeys", Check: option.NotEmpty, Doc: "Columns, with commas between them, that have a unique index. A row replaces the one with its keys. Not in Spark."},
	{Name: "markerTable", Doc: "The table that records how far each checkpoint has published; by default `gnista_markers` in the schema of `dbtable`. Not in Spark."},
	option.Flag("truncate", "false", "Makes an overwrite empty the table, where it would drop and create it."),
	staged.LocationOption,
	{Name: "driver", Check: option.OneOf("org.postgresql.Driver"), Doc: "Only `org.postgresql.Driver`. No jar is needed."},
	{Name: "fetchsize", Check: option.AtLeast(0), Doc: "Has no effect, as rows are always streamed."},
	{Name: "batchsize", Check: option.AtLeast(1), Doc: "Has no effect, as rows are sent with `COPY`."},
}

// config is the checked options of a table.
type config struct {
	option.Values
	env    connector.Env
	server server
	zone   *datetime.Zone
}

func parseConfig(env connector.Env, table *plan.Table) (c config, err error) {
	c.env = env
	if c.Values, err = options.Parse("the format jdbc", table.Options, env.Conf); err != nil {
		return c, err
	}
	if c.Has("dbtable") == c.Has("query") {
		return c, option.Invalid("The format jdbc needs either the option dbtable or the option query.")
	}
	if c.zone, err = datetime.LoadZone(conf.SessionTimeZone.Get(env.Conf)); err != nil {
		return c, err
	}
	c.server, err = parseURL(c.Values)
	return c, err
}

var namePart = regexp.MustCompile(`^\s*(?:"((?:[^"\x00]|"")+)"|([\pL_][\pL\pN_$]*))\s*(\.?)`)

// tableName is a table, perhaps after its schema, as the catalog spells them.
type tableName []string

// table reads an option as PostgreSQL reads a name: in lower case, unless it is quoted.
func (c config) table(optionName string) (name tableName, err error) {
	for rest := c.String(optionName); ; {
		match := namePart.FindStringSubmatch(rest)
		if match == nil {
			break
		}
		folded := strings.Map(func(r rune) rune {
			if 'A' <= r && r <= 'Z' {
				return r + 'a' - 'A'
			}
			return r
		}, match[2])
		name, rest = append(name, strings.ReplaceAll(match[1], `""`, `"`)+folded), rest[len(match[0]):]
		if match[3] == "" {
			if rest == "" {
				return name, nil
			}
			break
		}
	}
	return nil, option.Invalid(`The option %s is %q, but must be a table's name, such as orders or sales."Orders".`, optionName, c.String(optionName))
}

func (n tableName) String() string { return quoteAll(n, ".") }

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func quoteAll(names []string, separator string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = quote(name)
	}
	return strings.Join(quoted, separator)
}
