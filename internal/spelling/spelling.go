// Package spelling finds the name that a user probably meant.
//
// Invariant: letter case never counts, and equal arguments give equal answers.
package spelling

import (
	"cmp"
	"slices"
	"strings"
)

// maxCompared bounds the letters compared, as the work grows with the square of them.
const maxCompared = 128

// Nearest returns at most n of the candidates, those most like name first.
func Nearest(name string, candidates []string, n int) []string {
	distances := make(map[string]int, len(candidates))
	for _, candidate := range candidates {
		distances[candidate] = distance(letters(name), letters(candidate))
	}
	sorted := slices.SortedFunc(slices.Values(candidates), func(a, b string) int {
		return cmp.Or(cmp.Compare(distances[a], distances[b]), cmp.Compare(a, b))
	})
	sorted = slices.Compact(sorted)
	return sorted[:min(n, len(sorted))]
}

// Close reports whether name is candidate but for a slip or two of the hand, or is its first half or more.
func Close(name, candidate string) bool {
	const slips = 2
	a, b := letters(name), letters(candidate)
	return distance(a, b) <= slips || 2*len(a) >= len(b) && strings.HasPrefix(string(b), string(a))
}

func letters(name string) []rune {
	all := []rune(strings.ToLower(name))
	return all[:min(len(all), maxCompared)]
}

// distance counts the insertions, deletions and replacements that turn a into b.
func distance(a, b []rune) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		diagonal := row[0]
		row[0]++
		for j := range b {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
