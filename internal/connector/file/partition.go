package file

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/conf"
	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/sql/datetime"
	"github.com/gnista-io/gnista/internal/sql/decimal"
	"github.com/gnista-io/gnista/internal/sql/floattext"
	"github.com/gnista-io/gnista/internal/sql/plan"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// nullPartition is Hive's name for the folder of nulls and empty strings.
const nullPartition = "__HIVE_DEFAULT_PARTITION__"

// folder is one column=value in a file's path.
type folder struct{ column, value string }

// AppendFolder appends the name of a partition's folder. An empty value stands for null too.
func AppendFolder(dst []byte, column string, value []byte) []byte {
	if len(value) == 0 {
		value = vector.Bytes(nullPartition)
	}
	return appendEscaped(append(appendEscaped(dst, vector.Bytes(column)), '='), value)
}

// foldersOf returns the partitions that a file lies in: those below the table's path or basePath.
func (t *table) foldersOf(e entry) []folder {
	base := t.path
	if t.options.Has("basePath") {
		base = t.options.String("basePath")
	}
	if t.options.Bool("recursiveFileLookup") || !strings.Contains(string(e.Path), "=") {
		return nil
	}
	names := strings.Split(string(e.Path), "/")
	var folders []folder
	for _, name := range names[min(strings.Count(strings.TrimSuffix(base, "/"), "/")+1, len(names)-1) : len(names)-1] {
		if column, value, ok := strings.Cut(name, "="); ok && column != "" {
			folders = append(folders, folder{unescapeName(column), unescapeName(value)})
		}
	}
	return folders
}

func folderFor(folders []folder, column string) *folder {
	if i := slices.IndexFunc(folders, func(f folder) bool { return strings.EqualFold(f.column, column) }); i >= 0 {
		return &folders[i]
	}
	return nil
}

// plainConfig has none of the options, such as dateFormat, that apply to the inside of files.
func (t *table) plainConfig() format.Config { return format.Config{Zone: t.config.Zone} }

// partitionValue returns a vector of one row.
func (t *table) partitionValue(e entry, in *folder, column types.Field) (*vector.Vector, error) {
	if in == nil || in.value == nullPartition {
		return vector.Repeat(column.Type, nil, 1), nil
	}
	parse, _ := t.plainConfig().Parser(column.Type)
	value := vector.NewBuilder(column.Type, 1)
	if !parse([]byte(in.value), value) {
		return nil, sqlerr.New("INVALID_PARTITION_VALUE", "The folder of %s says that %s. Rename the folder, or declare the column as STRING.",
			e.Path, format.Misfit(column.Name, column.Type, []byte(in.value)))
	}
	return value.Finish(), nil
}

// isRuledOut reports whether the file's partitions show that it has no wanted row.
func (t *table) isRuledOut(e entry, hints []plan.Hint) bool {
	if len(hints) == 0 {
		return false
	}
	folders := t.foldersOf(e)
	return slices.ContainsFunc(hints, func(hint plan.Hint) bool {
		in, column := folderFor(folders, hint.Column), format.Index(t.Schema, hint.Column)
		if in == nil || column < 0 {
			return false
		}
		value, err := t.partitionValue(e, in, t.Schema[column])
		return err == nil && (value.IsNull(0) || !format.Hint(hint).Allows(value.Type, value.Get(0), value.Get(0)))
	})
}

// discoverPartitions returns the columns that the files' folders name, with the types that their values suggest.
func (t *table) discoverPartitions(found []entry) ([]types.Field, error) {
	var columns []types.Field
	var first entry
	infer := conf.PartitionTypeInference.Get(t.env.Conf)
	for _, e := range found {
		folders := t.foldersOf(e)
		if len(folders) == 0 {
			continue
		}
		if columns == nil {
			first = e
			for _, f := range folders {
				columns = append(columns, types.Field{Name: f.column, Type: types.Null})
			}
		}
		if !slices.EqualFunc(columns, folders, func(c types.Field, f folder) bool { return strings.EqualFold(c.Name, f.column) }) {
			return nil, sqlerr.New("CONFLICTING_PARTITION_COLUMN_NAMES",
				"The files %s and %s are partitioned by different columns. Move one, or read them as two tables.", first.Path, e.Path)
		}
		for i, f := range folders {
			if infer && f.value != nullPartition {
				columns[i].Type = widenPartition(columns[i].Type, partitionType(f.value))
			}
		}
	}
	for i := range columns {
		if columns[i].Type.Kind == types.KindNull {
			columns[i].Type = types.String
		}
	}
	return columns, nil
}

