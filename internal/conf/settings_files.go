package conf

const files Area = "Files"

// Settings of file sources and sinks. Most are the defaults of a table's options.
var (
	DefaultFormat     = files.String("spark.sql.sources.default", "parquet", "The format of a table, a reader or a writer that names none.")
	MaxPartitionBytes = files.Bytes("spark.sql.files.maxPartitionBytes", "128m",
		"The most that one task reads, where files can be split.", Byte).Where(Positive)
	MaxRecordsPerFile = files.Int("spark.sql.files.maxRecordsPerFile", "0",
		"The most rows in one written file; 0 for no limit.").Where(NotNegative)
	IgnoreMissingFiles = files.Bool("spark.sql.files.ignoreMissingFiles", "false",
		"Skip, with a warning, a file that is gone by the time it is read.")
	IgnoreCorruptFiles = files.Bool("spark.sql.files.ignoreCorruptFiles", "false",
		"Skip, with a warning, the rest of a file that cannot be read.")
	PartitionOverwriteMode = files.Enum("spark.sql.sources.partitionOverwriteMode", "static",
		"An overwrite replaces all partitions (`static`), or those that get rows (`dynamic`).", "static", "dynamic")
	PartitionTypeInference = files.Bool("spark.sql.sources.partitionColumnTypeInference.enabled", "true",
		"Infer the types of partition columns from the folders' names; otherwise they are strings.")
	CorruptRecordColumn = files.String("spark.sql.columnNameOfCorruptRecord", "_corrupt_record",
		"The column that gets the text of malformed JSON and CSV records.")
	JSONIgnoreNullFields = files.Bool("spark.sql.jsonGenerator.ignoreNullFields", "true",
		"Leave null fields out of written JSON.")
	CSVColumnPruning = files.Bool("spark.sql.csv.parser.columnPruning.enabled", "true",
		"Decode only the CSV columns that a query reads, so that faults in the others go unseen.")
	ParquetCodec = files.Enum("spark.sql.parquet.compression.codec", "snappy",
		"How written Parquet is compressed.", "none", "uncompressed", "snappy", "gzip", "zstd", "lz4", "lz4_raw", "brotli")
	ParquetMergeSchema = files.Bool("spark.sql.parquet.mergeSchema", "false",
		"Infer a Parquet table's schema from all its files, not from the first.")
	ParquetBinaryAsString = files.Bool("spark.sql.parquet.binaryAsString", "false",
		"Infer STRING for Parquet's plain byte arrays, as some writers do not mark their strings.")
)
