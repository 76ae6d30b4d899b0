package console

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

const (
	// pageBytes is how much text is held to find the columns' widths. Later rows can only widen them.
	pageBytes = 1 << 20
	// maxPadding keeps one long cell from padding every row. A longer cell is printed whole, out of line.
	maxPadding = 200
)

// table prints rows in a frame.
type table struct {
	out      *bufio.Writer
	settings expr.Settings

	margin             string // on both sides of a cell
	minWidth, maxWidth int    // the second is 0 for no limit
	alignRight         []bool

	names   []string
	widths  []int
	page    [][]string
	held    int
	started bool
}

func newTable(w io.Writer, schema []types.Field, c conf.Conf) (*table, error) {
	settings, err := function.SettingsFrom(c)
	t := &table{out: bufio.NewWriter(w), settings: settings, margin: " ", widths: make([]int, len(schema))}
	for _, f := range schema {
		t.names, t.alignRight = append(t.names, visible(f.Name)), append(t.alignRight, f.Type.IsNumeric())
	}
	return t, err
}

func (t *table) Write(batch *vector.Batch) error {
	texts, err := textOf(batch, t.settings)
	if err != nil {
		return err
	}
	for row := range batch.Rows {
		cells := make([]string, len(t.names))
		for i, column := range texts.Columns {
			switch text := vector.Values[string](column)[row]; {
			case column.IsNull(row):
				cells[i] = "NULL"
			case batch.Columns[i].Type.Kind == types.KindBinary:
				cells[i] = t.shorten(fmt.Sprintf("[% X]", text))
			default:
				cells[i] = t.shorten(visible(text))
			}
			t.held += len(cells[i]) + 16
		}
		if t.page = append(t.page, cells); t.held >= pageBytes || len(t.page) >= pageBytes/16 {
			t.printPage()
		}
	}
	return t.out.Flush()
}

func (t *table) shorten(cell string) string {
	if t.maxWidth > 0 && len(cell) > t.maxWidth {
		if letters := []rune(cell); len(letters) > t.maxWidth {
			return string(letters[:t.maxWidth-3]) + "..."
		}
	}
	return cell
}

func (t *table) printPage() {
	for _, cells := range append(t.page, t.names) {
		for i, cell := range cells {
			t.widths[i] = max(t.widths[i], t.minWidth, min(widthOf(cell), maxPadding))
		}
	}
	if !t.started {
		t.started = true
		t.printRule()
		t.printRow(t.names)
		t.printRule()
	}
	for _, cells := range t.page {
		t.printRow(cells)
	}
	t.page, t.held = t.page[:0], 0
}

// printRule, like printRow, leaves errors to the next Flush.
func (t *table) printRule() {
	for _, w := range t.widths {
		fmt.Fprint(t.out, "+", strings.Repeat("-", w+2*len(t.margin)))
	}
	fmt.Fprintln(t.out, "+")
}

func (t *table) printRow(cells []string) {
	for i, cell := range cells {
		before, after := "", strings.Repeat(" ", max(0, t.widths[i]-widthOf(cell)))
		if t.alignRight[i] {
			before, after = after, before
		}
		fmt.Fprint(t.out, "|", t.margin, before, cell, after, t.margin)
	}
	fmt.Fprintln(t.out, "|")
}

func (t *table) Close() error {
	t.printPage()
	t.printRule()
	return t.out.Flush()
}

// visible spells out control characters, and replaces bytes that are not UTF-8.
func visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// widthOf counts the columns that text takes on a terminal.
func widthOf(text string) (columns int) {
	for _, r := range text {
		if r <= unicode.MaxASCII {
			columns++
		} else if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			columns += 2
		} else if !unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) {
			columns++
		}
	}
	return columns
}