func partitionType(text string) *types.Type {
	if value, ok := format.ParseInt([]byte(text)); ok && int64(int32(value)) == value {
		return types.Int
	} else if ok {
		return types.Long
	}
	if _, precision, scale, err := decimal.ParseExact(text); err == nil && scale == 0 {
		return types.Decimal(precision, 0)
	}
	if _, ok := floattext.Parse(text, 64); ok && strings.ContainsAny(text, "0123456789") {
		return types.Double
	}
	const date, timestamp = "2000-01-01", "2000-01-01 00:00:00"
	if _, ok := datetime.ParseTimestampNTZ(text); ok && len(text) == len(date) && text[4] == '-' && text[7] == '-' {
		return types.Date
	} else if ok && len(text) >= len(timestamp) && text[len(date)] == ' ' && !datetime.HasZone(text) {
		return types.Timestamp
	}
	return types.String
}

// widenPartition takes STRING where a DOUBLE would lose digits.
func widenPartition(a, b *types.Type) *types.Type {
	wide := format.Widen(a, b)
	if exact := func(t *types.Type) bool { return t.Kind == types.KindLong || t.Kind == types.KindDecimal }; wide.Kind == types.KindDouble && (exact(a) || exact(b)) {
		return types.String
	}
	return wide
}

// rowsByFolder groups rows by the path that their partition columns give.
func (o *output) rowsByFolder(keys *vector.Batch) map[string][]int32 {
	texts := make([]format.AppendRow, len(keys.Columns))
	for i, column := range keys.Columns {
		texts[i] = o.partitionText(column)
	}
	groups := map[string]*[]int32{}
	var name, text []byte
	for row := range keys.Rows {
		name = name[:0]
		for i, column := range keys.Columns {
			if text = text[:0]; !column.IsNull(row) {
				text = texts[i](text, row)
			}
			name = AppendFolder(append(name, '/'), o.partition[i].Name, text)
		}
		rows := groups[string(name[1:])]
		if rows == nil {
			rows = new([]int32)
			groups[string(name[1:])] = rows
		}
		*rows = append(*rows, int32(row))
	}
	byFolder := make(map[string][]int32, len(groups))
	for name, rows := range groups {
		byFolder[name] = *rows
	}
	return byFolder
}

func (o *output) partitionText(column *vector.Vector) format.AppendRow {
	if !column.Type.IsTimestamp() {
		plain, _ := o.plainConfig().Printer(column.Type)
		return plain(column)
	}
	zone, values := o.config.Zone, vector.Values[int64](column)
	if column.Type.Kind == types.KindTimestampNTZ {
		zone = datetime.UTC
	}
	return func(out []byte, row int) []byte { return datetime.AppendTimestamp(out, zone.ToLocal(values[row])) }
}

// appendEscaped escapes what Hive does, which keeps a value from ever leaving its folder's name.
func appendEscaped(out, text []byte) []byte {
	for _, c := range text {
		if c < ' ' || strings.IndexByte("\"#%'*/:=?\\\x7f{[]^", c) >= 0 {
			out = fmt.Appendf(out, "%%%02X", c)
		} else {
			out = append(out, c)
		}
	}
	return out
}

func unescapeName(name string) string {
	var out []byte
	for i := 0; i < len(name); i++ {
		c := name[i]
		if c == '%' && i+2 < len(name) {
			if decoded, err := hex.DecodeString(name[i+1 : i+3]); err == nil {
				c, i = decoded[0], i+2
			}
		}
		out = append(out, c)
	}
	return string(out)
}
