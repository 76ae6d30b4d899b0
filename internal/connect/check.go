package connect

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/gnista-io/gnista/internal/sql/sqlerr"
)

// maxNesting bounds messages within each other. A DataFrame call or an operator takes two levels.
const maxNesting = 5000

// checkMessage refuses a field that connect.proto lacks, and too deep a message.
func checkMessage(m proto.Message) error { return checkNested(m.ProtoReflect(), 0) }

func checkNested(m protoreflect.Message, depth int) (err error) {
	if depth > maxNesting {
		return sqlerr.New("QUERY_TOO_COMPLEX", "The plan has messages more than %d levels deep. Break the chain with localCheckpoint().", maxNesting)
	}
	if unknown := m.GetUnknown(); len(unknown) > 0 {
		number, _, _ := protowire.ConsumeTag(unknown)
		return sqlerr.Unsupported("Gnista does not know the field number %d of the Spark Connect message %s. It serves the clients of Spark %s.",
			number, m.Descriptor().Name(), sparkVersion)
	}
	m.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.Message() == nil || field.IsMap() && field.MapValue().Message() == nil:
		case field.IsMap():
			value.Map().Range(func(_ protoreflect.MapKey, entry protoreflect.Value) bool {
				err = checkNested(entry.Message(), depth+1)
				return err == nil
			})
		case field.IsList():
			for i := 0; i < value.List().Len() && err == nil; i++ {
				err = checkNested(value.List().Get(i).Message(), depth+1)
			}
		default:
			err = checkNested(value.Message(), depth+1)
		}
		return err == nil
	})
	return err
}

// unserved names the choice that a message has made in its first oneof.
func unserved(message proto.Message) error {
	m := message.ProtoReflect()
	if chosen := m.WhichOneof(m.Descriptor().Oneofs().Get(0)); chosen != nil {
		return sqlerr.Unsupported("Gnista does not support %s, in the Spark Connect message %s.", chosen.Name(), m.Descriptor().Name())
	}
	return sqlerr.New("CONNECT_INVALID_PLAN", "The Spark Connect message %s is empty.", m.Descriptor().Name())
}
