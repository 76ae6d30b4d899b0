package kernel

import (
	"strconv"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/types"
)

type signature struct {
	params   []param
	required int
	variadic bool
	result   string
}

type param struct {
	pattern             string
	constant, seesNulls bool
	initial             *expr.Expr
}

var namedTypes = map[string]*types.Type{
	"boolean": types.Boolean, "byte": types.Byte, "short": types.Short, "int": types.Int, "long": types.Long,
	"float": types.Float, "double": types.Double, "string": types.String, "binary": types.Binary, "date": types.Date,
	"timestamp": types.Timestamp, "ntz": types.TimestampNTZ, "interval": types.Interval, "variant": types.Variant,
	"void": types.Null,
}

// classes gives the members of each class, and the one to which other types are cast.
var classes = map[string]struct {
	first, last types.Kind
	usual       *types.Type
}{
	"integral": {types.KindByte, types.KindLong, types.Int},
	"numeric":  {types.KindByte, types.KindDecimal, types.Double},
	"decimal":  {types.KindDecimal, types.KindDecimal, types.Decimal(38, 18)},
	"time":     {types.KindTimestamp, types.KindTimestampNTZ, types.Timestamp},
	"ym":       {types.KindYearMonth, types.KindYearMonth, types.YearMonth},
	"dt":       {types.KindDayTime, types.KindDayTime, types.DayTime},
	"struct":   {types.KindStruct, types.KindStruct, types.Struct()},
	"any":      {types.KindNull, types.KindStruct, nil},
	"lambda":   {types.KindNull, types.KindStruct, nil},
}

func parseSignature(text string) (s signature) {
	text, s.result, _ = strings.Cut(text, "-> ")
	for field := range strings.SplitSeq(strings.TrimSpace(text), ", ") {
		if field == "" {
			break
		}
		field, initial, hasInitial := strings.Cut(field, "=")
		p := param{pattern: strings.TrimRight(field, "!~?."), constant: strings.Contains(field, "!"), seesNulls: strings.Contains(field, "~")}
		s.variadic = strings.HasSuffix(field, "...")
		if hasInitial {
			p.initial = parseDefault(initial)
		} else if !s.variadic && !strings.HasSuffix(field, "?") {
			s.required++
		}
		s.params = append(s.params, p)
	}
	return s
}

func parseDefault(text string) *expr.Expr {
	if n, err := strconv.Atoi(text); err == nil {
		return Int(n)
	}
	switch text {
	case "true", "false":
		return expr.Literal(types.Boolean, text == "true")
	case "null":
		return expr.Literal(types.Null, nil)
	}
	return String(strings.Trim(text, "'"))
}

func (s *signature) param(i int) *param { return &s.params[min(i, len(s.params)-1)] }

func (s *signature) takes(n int) bool { return n >= s.required && (s.variadic || n <= len(s.params)) }

// matcher fits types to the patterns of one signature.
type matcher struct {
	ansi bool
	uses map[string][]*types.Type
	vars map[string]*types.Type
}

// inner returns the patterns inside array<X> or map<X,Y>.
func inner(pattern string) (types.Kind, []string) {
	if rest, ok := strings.CutPrefix(pattern, "array<"); ok {
		return types.KindArray, []string{rest[:len(rest)-1]}
	}
	if rest, ok := strings.CutPrefix(pattern, "map<"); ok {
		return types.KindMap, strings.SplitN(rest[:len(rest)-1], ",", 2)
	}
	return types.KindNull, nil
}

// fit returns the type to which t must be cast for a pattern, or nil. Until the variables are
// solved, it notes their uses.
func (m *matcher) fit(pattern string, t *types.Type) *types.Type {
	if len(pattern) == 1 {
		if solved := m.vars[pattern]; solved != nil {
			return solved
		}
		m.uses[pattern] = append(m.uses[pattern], t)
		return t
	}
	if kind, patterns := inner(pattern); patterns != nil {
		children := []*types.Type{types.Null, types.Null}[:len(patterns)]
		if t.Kind == kind {
			children = t.Children()
		} else if t.Kind != types.KindNull {
			return nil
		}
		for i := range children {
			if children[i] = m.fit(patterns[i], children[i]); children[i] == nil {
				return nil
			}
		}
		return WithChildren(&types.Type{Kind: kind}, children)
	}
	to := namedTypes[pattern]
	if class, ok := classes[pattern]; ok {
		switch to = class.usual; {
		case t.Kind >= class.first && t.Kind <= class.last:
			return t
		case pattern == "decimal" && t.IsNumeric():
			return DecimalFor(t)
		case pattern == "integral" && t.IsNumeric():
			return nil
		}
	}
	if !castsImplicitly(t, to, m.ansi) {
		return nil
	}
	return to
}

// match returns the type that each argument must have, and how many need a cast. If one does
// not fit, it returns the types before that one, and if a variable has no solution, none.
func (m *matcher) match(s *signature, args []*expr.Expr) (targets []*types.Type, casts int, ok bool) {
	m.uses, m.vars = map[string][]*types.Type{}, map[string]*types.Type{}
	for i, arg := range args {
		p := s.param(i).pattern
		to := m.fit(p, arg.Type)
		if to == nil || (p == "lambda") != (arg.Op == expr.OpLambda) {
			return append([]*types.Type{}, targets...), 0, false
		}
		targets = append(targets, to)
	}
	for name, uses := range m.uses {
		if m.vars[name], ok = commonType(uses, m.ansi, name == "T"); !ok {
			return nil, 0, false
		}
	}
	for i, arg := range args {
		if len(m.vars) > 0 {
			targets[i] = m.fit(s.param(i).pattern, arg.Type)
		}
		if arg.Type.Kind != types.KindNull && !arg.Type.Equal(targets[i]) {
			casts++
		}
	}
	return targets, casts, true
}

func (m *matcher) resultType(pattern string, args []*expr.Expr) *types.Type {
	if pattern[0] == '$' {
		return args[pattern[1]-'0'].Type
	}
	if len(pattern) == 1 {
		if t := m.vars[pattern]; t != nil {
			return t
		}
		return types.Null
	}
	if kind, patterns := inner(pattern); patterns != nil {
		children := make([]*types.Type, len(patterns))
		for i, p := range patterns {
			children[i] = m.resultType(p, args)
		}
		return WithChildren(&types.Type{Kind: kind}, children)
	}
	if t := namedTypes[pattern]; t != nil {
		return t
	}
	return classes[pattern].usual
}
