package file

import (
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// metadataColumn is the hidden column that says where a row came from.
var metadataColumn = types.Field{Name: "_metadata", Type: types.Struct(
	types.Field{Name: "file_path", Type: types.String}, types.Field{Name: "file_name", Type: types.String},
	types.Field{Name: "file_size", Type: types.Long}, types.Field{Name: "file_block_start", Type: types.Long},
	types.Field{Name: "file_block_length", Type: types.Long}, types.Field{Name: "file_modification_time", Type: types.Timestamp},
)}

// metadataOf returns a vector of one row. As in Spark, names are spelled as in a URL, and the time is in whole milliseconds.
func metadataOf(p piece) *vector.Vector {
	var url []byte
	if strings.HasPrefix(string(p.Path), "/") {
		url = append(url, "file:"...)
	}
	for _, c := range []byte(p.Path) {
		if c <= ' ' || strings.IndexByte("\"#%<>?[\\]^`{|}\x7f", c) >= 0 {
			url = fmt.Appendf(url, "%%%02X", c)
		} else {
			url = append(url, c)
		}
	}
	modified := time.UnixMicro(p.Modified).Truncate(time.Millisecond).UnixMicro()
	return vector.Repeat(metadataColumn.Type, []any{string(url), path.Base(string(url)), p.Size, p.From, p.To - p.From, modified}, 1)
}
