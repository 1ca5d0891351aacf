package interop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"highwater/test/proc"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// manualPage has the blocks of commands under each heading of a page in docs/.
type manualPage map[string][]string

func readManual(t *testing.T, name string) manualPage {
	text, err := os.ReadFile(filepath.Join("../../docs", name))
	must(t, err)
	page := manualPage{}
	for section := range strings.SplitSeq(string(text), "\n## ") {
		heading, body, _ := strings.Cut(section, "\n")
		for _, block := range shellBlock.FindAllStringSubmatch(body, -1) {
			page[heading] = append(page[heading], block[1])
		}
	}
	return page
}

// terminal is a reader's: an empty directory, with broker and kafka-configs.sh on the path.
type terminal struct {
	t        *testing.T
	dir, bin string
}

func newTerminal(t *testing.T, broker string) terminal {
	term := terminal{t, t.TempDir(), t.TempDir()}
	must(t, os.Symlink(broker, filepath.Join(term.bin, "broker")))
	script := fmt.Sprintf("#!/bin/sh\nexec '%s' \"$@\"\n", strings.Join(java(t, toolClasses["configs"]).Args, "' '"))
	must(t, os.WriteFile(filepath.Join(term.bin, "kafka-configs.sh"), []byte(script), 0o700))
	return term
}

func (term terminal) write(name string, lines ...string) {
	must(term.t, os.WriteFile(filepath.Join(term.dir, name), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
}

// run returns what the blocks print, in one shell. Any command that fails ends the test.
func (term terminal) run(blocks ...string) string {
	term.t.Helper()
	cmd := exec.Command("bash", "-e", "-o", "pipefail", "-c", strings.Join(blocks, "\n"))
	cmd.Dir, cmd.Env = term.dir, append(os.Environ(), "PATH="+term.bin+":"+os.Getenv("PATH"))
	p, err := proc.Spawn(cmd)
	must(term.t, err)
	// A block may start Kafka's tool several times.
	if err := p.Wait(3 * proc.Patience); err != nil {
		term.t.Fatalf("%v, in\n%s\nwhich printed\n%s", err, blocks[len(blocks)-1], p.Output())
	}
	return p.Output()
}
