// Package registry lists the connectors.
//
// Invariant: the list below is the only place that names them all.
package registry

import (
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/connector"
	"github.com/gnista-io/gnista/internal/connector/console"
	"github.com/gnista-io/gnista/internal/connector/file"
	"github.com/gnista-io/gnista/internal/connector/jdbc"
	"github.com/gnista-io/gnista/internal/connector/kafka"
	"github.com/gnista-io/gnista/internal/connector/noop"
	"github.com/gnista-io/gnista/internal/connector/rate"
	"github.com/gnista-io/gnista/internal/connector/socket"
	"github.com/gnista-io/gnista/internal/connector/statestore"
	"github.com/gnista-io/gnista/internal/format/avro"
	"github.com/gnista-io/gnista/internal/format/csv"
	"github.com/gnista-io/gnista/internal/format/json"
	"github.com/gnista-io/gnista/internal/format/parquet"
	"github.com/gnista-io/gnista/internal/format/text"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

var connectors = []*connector.Spec{
	file.Spec(json.Format), file.Spec(csv.Format), file.Spec(text.Format), file.Spec(parquet.Format), file.Spec(avro.Format),
	kafka.Spec, jdbc.Spec, socket.Spec,
	rate.Spec, rate.MicroBatchSpec, console.Spec, noop.Spec, statestore.Spec,
}

// Register adds a program's own connector, and reports whether its name was free. It must come before any query.
func Register(spec *connector.Spec) bool {
	_, unknown := Lookup(spec.Name)
	if unknown != nil {
		connectors = append(connectors, spec)
	}
	return unknown != nil
}

// All returns the connectors, in the manual's order.
func All() []*connector.Spec { return slices.Clone(connectors) }

// Lookup returns the connector for the word after USING, in any letter case.
func Lookup(format string) (*connector.Spec, error) {
	var names []string
	for _, spec := range connectors {
		if strings.EqualFold(spec.Name, format) {
			return spec, nil
		}
		names = append(names, spec.Name)
	}
	return nil, sqlerr.New("DATA_SOURCE_NOT_FOUND", "There is no format %q. Use one of: %s.", format, strings.Join(names, ", "))
}
