package parquet

import (
	"encoding/binary"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/klauspost/compress/s2"
	"github.com/pierrec/lz4/v4"

	"github.com/gnista-io/gnista/internal/format"
)

type codec struct {
	id        compress.Compression
	extension string
}

// codecs writes lz4 in the raw form, as Parquet has withdrawn the other.
var codecs = map[string]codec{
	"snappy": {compress.Codecs.Snappy, ".snappy"}, "gzip": {compress.Codecs.Gzip, ".gz"}, "zstd": {compress.Codecs.Zstd, ".zstd"},
	"lz4": {compress.Codecs.Lz4Raw, ".lz4raw"}, "lz4_raw": {compress.Codecs.Lz4Raw, ".lz4raw"}, "brotli": {compress.Codecs.Brotli, ".br"},
}

// codecOf returns the zero codec for none.
func codecOf(c format.Config) codec { return codecs[strings.ToLower(c.Options.String("compression"))] }

var registerCodecs = sync.OnceFunc(func() {
	snappy, _ := compress.GetCodec(compress.Codecs.Snappy) // both are built in
	raw, _ := compress.GetCodec(compress.Codecs.Lz4Raw)
	compress.RegisterCodec(compress.Codecs.Snappy, fastSnappy{snappy})
	compress.RegisterCodec(compress.Codecs.Lz4, hadoopLZ4{raw})
})

// fastSnappy trades a little size for speed, as Google's does, and takes the empty pages that some writers leave.
type fastSnappy struct{ compress.Codec }

func (fastSnappy) Encode(dst, src []byte) []byte             { return s2.EncodeSnappy(dst, src) }
func (fastSnappy) EncodeLevel(dst, src []byte, _ int) []byte { return s2.EncodeSnappy(dst, src) }

func (c fastSnappy) DecodeWithError(dst, src []byte) ([]byte, error) {
	if len(src) == 0 {
		return dst[:0], nil
	}
	if size, err := s2.DecodedLen(src); err != nil || size > cap(dst) { // the page's header has given the size
		return nil, s2.ErrCorrupt
	}
	return compress.Decode(c.Codec, dst, src)
}

// hadoopLZ4 reads blocks that each follow their two lengths, or else one raw block: writers have used both.
type hadoopLZ4 struct{ compress.Codec }

func (c hadoopLZ4) DecodeWithError(dst, src []byte) ([]byte, error) {
	filled, rest := 0, src
	for len(rest) >= 8 {
		size, stored := int(binary.BigEndian.Uint32(rest)), int(binary.BigEndian.Uint32(rest[4:]))
		if stored > len(rest)-8 || size > len(dst)-filled {
			break
		}
		if n, err := lz4.UncompressBlock(rest[8:8+stored], dst[filled:filled+size]); err != nil || n != size {
			break
		}
		filled, rest = filled+size, rest[8+stored:]
	}
	if len(rest) == 0 {
		return dst[:filled], nil
	}
	return compress.Decode(c.Codec, dst, src)
}
