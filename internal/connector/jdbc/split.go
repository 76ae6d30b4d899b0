package jdbc

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// maxHintValues keeps a statement well within the protocol's 65,535 parameters. Longer lists are only filtered here.
const maxHintValues = 10_000

// statement is a split.
type statement struct {
	SQL  string
	Args []string
	// Wall says, for each column, that the server sends a wall clock where an instant is wanted.
	Wall []bool
}

// source returns what follows FROM, and its columns.
func (c config) source(ctx context.Context) (from string, columns []column, err error) {
	switch table := strings.TrimSpace(c.String("dbtable")); {
	case c.Has("query"):
		from = "(" + strings.TrimRight(c.String("query"), "; \t\r\n") + "\n) AS source"
	case strings.HasPrefix(table, "("):
		from = "(SELECT * FROM " + table + "\n) AS source"
	default:
		name, err := c.table("dbtable")
		if err != nil {
			return "", nil, err
		}
		from = name.String()
	}
	err = c.withConnection(ctx, func(ctx context.Context, conn connection) (err error) {
		columns, err = describe(ctx, conn, from)
		return err
	})
	return from, columns, err
}

func resolve(ctx context.Context, env connector.Env, table plan.Table) (*plan.Table, error) {
	c, err := parseConfig(env, &table)
	if err != nil {
		return nil, err
	}
	_, columns, err := c.source(ctx)
	if err != nil {
		return nil, err
	}
	for _, declared := range table.Schema {
		_, missing := findColumn(columns, declared.Name)
		if _, err := serverType(declared); cmp.Or(missing, err) != nil {
			return nil, cmp.Or(missing, err)
		}
	}
	if len(table.Schema) == 0 {
		for _, found := range columns {
			t := found.natural
			if innermost(t).Kind == types.KindTimestampNTZ && !c.Bool("preferTimestampNTZ") {
				t = withInnermost(t, types.Timestamp)
			}
			table.Schema = append(table.Schema, types.Field{Name: found.name, Type: t})
		}
	}
	_, _, err = c.cuts(columns)
	return &table, err
}

func splits(ctx context.Context, env connector.Env, scan *plan.Scan, _ int) ([]connector.Split, error) {
	c, err := parseConfig(env, scan.Table)
	if err != nil {
		return nil, err
	}
	from, columns, err := c.source(ctx)
	if err != nil {
		return nil, err
	}
	statements, err := c.statements(scan, from, columns)
	if err != nil {
		return nil, err
	}
	all := make([]connector.Split, len(statements))
	for i := 0; i < len(all) && err == nil; i++ {
		if all[i].Bytes, err = c.estimate(ctx, statements[i]); err != nil {
			break
		}
		all[i].Data, err = json.Marshal(statements[i])
	}
	return all, err
}

// estimate asks the server's planner how much a statement reads, which decides whether a join broadcasts it.
func (c config) estimate(ctx context.Context, s statement) (bytes int64, err error) {
	const rowOverhead, maxEstimate = 8, 1 << 48
	err = c.withConnection(ctx, func(ctx context.Context, conn connection) error {
		rows, err := conn.run(ctx, "EXPLAIN (FORMAT JSON) "+s.SQL, s.args()...)
		var plans []struct{ Plan map[string]any }
		if bytes = maxEstimate; len(rows) == 1 && json.Unmarshal(rows[0][0], &plans) == nil && len(plans) == 1 {
			count, _ := plans[0].Plan["Plan Rows"].(float64)
			width, _ := plans[0].Plan["Plan Width"].(float64)
			bytes = int64(min(count*(width+rowOverhead), maxEstimate))
		}
		return err
	})
	return bytes, err
}

func (s statement) args() [][]byte {
	args := make([][]byte, len(s.Args))
	for i, arg := range s.Args {
		args[i] = []byte(arg)
	}
	return args
}

func (c config) statements(scan *plan.Scan, from string, columns []column) (all []statement, err error) {
	var whole statement
	var selected []string
	for _, wanted := range scan.Columns {
		found, err := findColumn(columns, wanted.Name)
		if err != nil {
			return nil, err
		}
		sent := wanted.Type
		wall := innermost(sent).Kind == types.KindTimestamp && innermost(found.natural).Kind != types.KindTimestamp
		if wall {
			sent = withInnermost(sent, types.TimestampNTZ)
		}
		selected, whole.Wall = append(selected, quote(found.name)+castTo(sent)), append(whole.Wall, wall)
	}
	whole.SQL = "SELECT " + strings.Join(selected, ", ") + " FROM " + from + " WHERE true"
	for _, hint := range scan.Hints {
		if found, err := findColumn(columns, hint.Column); err == nil && c.Bool("pushDownPredicate") {
			c.push(&whole, hint, found, scan.Table.Schema)
		}
	}
	by, cuts, err := c.cuts(columns)
	for i := range len(cuts) + 1 {
		part := statement{whole.SQL, slices.Clone(whole.Args), whole.Wall}
		switch {
		case len(cuts) == 0:
		case i == 0:
			part.SQL += fmt.Sprintf(" AND (%s < %s OR %[1]s IS NULL)", quote(by.name), part.bind(cuts[0])+boundCast(by))
		case i < len(cuts):
			part.SQL += fmt.Sprintf(" AND %s < %s", quote(by.name), part.bind(cuts[i])+boundCast(by))
			fallthrough
		default:
			part.SQL += fmt.Sprintf(" AND %s >= %s", quote(by.name), part.bind(cuts[i-1])+boundCast(by))
		}
		all = append(all, part)
	}
	return all, err
}

