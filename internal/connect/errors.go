package connect

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/google/uuid"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/gnista-io/gnista/internal/connect/pb"
	"github.com/gnista-io/gnista/internal/format"
	"github.com/gnista-io/gnista/internal/sql/sqlerr"
	"github.com/gnista-io/gnista/internal/stream"
)

const (
	// maxStatusBytes keeps an error within gRPC's trailers, which carry it twice. FetchErrorDetails has the rest.
	maxStatusBytes = 1000
	// maxErrorBytes bounds that rest.
	maxErrorBytes = 256 << 10

	limitExceeded = "CONNECT_LIMIT_EXCEEDED"
)

// The Java classes by which the client picks its exception.
const (
	analysisException  = "org.apache.spark.sql.AnalysisException"
	parseException     = "org.apache.spark.sql.catalyst.parser.ParseException"
	streamingException = "org.apache.spark.sql.streaming.StreamingQueryException"
	runtimeException   = "org.apache.spark.SparkRuntimeException"
	sparkException     = "org.apache.spark.SparkException"
	pythonException    = "org.apache.spark.api.python.PythonException"
)

// conditionsByClass lists the conditions whose class does not follow from their SQLSTATE.
var conditionsByClass = map[string]string{
	"java.lang.ArithmeticException": `ARITHMETIC_OVERFLOW BINARY_ARITHMETIC_OVERFLOW CAST_OVERFLOW CAST_OVERFLOW_IN_TABLE_INSERT DATETIME_OVERFLOW
		DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION DIVIDE_BY_ZERO INTERVAL_ARITHMETIC_OVERFLOW INTERVAL_DIVIDED_BY_ZERO NUMERIC_OUT_OF_SUPPORTED_RANGE
		NUMERIC_VALUE_OUT_OF_RANGE REMAINDER_BY_ZERO`,
	"java.lang.NumberFormatException":          `CAST_INVALID_INPUT`,
	"java.lang.ArrayIndexOutOfBoundsException": `INVALID_ARRAY_INDEX INVALID_ARRAY_INDEX_IN_ELEMENT_AT INVALID_BITMAP_POSITION`,
	"java.time.DateTimeException":              `CANNOT_PARSE_TIMESTAMP DATETIME_FIELD_OUT_OF_BOUNDS INVALID_FRACTION_OF_SECOND INVALID_TIMEZONE`,
	"java.lang.IllegalArgumentException": `CONVERSION_INVALID_INPUT CANNOT_DECODE_URL ILLEGAL_DAY_OF_WEEK INVALID_CONF_VALUE INVALID_FORMAT INVALID_INTERVAL_FORMAT
		INVALID_OPTIONS INVALID_URL STREAMING_OUTPUT_MODE.INVALID STREAMING_QUERY_ALREADY_ACTIVE`,
	"java.lang.UnsupportedOperationException":      `UNSUPPORTED_FEATURE`,
	"org.apache.spark.SparkNoSuchElementException": `SQL_CONF_NOT_FOUND`,
	"org.apache.spark.SparkClassNotFoundException": `DATA_SOURCE_NOT_FOUND`,
	analysisException: `CANNOT_PARSE_INTERVAL`,
	runtimeException:  `DUPLICATED_MAP_KEY USER_RAISED_EXCEPTION SCALAR_SUBQUERY_TOO_MANY_ROWS`,
	sparkException: `CANNOT_LOAD_STATE_STORE CONNECT_INVALID_PLAN FAILED_READ_FILE INTERNAL_ERROR INVALID_CURSOR INVALID_HANDLE MALFORMED_RECORD_IN_PARSING
		OPERATION_CANCELED RESULT_TOO_LARGE ` + limitExceeded,
}

var (
	classOfCondition = sync.OnceValue(func() map[string]string { return byCondition(conditionsByClass) })
	stateOfCondition = sync.OnceValue(func() map[string]string { return byCondition(conditionsByState) })
)

func byCondition(lists map[string]string) map[string]string {
	out := map[string]string{}
	for value, conditions := range lists {
		for condition := range strings.FieldsSeq(conditions) {
			out[condition] = value
		}
	}
	return out
}

// subjects gives, for the conditions whose message quotes a name first, Spark's parameter for that name.
var subjects = map[string]string{
	"UNRESOLVED_COLUMN": "objectName", "TABLE_OR_VIEW_NOT_FOUND": "relationName", "UNRESOLVED_ROUTINE": "routineName",
	"AMBIGUOUS_REFERENCE": "name", "AMBIGUOUS_COLUMN_REFERENCE": "name", "CANNOT_RESOLVE_DATAFRAME_COLUMN": "name",
	"FIELD_NOT_FOUND": "fieldName", "COLUMN_ALREADY_EXISTS": "columnName", "UNRESOLVED_USING_COLUMN_FOR_JOIN": "colName",
}

var (
	quotedName   = regexp.MustCompile("`[^`]{0,200}`")
	inAFile      = regexp.MustCompile(`^Malformed record in [^\n]*?, line \d+: `)
	castToMoment = regexp.MustCompile(`\b(DATE|TIMESTAMP(_NTZ)?)\b`)
)

