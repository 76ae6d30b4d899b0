// Package csv reads and writes separated values as Spark does.
//
// Invariant: the rows are Spark's, even where those are not what the file's author meant, as with
// doubled quotes under the default escape. Each such reading is reported, with the option that mends it.
package csv

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/option"
	"github.com/gnista-io/gnista/internal/sql/types"
)

// Format is CSV.
var Format = &format.Format{
	Name: "csv",
	Doc:  "Separated values. Columns bind by position. For files as RFC 4180 and spreadsheets write them, set `escape '\"'` and `multiLine 'true'`.",
	Options: slices.Concat(option.Set{
		{Name: "sep", Alias: "delimiter", Default: ",", Check: option.NotEmpty, Doc: "What separates fields: one or more characters, with `\\t` for a tab."},
		option.Flag("header", "false", "The first line of each file names the columns."),
		{Name: "quote", Default: `"`, Check: checkCharacter, Doc: "The character around fields that hold the separator. Empty turns quoting off."},
		{Name: "escape", Default: `\`, Check: checkCharacter, Doc: "The character before a quote inside quotes."},
		{Name: "charToEscapeQuoteEscaping", Check: checkCharacter, Doc: "The character before `escape` inside quotes; by default `escape` itself."},
		{Name: "comment", Check: checkCharacter, Doc: "Skip lines that start with this character."},
		option.Flag("multiLine", "false", "Quoted fields may hold line breaks. Such files cannot be split."),
		format.ModeOption, format.CorruptColumnOption,
		option.Flag("inferSchema", "false", "Without a declared schema, infer types; otherwise all columns are strings."),
		option.Flag("preferDate", "true", "Infer DATE, not TIMESTAMP, for a column of dates."),
		format.SamplingOption,
		option.Flag("enforceSchema", "true", "A header that does not match the schema is a warning; if false, an error."),
		option.Flag("ignoreLeadingWhiteSpace", "", "Trim the start of fields. By default a writer does, and a reader does not."),
		option.Flag("ignoreTrailingWhiteSpace", "", "The same for the end of fields."),
		{Name: "nullValue", Doc: "The text of a null. An empty field without quotes is always one."},
		{Name: "emptyValue", Doc: "What an empty field in quotes is read as, and what an empty string is written as, by default `\"\"`."},
		{Name: "nanValue", Default: "NaN", Doc: "The text that is read as NaN."},
		{Name: "positiveInf", Default: "Inf", Doc: "The text that is read as infinity."},
		{Name: "negativeInf", Default: "-Inf", Doc: "The text that is read as minus infinity."},
		{Name: "unescapedQuoteHandling", Default: stopAtDelimiter,
			Check: option.OneOf(stopAtDelimiter, stopAtClosingQuote, backToDelimiter, skipValue, raiseError),
			Doc:   "Where a field with a stray quote ends: `STOP_AT_DELIMITER`, `STOP_AT_CLOSING_QUOTE`, `BACK_TO_DELIMITER`, `SKIP_VALUE` or `RAISE_ERROR`."},
		{Name: "maxColumns", Default: "20480", Check: option.AtLeast(1), Doc: "A record with more fields is malformed."},
		{Name: "maxCharsPerColumn", Default: "-1", Check: option.AtLeast(-1), Doc: "A record with a longer field is malformed; -1 for no limit."},
		option.Overriding("columnPruning", conf.CSVColumnPruning.Info),
		option.Flag("quoteAll", "false", "Write every field in quotes."),
		option.Flag("escapeQuotes", "true", "Write a field that holds a quote in quotes."),
		format.EncodingOption, format.LineSepOption, format.CompressionOption,
	}, format.TimeOptions),
	CheckSchema: func(c format.Config, schema []types.Field) error {
		return format.CheckTypes(c, "csv", schema, func(t *types.Type) bool { return t.Kind != types.KindNull && t.Kind < types.KindInterval })
	},
	Infer: inferSchema,
	Splittable: func(c format.Config, path string) bool {
		return !c.Options.Bool("multiLine") && format.LinesSplit(c, path)
	},
	NewReader: newReader,
	Extension: format.TextExtension(".csv"),
	NewWriter: newWriter,
}

// The ways to treat a stray quote.
const (
	stopAtDelimiter    = "STOP_AT_DELIMITER"
	stopAtClosingQuote = "STOP_AT_CLOSING_QUOTE"
	backToDelimiter    = "BACK_TO_DELIMITER"
	skipValue          = "SKIP_VALUE"
	raiseError         = "RAISE_ERROR"
)

func checkCharacter(text string) error {
	if len(text) > 1 || text != "" && text[0] >= utf8.RuneSelf {
		return errors.New("one ASCII character, or none")
	}
	return nil
}

// none is a character that is turned off. It equals no byte.
const none = -1

// dialect is the punctuation of a file.
type dialect struct {
	separator                            []byte
	quote, escape, escapeEscape, comment int
}

var separatorEscapes = strings.NewReplacer(`\t`, "\t", `\r`, "\r", `\b`, "\b", `\f`, "\f", `\"`, `"`, `\'`, "'", `\u0000`, "\x00", `\\`, `\`)

func dialectOf(o option.Values) dialect {
	character := func(name string) int {
		if text := o.String(name); text != "" && text[0] != 0 {
			return int(text[0])
		}
		return none
	}
	d := dialect{[]byte(separatorEscapes.Replace(o.String("sep"))), character("quote"), character("escape"), character("charToEscapeQuoteEscaping"), character("comment")}
	if !o.Has("charToEscapeQuoteEscaping") && d.escape != d.quote {
		d.escapeEscape = d.escape
	}
	return d
}

func isSpace(c byte) bool { return c <= ' ' }

func trimStart(text []byte) []byte {
	for len(text) > 0 && isSpace(text[0]) {
		text = text[1:]
	}
	return text
}

func trimEnd(text []byte) []byte {
	for len(text) > 0 && isSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}
