package format

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
)

// A small text file of our own is sealed: its first line is its version, and its
// last the CRC-32C of all before, in eight hex digits. Only a checksum can tell a
// version that a newer release wrote from a digit that a disk changed.

// ErrUnknownVersion says that a sound file is not for this release to read. It
// stops the node, and the file stays as it is.
var ErrUnknownVersion = errors.New("has a version that this release does not know")

var errBrokenSeal = errors.New("fails its checksum")

const sealBytes = len("01234567\n")

// Seal returns a file that holds one line.
func Seal(version int, line string) []byte {
	return appendSeal(fmt.Appendf(nil, "%d\n%s\n", version, line))
}

func appendSeal(text []byte) []byte {
	return fmt.Appendf(text, "%08x\n", crc32.Checksum(text, crc32.MakeTable(crc32.Castagnoli)))
}

// Unseal undoes Seal. Any error but ErrUnknownVersion means damage.
func Unseal(version int, file []byte) (line string, err error) {
	end := max(len(file)-sealBytes, 0)
	text := file[:end:end]
	if !bytes.Equal(appendSeal(text), file) {
		return "", errBrokenSeal
	}
	first, rest, _ := bytes.Cut(text, []byte("\n"))
	if string(first) != strconv.Itoa(version) {
		return "", fmt.Errorf("%w, %.20q", ErrUnknownVersion, first)
	}
	return string(bytes.TrimSuffix(rest, []byte("\n"))), nil
}
