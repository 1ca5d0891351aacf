package logging

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"go.uber.org/zap/buffer"
	"go.uber.org/zap/zapcore"
)

const timeLayout = "2006-01-02T15:04:05.000Z07:00"

var buffers = buffer.NewPool()

// encoder escapes whole lines, so that no message or field is overlooked.
type encoder struct {
	zapcore.Encoder
	options Options
}

func newEncoder(options Options) encoder {
	config := zapcore.EncoderConfig{
		NameKey: "logger", MessageKey: "message", ConsoleSeparator: " ", SkipLineEnding: true,
		EncodeTime: zapcore.TimeEncoderOfLayout(timeLayout), EncodeDuration: zapcore.StringDurationEncoder,
	}
	if options.JSON {
		config.TimeKey, config.LevelKey, config.EncodeLevel = "time", "level", zapcore.LowercaseLevelEncoder
		return encoder{zapcore.NewJSONEncoder(config), options}
	}
	config.EncodeName = func(name string, to zapcore.PrimitiveArrayEncoder) { to.AppendString("[" + name + "]") }
	return encoder{zapcore.NewConsoleEncoder(config), options}
}

func (e encoder) Clone() zapcore.Encoder { return encoder{e.Encoder.Clone(), e.options} }

func (e encoder) EncodeEntry(entry zapcore.Entry, fields []zapcore.Field) (*buffer.Buffer, error) {
	raw, err := e.Encoder.EncodeEntry(entry, fields)
	if err != nil {
		return nil, err
	}
	defer raw.Free()
	line := buffers.Get()
	if !e.options.JSON {
		line.AppendTime(entry.Time, timeLayout)
		line.AppendString(" " + e.label(entry.Level) + " ")
	}
	appendEscaped(line, raw.Bytes())
	line.AppendByte('\n')
	return line, nil
}

func (e encoder) label(level zapcore.Level) string {
	const grey, green, yellow, red = 90, 32, 33, 31
	label := strings.ToUpper(level.String())
	if !e.options.Colour {
		return label
	}
	colour := red
	switch level {
	case zapcore.DebugLevel:
		colour = grey
	case zapcore.InfoLevel:
		colour = green
	case zapcore.WarnLevel:
		colour = yellow
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", colour, label)
}

// appendEscaped writes what is not printable as JSON does. In a line of JSON
// such characters occur only inside strings, so its meaning stays the same.
func appendEscaped(to *buffer.Buffer, text []byte) {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		switch {
		case r == '\n':
			to.AppendString(`\n`)
		case r != utf8.RuneError && unicode.IsPrint(r):
			to.AppendBytes(text[:size])
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				_, _ = fmt.Fprintf(to, `\u%04x`, unit)
			}
		}
		text = text[size:]
	}
}
