package connect

import (
	"crypto/sha256"
	"fmt"
	"io"
	"reflect"

	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/sql/expr"
	"github.com/gnista-io/gnista/internal/sql/optimizer"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

// semantics digests what a plan computes, whatever it calls its columns.
func (t *translator) semantics(p *pb.Plan) digest {
	optimized, err := optimizer.Optimize(t.planOf(p.GetRoot()), t.settings())
	t.check(err)
	hash := sha256.New()
	speller{hash, map[expr.ColumnID]int{}}.spell(reflect.ValueOf(optimized))
	return digest(hash.Sum(nil))
}

// speller writes out plain data, with each column as the number of those that came before it.
type speller struct {
	io.Writer
	numbers map[expr.ColumnID]int
}

func (s speller) column(id expr.ColumnID) {
	if _, known := s.numbers[id]; !known {
		s.numbers[id] = len(s.numbers)
	}
	fmt.Fprint(s, "#", s.numbers[id])
}

func (s speller) spell(v reflect.Value) {
	if !v.IsValid() || !v.CanInterface() {
		fmt.Fprint(s, v, ";")
		return
	}
	switch value := v.Interface().(type) {
	case sqlerr.Pos:
		return
	case expr.ColumnID:
		s.column(value)
		return
	case expr.Column:
		value.Name = ""
		v = reflect.ValueOf(value)
	case expr.Expr:
		value.Name = choose(value.Op == expr.OpColumn, "", value.Name)
		v = reflect.ValueOf(value)
	}
	fmt.Fprint(s, v.Type(), "(")
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		s.spell(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			s.spell(v.Field(i))
		}
	case reflect.Slice:
		for i := range v.Len() {
			s.spell(v.Index(i))
		}
	default:
		fmt.Fprintf(s, "%#v", v) // which sorts a map
	}
	fmt.Fprint(s, ")")
}
