// Package version says which build of Gnista this is.
package version

import (
	"fmt"
	"runtime"
)

// release is set by the linker when archives are built.
var release = "development build"

// Spark is the release of Spark whose SQL, settings and answers Gnista follows.
const Spark = "4.1"

// String describes the build in a line.
func String() string {
	return fmt.Sprintf("%s (Spark %s SQL, %s, %s/%s)", release, Spark, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
