package cli

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"
)

// anyPartition leaves the choice of a record's partition to its key.
const anyPartition = -1

var shownFields = []string{"partition", "offset", "time", "headers"}

// lineFormat is how a record is written as a line, for produce and consume alike.
type lineFormat struct {
	separator string
	null      string
	hasNull   bool
	show      []string // Of shownFields.
}

func (f *lineFormat) register(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.separator, "key-separator", "K", "", "each line is a key, this `TEXT` and a value; \\t is a tab")
	cmd.Flags().StringVar(&f.null, "null", "", "this `TEXT` stands for a null key or value; a null value is a tombstone")
}

func (f *lineFormat) check(cmd *cobra.Command, json bool) error {
	for _, flag := range []string{"key-separator", "null", "show"} {
		if json && cmd.Flags().Changed(flag) {
			return usagef(cmd, "--json carries whole records; leave out --%s", flag)
		}
	}
	if cmd.Flags().Changed("key-separator") && (f.separator == "" || strings.Contains(f.separator, "\n")) {
		return usagef(cmd, "--key-separator needs text within one line, such as :")
	}
	for _, field := range f.show {
		if !slices.Contains(shownFields, field) {
			return usagef(cmd, "cannot --show %q; choose from %s", field, strings.Join(shownFields, ", "))
		}
	}
	f.separator, f.hasNull = strings.ReplaceAll(f.separator, `\t`, "\t"), cmd.Flags().Changed("null")
	return nil
}

// parse returns a record that shares line's bytes.
func (f *lineFormat) parse(line []byte) (*kgo.Record, error) {
	if f.separator == "" {
		return &kgo.Record{Partition: anyPartition, Value: f.field(line)}, nil
	}
	key, value, found := bytes.Cut(line, []byte(f.separator))
	if !found {
		return nil, fmt.Errorf("it has no %q; put that after the key, or leave out --key-separator", f.separator)
	}
	return &kgo.Record{Partition: anyPartition, Key: f.field(key), Value: f.field(value)}, nil
}

func (f *lineFormat) field(text []byte) []byte {
	switch {
	case f.hasNull && string(text) == f.null:
		return nil
	case text == nil:
		return []byte{}
	}
	return text
}

// print leaves the record's bytes as they are, except on a terminal.
func (f *lineFormat) print(out *bytes.Buffer, r *kgo.Record, terminal bool) {
	write := func(field []byte) {
		switch {
		case field == nil:
			out.WriteString(f.null)
		case terminal:
			out.WriteString(safe(string(field)))
		default:
			out.Write(field)
		}
	}
	for _, field := range f.show {
		switch field {
		case "partition":
			out.WriteString(strconv.Itoa(int(r.Partition)))
		case "offset":
			out.WriteString(strconv.FormatInt(r.Offset, 10))
		case "time":
			out.WriteString(r.Timestamp.UTC().Format("2006-01-02T15:04:05.000Z"))
		case "headers":
			for i, header := range r.Headers {
				if i > 0 {
					out.WriteByte(',')
				}
				write([]byte(header.Key))
				out.WriteByte('=')
				write(header.Value)
			}
		}
		out.WriteByte('\t')
	}
	if f.separator != "" {
		write(r.Key)
		out.WriteString(f.separator)
	}
	write(r.Value)
	out.WriteByte('\n')
}
