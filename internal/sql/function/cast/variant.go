package cast

import (
	. "github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

func allowedVariant(from, to *types.Type) bool { return from.Kind == to.Kind }

func variant(_ *Call, v *vector.Vector, to *types.Type) *vector.Vector { return v.WithType(to) }

func appendVariant(_ *Call, dst []byte, value string) []byte { return append(dst, value...) }
