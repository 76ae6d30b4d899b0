package avro

import (
	"bytes"
	"compress/bzip2"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/twmb/avro/ocf"
	"github.com/ulikunitz/xz"
)

// streamCodec is a compression that the library lacks.
type streamCodec struct {
	name   string
	reader func(io.Reader) (io.Reader, error)
	writer func(io.Writer) (io.WriteCloser, error)
}

var (
	bzip2Codec = streamCodec{"bzip2",
		func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil },
		func(io.Writer) (io.WriteCloser, error) { return nil, errors.ErrUnsupported }}
	xzCodec = streamCodec{"xz",
		func(r io.Reader) (io.Reader, error) { return xz.NewReader(r) },
		func(w io.Writer) (io.WriteCloser, error) { return xz.NewWriter(w) }}
)

// codecNamed returns nil for no compression.
func codecNamed(name string) ocf.Codec {
	switch strings.ToLower(name) {
	case "snappy":
		return ocf.SnappyCodec()
	case "deflate":
		return ocf.DeflateCodec(flate.DefaultCompression)
	case "zstandard":
		return ocf.MustZstdCodec(nil, nil)
	case "xz":
		return xzCodec
	}
	return nil
}

func (c streamCodec) Name() string { return c.name }
func (c streamCodec) Close() error { return nil }

func (c streamCodec) Compress(block []byte) ([]byte, error) {
	var out bytes.Buffer
	w, err := c.writer(&out)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(block)
	err = errors.Join(err, w.Close())
	return out.Bytes(), err
}

func (c streamCodec) Decompress(block []byte) ([]byte, error) {
	return c.DecompressBounded(block, math.MaxInt32)
}

func (c streamCodec) DecompressBounded(block []byte, limit int64) ([]byte, error) {
	r, err := c.reader(bytes.NewReader(block))
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("a block is over the limit of %d bytes", limit)
	}
	return data, err
}
