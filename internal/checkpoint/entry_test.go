package checkpoint

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
)

func sample(t testing.TB) []byte {
	data, err := encode(entry{Plan: &Plan{Batch: 3, Time: 1}})
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestNoFlippedBitOrCutGoesUnnoticed(t *testing.T) {
	data := sample(t)
	for bit := range 8 * len(data) {
		flipped := bytes.Clone(data)
		flipped[bit/8] ^= 1 << (bit % 8)
		for _, damaged := range [][]byte{flipped, data[:bit/8]} {
			if err := decode("the file", damaged, &entry{}); !errors.Is(err, ErrDamaged) {
				t.Fatalf("%q decodes: %v", damaged, err)
			}
		}
	}
}

func TestALaterVersionIsNamedAndNotTakenForDamage(t *testing.T) {
	const body = "{}\n"
	err := decode("the file", fmt.Appendf(nil, headerFormat+body, 2, checksum(2, []byte(body))), &entry{})
	if err == nil || errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "format version 2") {
		t.Error(err)
	}
}

func FuzzHistory(f *testing.F) {
	f.Add(`{"plan":{"batch":0}}`, `{"commit":{"batch":0}}`, `{"rewind":{"keep":-1,"replay":[{"batch":0}]}}`)
	f.Add(string(sample(f)), `{"takeover":{}}`, `{"commit":{"batch":5}}`)
	f.Fuzz(func(t *testing.T, a, b, c string) {
		h := &History{}
		for _, body := range []string{a, b, c, a, b} {
			var e entry
			_ = decode("raw", []byte(body), &e)
			if decode("sealed", append(fmt.Appendf(nil, headerFormat, formatVersion, checksum(formatVersion, []byte(body))), body...), &e) == nil {
				h.apply(e)
			}
		}
		for i, batch := range h.Batches {
			if batch.Commit.Batch != h.Batches[0].Plan.Batch+int64(i) {
				t.Fatalf("the batches have a gap: %+v", h.Batches)
			}
		}
	})
}
