package format

import (
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"

	"github.com/gnista-io/gnista/internal/option"
)

// codec compresses whole text files. A file's name tells which one it has.
type codec struct {
	name       string
	extensions []string
	magic      string
	open       func(r io.Reader) (io.ReadCloser, error)
	create     func(w io.Writer) (io.WriteCloser, error)
}

var codecs = []codec{
	{"gzip", []string{".gz"}, "\x1f\x8b\x08",
		func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) },
		func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil }},
	{"zstd", []string{".zst", ".zstd"}, "\x28\xb5\x2f\xfd", openZstd,
		func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1)) }},
	{"deflate", []string{".deflate"}, "", zlib.NewReader,
		func(w io.Writer) (io.WriteCloser, error) { return zlib.NewWriter(w), nil }},
	{"bzip2", []string{".bz2"}, "BZh91AY",
		func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil }, nil},
	{"Hadoop's snappy or lz4", []string{".snappy", ".lz4"}, "", nil, nil},
}

// The options that formats made of lines share.
var (
	CompressionOption = option.Option{Name: "compression", Alias: "codec", Default: "none",
		Check: option.OneOf("none", "uncompressed", "gzip", "zstd", "deflate"),
		Doc:   "How written files are compressed: `none`, `gzip`, `zstd` or `deflate`. A reader goes by the name: `.gz`, `.zst`, `.deflate` or `.bz2`."}
	EncodingOption = option.Option{Name: "encoding", Alias: "charset", Default: "UTF-8",
		Check: func(name string) error { _, err := charset(name); return err },
		Doc:   "The character set, such as `ISO-8859-1`, `windows-1252` or `UTF-16`."}
	LineSepOption = option.Option{Name: "lineSep", Check: option.NotEmpty,
		Doc: "What ends a line. Without it, a reader takes LF, CR LF and CR, and a writer uses LF."}
)

func openZstd(r io.Reader) (io.ReadCloser, error) {
	decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

func codecOfFile(name string) *codec {
	for i, c := range codecs {
		for _, extension := range c.extensions {
			if strings.EqualFold(path.Ext(name), extension) {
				return &codecs[i]
			}
		}
	}
	return nil
}

func codecToWrite(c Config) *codec {
	for i := range codecs {
		if strings.EqualFold(codecs[i].name, c.Options.String("compression")) {
			return &codecs[i]
		}
	}
	return nil
}

// charset returns nil for UTF-8.
func charset(name string) (encoding.Encoding, error) {
	switch name = strings.ToLower(name); name {
	case "", "utf-8", "utf8":
		return nil, nil
	case "utf-32":
		return utf32.UTF32(utf32.BigEndian, utf32.UseBOM), nil
	case "utf-32be":
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), nil
	case "utf-32le":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), nil
	}
	found, err := ianaindex.IANA.Encoding(strings.Replace(name, "cp125", "windows-125", 1))
	if err != nil || found == nil {
		return nil, errors.New("a character set such as UTF-8, UTF-16, ISO-8859-1 or windows-1252")
	}
	return found, nil
}

// LinesSplit reports whether the lines of a file can be found from the middle of it.
func LinesSplit(c Config, path string) bool {
	other, _ := charset(c.Options.String("encoding"))
	separator := c.Options.String("lineSep")
	for i := 1; i < len(separator); i++ {
		if strings.HasPrefix(separator, separator[i:]) { // where such a separator starts depends on all before it
			return false
		}
	}
	return other == nil && codecOfFile(path) == nil
}

// openText returns the input's file as UTF-8, from a byte on.
func openText(c Config, in Input, from int64) (io.ReadCloser, error) {
	source := io.NopCloser(io.NewSectionReader(in.File, from, in.Size-from))
	if codec := codecOfFile(in.Path); codec != nil && in.Size > 0 {
		if codec.open == nil {
			return nil, fmt.Errorf("%s compression is not supported; use gzip or zstd", codec.name)
		}
		var err error
		if source, err = codec.open(source); err != nil {
			return nil, fmt.Errorf("its name says %s, but: %w", codec.name, err)
		}
	}
	if other, _ := charset(c.Options.String("encoding")); other != nil {
		return struct {
			io.Reader
			io.Closer
		}{other.NewDecoder().Reader(source), source}, nil
	}
	return source, nil
}

// misreadStart says why a file that starts so is not the text that it is read as, or returns "".
func misreadStart(start []byte) string {
	for _, c := range codecs {
		if c.magic != "" && bytes.HasPrefix(start, []byte(c.magic)) {
			return fmt.Sprintf("it is compressed with %s, but is read as plain text; end its name with %s", c.name, c.extensions[0])
		}
	}
	switch head := string(start[:min(len(start), 4)]); {
	case head == "PAR1" && bytes.IndexByte(start, 0) >= 0:
		return "it is a Parquet file, but is read as text; use the format parquet"
	case head == "PK\x03\x04":
		return "it is a zip archive or a spreadsheet, but is read as text; unpack or export it"
	case strings.HasPrefix(head, "\xff\xfe"), strings.HasPrefix(head, "\xfe\xff"):
		return "it is UTF-16, but is read as UTF-8; set the option encoding to 'UTF-16'"
	case len(head) == 4 && head[1] == 0 && head[3] == 0:
		return "it seems to be UTF-16, but is read as UTF-8; set the option encoding to 'UTF-16LE'"
	case len(head) == 4 && head[0] == 0 && head[2] == 0:
		return "it seems to be UTF-16, but is read as UTF-8; set the option encoding to 'UTF-16BE'"
	}
	return ""
}

// TextExtension adds the compression's extension to a format's.
func TextExtension(extension string) func(Config) string {
	return func(c Config) string {
		if codec := codecToWrite(c); codec != nil {
			return extension + codec.extensions[0]
		}
		return extension
	}
}

// createText returns where to write UTF-8 so that w gets it encoded and compressed, and what to close, in order.
func createText(c Config, w io.Writer) (io.Writer, []io.Closer, error) {
	var closers []io.Closer
	if codec := codecToWrite(c); codec != nil {
		compressor, err := codec.create(w)
		if err != nil {
			return nil, nil, err
		}
		w, closers = compressor, []io.Closer{compressor}
	}
	if other, _ := charset(c.Options.String("encoding")); other != nil {
		encoder := transform.NewWriter(w, other.NewEncoder())
		w, closers = encoder, append([]io.Closer{encoder}, closers...)
	}
	return w, closers, nil
}
