package ast

import "github.com/gnista-io/gnista/internal/sql/types"

// The statements that look after databases and tables.

// CreateDatabase makes a name under which tables and views can be grouped.
type CreateDatabase struct {
	Place
	Name        string
	IfNotExists bool
}

// Use chooses the database in which plain names are looked up.
type Use struct {
	Place
	Database string
}

// ShowDatabases lists databases. Its Pattern is as in ShowFunctions.
type ShowDatabases struct {
	Place
	Pattern string
}

// ShowColumns lists the names of a table's columns.
type ShowColumns struct {
	Place
	Name string
}

// ShowPartitions lists the partitions of a table that hold rows.
type ShowPartitions struct {
	Place
	Name string
}

// Refresh reads cached rows again, and checks that Name, unless it is empty, is a table or a view.
// It also stands for the statements that only a metastore has a use for, such as ANALYZE TABLE.
type Refresh struct {
	Place
	Name string
}

// Truncate removes the rows of a table, or those of each of Partitions.
type Truncate struct {
	Place
	Name       string
	Partitions [][]PartitionValue
}

// Rename gives a table or a view another name.
type Rename struct {
	Place
	Name, To string
}

// AddColumns widens a table. Its rows so far have nulls there.
type AddColumns struct {
	Place
	Name    string
	Columns []types.Field
}

func (*CreateDatabase) statement() {}
func (*Use) statement()            {}
func (*ShowDatabases) statement()  {}
func (*ShowColumns) statement()    {}
func (*ShowPartitions) statement() {}
func (*Refresh) statement()        {}
func (*Truncate) statement()       {}
func (*Rename) statement()         {}
func (*AddColumns) statement()     {}