func castTo(t *types.Type) string {
	switch {
	case comesAsText(t):
		return ""
	case comesAsText(innermost(t)):
		return "::text[]"
	}
	name, _ := serverType(types.Field{Type: t}) // resolve has refused the types without one
	return "::" + name
}

// boundCast lets a bound lie beyond the range of a narrow column.
func boundCast(by column) string {
	if by.natural.IsIntegral() {
		return "::bigint"
	}
	return ""
}

func (s *statement) bind(value string) string {
	s.Args = append(s.Args, value)
	return "$" + strconv.Itoa(len(s.Args))
}

// push adds a hint where the server is sure to keep every row that the filter here would.
func (c config) push(s *statement, hint plan.Hint, found column, schema []types.Field) {
	t := schema[slices.IndexFunc(schema, func(f types.Field) bool { return f.Name == hint.Column })].Type
	same := t.Equal(found.natural) || t.Kind == types.KindTimestamp && found.natural.Kind == types.KindTimestampNTZ && c.zone.IsUTC()
	if !found.exact || !same || len(s.Args)+len(hint.Values) > maxHintValues || t.Kind == types.KindString && hint.Op != "=" { // collations order text otherwise
		return
	}
	var texts []string
	for _, value := range hint.Values {
		text := string(appendText(nil, vector.Repeat(t, value, 1), 0, datetime.UTC))
		if !isServerText(text) || !isOrdinaryTime(t, value) {
			return
		}
		texts = append(texts, text)
	}
	for i, text := range texts {
		texts[i] = s.bind(text)
	}
	op := hint.Op
	if op == "=" {
		op = "IN"
	}
	s.SQL += fmt.Sprintf(" AND %s %s (%s)", quote(found.name), op, strings.Join(texts, ", "))
}

// isOrdinaryTime is false for times at or beyond those that stand for the infinities.
func isOrdinaryTime(t *types.Type, value any) bool {
	switch {
	case t.Kind == types.KindDate:
		return firstDay < value.(int32) && value.(int32) < lastDay
	case t.IsTimestamp():
		return firstDay*datetime.Day < value.(int64) && value.(int64) < lastDay*datetime.Day
	}
	return true
}

// cuts returns the values, in order and as text, at which the options divide a table.
func (c config) cuts(columns []column) (by column, cuts []string, err error) {
	if !c.Has("partitionColumn") && !c.Has("lowerBound") && !c.Has("upperBound") {
		return by, nil, nil
	}
	if !c.Has("partitionColumn") || !c.Has("lowerBound") || !c.Has("upperBound") || !c.Has("numPartitions") {
		return by, nil, option.Invalid("Give all of the options partitionColumn, lowerBound, upperBound and numPartitions, or none of the first three.")
	}
	if by, err = findColumn(columns, strings.Trim(c.String("partitionColumn"), `"`)); err != nil {
		return by, nil, err
	}
	lower, lowerOK := c.parseBound(by.natural, c.String("lowerBound"))
	upper, upperOK := c.parseBound(by.natural, c.String("upperBound"))
	if !lowerOK || !upperOK || lower > upper {
		return by, nil, option.Invalid("The options lowerBound and upperBound must be whole numbers, dates or times, in that order, to fit the partitionColumn %s, which is %s.", by.name, by.natural.SQL())
	}
	width, count := new(big.Int).Sub(big.NewInt(upper), big.NewInt(lower)), c.Int("numPartitions")
	for i, previous := int64(1), lower; i < count; i++ {
		at := new(big.Int).Mul(width, big.NewInt(i))
		if cut := at.Add(at.Quo(at, big.NewInt(count)), big.NewInt(lower)).Int64(); cut > previous {
			cuts, previous = append(cuts, boundText(by.natural, cut)), cut
		}
	}
	return by, cuts, nil
}

func (c config) parseBound(t *types.Type, text string) (int64, bool) {
	switch t.Kind {
	case types.KindDate:
		date, ok := datetime.ParseDate(text)
		return int64(date), ok
	case types.KindTimestamp:
		return datetime.ParseTimestamp(text, c.zone)
	case types.KindTimestampNTZ:
		return datetime.ParseTimestampNTZ(text)
	}
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return n, err == nil && t.IsNumeric()
}

func boundText(t *types.Type, value int64) string {
	switch {
	case t.Kind == types.KindDate:
		return string(appendText(nil, vector.Repeat(t, int32(value), 1), 0, nil))
	case t.IsTimestamp():
		return string(appendText(nil, vector.Repeat(t, value, 1), 0, datetime.UTC))
	}
	return strconv.FormatInt(value, 10)
}
