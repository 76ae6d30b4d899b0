package document

import (
	"fmt"
	"math"
	"strings"

	"github.com/antchfx/xpath"

	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/vector"
)

// maxPathBytes also bounds the recursion of the XPath library, which nests a query for each step.
const maxPathBytes = 4096

var xpathFuncs = []*kernel.Func{
	kernel.Define("xpath(xml, path)", "The texts and attributes that an XPath selects. An element counts as null.",
		"xpath('<a><b>x</b><b>y</b></a>', 'a/b/text()') => [x, y]", kernel.On("string, string! -> array<string>", kernel.Build(selectNodes))),
	scalarPath("string", "The text of the first node that an XPath selects.", "'a/b'", "1.5", "string", func(text string) string { return text }),
	scalarPath("boolean", "Whether an XPath selects a node, or is true.", "'a/c'", "false", "boolean", func(yes bool) bool { return yes }),
	scalarPath("double|xpath_number", "The number that an XPath gives, or NaN.", "'sum(a/b)'", "3.5", "double", func(n float64) float64 { return n }),
	scalarPath("float", "xpath_double as a FLOAT.", "'sum(a/b)'", "3.5", "float", func(n float64) float32 { return float32(n) }),
	scalarPath("long", "The whole part of xpath_double, or 0.", "'sum(a/b)'", "3", "long", func(n float64) int64 { return wholePart(n, math.MaxInt64) }),
	scalarPath("int", "xpath_long as an INT.", "'sum(a/b)'", "3", "int", func(n float64) int32 { return int32(wholePart(n, math.MaxInt32)) }),
	scalarPath("short", "xpath_long as a SMALLINT.", "'sum(a/b)'", "3", "short", func(n float64) int16 { return int16(wholePart(n, math.MaxInt32)) }),
}

// scalarPath declares a function that converts a path's result to V as XPath does, and then to its own type.
func scalarPath[V string | bool | float64, R vector.Element](name, doc, path, want, result string, convert func(V) R) *kernel.Func {
	var zero V
	conversion := map[any]string{"": "string", false: "boolean", 0.0: "number"}[zero]
	first, _, _ := strings.Cut(name, "|")
	return kernel.Define("xpath_"+name+"(xml, path)", doc, fmt.Sprintf("xpath_%s('<a><b>1.5</b><b>2</b></a>', %s) => %s", first, path, want),
		kernel.On("string, string! -> "+result, kernel.Row(func(c *kernel.Call) R {
			var value V
			evaluatePath(c, conversion, func(found any) { value = found.(V) })
			return convert(value)
		})))
}

// wholePart converts as Java does.
func wholePart(n float64, most int64) int64 {
	switch {
	case math.IsNaN(n):
		return 0
	case n >= float64(most):
		return most
	case n <= -float64(most):
		return -most - 1
	}
	return int64(n)
}

func selectNodes(c *kernel.Call, out *vector.Builder) {
	evaluatePath(c, "", func(found any) {
		nodes, ok := found.(*xpath.NodeIterator)
		if !ok {
			panic("it selects no nodes; use xpath_string or xpath_double")
		}
		for nodes.MoveNext() {
			if at := nodes.Current(); at.NodeType() == xpath.ElementNode || at.NodeType() == xpath.RootNode {
				out.Children[0].AppendNull()
			} else {
				out.Children[0].AppendValue(at.Value())
			}
		}
	})
}

// evaluatePath gives use the result for the current row, passed through one of XPath's functions if conversion names one.
func evaluatePath(c *kernel.Call, conversion string, use func(found any)) {
	text, path := kernel.Arg[string](c, 0), kernel.Arg[string](c, 1)
	if text == "" || path == "" {
		c.Null()
		return
	}
	defer func() {
		if problem := recover(); problem != nil { // the library reports so what only shows on evaluation
			c.Raise("INVALID_PARAMETER_VALUE.XPATH", "The XPath %s is not valid: %v.", kernel.Quote(path), problem)
		}
	}()
	compiled := kernel.State[*xpath.Expr](c)
	if *compiled == nil {
		*compiled = mustCompile(path, conversion)
	}
	root, err := parseXML(text)
	if err != nil {
		c.Raise("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION", "%s is not XML: %v.", kernel.Quote(text), err)
		return
	}
	use((*compiled).Evaluate(&xmlCursor{node: root, attribute: -1}))
}

func mustCompile(path, conversion string) *xpath.Expr {
	if len(path) > maxPathBytes {
		panic(fmt.Sprint("it is longer than ", maxPathBytes, " bytes"))
	}
	compiled, err := xpath.Compile(path)
	if err == nil && conversion != "" {
		compiled, err = xpath.Compile(conversion + "(" + path + ")")
	}
	if err != nil {
		panic(err)
	}
	return compiled
}
