package conformance

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

func compareRows(got, want []string, ordered bool) error {
	if ordered && !slices.EqualFunc(got, want, sameRow) {
		return fmt.Errorf("got %s, want in this order %s", got, want)
	}
	extra, missing := slices.Clone(got), []string(nil)
	for _, row := range want {
		if at := slices.IndexFunc(extra, func(other string) bool { return sameRow(other, row) }); at >= 0 {
			extra = slices.Delete(extra, at, at+1)
		} else {
			missing = append(missing, row)
		}
	}
	if len(extra)+len(missing) > 0 {
		return fmt.Errorf("missing %s, extra %s", missing, extra)
	}
	return nil
}

// sameRow compares JSON token by token, so the order of fields counts. Fractions may differ in their last digits.
func sameRow(a, b string) bool { return a == b || slices.EqualFunc(tokens(a), tokens(b), sameToken) }

func tokens(row string) (all []json.Token) {
	decoder := json.NewDecoder(strings.NewReader(row))
	decoder.UseNumber()
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		all = append(all, token)
	}
	return all
}

func sameToken(a, b json.Token) bool {
	x, xOK := fraction(a)
	y, yOK := fraction(b)
	return a == b || xOK && yOK && math.Abs(x-y) <= 1e-9*max(math.Abs(x), math.Abs(y))
}

func fraction(token json.Token) (float64, bool) {
	number, _ := token.(json.Number)
	value, err := number.Float64()
	return value, err == nil && strings.ContainsAny(string(number), ".eE")
}

func TestComparisonTellsRowsApart(t *testing.T) {
	for _, pair := range [][2]string{{`{"a":1}`, `{"a":1.0}`}, {`{"a":1.0}`, `{"a":1.00001}`}, {`{"a":1,"b":2}`, `{"b":2,"a":1}`}, {`{"a":"1"}`, `{"a":1}`}} {
		if compareRows(pair[:1], pair[1:], false) == nil {
			t.Errorf("%s passes for %s", pair[0], pair[1])
		}
	}
	if compareRows([]string{"1", "1"}, []string{"1"}, false) == nil || compareRows([]string{"1", "2"}, []string{"2", "1"}, true) == nil {
		t.Error("a repeated or misplaced row passes")
	}
}
