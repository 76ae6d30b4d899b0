package arrowipc

import (
	"encoding/binary"
	"errors"

	"github.com/apache/arrow-go/v18/arrow/memory"
	flatbuffers "github.com/google/flatbuffers/go"
)

// The library believes the counts in a message and allocates by them, so they are checked here first.

const (
	maxDepth = 64 // of nested types, as in Arrow's own readers
	// A stream may decode to this many values and decompressed bytes for each of its bytes, and spareValues more.
	// Booleans take a bit, and nulls no room at all.
	maxExpansion = 64
	spareValues  = 1 << 24
)

// Numbers of fields in the tables of Arrow's Message.fbs and Schema.fbs.
const (
	messageKind, messageHeader, messageBodyLength, messageMetadata = 1, 2, 3, 4
	schemaFields, schemaMetadata                                   = 1, 2
	fieldKind, fieldChildren, fieldMetadata                        = 2, 5, 6
	dictionaryData                                                 = 1
	batchNodes, batchBuffers                                       = 1, 2

	kindSchema, kindDictionary, kindBatch = 1, 2, 3
	kindUnion                             = 14
)

var errTooLarge = errors.New("it claims more data than it holds")

// budget is what a stream may still make its reader allocate. Overspending panics, as the library's own checks do.
type budget struct{ left int }

func (b *budget) spend(n int) {
	if n < 0 || n > b.left {
		panic(errTooLarge)
	}
	b.left -= n
}

func (b *budget) Allocate(size int) []byte {
	b.spend(size)
	return memory.DefaultAllocator.Allocate(size)
}

func (b *budget) Reallocate(size int, old []byte) []byte {
	b.spend(size)
	return memory.DefaultAllocator.Reallocate(size, old)
}

func (b *budget) Free([]byte) {}

// checkMessages walks the messages of a stream, and panics at a count that its bytes cannot back.
func checkMessages(data []byte) {
	for len(data) > 0 {
		size := binary.LittleEndian.Uint32(data)
		if data = data[4:]; size == 0xffffffff {
			size, data = binary.LittleEndian.Uint32(data), data[4:]
		}
		if size == 0 {
			return
		}
		metadata := data[:len(data):len(data)][:size:size]
		message := table{flatbuffers.Table{Bytes: metadata, Pos: flatbuffers.GetUOffsetT(metadata)}, &budget{left: len(metadata)}}
		message.count(messageMetadata)
		switch header := message.child(messageHeader); message.GetByteSlot(slot(messageKind), 0) {
		case kindSchema:
			header.count(schemaMetadata)
			header.checkFields(schemaFields, 0)
		case kindDictionary:
			header.child(dictionaryData).checkBatch()
		case kindBatch:
			header.checkBatch()
		}
		data = data[size:][message.GetInt64Slot(slot(messageBodyLength), 0):]
	}
}

type table struct {
	flatbuffers.Table
	items *budget // shared by all tables of a message, which may refer to one table many times
}

func slot(field int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*field) }

func (t table) offset(field int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(slot(field)))
}

func (t table) at(position flatbuffers.UOffsetT) table {
	t.Pos = t.Indirect(position)
	return t
}

func (t table) child(field int) table { return t.at(t.Pos + t.offset(field)) }

func (t table) count(field int) int {
	if t.offset(field) == 0 {
		return 0
	}
	n := t.VectorLen(t.offset(field))
	t.items.spend(n)
	return n
}

func (t table) checkBatch() {
	t.count(batchNodes)
	t.count(batchBuffers)
}

func (t table) checkFields(field, depth int) {
	for i := range t.count(field) {
		f := t.at(t.Vector(t.offset(field)) + flatbuffers.UOffsetT(4*i))
		if depth == maxDepth {
			panic(errors.New("its types nest too deeply"))
		}
		if f.GetByteSlot(slot(fieldKind), 0) == kindUnion {
			panic(errors.New("it holds a union, for which Spark has no type"))
		}
		f.count(fieldMetadata)
		f.checkFields(fieldChildren, depth+1)
	}
}
