package conf

import "time"

const connectArea Area = "Spark Connect"

// Settings of the server, which are read when it starts.
var (
	ConnectAddress = connectArea.String("spark.connect.grpc.binding.address", "127.0.0.1",
		"The address that `driver serve` listens on. Any but loopback needs a token.")
	ConnectPort = connectArea.Int("spark.connect.grpc.binding.port", "15002",
		"Its port. With 0 it takes a free one, and logs it.").Where(Between(0, 65535))
	ConnectToken = connectArea.String("spark.connect.authenticate.token", "",
		"The bearer token that every request must carry. By default the variable `"+ConnectTokenVariable+"`.").AsSecret()
	ConnectTokenFile   = connectArea.String("spark.connect.authenticate.token.file", "", "A file that holds the token.")
	ConnectCertificate = connectArea.String("gnista.connect.tls.certificate", "", "A PEM file with the server's certificate chain. It turns TLS on.")
	ConnectKey         = connectArea.String("gnista.connect.tls.key", "", "A PEM file with that certificate's private key.")
	ConnectMessageSize = connectArea.Bytes("spark.connect.grpc.maxInboundMessageSize", "128m", "The largest request.", 1).Where(Between[int64](1, 1<<31-1))
	ConnectSessionIdle = connectArea.Duration("spark.connect.session.manager.defaultSessionTimeout", "60m",
		"A session ends after this long without a request, unless it runs a streaming query or an operation.", time.Millisecond).Where(Positive)
	ConnectDetached = connectArea.Duration("spark.connect.execute.manager.detachedTimeout", "5m",
		"An operation is cancelled after this long without a client attached to it.", time.Millisecond).Where(Positive)
	ConnectSessions   = connectArea.Int("gnista.connect.maxSessions", "1000", "The most sessions at a time.").Where(Positive)
	ConnectOperations = connectArea.Int("gnista.connect.maxOperations", "1000", "The most operations of one session that run, or await release.").Where(Positive)
	ConnectArtifacts  = connectArea.Bytes("gnista.connect.maxArtifactBytes", "3g",
		"The most that one session may upload: Python files, and the rows of large `createDataFrame` calls.", 1).Where(Positive)
)

// ConnectTokenVariable is the environment variable that may hold the token, as in Spark.
const ConnectTokenVariable = "SPARK_CONNECT_AUTHENTICATE_TOKEN"

const pysparkArea Area = "PySpark's client"

// What the client asks the server for, and acts on itself.
var _ = []any{
	pysparkArea.Int("spark.sql.session.localRelationCacheThreshold", "1048576", "From this many bytes, `createDataFrame` uploads its rows once, not with each request."),
	pysparkArea.Int("spark.sql.session.localRelationChunkSizeRows", "10000", "The most rows in a chunk of an upload by `createDataFrame`."),
	pysparkArea.Int("spark.sql.session.localRelationChunkSizeBytes", "16777216", "The most bytes in a chunk of an upload by `createDataFrame`."),
	pysparkArea.Int("spark.sql.session.localRelationBatchOfChunksSizeBytes", "1073741824", "The most bytes of chunks that `createDataFrame` uploads in one call."),
	pysparkArea.Bool("spark.sql.execution.pandas.convertToArrowArraySafely", "true", "Refuse a pandas value that overflows its type."),
	pysparkArea.Bool("spark.sql.execution.pandas.inferPandasDictAsMap", "false", "A dict in a pandas column is a map, not a struct."),
	pysparkArea.Enum("spark.sql.execution.pandas.structHandlingMode", "legacy", "What `toPandas` makes of a struct.", "legacy", "row", "dict"),
	pysparkArea.Bool("spark.sql.execution.arrow.useLargeVarTypes", "false", "Upload strings with 64-bit offsets."),
	pysparkArea.Bool("spark.sql.execution.arrow.pyspark.selfDestruct.enabled", "false", "`toPandas` frees Arrow's buffers as it goes."),
	pysparkArea.Bool("spark.sql.execution.pythonUDF.arrow.enabled", "false", "The default of `useArrow` in `udf`."),
	pysparkArea.Bool("spark.sql.execution.pythonUDTF.arrow.enabled", "false", "The default of `useArrow` in `udtf`."),
	pysparkArea.Bool("spark.sql.execution.pyspark.binaryAsBytes", "true", "A binary value is `bytes`, not `bytearray`."),
	pysparkArea.Bool("spark.sql.pyspark.inferNestedDictAsStruct.enabled", "false", "A nested dict is a struct, not a map."),
	pysparkArea.Bool("spark.sql.pyspark.legacy.inferArrayTypeFromFirstElement.enabled", "false", "A list's type is that of its first element."),
	pysparkArea.Bool("spark.sql.pyspark.legacy.inferMapTypeFromFirstPair.enabled", "false", "A dict's type is that of its first pair."),
	pysparkArea.Bool("spark.sql.repl.eagerEval.enabled", "false", "A DataFrame's `repr` shows its rows."),
	pysparkArea.Int("spark.sql.repl.eagerEval.maxNumRows", "20", "How many rows it shows."),
	pysparkArea.Int("spark.sql.repl.eagerEval.truncate", "20", "The most characters of each cell there."),
	pysparkArea.Bool("spark.sql.connect.serverStacktrace.enabled", "false", "Show the server's stack with an error. Gnista sends none."),
	pysparkArea.Bool("spark.sql.pyspark.jvmStacktrace.enabled", "false", "The older name of `spark.sql.connect.serverStacktrace.enabled`."),
}
