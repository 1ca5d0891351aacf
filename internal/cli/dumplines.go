package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// dump prints what it is told of files, a line for each thing, and counts.
type dump struct {
	json, records, quiet bool

	ctx context.Context
	out *bufio.Writer
	err error // of writing

	path                          string
	batches, recordCount, damaged int64
}

// fact is one field of a line.
type fact struct {
	name  string
	value any
}

// Values that are shown differently in text and in JSON.
type (
	unixMillis int64
	userBytes  []byte // nil is null
)

// Err says why the dump cannot go on.
func (d *dump) Err() error {
	if d.err == nil && d.ctx.Err() != nil {
		return errInterrupted
	}
	return d.err
}

// detail prints what --quiet leaves out.
func (d *dump) detail(kind string, facts ...fact) {
	if !d.quiet {
		d.print(kind, facts...)
	}
}

func (d *dump) print(kind string, facts ...fact) {
	var line strings.Builder
	if d.json {
		line.WriteString(`{"type":"` + kind + `"`)
		for _, f := range facts {
			fmt.Fprintf(&line, ",%q:%s", f.name, d.asJSON(f.value))
		}
		line.WriteByte('}')
	} else {
		line.WriteString(kind)
		for _, f := range facts {
			fmt.Fprintf(&line, " %s=%s", f.name, d.asText(f.value))
		}
	}
	_, err := fmt.Fprintln(d.out, line.String())
	d.err = cmp.Or(d.err, err)
}

func (d *dump) asText(value any) string {
	switch v := value.(type) {
	case unixMillis:
		if v >= 0 {
			return time.UnixMilli(int64(v)).UTC().Format("2006-01-02T15:04:05.000Z")
		}
	case userBytes:
		if v != nil {
			return strconv.Quote(string(v))
		}
	case string:
		if v != "" && v == safe(v) && !strings.ContainsAny(v, ` "`) {
			return v
		}
	}
	return d.asJSON(value)
}

func (d *dump) asJSON(value any) string {
	var text bytes.Buffer
	d.err = cmp.Or(d.err, encodeJSON(&text, value, ""))
	return strings.TrimSuffix(text.String(), "\n")
}

// MarshalJSON gives a string if the bytes are text, and else {"base64": ...}.
func (b userBytes) MarshalJSON() ([]byte, error) {
	var value any
	if !utf8.Valid(b) {
		value = map[string]string{"base64": base64.StdEncoding.EncodeToString(b)}
	} else if b != nil {
		value = string(b)
	}
	var text bytes.Buffer
	err := encodeJSON(&text, value, "")
	return text.Bytes(), err
}
