package keytable

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestAgreesWithAMap(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var table Table
	numbers := map[string]int32{}
	for range 50_000 {
		key := strconv.Itoa(r.IntN(20_000))[1:] // sometimes empty
		want, known := numbers[key]
		if found := table.Find([]byte(key)); known && found != want || !known && found != -1 {
			t.Fatalf("Find(%q) = %d; known %v as %d", key, found, known, want)
		}
		if !known {
			want = int32(len(numbers))
			numbers[key] = want
		}
		if got, added := table.Add([]byte(key)); got != want || added == known || string(table.Keys.At(int(got))) != key {
			t.Fatalf("Add(%q) = %d, %v; want %d", key, got, added, want)
		}
	}
}
