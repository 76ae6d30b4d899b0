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
	fieldName, fieldKind, fieldType, fieldChildren, fieldMetadata  = 0, 2, 3, 5, 6
	pairKey, pairValue, timestampZone                              = 0, 1, 1
	dictionaryData                                                 = 1
	batchNodes, batchBuffers, batchViewBuffers                     = 1, 2, 4

	kindSchema, kindDictionary, kindBatch = 1, 2, 3
	kindTimestamp, kindUnion              = 10, 14
	kindBinaryView, kindStringView        = 23, 24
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
	views := 0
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
		message.checkPairs(messageMetadata)
		switch header := message.child(messageHeader); message.GetByteSlot(slot(messageKind), 0) {
		case kindSchema:
			header.checkPairs(schemaMetadata)
			views += header.checkFields(schemaFields, 0)
		case kindDictionary:
			header.child(dictionaryData).checkBatch(views)
		case kindBatch:
			header.checkBatch(views)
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

func (t table) item(field, i int) table {
	return t.at(t.Vector(t.offset(field)) + flatbuffers.UOffsetT(4*i))
}

func (t table) checkPairs(field int) {
	for i := range t.count(field) {
		t.item(field, i).count(pairKey)
		t.item(field, i).count(pairValue)
	}
}

// checkBatch takes the number of fields that are views, for each of which the library reads a count, be it there or not.
func (t table) checkBatch(views int) {
	t.count(batchNodes)
	t.count(batchBuffers)
	for i := 0; i < views && t.offset(batchViewBuffers) != 0; i++ {
		t.items.spend(int(t.GetInt64(t.Vector(t.offset(batchViewBuffers)) + flatbuffers.UOffsetT(8*i))))
	}
}

func (t table) checkFields(field, depth int) (views int) {
	for i := range t.count(field) {
		if depth == maxDepth {
			panic(errors.New("its types nest too deeply"))
		}
		f := t.item(field, i)
		switch f.GetByteSlot(slot(fieldKind), 0) {
		case kindUnion:
			panic(errors.New("it holds a union, for which Spark has no type"))
		case kindBinaryView, kindStringView:
			views++
		case kindTimestamp:
			f.child(fieldType).count(timestampZone)
		}
		f.count(fieldName)
		f.checkPairs(fieldMetadata)
		views += f.checkFields(fieldChildren, depth+1)
	}
	return views
}
