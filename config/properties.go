package config

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/magiconair/properties"
	"github.com/spf13/viper"
)

// propertiesFormat teaches viper Java's properties files, and no other format.
type propertiesFormat struct{}

// Decoder implements viper.DecoderRegistry.
func (f propertiesFormat) Decoder(string) (viper.Decoder, error) { return f, nil }

// Decode implements viper.Decoder. Of two values for a key, the later wins.
func (propertiesFormat) Decode(data []byte, into map[string]any) error {
	content := decodeText(data)
	if strings.ContainsRune(content, 0) {
		return errors.New("this is not a text file")
	}
	// The parser continues a line only at a bare line feed, and needs one
	// after a last line that is continued.
	content = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(content) + "\n"

	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true} // Kafka takes ${…} literally.
	parsed, err := loader.LoadBytes([]byte(content))
	if err != nil {
		return err
	}
	for _, key := range parsed.Keys() {
		into[strings.ToLower(key)], _ = parsed.Get(key)
	}
	return nil
}

// decodeText reads UTF-16 if a byte-order mark says so, then UTF-8 if it is
// valid, and otherwise Latin-1, which is what Java assumes.
func decodeText(data []byte) string {
	if rest, ok := bytes.CutPrefix(data, []byte{0xff, 0xfe}); ok {
		return decodeUTF16(rest, binary.LittleEndian)
	}
	if rest, ok := bytes.CutPrefix(data, []byte{0xfe, 0xff}); ok {
		return decodeUTF16(rest, binary.BigEndian)
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if utf8.Valid(data) {
		return string(data)
	}
	runes := make([]rune, len(data))
	for i, b := range data {
		runes[i] = rune(b)
	}
	return string(runes)
}

func decodeUTF16(data []byte, order binary.ByteOrder) string {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
}
