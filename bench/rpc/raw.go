package main

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"io"
	"net"
	"slices"
)

// The raw copy does the least that moves a block: one write and one read in the clear, and with
// encryption Gnista's cipher and sizes, sealed from the block and opened straight into its place.
const (
	recordBytes = 64 << 10
	batchBytes  = 256 << 10
)

type rawCipher struct {
	cipher.AEAD
	nonce [12]byte
}

func newRawCipher() *rawCipher {
	return &rawCipher{AEAD: must(cipher.NewGCM(must(aes.NewCipher(make([]byte, 32)))))}
}

func (c *rawCipher) next() []byte {
	binary.BigEndian.PutUint64(c.nonce[:], binary.BigEndian.Uint64(c.nonce[:])+1)
	return c.nonce[:]
}

func serveRaw(encrypted bool) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() {
		socket, c := must(listener.Accept()), newRawCipher()
		var sealed []byte
		for size := uint32(0); binary.Read(socket, binary.BigEndian, &size) == nil; {
			if !encrypted {
				must(socket.Write(block[:size]))
				continue
			}
			for batch := range slices.Chunk(block[:size], batchBytes) {
				sealed = sealed[:0]
				for record := range slices.Chunk(batch, recordBytes) {
					sealed = c.Seal(sealed, c.next(), record, nil)
				}
				must(socket.Write(sealed))
			}
		}
	}()
	return listener.Addr().String()
}

func dialRaw(s servers) client {
	socket, c := must(net.Dial("tcp", s.Raw)), newRawCipher()
	sealed := make([]byte, recordBytes+c.Overhead())
	return client{fetch: func(into []byte) error {
		check(binary.Write(socket, binary.BigEndian, uint32(len(into))))
		if !s.Encrypted {
			_, err := io.ReadFull(socket, into)
			return err
		}
		for record := range slices.Chunk(into, recordBytes) {
			must(io.ReadFull(socket, sealed))
			must(c.Open(record[:0], c.next(), sealed, nil))
		}
		return nil
	}}
}
