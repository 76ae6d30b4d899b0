package connect

import (
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/session"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/parser"
	"github.com/gnista-io/gnista/internal/sql/types"
)

const catalogName = session.CatalogName

// The client reads these columns by position.
const (
	catalogColumns  = "name string, description string"
	databaseColumns = "name string, catalog string, description string, locationUri string"
	tableColumns    = "name string, catalog string, namespace array<string>, description string, tableType string, isTemporary boolean"
	functionColumns = "name string, catalog string, namespace array<string>, description string, className string, isTemporary boolean"
	columnColumns   = "name string, description string, dataType string, nullable boolean, isPartition boolean, isBucket boolean, isCluster boolean"
)

func globalName(view string) string { return session.GlobalDatabase + "." + view }

func (t *translator) tableParts(name string) []string {
	parts, err := parser.Name(name)
	t.parsed(err)
	return parts
}

func (t *translator) tableName(name string) string { return strings.Join(t.tableParts(name), ".") }

func (t *translator) nameIn(database, name string) string {
	return choose(database == "", "", database+".") + t.tableName(name)
}

func (t *translator) database(name string) string {
	found, err := t.client.session.FindDatabase(name)
	t.check(err)
	return found
}

func (t *translator) isDatabase(name string) bool {
	_, err := t.client.session.FindDatabase(name)
	return err == nil
}

func (t *translator) mustFind(name string) session.TableInfo {
	info, found := t.client.session.Table(name)
	if !found {
		t.fail("TABLE_OR_VIEW_NOT_FOUND", "There is no table or view `%s`. listTables() lists them.", name)
	}
	return info
}

func (t *translator) catalog(r *pb.Relation, c *pb.Catalog) ast.Relation {
	listing := func(columns string, rows ...[]any) ast.Relation { return table(t.parseSchema(columns), rows...) }
	answer := func(yes bool) ast.Relation { return cell("value", types.Boolean, yes) }
	database := func(name string) []any {
		return []any{name, catalogName, choose(name == session.DefaultDatabase, "default database", ""), ""}
	}
	switch ask := c.CatType.(type) {
	case *pb.Catalog_CurrentCatalog:
		return cell("value", types.String, catalogName)
	case *pb.Catalog_CurrentDatabase:
		return cell("value", types.String, t.client.session.Database())
	case *pb.Catalog_ListCatalogs:
		return listing(catalogColumns, mapSlice(session.Matching(ask.ListCatalogs.GetPattern(), []string{catalogName}), func(name string) []any { return []any{name, nil} })...)
	case *pb.Catalog_ListDatabases:
		return listing(databaseColumns, mapSlice(session.Matching(ask.ListDatabases.GetPattern(), t.client.session.Databases()), database)...)
	case *pb.Catalog_GetDatabase:
		return listing(databaseColumns, database(t.database(ask.GetDatabase.DbName)))
	case *pb.Catalog_DatabaseExists:
		return answer(t.isDatabase(ask.DatabaseExists.DbName))
	case *pb.Catalog_ListTables:
		return listing(tableColumns, t.listTables(ask.ListTables)...)
	case *pb.Catalog_GetTable:
		return listing(tableColumns, tableRow(t.mustFind(t.nameIn(ask.GetTable.GetDbName(), ask.GetTable.TableName))))
	case *pb.Catalog_TableExists:
		_, found := t.client.session.Table(t.nameIn(ask.TableExists.GetDbName(), ask.TableExists.TableName))
		return answer(found)
	case *pb.Catalog_ListColumns:
		return listing(columnColumns, t.listColumns(t.nameIn(ask.ListColumns.GetDbName(), ask.ListColumns.TableName))...)
	case *pb.Catalog_ListFunctions:
		t.database(ask.ListFunctions.GetDbName())
		return listing(functionColumns, mapSlice(session.Matching(ask.ListFunctions.GetPattern(), t.client.session.FunctionNames("")), functionRow)...)
	case *pb.Catalog_FunctionExists:
		return answer(t.findFunction(ask.FunctionExists) != "")
	case *pb.Catalog_GetFunction:
		if t.findFunction(ask.GetFunction) == "" {
			t.fail("UNRESOLVED_ROUTINE", "There is no function `%s`. listFunctions() lists them.", ask.GetFunction.FunctionName)
		}
		return listing(functionColumns, functionRow(t.findFunction(ask.GetFunction)))
	case *pb.Catalog_IsCached:
		name := t.tableName(ask.IsCached.TableName)
		return answer(t.mustFind(name).Cached || t.client.viewIsPersisted(name))
	case *pb.Catalog_DropTempView:
		return answer(t.dropView(ask.DropTempView.ViewName))
	case *pb.Catalog_DropGlobalTempView:
		return answer(t.dropView(globalName(ask.DropGlobalTempView.ViewName)))
	case *pb.Catalog_CreateTable:
		return t.createTable(r, ask.CreateTable)
	case *pb.Catalog_CreateExternalTable:
		e := ask.CreateExternalTable
		return t.createTable(r, &pb.CreateTable{TableName: e.TableName, Path: e.Path, Source: e.Source, Schema: e.Schema, Options: e.Options})
	}
	t.changeCatalog(c)
	return table(nil)
}

