// Package promise keeps the lists of what programs and stored data may rely on.
// Each is a text file in this directory, and may only grow: `make promise` adds
// lines, and nothing removes one.
package promise

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

var extend = flag.Bool("promise", false, "add what is new to the lists in test/promise")

// Keep fails the test unless offered is just what the list of that name holds.
func Keep(t testing.TB, list string, offered []string) {
	t.Helper()
	path := filepath.Join(directory(t), list+".txt")
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	if gone := missing(promised, offered); len(gone) > 0 {
		t.Errorf("test/promise/%s.txt promises these, so they must stay:\n%s", list, strings.Join(gone, "\n"))
	}
	switch added := missing(offered, promised); {
	case len(added) == 0:
	case !*extend:
		t.Errorf("these are new to test/promise/%s.txt; `make promise` adds them, for ever:\n%s", list, strings.Join(added, "\n"))
	default:
		all := slices.Compact(slices.Sorted(slices.Values(append(promised, added...))))
		if err := os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func missing(wanted, from []string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(line string) bool { return slices.Contains(from, line) })
}

// directory finds this package's, from that of any other in the module.
func directory(t testing.TB) string {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(dir, "test", "promise")
		}
	}
	t.Fatal("the test runs outside the repository", err)
	return ""
}

// JSONNames returns the path, below root, of every field in the JSON of a T.
func JSONNames[T any](root string) []string { return jsonNames(root, reflect.TypeFor[T]()) }

func jsonNames(path string, of reflect.Type) (names []string) {
	switch of.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return jsonNames(path, of.Elem())
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(of) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name == "" {
				name = field.Name
			}
			if field.IsExported() && !field.Anonymous {
				names = append(names, jsonNames(path+"."+name, field.Type)...)
			}
		}
	}
	if names == nil {
		return []string{path}
	}
	return names
}
