package state

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
)

// A run file is little-endian:
//
//	blocks   of entries or of expiry pairs, each followed by its CRC-32C
//	index    64-bit words, followed by their CRC-32C: see index.append
//	trailer  the index's length in 8 bytes, then runMagic
//
// An entry is: hash (8), key length (uvarint), value length times four plus flags (uvarint), expiry
// (8, if flagged), key, value. Entries are sorted by hash, then key. A pair is an expiry and a hash.
const (
	runMagic       = "GNSTATE1"
	trailerBytes   = 8 + len(runMagic)
	checksumBytes  = 4
	maxEntryHeader = 2*8 + 2*binary.MaxVarintLen64

	blockBytes       = 4 << 10
	pairsPerBlock    = blockBytes / 16
	filterBitsPerKey = 12 // about one wasted block read in a hundred
)

// ErrDamaged means that a state file is missing or is not what was written.
var ErrDamaged = errors.New("state file is damaged")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Entry is a key with its value. Its bytes must not be changed, and are valid only during the call that gives them.
type Entry struct {
	Key, Value []byte
	Expiry     int64

	hash    uint64
	deleted bool
}

// KeyGroup returns the group of the entry's key.
func (e *Entry) KeyGroup() int { return PartitionOf(e.hash, KeyGroups) }

const (
	flagDeleted = 1
	flagExpires = 2
	flagBits    = 2
)

func (e *Entry) append(dst []byte) []byte {
	lengthAndFlags := uint64(len(e.Value)) << flagBits
	if e.deleted {
		lengthAndFlags |= flagDeleted
	}
	if e.Expiry != Never {
		lengthAndFlags |= flagExpires
	}
	dst = binary.LittleEndian.AppendUint64(dst, e.hash)
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(len(e.Key))), lengthAndFlags)
	if e.Expiry != Never {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(e.Expiry))
	}
	return append(append(dst, e.Key...), e.Value...)
}

// parse reads the first entry of data into e, and returns the bytes after it.
func (e *Entry) parse(data []byte) (rest []byte, ok bool) {
	if len(data) < 8+1+1 {
		return nil, false
	}
	e.hash = binary.LittleEndian.Uint64(data)
	keyLength, lengthAndFlags, n, m := uint64(data[8]), uint64(data[9]), 1, 1
	if keyLength|lengthAndFlags >= 0x80 {
		keyLength, n = binary.Uvarint(data[8:])
		if lengthAndFlags, m = binary.Uvarint(data[8+max(n, 0):]); n <= 0 || m <= 0 {
			return nil, false
		}
	}
	data = data[8+n+m:]
	e.deleted, e.Expiry = lengthAndFlags&flagDeleted != 0, Never
	if lengthAndFlags&flagExpires != 0 {
		if len(data) < 8 {
			return nil, false
		}
		e.Expiry, data = int64(binary.LittleEndian.Uint64(data)), data[8:]
	}
	end := keyLength + lengthAndFlags>>flagBits
	if keyLength > uint64(len(data)) || end > uint64(len(data)) {
		return nil, false
	}
	e.Key, e.Value = data[:keyLength], data[keyLength:end]
	return data[end:], true
}

func appendChecksum(data []byte) []byte {
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))
}

// stripChecksum returns data without its checksum, if that is right.
func stripChecksum(data []byte) (body []byte, ok bool) {
	end := len(data) - checksumBytes
	if end < 0 || crc32.Checksum(data[:end], castagnoli) != binary.LittleEndian.Uint32(data[end:]) {
		return nil, false
	}
	return data[:end], true
}