// changeCatalog serves the calls that answer nothing.
func (t *translator) changeCatalog(c *pb.Catalog) {
	switch ask := c.CatType.(type) {
	case *pb.Catalog_SetCurrentDatabase:
		t.execute(&ast.Use{Database: t.database(ask.SetCurrentDatabase.DbName)})
	case *pb.Catalog_SetCurrentCatalog:
		if !strings.EqualFold(ask.SetCurrentCatalog.CatalogName, catalogName) {
			t.fail("CATALOG_NOT_FOUND", "There is no catalog `%s`. Gnista has one, called %s.", ask.SetCurrentCatalog.CatalogName, catalogName)
		}
	case *pb.Catalog_CacheTable:
		t.execute(&ast.Cache{Name: t.tableName(ask.CacheTable.TableName)})
	case *pb.Catalog_UncacheTable:
		t.execute(&ast.Uncache{Name: t.tableName(ask.UncacheTable.TableName)})
	case *pb.Catalog_ClearCache:
		t.execute(&ast.Uncache{})
	case *pb.Catalog_RecoverPartitions: // every query lists a table's folders
		t.mustFind(t.tableName(ask.RecoverPartitions.TableName))
	case *pb.Catalog_RefreshTable:
		t.execute(&ast.Refresh{Name: t.tableName(ask.RefreshTable.TableName)})
	case *pb.Catalog_RefreshByPath:
		t.client.refresh(ask.RefreshByPath.Path)
		t.check(t.client.session.RefreshCaches(t.ctx))
	default:
		t.refuse(c)
	}
}

func (t *translator) listTables(ask *pb.Listing) [][]any {
	tables, err := t.client.session.ListTables(ask.GetDbName(), ask.GetPattern())
	t.check(err)
	return mapSlice(tables, tableRow)
}

func tableRow(info session.TableInfo) []any {
	namespace := choose(info.Database == "", []any{}, []any{info.Database})
	return []any{info.Name, choose[any](info.Temporary(), nil, catalogName), namespace, nil, info.Type(), info.Temporary()}
}

func (t *translator) listColumns(name string) [][]any {
	var partitions []string
	if external := t.mustFind(name).External; external != nil {
		partitions = external.PartitionBy
	}
	t.runs = false
	return mapSlice(t.schemaOf(t.analyze(&ast.Table{Name: []string{name}})).GetStruct().Fields, func(f *pb.StructField) []any {
		isPartition := slices.ContainsFunc(partitions, func(p string) bool { return strings.EqualFold(p, f.Name) })
		return []any{f.Name, nil, t.dataType(f.DataType).String(), f.Nullable, isPartition, false, false}
	})
}

// findFunction returns the function's own name, or nothing.
func (t *translator) findFunction(ask *pb.FunctionInDatabase) string {
	name := strings.TrimPrefix(session.WithoutCatalog(ask.FunctionName), session.DefaultDatabase+".")
	return choose(t.isDatabase(ask.GetDbName()) && slices.Contains(t.client.session.FunctionNames(""), name), name, "")
}

func functionRow(name string) []any {
	var doc any
	if f, builtIn := function.Lookup(name); builtIn {
		doc = f.Usage() + " - " + f.Doc
	}
	return []any{name, nil, nil, doc, "", true}
}

func (t *translator) dropView(name string) bool {
	info, found := t.client.session.Table(name)
	if !found || !info.Temporary() {
		return false
	}
	t.execute(&ast.Drop{Kind: ast.ViewObject, Name: name, IfExists: true})
	t.client.uncacheView(name)
	return true
}

func (t *translator) createTable(r *pb.Relation, c *pb.CreateTable) ast.Relation {
	described := t.describeTable(c.GetSource(), c.Options, c.GetPath())
	if described.Name = t.tableName(c.TableName); c.Schema != nil {
		described.Schema = t.dataType(c.Schema).Fields
	}
	remembered(t, r, func() bool { // the client also keeps this plan as its DataFrame of the table
		t.execute(&ast.CreateTable{Table: described})
		return true
	})
	return &ast.Table{Name: t.tableParts(c.TableName)}
}
