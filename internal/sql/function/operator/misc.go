package operator

import (
	"cmp"
	"os"
	"os/user"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/version"
)

var miscFuncs = []*kernel.Func{
	kernel.Define("typeof(x)", "The type of x.", "typeof(1.5) => decimal(2,1)",
		kernel.Rewrite("any", func(_ *kernel.Binder, a []*expr.Expr) *expr.Expr { return kernel.String(a[0].Type.String()) })),
	kernel.Define("raise_error(message)", "Fails the query.", "if(true, 1, raise_error('no')) => 1",
		kernel.On("string~ -> void", kernel.Row(func(c *kernel.Call) bool {
			if c.IsNull(0) {
				c.Raise("USER_RAISED_EXCEPTION", "null")
			}
			c.Raise("USER_RAISED_EXCEPTION", "%s", kernel.Arg[string](c, 0))
			return false
		}))),
	kernel.Define("assert_true(condition[, message])", "Null if the condition is true, and else fails the query.", "assert_true(1 < 2) => NULL",
		kernel.Rewrite("boolean, string?", func(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
			a = append(a, kernel.String("'"+a[0].String()+"' is not true!"))
			return b.Call("when", a[0], expr.Literal(types.Null, nil), b.Call("raise_error", a[1]))
		})),
	kernel.Define("current_user|user|session_user()", "The variable SPARK_USER, or else the name of the user who runs the driver.",
		"current_user() = user() => true",
		kernel.Rewrite("", func(*kernel.Binder, []*expr.Expr) *expr.Expr { return kernel.String(userName()) })),
	kernel.Define("version()", "The version of Spark whose answers Gnista gives.", "version() => "+version.Spark+" gnista",
		fixedText(version.Spark+" gnista")),
	kernel.Define("current_catalog()", "The name of the only catalogue.", "current_catalog() => spark_catalog", fixedText("spark_catalog")),
	kernel.Define("current_schema|current_database()", "The database that USE has chosen.", "current_schema() => default",
		kernel.Rewrite("", func(b *kernel.Binder, _ []*expr.Expr) *expr.Expr {
			return kernel.String(cmp.Or(b.Database, "default"))
		})),
}

func userName() string {
	name := os.Getenv("SPARK_USER")
	if name == "" {
		if u, err := user.Current(); err == nil {
			return u.Username
		}
	}
	return name
}

func fixedText(text string) *kernel.Overload {
	return kernel.Rewrite("", func(*kernel.Binder, []*expr.Expr) *expr.Expr { return kernel.String(text) })
}
