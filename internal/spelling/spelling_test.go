package spelling

import (
	"slices"
	"testing"
)

func TestNearest(t *testing.T) {
	got := Nearest("HEDER", []string{"mode", "header", "sep", "headers", "header"}, 2)
	if want := []string{"header", "headers"}; !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}
