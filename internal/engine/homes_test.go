package engine

import (
	"context"
	"slices"
	"testing"

	"github.com/gnista-io/gnista/internal/cluster"
	"github.com/gnista-io/gnista/internal/state"
)

func TestStateThatHasMovedIsFreed(t *testing.T) {
	var h homes
	stores := state.NewProvider(0)
	for index := range 2 {
		groups := state.GroupsOf(index, 2)
		store, err := stores.Open(t.Context(), state.Spec{Owner: 1, Groups: groups}, state.Version{}, state.Attempt{})
		if err != nil {
			t.Fatal(err)
		}
		store.Close()
		h.tasks.Store(home{1, "counts", index, groups}, nil)
	}
	h.check(t.Context(), cluster.Executor{IsHome: func(_ context.Context, _ string, index int) (bool, error) { return index == 1, nil }}, stores)
	var held []state.Groups
	stores.Release(func(s state.Spec) bool { held = append(held, s.Groups); return true })
	if !slices.Equal(held, []state.Groups{state.GroupsOf(1, 2)}) {
		t.Errorf("the executor holds %v", held)
	}
}
