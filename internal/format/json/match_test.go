package json

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gnista-io/gnista/internal/sql/types"
)

// FuzzMatch holds the vector instructions to the portable code.
func FuzzMatch(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		const sample = `{"id":1,"a name that is longer than one window of bytes":"x", "list":[1,"y"]}`
		var text strings.Builder
		for range 6 {
			word := func() string {
				return strings.Repeat("7", random.IntN(70)>>random.IntN(4)) + []string{"", "", "", "", "", "", "", "", "å", "\\", "\t", " ", "\x7f"}[random.IntN(13)]
			}
			text.WriteString(strings.NewReplacer("1", word(), "x", word()).Replace(sample) + "\n")
		}
		f.Add(sample, text.String()[:text.Len()-random.IntN(100)])
	}
	f.Fuzz(func(t *testing.T, sample, text string) {
		d := &decoder{root: &node{typ: types.Struct(), names: newNames(nil)}}
		l := d.survey([]byte(sample), []byte("\n"))
		if l == nil {
			return
		}
		got, want := make([]span, 5*len(l.steps)), make([]span, 5*len(l.steps))
		rows, ascii := match([]byte(text), l.steps, got)
		wantRows, wantASCII := matchPortably([]byte(text), l.steps, want)
		if n := rows * len(l.steps); rows != wantRows || !slices.Equal(got[:n], want[:n]) {
			t.Fatalf("got %d rows, %v; want %d, %v", rows, got, wantRows, want)
		}
		if rows > 0 && (ascii || wantASCII) && strings.ContainsFunc(text[:got[rows*len(l.steps)-1].end], func(r rune) bool { return r > 0x7f && !strings.ContainsRune(sample, r) }) {
			t.Fatal("text is said to be ASCII")
		}
	})
}
