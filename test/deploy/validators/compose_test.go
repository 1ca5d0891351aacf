package validators

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/compose-spec/compose-go/v2/cli"
)

// compose-go is the loader inside docker compose.
func TestComposeLoadsItsFiles(t *testing.T) {
	for _, name := range files(t, deploy+"compose/*") {
		options, err := cli.NewProjectOptions([]string{name})
		must(t, err)
		project, err := options.LoadProject(t.Context())
		must(t, err)
		for _, service := range project.Services {
			_, err := os.Stat(filepath.Join(service.Build.Context, service.Build.Dockerfile))
			must(t, err)
		}
	}
}