// syntaxError marks an error of the parser, whatever its condition.
type syntaxError struct{ error }

func (e syntaxError) Unwrap() error { return e.error }

// describe spells an error as Spark would.
func describe(err error) *pb.ErrorDetails {
	if failure, ok := errors.AsType[*stream.Failure](err); ok {
		cause := describe(failure.Err).Message
		return details(streamingException, "STREAM_FAILED", "XXKST", fmt.Sprintf("[STREAM_FAILED] Query %s terminated with exception in batch %d: %s", failure.Query, failure.Batch, cause))
	}
	cause, ok := errors.AsType[*sqlerr.Error](err)
	if !ok {
		return details(sparkException, "", "", err.Error())
	}
	if cause.Condition == format.MalformedCondition && inAFile.MatchString(cause.Message) {
		return describe(sqlerr.New("FAILED_READ_FILE.NO_HINT", "%v", err)) // Spark wraps whatever a file's reader throws
	}
	family, _, _ := strings.Cut(cause.Condition, ".")
	state, text := stateOfCondition()[family], err.Error()
	if state != "" {
		text += " SQLSTATE: " + state
	}
	if cause.Pos.Line > 0 {
		text += fmt.Sprintf("; line %d pos %d", cause.Pos.Line, cause.Pos.Column-1)
	}
	class := classOf(cause, family, state)
	if _, ok := errors.AsType[syntaxError](err); ok {
		class = parseException
	}
	d := details(class, cause.Condition, state, text)
	if parameter := subjects[family]; parameter != "" && quotedName.MatchString(cause.Message) {
		d.SparkThrowable.MessageParameters[parameter] = quotedName.FindString(cause.Message)
	}
	return d
}

func classOf(e *sqlerr.Error, family, state string) string {
	switch class := classOfCondition()[e.Condition]; {
	case strings.HasPrefix(family, "PYTHON_"):
		return pythonException
	case family == "CAST_INVALID_INPUT" && castToMoment.MatchString(e.Message):
		return "java.time.DateTimeException"
	case class != "":
		return class
	case family == "UNSUPPORTED_FEATURE":
		return analysisException
	case classOfCondition()[family] != "":
		return classOfCondition()[family]
	case strings.HasPrefix(state, "22"): // SQL's class of faults in data
		return runtimeException
	case e.Transient:
		return sparkException
	}
	return analysisException
}

func details(class, condition, state, text string) *pb.ErrorDetails {
	d := &pb.ErrorDetails{
		ErrorTypeHierarchy: []string{class}, Message: shorten(strings.ToValidUTF8(text, "\uFFFD"), maxErrorBytes),
		SparkThrowable: &pb.SparkThrowable{MessageParameters: map[string]string{}},
	}
	if condition != "" {
		d.SparkThrowable.ErrorClass = &condition
	}
	if state != "" {
		d.SparkThrowable.SqlState = &state
	}
	return d
}

// shorten keeps both ends, as a traceback's cause is its last line.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit/2]+" ... "+text[len(text)-limit/2:], "")
}

// asStatus gives an error the form that the client makes an exception of. A long one is also put in kept, unless that is nil.
func asStatus(err error, kept *recent[string, *pb.ErrorDetails]) error {
	if _, ofCall := err.(interface{ GRPCStatus() *status.Status }); ofCall || err == nil {
		return err
	}
	d := describe(err)
	classes, _ := json.Marshal(d.ErrorTypeHierarchy) // strings cannot fail
	parameters, _ := json.Marshal(d.SparkThrowable.MessageParameters)
	info := &errdetails.ErrorInfo{Reason: d.ErrorTypeHierarchy[0], Domain: "org.apache.spark", Metadata: map[string]string{"classes": string(classes)}}
	if condition := d.SparkThrowable.GetErrorClass(); condition != "" {
		info.Metadata["errorClass"], info.Metadata["messageParameters"] = condition, string(parameters)
	}
	if state := d.SparkThrowable.GetSqlState(); state != "" {
		info.Metadata["sqlState"] = state
	}
	if len(d.Message) > maxStatusBytes && kept != nil {
		info.Metadata["errorId"] = uuid.NewString()
		kept.put(info.Metadata["errorId"], d)
	}
	s, err := status.New(codes.Internal, shorten(d.Message, maxStatusBytes)).WithDetails(info)
	return cmp.Or(err, s.Err())
}

func (c *client) errorDetails(_ context.Context, r *pb.FetchErrorDetailsRequest) (*pb.FetchErrorDetailsResponse, error) {
	answer := &pb.FetchErrorDetailsResponse{SessionId: c.id, ServerSideSessionId: c.serverID}
	if d, ok := c.errors.get(r.ErrorId); ok {
		answer.RootErrorIdx, answer.Errors = new(int32(0)), []*pb.ErrorDetails{d}
	}
	return answer, nil
}
