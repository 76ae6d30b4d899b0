package staged

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/gnista-io/gnista/internal/rowcodec"
	"github.com/gnista-io/gnista/internal/sql/typejson"
	"github.com/gnista-io/gnista/internal/sql/types"
	"github.com/gnista-io/gnista/internal/vector"
)

// A file is the magic, the version, a line with the schema as JSON, the rows in rowcodec's encoding, and a CRC-32C of all that.
// It has its own schema, because the query may have changed by the time that it is published.
const (
	magic = "GNRW"
	// storedVersion is also in pending output and in markers.
	storedVersion = 1
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func appendHeader(dst []byte, schema []types.Field) []byte {
	dst = append(append(dst, magic...), storedVersion)
	return append(append(dst, typejson.Format(types.Struct(schema...))...), '\n')
}

func appendChecksum(file []byte) []byte {
	return binary.BigEndian.AppendUint32(file, crc32.Checksum(file, castagnoli))
}

// Rows is the content of one staged file.
type Rows struct {
	Schema []types.Field
	data   []byte
}

func decodeFile(file []byte) (Rows, error) {
	end := len(file) - crc32.Size
	if end <= len(magic) || !bytes.HasPrefix(file, []byte(magic)) {
		return Rows{}, errors.New("it is not a file of staged rows")
	}
	if version := file[len(magic)]; version != storedVersion {
		return Rows{}, fmt.Errorf("it has version %d, and this release reads %d", version, storedVersion)
	}
	if crc32.Checksum(file[:end], castagnoli) != binary.BigEndian.Uint32(file[end:]) {
		return Rows{}, errors.New("its checksum is wrong")
	}
	header, data, _ := bytes.Cut(file[len(magic)+1:end], []byte{'\n'})
	schema, err := typejson.Parse(string(header))
	if err != nil || len(schema.Fields) == 0 {
		return Rows{}, errors.New("it has no schema")
	}
	return Rows{schema.Fields, data}, nil
}

// Each passes the rows to visit, in order.
func (r Rows) Each(visit func(*vector.Batch) error) (err error) {
	for data := r.data; len(data) > 0; {
		b := vector.NewBatchBuilder(types.OfFields(r.Schema), min(vector.BatchRows, len(data)/len(r.Schema)))
		for len(data) > 0 && b.Rows < vector.BatchRows {
			if data, err = rowcodec.DecodeRow(b, data); err != nil {
				return damaged("a staged file", err)
			}
		}
		if err := visit(b.Finish()); err != nil {
			return err
		}
	}
	return nil
}
