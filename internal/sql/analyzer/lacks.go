package analyzer

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

// Lacks returns an error for each unknown function in a statement, at its first call, where analysis stops at the first of them.
func Lacks(statement ast.Statement, catalog Catalog) []error {
	type use struct {
		pos  sqlerr.Pos
		name string
		err  func() error
	}
	var uses []use
	eachNode(statement, func(node any) {
		switch n := node.(type) {
		case *ast.Call:
			if _, builtIn := function.Lookup(n.Name); !builtIn && !slices.Contains(ownCalls, n.Name) {
				uses = append(uses, use{n.Pos(), n.Name, func() error {
					_, err := function.Bind(n.Name, nil, expr.Settings{})
					return err
				}})
			}
		case *ast.TableFunction:
			if !slices.Contains(tableFunctions, n.Name) {
				uses = append(uses, use{n.Pos(), n.Name, func() error { return unknownTableFunction(n.Name) }})
			}
		}
	})
	slices.SortFunc(uses, func(a, b use) int {
		return cmp.Or(cmp.Compare(a.pos.Line, b.pos.Line), cmp.Compare(a.pos.Column, b.pos.Column))
	})
	var errs []error
	seen := map[string]bool{}
	for _, u := range uses {
		if !seen[u.name] && catalog.Function(u.name) == nil {
			seen[u.name], errs = true, append(errs, sqlerr.At(u.err(), u.pos))
		}
	}
	return errs
}

// ownCalls are bound here and not by package function. The call of an IDENTIFIER clause has no name yet.
var ownCalls = []string{"", ast.Row, "struct"}

// eachNode visits each node of a tree once, without recursion, as a tree that analysis would refuse may be very deep.
func eachNode(root any, visit func(node any)) {
	syntax, seen := reflect.TypeFor[ast.Call]().PkgPath(), map[any]bool{}
	for stack := []reflect.Value{reflect.ValueOf(root)}; len(stack) > 0; {
		v := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		switch v.Kind() {
		case reflect.Interface:
			stack = append(stack, v.Elem())
		case reflect.Pointer:
			if node := v.Interface(); !v.IsNil() && !seen[node] {
				seen[node], stack = true, append(stack, v.Elem())
				visit(node)
			}
		case reflect.Slice, reflect.Map:
			for _, element := range v.Seq2() {
				stack = append(stack, element)
			}
		case reflect.Struct:
			for i := 0; i < v.NumField() && v.Type().PkgPath() == syntax; i++ {
				stack = append(stack, v.Field(i))
			}
		}
	}
}
