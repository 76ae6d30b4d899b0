package physical

import (
	"maps"
	"slices"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
)

// SameTable reports whether two scans of streams share one position, and so read the same range.
func SameTable(a, b *plan.Table) bool {
	return a.Name == b.Name && a.Format == b.Format && maps.Equal(a.Options, b.Options)
}

// AuditSharedStreams leaves the bad records of a stream that is scanned several times to one more scan,
// of all the columns that the others read.
func AuditSharedStreams(root plan.Node) {
	streams := slices.DeleteFunc(All[*Source](root), func(s *Source) bool { return !s.Scan.Streaming })
	for _, first := range streams {
		table := first.Scan.Table
		same := slices.DeleteFunc(slices.Clone(streams), func(s *Source) bool { return !SameTable(s.Scan.Table, table) })
		if first.Quiet || len(same) == 1 {
			continue
		}
		read := map[string]expr.Column{}
		for _, s := range same {
			s.Quiet = true
			for _, column := range s.Scan.Columns {
				read[column.Name] = column
			}
		}
		first.Audit = &plan.Scan{Table: table, Streaming: true}
		for _, field := range table.Schema {
			if column, ok := read[field.Name]; ok {
				first.Audit.Columns = append(first.Audit.Columns, column)
			}
		}
	}
}
