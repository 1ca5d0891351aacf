package logging

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A field that has the name of one of a line's own would replace it in most readers of JSON.
func TestFieldsAreInSnakeCaseAndHideNoneOfALinesOwn(t *testing.T) {
	field, snakeCase := regexp.MustCompile(`\bzap\.[A-Z]\w*\("([^"]*)"`), regexp.MustCompile(`^[a-z]+(_[a-z]+)*$`)
	var fields int
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		for _, found := range field.FindAllStringSubmatch(string(source), -1) {
			fields++
			if name := found[1]; !snakeCase.MatchString(name) || slices.Contains([]string{"time", "level", "logger", "message"}, name) {
				t.Errorf("%s logs a field named %q", path, name)
			}
		}
		return err
	})
	if err != nil || fields == 0 {
		t.Fatalf("found %d fields: %v", fields, err)
	}
}
