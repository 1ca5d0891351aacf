package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/magiconair/properties"
	"github.com/spf13/viper"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// blanksAfterContinuation matches unseen blanks after a backslash that was
// clearly meant to continue its line: it follows a comma, or the next line is
// indented. Java would end the value there, and lose the rest of the list.
var blanksAfterContinuation = regexp.MustCompile(`(,[ \t]*\\)[ \t]+\n|(\\)[ \t]+\n([ \t])`)

// surrogatePair matches how Java escapes a character beyond U+FFFF, whose
// halves the parser would each replace. It steps over escaped backslashes.
var surrogatePair = regexp.MustCompile(`\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}`)

func joinSurrogates(match string) string {
	var high, low rune
	if _, err := fmt.Sscanf(match, `\u%4x\u%4x`, &high, &low); err != nil {
		return match
	}
	return string(utf16.DecodeRune(high, low))
}

// propertiesFormat teaches viper Java's properties files, and no other format.
type propertiesFormat struct{}

// Decoder implements viper.DecoderRegistry.
func (f propertiesFormat) Decoder(string) (viper.Decoder, error) { return f, nil }

// Decode implements viper.Decoder. Of two values for a key, the later wins.
func (propertiesFormat) Decode(data []byte, into map[string]any) error {
	content, err := decodeText(data)
	if err != nil {
		return err
	}
	if strings.ContainsRune(content, 0) {
		return errors.New("this is not text, or is UTF-16 without a byte-order mark; save it as UTF-8")
	}
	// The parser continues a line only at a bare line feed, and needs one
	// after a last line that is continued.
	content = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(content) + "\n"
	content = blanksAfterContinuation.ReplaceAllString(content, "$1$2\n$3")
	content = surrogatePair.ReplaceAllStringFunc(content, joinSurrogates)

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

// decodeText follows a byte-order mark. Without one it reads UTF-8 if that is
// valid, and otherwise Latin-1, which is what Java assumes.
func decodeText(data []byte) (string, error) {
	unmarked := unicode.UTF8
	if !utf8.Valid(data) {
		unmarked = charmap.ISO8859_1
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(unmarked.NewDecoder()), data)
	return string(decoded), err
}
