package encoding

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/gnista-io/gnista/internal/sql/function/kernel"
	"github.com/gnista-io/gnista/internal/vector"
)

const (
	cipherArgs = "binary, binary, string='GCM', string='DEFAULT', "
	exampleKey = "'0123456789abcdef'"
)

var cipherFuncs = []*kernel.Func{
	kernel.Define("aes_encrypt(bytes, key[, mode[, padding[, iv[, aad]]]])",
		"Encrypts with AES in mode GCM, CBC or ECB. The result starts with the IV, which by default is random.",
		"length(aes_encrypt('hi', "+exampleKey+")) => 30", kernel.On(cipherArgs+"binary='', binary='' -> binary", kernel.Row(encrypt))).Varying(kernel.PerRow),
	kernel.Define("aes_decrypt(bytes, key[, mode[, padding[, aad]]])", "The inverse of aes_encrypt.",
		"aes_decrypt(aes_encrypt('hi', "+exampleKey+", 'CBC'), "+exampleKey+", 'CBC') => hi",
		kernel.On(cipherArgs+"binary='' -> binary", kernel.Row(decrypt))),
	kernel.Define("try_aes_decrypt(bytes, key[, mode[, padding[, aad]]])", "aes_decrypt, or null where that fails.",
		"try_aes_decrypt('x', "+exampleKey+") => NULL", kernel.TryOf("aes_decrypt")),
}

// suite is the cipher that a row asks for.
type suite struct {
	block  cipher.Block
	gcm    cipher.AEAD // nil in the other modes
	ivSize int         // zero for ECB
	aad    []byte
}

func suiteOf(c *kernel.Call) (s suite, ok bool) {
	mode, padding := strings.ToUpper(kernel.Arg[string](c, 2)), strings.ToUpper(kernel.Arg[string](c, 3))
	var err error
	if s.block, err = aes.NewCipher(vector.Bytes(kernel.Arg[string](c, 1))); err != nil {
		c.Raise("INVALID_PARAMETER_VALUE.AES_KEY_LENGTH", "An AES key has 16, 24 or 32 bytes, not %d.", len(kernel.Arg[string](c, 1)))
		return s, false
	}
	s.aad = vector.Bytes(kernel.Arg[string](c, len(c.Args)-1))
	switch {
	case mode == "GCM" && (padding == "DEFAULT" || padding == "NONE"):
		s.gcm, _ = cipher.NewGCM(s.block) // AES has the block size that GCM needs
		s.ivSize = s.gcm.NonceSize()
	case mode != "CBC" && mode != "ECB" || padding != "DEFAULT" && padding != "PKCS" || len(s.aad) > 0:
		c.Raise("UNSUPPORTED_FEATURE", "AES runs in mode GCM without padding, or in CBC or ECB with PKCS padding and no AAD.")
		return s, false
	case mode == "CBC":
		s.ivSize = aes.BlockSize
	}
	return s, true
}

func encrypt(c *kernel.Call) string {
	s, ok := suiteOf(c)
	data, iv := []byte(kernel.Arg[string](c, 0)), []byte(kernel.Arg[string](c, 4))
	if len(iv) == 0 {
		iv = make([]byte, s.ivSize)
		rand.Read(iv)
	}
	switch {
	case !ok:
		return ""
	case len(iv) != s.ivSize:
		c.Raise("INVALID_PARAMETER_VALUE.AES_IV_LENGTH", "This mode of AES takes an IV of %d bytes, not %d.", s.ivSize, len(iv))
		return ""
	case s.gcm != nil:
		return string(s.gcm.Seal(iv, iv, data, s.aad))
	}
	fill := aes.BlockSize - len(data)%aes.BlockSize
	data = append(data, bytes.Repeat([]byte{byte(fill)}, fill)...)
	if s.ivSize > 0 {
		cipher.NewCBCEncrypter(s.block, iv).CryptBlocks(data, data)
		return string(iv) + string(data)
	}
	for block := range slices.Chunk(data, aes.BlockSize) {
		s.block.Encrypt(block, block)
	}
	return string(data)
}

func decrypt(c *kernel.Call) string {
	s, ok := suiteOf(c)
	if !ok {
		return ""
	}
	data, ok := s.open([]byte(kernel.Arg[string](c, 0)))
	if !ok {
		c.Raise("INVALID_PARAMETER_VALUE.AES_CRYPTO_ERROR", "The bytes were not encrypted with this key and mode. Use try_aes_decrypt for a null.")
	}
	return string(data)
}

func (s suite) open(data []byte) ([]byte, bool) {
	if len(data) < s.ivSize+aes.BlockSize {
		return nil, false
	}
	iv, data := data[:s.ivSize], data[s.ivSize:]
	switch {
	case s.gcm != nil:
		data, err := s.gcm.Open(data[:0], iv, data, s.aad)
		return data, err == nil
	case len(data)%aes.BlockSize != 0:
		return nil, false
	case s.ivSize > 0:
		cipher.NewCBCDecrypter(s.block, iv).CryptBlocks(data, data)
	default:
		for block := range slices.Chunk(data, aes.BlockSize) {
			s.block.Decrypt(block, block)
		}
	}
	fill := data[len(data)-1]
	data, ok := bytes.CutSuffix(data, bytes.Repeat([]byte{fill}, int(fill)))
	return data, ok && fill > 0 && fill <= aes.BlockSize
}
