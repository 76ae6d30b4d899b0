package function

import (
	"github.com/gnista-io/gnista/internal/sql/function/aggregate"
	"github.com/gnista-io/gnista/internal/sql/function/calendar"
	"github.com/gnista-io/gnista/internal/sql/function/cast"
	"github.com/gnista-io/gnista/internal/sql/function/collection"
	"github.com/gnista-io/gnista/internal/sql/function/document"
	"github.com/gnista-io/gnista/internal/sql/function/encoding"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/function/numeric"
	"github.com/gnista-io/gnista/internal/sql/function/operator"
	"github.com/gnista-io/gnista/internal/sql/function/text"
)

// families lists every function, under the manual's headings.
var families = []struct {
	name  string
	funcs []*Func
}{
	{"Operators and conditionals", operator.Funcs},
	{"Conversion", cast.Funcs},
	{"Mathematics", numeric.Funcs},
	{"Strings", text.Funcs},
	{"Hashes and encodings", encoding.Funcs},
	{"Dates and times", calendar.Funcs},
	{"Arrays, maps and structs", collection.Funcs},
	{"JSON, CSV, variants, Avro and XML", document.Funcs},
	{"Aggregates", aggregate.Funcs},
	{"Windows and generators", aggregate.Planned},
}

var catalog = func() kernel.Catalog {
	byName := kernel.Catalog{}
	for _, family := range families {
		for _, f := range family.funcs {
			f.Family = family.name
			for _, name := range append([]string{f.Name}, f.Aliases...) {
				if byName[name] != nil {
					panic("function: " + name + " is declared twice")
				}
				byName[name] = f
			}
		}
	}
	return byName
}()

// Register adds a program's own function, and reports whether its name was free. It must come before any query.
func Register(f *Func) bool {
	free := catalog[f.Name] == nil
	if free {
		catalog[f.Name] = f
	}
	return free
}
