// Package optiontest keeps the manual's tables of options true.
//
// Invariant: what follows a page's marker is what the code gives, or a test fails.
package optiontest

import (
	"os"
	"strings"
	"testing"
)

const marker = "<!-- The rest is generated from the code. -->\n"

// WantGenerated compares the end of a page with text. With GNISTA_UPDATE set, it rewrites it.
func WantGenerated(t testing.TB, path, text string) {
	t.Helper()
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	written, _, _ := strings.Cut(string(page), marker)
	if want := written + marker + text; os.Getenv("GNISTA_UPDATE") != "" {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(page) != want {
		t.Errorf("%s is stale: run this test with GNISTA_UPDATE=1", path)
	}
}
