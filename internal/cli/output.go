package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"highwater/internal/words"
)

// safe makes text from users fit for one line of a terminal. What would not
// show as itself, such as an escape, a newline, a change of direction or a
// byte that is not UTF-8, is spelled out as in Go.
func safe(text string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			b.WriteString(text[:size])
		} else {
			quoted := strconv.Quote(text[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		}
		text = text[size:]
	}
	return b.String()
}

// table lines up columns. Every cell goes through safe.
type table struct{ w *tabwriter.Writer }

func newTable(out io.Writer, headings ...any) table {
	t := table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	if len(headings) > 0 {
		t.row(headings...)
	}
	return t
}

// row shows node ids as 1,2,3, and an empty cell as a dash.
func (t table) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		text := fmt.Sprint(cell)
		if ids, ok := cell.([]int32); ok {
			text = words.IDs(ids)
		}
		if texts[i] = safe(text); text == "" {
			texts[i] = "-"
		}
	}
	_, _ = fmt.Fprintln(t.w, strings.Join(texts, "\t"))
}

func (t table) flush() error { return t.w.Flush() }

// printJSON prints one indented document.
func printJSON(out io.Writer, v any) error { return encodeJSON(out, v, "  ") }

// encodeJSON also escapes the characters that JSON allows but a terminal obeys.
func encodeJSON(out io.Writer, v any, indent string) error {
	var plain bytes.Buffer
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	escaped := make([]byte, 0, plain.Len())
	for _, r := range plain.String() {
		if r == '\n' || unicode.IsGraphic(r) {
			escaped = utf8.AppendRune(escaped, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	_, err := out.Write(escaped)
	return err
}

// isTerminal asks the device, because /dev/null is a character device too.
func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	if !ok {
		return false
	}
	_, err := unix.IoctlGetWinsize(int(file.Fd()), unix.TIOCGWINSZ)
	return err == nil
}

// printWrapped prints a paragraph after a label, and indents its further lines as far.
func printWrapped(out io.Writer, label, text string) {
	const width = 100
	line, empty := label, true
	for word := range strings.SplitSeq(safe(text), " ") {
		if !empty && utf8.RuneCountInString(line+" "+word) > width {
			_, _ = fmt.Fprintln(out, line)
			line, empty = strings.Repeat(" ", len(label)), true
		}
		if !empty {
			line += " "
		}
		line, empty = line+word, false
	}
	_, _ = fmt.Fprintln(out, line)
}

// printEach leaves an empty line between items.
func printEach[T any](out io.Writer, items []T, show func(T, io.Writer) error) error {
	for i, item := range items {
		if i > 0 {
			_, _ = fmt.Fprintln(out)
		}
		if err := show(item, out); err != nil {
			return err
		}
	}
	return nil
}

func valueOr[T any](value *T, otherwise string) any {
	if value == nil {
		return otherwise
	}
	return *value
}

// ranges gives rising numbers as "0-3, 7", and only the first few of those unless all is set.
func ranges(numbers []int32, all bool) string {
	const few = 10
	var parts []string
	for len(numbers) > 0 {
		if len(parts) == few && !all {
			return fmt.Sprintf("%s and %d more", strings.Join(parts, ", "), len(numbers))
		}
		run := 1
		for run < len(numbers) && numbers[run] == numbers[run-1]+1 {
			run++
		}
		part := fmt.Sprint(numbers[0])
		if run > 1 {
			part += fmt.Sprint("-", numbers[run-1])
		}
		parts, numbers = append(parts, part), numbers[run:]
	}
	return strings.Join(parts, ", ")
}
