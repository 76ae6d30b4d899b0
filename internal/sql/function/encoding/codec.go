package encoding

import (
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

var codecFuncs = []*kernel.Func{
	kernel.Define("base64(bytes)", "The bytes in Base64, in lines of 76 characters.", "base64('hi') => aGk=",
		kernel.On("binary -> string", kernel.Row1(toBase64).Safe())),
	kernel.Define("unbase64(text)", "The bytes that Base64 spells. Other characters are ignored.", "unbase64('aGk=') => hi",
		kernel.On("string -> binary", kernel.Row1(func(c *kernel.Call, s string) string { return fromBase64(c, s, false) }))),
	kernel.Define("hex(value)", "A number or bytes in hex.", "hex(255) => FF",
		kernel.On("long -> string", kernel.Map1(func(n int64) string { return strings.ToUpper(strconv.FormatUint(uint64(n), 16)) })),
		kernel.On("binary -> string", toHex), kernel.On("string -> string", toHex)),
	kernel.Define("unhex(text)", "The bytes that hex spells, or null.", "unhex('6869') => hi",
		kernel.On("string -> binary", kernel.Row1(func(c *kernel.Call, s string) string {
			data, ok := fromHex(c, s)
			if !ok {
				c.Null()
			}
			return data
		}).Safe())),
	kernel.Define("to_binary(text[, format])", "The bytes that text spells as hex, base64 or utf-8.", "to_binary('aGk=', 'base64') => hi",
		kernel.On("string, string!='hex' -> binary", kernel.Row2(toBinary)).Then(checkBinaryFormat)),
	kernel.Define("try_to_binary(text[, format])", "to_binary, or null for text that does not fit.", "try_to_binary('x') => NULL",
		kernel.TryOf("to_binary")),
	kernel.Define("encode(text, charset)", "The text as bytes of US-ASCII, ISO-8859-1, UTF-8, UTF-16, UTF-16BE, UTF-16LE or UTF-32.",
		"hex(encode('é', 'UTF-16LE')) => E900", kernel.On("string, string -> binary", kernel.Row2(recode))),
	kernel.Define("decode(bytes, charset | x, key, value, ...[, default])",
		"The text that bytes spell. With more arguments, the value of the first key that equals x.", "decode(2, 1, 'one', 2, 'two') => two",
		kernel.On("binary, string -> string", kernel.Row2(recode)),
		kernel.Rewrite("any, any, any, any...", decodeByKeys)),
}

var toHex = kernel.Map1(func(s string) string { return strings.ToUpper(hex.EncodeToString(vector.Bytes(s))) })

func fromHex(c *kernel.Call, s string) (string, bool) {
	if len(s)%2 == 1 {
		s = "0" + s
	}
	data, err := hex.AppendDecode(c.Buffer(), vector.Bytes(s))
	return c.Keep(data), err == nil
}

func toBase64(c *kernel.Call, s string) string {
	const bytesPerLine = 57
	out, separator := c.Buffer(), ""
	for line := range slices.Chunk(vector.Bytes(s), bytesPerLine) {
		out, separator = base64.StdEncoding.AppendEncode(append(out, separator...), line), "\r\n"
	}
	return c.Keep(out)
}

func fromBase64(c *kernel.Call, s string, strict bool) string {
	digits := strings.Map(func(r rune) rune {
		if r|0x20 >= 'a' && r|0x20 <= 'z' || r >= '/' && r <= '9' || r == '+' || r == '=' || strict && r > ' ' {
			return r
		}
		return -1
	}, s)
	codec := base64.RawStdEncoding
	if strings.HasSuffix(digits, "=") {
		codec = base64.StdEncoding
	}
	data, err := codec.AppendDecode(c.Buffer(), vector.Bytes(digits))
	if err != nil {
		malformed(c, s, "base64")
	}
	return c.Keep(data)
}

func malformed(c *kernel.Call, s, format string) {
	c.Raise("CONVERSION_INVALID_INPUT", "The text %s is not %s. Use try_to_binary for a null.", kernel.Quote(s), format)
}

func checkBinaryFormat(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	if format, ok := a[1].Value.(string); ok && !slices.Contains([]string{"hex", "base64", "utf-8", "utf8"}, strings.ToLower(format)) {
		return b.Mismatch("INVALID_ARG_VALUE", "the format must be 'hex', 'base64' or 'utf-8'")
	}
	return b.Same(a)
}

func toBinary(c *kernel.Call, s, format string) string {
	switch strings.ToLower(format) {
	case "base64":
		return fromBase64(c, s, true)
	case "hex":
		data, ok := fromHex(c, s)
		if !ok {
			malformed(c, s, "hex")
		}
		return data
	}
	return s
}

var charsets = map[string]encoding.Encoding{
	"US-ASCII": encoding.Nop, "UTF-8": encoding.Nop, "ISO-8859-1": charmap.ISO8859_1, "UTF-16": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	"UTF-16BE": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), "UTF-16LE": unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
	"UTF-32": utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM),
}

// recode encodes or decodes, by the type of its result.
func recode(c *kernel.Call, s, name string) string {
	name = strings.ToUpper(name)
	charset := charsets[name]
	if charset == nil {
		c.Abort(sqlerr.New("INVALID_PARAMETER_VALUE.CHARSET", "The charset %s is not one of US-ASCII, ISO-8859-1, UTF-8, UTF-16, UTF-16BE, UTF-16LE and UTF-32.", kernel.Quote(name)))
		return ""
	}
	convert := charset.NewDecoder().String
	if c.Type.Kind == types.KindBinary {
		convert = charset.NewEncoder().String
	}
	out, err := convert(s)
	switch {
	case s == "":
		return ""
	case err != nil, charset == encoding.Nop && !utf8.ValidString(s), name == "US-ASCII" && utf8.RuneCountInString(s) != len(s),
		c.Type.Kind == types.KindString && (strings.HasPrefix(name, "UTF-16") && len(s)%2 != 0 || name == "UTF-32" && len(s)%4 != 0):
		c.Raise("MALFORMED_CHARACTER_CODING", "The value %.100q does not fit the charset %s.", s, name)
	}
	return out
}

func decodeByKeys(b *kernel.Binder, a []*expr.Expr) *expr.Expr {
	return b.Let(a[0], func(x *expr.Expr) *expr.Expr {
		for i := 1; i+1 < len(a); i += 2 {
			a[i] = b.Call("<=>", x, a[i])
		}
		return b.Call("when", a[1:]...)
	})
}
