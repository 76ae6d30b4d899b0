package parser

import (
	"slices"

	"github.com/gnista-io/gnista/internal/sql/ast"
)

// groupBy reads what follows GROUP BY. Several terms with grouping sets give the product of their sets.
func (p *parser) groupBy(group *ast.Aggregate) {
	if p.at("ALL") && !p.peek(1).is(",", ".", "(") {
		p.take()
		group.All = true
		return
	}
	sets, plain := [][]int{nil}, true
	for more := true; more; more = p.accept(",") {
		if p.accept("(", ")") {
			continue
		}
		term := p.groupingSets(group)
		if plain = plain && term == nil; term == nil {
			term = [][]int{addKeys(group, p.expression())}
		}
		sets = p.product(sets, term)
	}
	var keys [][]int
	for i := range group.GroupBy {
		keys = append(keys, []int{i})
	}
	switch {
	case !plain:
		group.Sets = sets
	case p.accept("WITH", "ROLLUP"):
		group.Sets = p.rollup(keys)
	case p.accept("WITH", "CUBE"):
		group.Sets = p.cube(keys)
	case p.at("GROUPING", "SETS"):
		group.Sets = p.groupingSets(group)
	}
}

func addKeys(group *ast.Aggregate, keys ...ast.Expr) []int {
	set := []int{}
	for _, key := range keys {
		set = append(set, len(group.GroupBy))
		group.GroupBy = append(group.GroupBy, key)
	}
	return set
}

// groupingSets reads ROLLUP, CUBE or GROUPING SETS, and gives nil if none comes next.
func (p *parser) groupingSets(group *ast.Aggregate) [][]int {
	defer p.nest()()
	set := func() []int {
		if p.at("(") && p.afterGroup(0).is(",", ")") && !p.atSubquery(0) {
			return addKeys(group, parenthesizedOrEmpty(p, p.expression)...)
		}
		return addKeys(group, p.expression())
	}
	switch {
	case p.at("ROLLUP", "(") && p.accept("ROLLUP"):
		return p.rollup(parenthesized(p, set))
	case p.at("CUBE", "(") && p.accept("CUBE"):
		return p.cube(parenthesized(p, set))
	case p.accept("GROUPING", "SETS"):
		count := 0
		return slices.Concat(parenthesized(p, func() [][]int {
			sets := p.groupingSets(group)
			if sets == nil {
				sets = [][]int{set()}
			}
			count += len(sets)
			p.checkSetCount(count)
			return sets
		})...)
	}
	return nil
}

func (p *parser) rollup(parts [][]int) [][]int {
	p.checkSetCount(len(parts) + 1)
	var sets [][]int
	for n := len(parts); n >= 0; n-- {
		sets = append(sets, slices.Concat(parts[:n]...))
	}
	return sets
}

func (p *parser) cube(parts [][]int) [][]int {
	sets := [][]int{nil}
	for _, part := range parts {
		sets = p.product(sets, [][]int{part, nil})
	}
	return sets
}

// product joins each set of left with each of right. It may reuse left.
func (p *parser) product(left, right [][]int) [][]int {
	p.checkSetCount(len(left) * len(right))
	if len(left) == 1 && len(right) == 1 {
		return [][]int{append(left[0], right[0]...)}
	}
	var sets [][]int
	for _, l := range left {
		for _, r := range right {
			sets = append(sets, slices.Concat(l, r))
			if len(sets[len(sets)-1]) > maxSetColumns {
				failAt(p.place(), "GROUPING_SIZE_LIMIT_EXCEEDED", "A grouping set has more than %d columns.", maxSetColumns)
			}
		}
	}
	return sets
}

func (p *parser) checkSetCount(n int) {
	if n > maxGroupingSets {
		failAt(p.place(), tooComplex, "GROUP BY makes more than %d grouping sets. List the ones you need in GROUPING SETS.", maxGroupingSets)
	}
}

// Rollup returns the grouping sets of ROLLUP over so many keys, or with cube those of CUBE.
func Rollup(keys int, cube bool) ([][]int, error) {
	return parse(Source{}, nil, func(p *parser) [][]int {
		parts := make([][]int, keys)
		for i := range parts {
			parts[i] = []int{i}
		}
		if cube {
			return p.cube(parts)
		}
		return p.rollup(parts)
	})
}
