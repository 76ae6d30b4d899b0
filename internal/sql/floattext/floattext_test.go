package floattext

import (
	"math"
	"testing"
)

func TestFormat(t *testing.T) {
	for want, f := range map[string]float64{
		"1.0": 1, "-0.0": math.Copysign(0, -1), "0.001": 1e-3, "9.99E-4": 9.99e-4, "9999999.0": 9999999, "1.0E7": 1e7,
		"4.9E-324": math.SmallestNonzeroFloat64, "1.7976931348623157E308": math.MaxFloat64, "-Infinity": math.Inf(-1), "NaN": math.NaN(),
	} {
		if got := Format(f, 64); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{" 1.5d ", "-inf", "1e999", "0x1p3", "1_0", "NaN"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, bitSize := range []int{32, 64} {
			x, _ := Parse(text, bitSize)
			if y, ok := Parse(Format(x, bitSize), bitSize); !ok || x != y && !math.IsNaN(x) {
				t.Errorf("%v came back as %v", x, y)
			}
		}
	})
}
