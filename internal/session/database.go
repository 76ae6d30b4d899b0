package session

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

// The one catalog, and the database that it always has.
const (
	CatalogName     = "spark_catalog"
	DefaultDatabase = "default"
)

// WithoutCatalog folds the case of a name, and drops the catalog from its start.
func WithoutCatalog(name string) string {
	return strings.TrimPrefix(strings.ToLower(name), CatalogName+".")
}

// splitName parts a name into its database, which may be empty, and the rest.
func splitName(name string) (database, rest string) {
	name = WithoutCatalog(name)
	dot := strings.LastIndex(name, ".")
	return name[:max(dot, 0)], name[dot+1:]
}

// Qualified returns the name with its database. No temporary view hides that one.
func (s *Session) Qualified(name string) string {
	database, rest := splitName(name)
	return cmp.Or(database, s.Database()) + "." + rest
}

// Database returns the current database.
func (s *Session) Database() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.database
}

// Databases returns the names of the databases, in order.
func (s *Session) Databases() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.databases))
}

// FindDatabase returns a database's own name, and for an empty name the current one's.
func (s *Session) FindDatabase(name string) (string, error) {
	name = cmp.Or(WithoutCatalog(name), s.Database())
	if !slices.Contains(s.Databases(), name) {
		return "", sqlerr.New("SCHEMA_NOT_FOUND", "There is no database `%s`. SHOW DATABASES lists them, and CREATE DATABASE makes one.", name)
	}
	return name, nil
}

func (s *Session) createDatabase(st *ast.CreateDatabase) error {
	name := WithoutCatalog(st.Name)
	if name == "" || name == GlobalDatabase || strings.Contains(name, ".") {
		return sqlerr.New("INVALID_SCHEMA_OR_RELATION_NAME", "`%s` cannot name a database. Use a name of one part, other than %s.", name, GlobalDatabase)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.databases[name] && !st.IfNotExists {
		return sqlerr.New("SCHEMA_ALREADY_EXISTS", "The database `%s` exists. Write IF NOT EXISTS to allow that.", name)
	}
	s.databases[name] = true
	return nil
}

func (s *Session) use(name string) error {
	if strings.EqualFold(name, CatalogName) {
		return nil
	}
	name, err := s.FindDatabase(name)
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.database = name
	}
	return err
}

func (s *Session) dropDatabase(st *ast.Drop) error {
	name, err := s.FindDatabase(st.Name)
	switch {
	case err != nil && st.IfExists:
		return nil
	case err != nil:
		return err
	case name == DefaultDatabase:
		return sqlerr.New("UNSUPPORTED_FEATURE.DROP_DATABASE", "The database %s cannot be dropped. Drop its tables.", name)
	}
	for _, t := range s.tablesIn(name) {
		if !st.Cascade {
			return sqlerr.New("SCHEMA_NOT_EMPTY", "The database `%s` holds %s. Write CASCADE to drop that too.", name, t.key)
		}
		s.undefine(t)
		s.uncacheReadersOf(t.key)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.databases, name)
	return nil
}

// tablesIn returns, in order, the tables and views of a database, and for an empty name the temporary ones.
func (s *Session) tablesIn(database string) []*table {
	s = s.home(database + ".")
	s.mu.Lock()
	defer s.mu.Unlock()
	var found []*table
	for _, key := range slices.Sorted(maps.Keys(s.tables)) {
		if in, _ := splitName(key); in == database {
			found = append(found, s.tables[key])
		}
	}
	return found
}

// ListTables returns the tables and views of a database, and then the temporary views, whose names fit a pattern of SHOW.
func (s *Session) ListTables(database, pattern string) (found []TableInfo, err error) {
	if database = WithoutCatalog(database); database != GlobalDatabase {
		if database, err = s.FindDatabase(database); err != nil {
			return nil, err
		}
	}
	fits := matcher(pattern)
	for _, t := range slices.Concat(s.tablesIn(database), s.tablesIn("")) {
		if info := s.infoOf(t); fits(info.Name) {
			found = append(found, info)
		}
	}
	return found, nil
}

func (s *Session) showDatabases(pattern string) *Rows {
	return column("namespace", Matching(pattern, s.Databases()))
}
