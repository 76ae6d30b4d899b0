package conf

const sqlArea Area = "SQL"

// Settings on which the meaning of expressions depends.
var (
	ANSI = sqlArea.Bool("spark.sql.ansi.enabled", "true",
		"Overflow, division by zero and bad casts are errors. If false they give null or wrap around, and strings mix more freely with other types.")
	SessionTimeZone = sqlArea.String("spark.sql.session.timeZone", "",
		"The zone in which timestamps are read, shown and cut into days: a region or an offset. By default the driver's.")
	MapKeyPolicy = sqlArea.Enum("spark.sql.mapKeyDedupPolicy", "EXCEPTION",
		"What a function does that would make a map with a key twice: fail, or with `LAST_WIN` keep the last value.", "EXCEPTION", "LAST_WIN")
	TimeParserPolicy = sqlArea.Enum("spark.sql.legacy.timeParserPolicy", "CORRECTED",
		"Datetime patterns are those of Spark 3 and later, or with `LEGACY` the more lenient ones of Spark 2.", "CORRECTED", "LEGACY")
)

// Spark's settings that change answers, with the one value that Gnista implements.
var _ = []any{
	sqlArea.Enum("spark.sql.storeAssignmentPolicy", "ANSI", "INSERT refuses values that do not fit. No other value is supported.", "ANSI"),
	sqlArea.Enum("spark.sql.timestampType", "TIMESTAMP_LTZ", "TIMESTAMP has a zone. No other value is supported.", "TIMESTAMP_LTZ"),
	sqlArea.Enum("spark.sql.decimalOperations.allowPrecisionLoss", "true", "Decimal results past 38 digits lose fraction digits. No other value is supported.", "true"),
	Refuse("spark.sql.caseSensitive", "give columns names that differ in more than letter case"),
	Refuse("spark.sql.legacy.interval.enabled", "use make_interval where a calendar interval is needed"),
	Refuse("spark.sql.legacy.allowNegativeScaleOfDecimal", "use a decimal of scale 0"),
}
