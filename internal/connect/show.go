package connect

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
	"unicode/utf16"

	"golang.org/x/text/width"

	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/sql/ast"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/function"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// The first and the last rows of a DataFrame. The text is Spark's to the letter, as programs compare it.

const (
	minColumnWidth = 3
	// maxShownBytes keeps the text within one message. A long cell pads every row.
	maxShownBytes = 100 << 20
)

var escapes = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`, "\f", `\f`, "\b", `\b`, "\v", `\v`, "\a", `\a`)

// head returns the names and the first rows as text, and what to say if there are more.
func (t *translator) head(input *pb.Relation, count, truncate int32) (lines [][]string, more string) {
	count = min(max(count, 0), math.MaxInt32-1)
	rows := t.gather(&ast.Limit{Input: t.relation(input), Count: integer(count + 1)})
	lines = [][]string{mapSlice(rows.Schema, func(f types.Field) string { return escapes.Replace(f.Name) })}
	for _, b := range rows.Batches {
		columns := mapSlice(b.Columns, t.pretty)
		for i := range b.Rows {
			lines = append(lines, mapSlice(columns, func(cells []string) string { return truncated(escapes.Replace(cells[i]), int(truncate)) }))
		}
	}
	if len(lines)-1 > int(count) {
		return lines[:count+1], fmt.Sprintf("only showing top %d %s", count, choose(count == 1, "row", "rows"))
	}
	return lines, ""
}

// pretty differs from a cast to STRING in its nulls and bytes.
func (t *translator) pretty(v *vector.Vector) []string {
	cells := make([]string, v.Len())
	var parts [][]string
	var plain []string
	if v.Type.Kind == types.KindStruct {
		for i := range v.Children {
			parts = append(parts, t.pretty(v.Field(i)))
		}
	} else if v.Type.IsNested() {
		parts = mapSlice(v.Children, t.pretty)
	} else {
		texts, err := function.Text(v, expr.Settings{ANSI: true, TimeZone: t.settings().TimeZone})
		t.check(err)
		plain = vector.Values[string](texts)
	}
	for i := range cells {
		switch kind := v.Type.Kind; {
		case v.IsNull(i):
			cells[i] = "NULL"
		case kind == types.KindBinary:
			cells[i] = fmt.Sprintf("[% X]", vector.Values[string](v)[i])
		case kind == types.KindStruct:
			cells[i] = "{" + strings.Join(mapSlice(parts, func(field []string) string { return field[i] }), ", ") + "}"
		case kind == types.KindArray:
			from, to := v.Span(i)
			cells[i] = "[" + strings.Join(parts[0][from:to], ", ") + "]"
		case kind == types.KindMap:
			var entries []string
			for at, to := v.Span(i); at < to; at++ {
				entries = append(entries, parts[0][at]+" -> "+parts[1][at])
			}
			cells[i] = "{" + strings.Join(entries, ", ") + "}"
		default:
			cells[i] = strings.ToValidUTF8(plain[i], "\uFFFD")
		}
	}
	return cells
}

// truncated counts in UTF-16, as Java does.
func truncated(cell string, limit int) string {
	if limit <= 0 || len(cell) <= limit {
		return cell
	}
	switch units := utf16.Encode([]rune(cell)); {
	case len(units) <= limit:
		return cell
	case limit < 4:
		return string(utf16.Decode(units[:limit]))
	default:
		return string(utf16.Decode(units[:limit-3])) + "..."
	}
}

func shownWidth(cell string) (columns int) {
	for _, r := range cell {
		kind := width.LookupRune(r).Kind()
		isEmojiOrSymbol := r >= 0x2000 && r < 0x2E80 // which Spark counts as narrow
		columns += choose(r > 0xFFFF || !isEmojiOrSymbol && (kind == width.EastAsianWide || kind == width.EastAsianFullwidth), 2, 1)
	}
	return columns
}

func padding(cell string, to int) string { return strings.Repeat(" ", to-shownWidth(cell)) }

func widest(cells []string) int {
	return slices.Max(append(mapSlice(cells, shownWidth), minColumnWidth))
}

// page is text that refuses to grow past maxShownBytes.
type page struct {
	strings.Builder
	*translator
}

func (p *page) add(parts ...string) {
	for _, part := range parts {
		p.WriteString(part)
	}
	if p.Len() > maxShownBytes {
		p.fail("RESULT_TOO_LARGE", "The table would take more than %d bytes. Show fewer rows, or truncate them.", maxShownBytes)
	}
}

func (t *translator) show(s *pb.ShowString) ast.Relation {
	lines, more := t.head(s.Input, s.NumRows, s.Truncate)
	p := &page{translator: t}
	switch {
	case !s.Vertical:
		p.grid(lines, s.Truncate > 0)
	case len(lines) == 1:
		more = "(0 rows)"
	default:
		p.records(lines[0], lines[1:])
	}
	return cell("show_string", types.String, p.String()+more)
}

func (p *page) grid(lines [][]string, alignRight bool) {
	widths := make([]int, len(lines[0]))
	for i := range widths {
		widths[i] = widest(mapSlice(lines, func(cells []string) string { return cells[i] }))
	}
	rule := "+" + strings.Join(mapSlice(widths, func(w int) string { return strings.Repeat("-", w) }), "+") + "+\n"
	p.add(rule)
	for n, cells := range lines {
		for i, cell := range cells {
			pad := padding(cell, widths[i])
			cells[i] = choose(alignRight, pad+cell, cell+pad)
		}
		p.add("|", strings.Join(cells, "|"), "|\n", choose(n == 0, rule, ""))
	}
	p.add(rule)
}

func (p *page) records(names []string, rows [][]string) {
	left, right := widest(names), widest(slices.Concat(rows...))
	for n, cells := range rows {
		title := fmt.Sprint("-RECORD ", n)
		p.add(title, strings.Repeat("-", max(0, left+right+5-len(title))), "\n")
		for i, cell := range cells {
			p.add(" ", names[i], padding(names[i], left), " | ", cell, padding(cell, right), " \n")
		}
	}
}

func (t *translator) html(s *pb.HtmlString) ast.Relation {
	lines, more := t.head(s.Input, s.NumRows, s.Truncate)
	p := &page{translator: t}
	p.add("<table border='1'>\n")
	for n, cells := range lines {
		tag := choose(n == 0, "th", "td")
		p.add("<tr><", tag, ">", strings.Join(mapSlice(cells, html.EscapeString), "</"+tag+"><"+tag+">"), "</", tag, "></tr>\n")
	}
	p.add("</table>\n", more, choose(more == "", "", "\n"))
	return cell("html_string", types.String, p.String())
}

// tail keeps only the batches that may hold the last rows.
func (t *translator) tail(last *pb.Limit) ast.Relation {
	if last.Limit < 0 {
		t.fail("INVALID_LIMIT_LIKE_EXPRESSION.IS_NEGATIVE", "tail needs a count that is not negative, not %d.", last.Limit)
	}
	query := t.planOf(last.Input)
	t.mustBeBatch(query)
	var rows [][]any
	t.check(t.client.server.engine.Deliver(t.ctx, query, t.client.session.Conf(), func(b *vector.Batch) error {
		for i := max(0, b.Rows-int(last.Limit)); i < b.Rows; i++ {
			rows = append(rows, b.Row(i))
		}
		rows = rows[max(0, len(rows)-int(last.Limit)):]
		return nil
	}))
	return table(expr.Fields(query.Output()), rows...)
}
