package vector

import "slices"

// Slice returns rows from to to, without copying.
func (v *Vector) Slice(from, to int) *Vector {
	if from == 0 && to == v.length {
		return v
	}
	out := &Vector{Type: v.Type, length: to - from}
	if v.Nulls != nil {
		out.Nulls = v.Nulls[from:to:to]
	}
	switch {
	case v.values != nil:
		out.values = v.values.slice(from, to)
	case v.Offsets != nil:
		out.Offsets, out.Children = v.Offsets[from:to+1:to+1], v.Children
	default:
		out.Children = each(v.Children, func(c *Vector) *Vector { return c.Slice(from, to) })
	}
	return out
}

// Take returns the given rows, in that order. Rows may repeat.
func (v *Vector) Take(rows []int32) *Vector {
	out := &Vector{Type: v.Type, length: len(rows)}
	if v.Nulls != nil {
		out.Nulls = gather(v.Nulls, rows)
	}
	if v.values != nil {
		out.values = v.values.take(rows)
		return out
	}
	if v.Offsets != nil {
		out.Offsets, rows = v.elementsOf(rows)
	}
	out.Children = each(v.Children, func(c *Vector) *Vector { return c.Take(rows) })
	return out
}

// elementsOf returns the rows of Children that the given lists own, and their new offsets.
func (v *Vector) elementsOf(rows []int32) (offsets, elements []int32) {
	offsets = make([]int32, len(rows)+1)
	for i, row := range rows {
		if !v.IsNull(int(row)) {
			for e := v.Offsets[row]; e < v.Offsets[row+1]; e++ {
				elements = append(elements, e)
			}
		}
		offsets[i+1] = int32(len(elements))
	}
	return offsets, elements
}

// TakeOrNull is Take, where a negative row gives a null.
func (v *Vector) TakeOrNull(rows []int32) *Vector {
	if !slices.ContainsFunc(rows, func(row int32) bool { return row < 0 }) {
		return v.Take(rows)
	}
	if v.length == 0 {
		return Repeat(v.Type, nil, len(rows))
	}
	present, missing := make([]int32, len(rows)), make([]bool, len(rows))
	for i, row := range rows {
		present[i], missing[i] = max(row, 0), row < 0
	}
	out := v.Take(present)
	out.Nulls = EitherNull(out.Nulls, missing)
	return out
}

// Concat joins one or more vectors of one type.
func Concat(parts ...*Vector) *Vector {
	if len(parts) == 1 {
		return parts[0]
	}
	total := 0
	for _, part := range parts {
		total += part.length
	}
	b := NewBuilder(parts[0].Type, total)
	for _, part := range parts {
		b.AppendRange(part, 0, part.length)
	}
	return b.Finish()
}

// TrueRows appends to rows the rows of a boolean vector that are true.
func TrueRows(rows []int32, v *Vector) []int32 {
	n := len(rows)
	rows = slices.Grow(rows, v.length)[:n+v.length]
	for i, keep := range Values[bool](v) {
		rows[n] = int32(i)
		if keep && !v.IsNull(i) {
			n++
		}
	}
	return rows[:n]
}

func each(vectors []*Vector, change func(*Vector) *Vector) []*Vector {
	out := make([]*Vector, len(vectors))
	for i, v := range vectors {
		out[i] = change(v)
	}
	return out
}

// Compact returns the same rows in memory of their own, so that keeping them keeps nothing else alive.
func (v *Vector) Compact() *Vector {
	out := *v
	if text, ok := v.values.(*flat[string]); ok {
		all := make([]byte, 0, text.size()-len(text.memory()))
		copies := make([]string, len(text.s))
		for i, s := range text.s {
			all = append(all, s...)
			copies[i] = Freeze(all[len(all)-len(s):])
		}
		out.values = &flat[string]{copies}
	} else if v.Offsets != nil {
		out = *Concat(v, v.Slice(0, 0))
	}
	out.Children = each(out.Children, (*Vector).Compact)
	return &out
}
