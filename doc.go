// Package gnista runs Spark SQL and Structured Streaming jobs from Go.
//
// A job is an ordinary program. It declares its functions, sources and sinks in package-level
// variables, and then opens a [Session]. For local-cluster the same program is started again as each
// executor, where [NewSession] never returns; so code does not travel, and a function cannot see
// what main has computed.
//
// Building a [DataFrame] or a [Column] never fails. A mistake is reported by the call that runs the
// query, with Spark's error condition, which [Condition] returns.
//
// # Go types
//
// Rows are structs. A field stands for the column of its name, in any letter case and with or
// without underscores; the tag `gnista:"name"` gives another name, and `gnista:"-"` none. A type
// without fields stands for a single column, and map[string]any reads any row.
//
//	bool                      BOOLEAN
//	int8, int16, int32        TINYINT, SMALLINT, INT
//	int64, int                BIGINT
//	float32, float64          FLOAT, DOUBLE
//	string, []byte            STRING, BINARY
//	time.Time, time.Duration  TIMESTAMP, INTERVAL DAY TO SECOND
//	slice, map, struct        ARRAY, MAP, STRUCT
//
// A tag may add a type: `gnista:"day,DATE"` or `gnista:"at,TIMESTAMP_NTZ"` for a time.Time, and
// `gnista:"price,DECIMAL(10,2)"` for a string. Null is a nil pointer, slice or map; reading a null
// into any other type is an error.
package gnista
