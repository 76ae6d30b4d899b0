package text

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gnista-io/gnista/internal/format"
	ft "github.com/gnista-io/gnista/internal/format/formattest"
	"github.com/gnista-io/gnista/internal/vector"
)

func wantLines(t *testing.T, text, separator string, step int) {
	t.Helper()
	c, plain := ft.Config(t, Format), strings.TrimPrefix(text, "\uFEFF")
	if separator == "" {
		plain, separator = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(plain), "\n"
	} else {
		c = ft.Config(t, Format, "lineSep", separator)
	}
	want := strings.Split(plain, separator)
	if want[len(want)-1] == "" {
		want = want[:len(want)-1]
	}
	result, err := ft.Read(t, Format, c, format.Request{Schema: ft.Schema(t, "value STRING")}, "file", []byte(text), step)
	var got []string
	for _, batch := range result.Batches {
		got = append(got, vector.Values[string](batch.Columns[0])...)
	}
	if err != nil || !slices.Equal(got, want) {
		t.Fatalf("%.80q by %q in steps of %d: got %.20q, %v", text, separator, step, got[:min(len(got), 20)], err)
	}
}

func TestAnyCutGivesEachLineOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 400 {
		text := []string{"", "\uFEFF"}[r.IntN(2)]
		for range r.IntN(12) {
			text += []string{"\n", "\r", "a", "b", "ab"}[r.IntN(5)]
		}
		wantLines(t, text, []string{"", "", "ab", "aa", "\n"}[r.IntN(5)], r.IntN(6))
	}
}

func TestLinesAcrossBuffers(t *testing.T) {
	for _, length := range []int{128<<10 - 2, 128<<10 - 1, 128 << 10, 700 << 10} {
		wantLines(t, strings.Repeat("x", length)+"\r\ny\rz", "", 0)
		wantLines(t, "w\n"+strings.Repeat("x", length)+"\r\ny\rz", "", 100<<10)
	}
}

func TestCutOffArchiveIsAnError(t *testing.T) {
	c, schema := ft.Config(t, Format, "compression", "gzip"), ft.Schema(t, "value STRING")
	data := ft.Write(t, Format, c, schema, ft.Random(1, schema, 100))
	if _, err := ft.Read(t, Format, c, format.Request{Schema: schema}, "a.gz", data[:len(data)-9], 0); err == nil || !strings.Contains(err.Error(), "a.gz") {
		t.Fatalf("got %v", err)
	}
}
