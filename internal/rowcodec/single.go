package rowcodec

import (
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// Single values that are not in a vector, for the parts of a key that an operator adds itself.

// TimeBytes is the length of a timestamp that is not null.
const TimeBytes = 9

// AppendTime appends a timestamp.
func AppendTime(dst []byte, micros int64) []byte { return append64(append(dst, markValue), micros) }

// Time reads what AppendTime wrote.
func Time(data []byte) int64 { return read64(data[1:]) }

// AppendText appends a string or binary value.
func AppendText(dst []byte, text string) []byte { return appendText(append(dst, markValue), text) }

// Text reads what AppendText wrote, and returns the bytes after it.
func Text(data []byte) (text string, rest []byte, err error) {
	b := vector.NewBuilder(types.Binary, 1)
	if rest, err = Decode(b, data); err != nil {
		return "", nil, err
	}
	return vector.Values[string](b.Finish())[0], rest, nil
}
