package physical

import (
	"fmt"
	"strings"
	"time"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/state"
)

// maxSpelling keeps a column that is built from itself many times over from growing exponentially.
const maxSpelling = 400

// lineage spells each column in terms of the columns of the sources. Checkpoints store these
// spellings as the names of keys and slots, so they must not change.
type lineage map[expr.ColumnID]string

// add spells the columns that n makes, given those of its inputs.
func (l lineage) add(n plan.Node) {
	switch n := n.(type) {
	case *plan.Project:
		l.addNamed(n.Columns)
	case *plan.Aggregate:
		l.addNamed(n.Keys)
		for _, m := range n.Measures {
			l[m.Column.ID] = l.spellAggregate(m.Call)
		}
	case *plan.TimeWindow:
		span := func(micros int64) time.Duration { return time.Duration(micros) * time.Microsecond }
		l[n.Column.ID] = fmt.Sprintf("window(%s, %v, %v, %v)", l.spell(n.Time), span(n.Size), span(n.Slide), span(n.Offset))
	case *plan.SessionWindow:
		l[n.Column.ID] = "session_window(" + l.spell(n.Start) + ")" // open sessions stay valid under another gap
	case *plan.Generate:
		for i, c := range n.Columns {
			l[c.ID] = fmt.Sprintf("element(%s, %d)", l.spell(n.List), i)
		}
	case *plan.Expand:
		for i, c := range n.Columns {
			var choices []*expr.Expr
			for _, projection := range n.Projections {
				choices = append(choices, projection[i])
			}
			l[c.ID] = l.spellCall("each", choices)
		}
	case *plan.Union:
		for i, c := range n.Parts[0].Output() { // so that a source can be added
			l[n.Columns[i].ID] = l[c.ID]
		}
	default:
		for _, c := range n.Output() {
			if l[c.ID] == "" {
				l[c.ID] = strings.ToLower(c.Name)
			}
		}
	}
}

func (l lineage) addNamed(columns []plan.Named) {
	for _, c := range columns {
		l[c.Column.ID] = l.spell(c.Expr)
	}
}

func (l lineage) slots(exprs []*expr.Expr) (slots []state.Slot) {
	for _, e := range exprs {
		slots = append(slots, state.Slot{Name: l.spell(e), Type: e.Type.SQL()})
	}
	return slots
}

func (l lineage) spell(e *expr.Expr) string {
	switch e.Op {
	case expr.OpColumn:
		return l[e.Column]
	case expr.OpLiteral:
		if text, ok := e.Value.(string); ok {
			return fmt.Sprintf("%q", text)
		}
		return fmt.Sprint(e.Value)
	case expr.OpLambda:
		for i, param := range e.Params {
			l[param.ID] = fmt.Sprintf("$%d", i)
		}
		return l.spellCall("lambda", e.Args)
	}
	if e.Name == "getfield" && e.Args[0].Type.Kind == types.KindStruct { // by name, as the struct may gain fields
		return l.spell(e.Args[0]) + "." + e.Args[0].Type.Fields[e.Args[1].Value.(int32)].Name
	}
	if e.Python != nil {
		return l.spellCall("python "+e.Python.Name, e.Args)
	}
	if e.Name != "cast" {
		return l.spellCall(e.Name, e.Args)
	}
	if from := e.Args[0].Type; from.IsIntegral() && e.Type.IsIntegral() && from.Kind <= e.Type.Kind { // changes no value
		return l.spell(e.Args[0])
	}
	return l.spellCall(e.Type.String(), e.Args)
}

func (l lineage) spellAggregate(call *expr.Aggregate) string {
	text := l.spellCall(call.Name, call.Args)
	if call.IgnoreNulls {
		text += " ignore nulls"
	}
	if call.Filter != nil {
		text += " filter " + l.spell(call.Filter)
	}
	return text
}

func (l lineage) spellCall(name string, args []*expr.Expr) string {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = l.spell(arg)
	}
	inner := strings.Join(texts, ", ")
	if len(inner) > maxSpelling {
		inner = "#" + digest(inner)
	}
	return name + "(" + inner + ")"
}
