// Package manualtest keeps the manual true to the code.
package manualtest

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

const generatedMark = "<!-- generated -->\n"

func read(t testing.TB, page string) string {
	t.Helper()
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// Generated checks that what follows the mark <!-- generated --> on a page is want. With GNISTA_UPDATE=1 it makes it so.
func Generated(t testing.TB, page, want string) {
	t.Helper()
	written, have, marked := strings.Cut(read(t, page), generatedMark)
	switch {
	case !marked:
		t.Fatalf("%s has no line %s", page, generatedMark)
	case have == want:
	case os.Getenv("GNISTA_UPDATE") == "":
		t.Errorf("%s is out of date: run this test with GNISTA_UPDATE=1", page)
	default:
		if err := os.WriteFile(page, []byte(written+generatedMark+want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// Blocks returns a page's code in one language, of which it must have some.
func Blocks(t testing.TB, page, language string) (blocks []string) {
	t.Helper()
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(read(t, page), -1) {
		blocks = append(blocks, match[1])
	}
	if len(blocks) == 0 {
		t.Fatalf("%s has no %s", page, language)
	}
	return blocks
}
