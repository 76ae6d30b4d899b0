package main

import (
	"slices"
	"testing"
	"time"

	"github.com/gnista-io/gnista"
	"github.com/gnista-io/gnista/gnistatest"
)

func TestBuysOnTheWayUpAndRemembersItAfterARestart(t *testing.T) {
	h := gnistatest.New(t)
	in := gnistatest.NewInput[quote](h)
	out := gnistatest.Start[struct{ Action string }](h, in.Stream.GroupBy(gnista.Col("symbol")).Apply(t.Context(), crossover), gnista.Append)
	for i, price := range []float64{1, 2, 3, 4, 5, 6, 2, 1} {
		in.Feed(quote{"ASH", price, time.Unix(int64(i), 0)})
		h.Restart()
	}
	if got := out.Take(); !slices.Equal(got, []struct{ Action string }{{"buy"}, {"sell"}}) {
		t.Errorf("got %v", got)
	}
}
