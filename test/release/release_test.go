//go:build packaging

// Package release tests what `make dist` and `make install` give to someone who
// has cloned the repository. So it sees only what is committed.
package release

import (
	"debug/buildinfo"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"highwater/test/proc"
)

const version = "v0.0.0-test"

var platforms = []string{"linux-amd64", "linux-arm64", "darwin-amd64", "darwin-arm64"}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func shell(t *testing.T, dir, line string, args ...string) string {
	t.Helper()
	cmd := exec.Command("sh", append([]string{"-ec", line, "sh"}, args...)...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", line, err, output)
	}
	return string(output)
}

func clone(t *testing.T, umask string) (dir string) {
	t.Helper()
	root, err := proc.Root()
	check(t, err)
	dir = t.TempDir()
	shell(t, dir, `umask "$1"; git clone --quiet --depth 1 "file://$2" .`, umask, root)
	return dir
}

// wantServes runs a binary in an empty directory, and passes a record through it.
func wantServes(t *testing.T, binary string) {
	t.Helper()
	dir := t.TempDir()
	if got := shell(t, dir, `"$1" version`, binary); !strings.Contains(got, version) {
		t.Errorf("the version is %q, want %s", got, version)
	}
	c, err := proc.New(binary, dir, proc.Layout{Combined: 1})
	check(t, err)
	defer c.Close()
	if err := c.Start(); err != nil {
		t.Fatalf("%v\n%s", err, c.Logs())
	}
	node := c.Node(1)
	const roundTrip = `echo hello | timeout 60 kcat -P -b "$1" -t greetings; timeout 60 kcat -C -b "$1" -t greetings -e -q`
	if got := shell(t, dir, roundTrip, node.ClientAddress); got != "hello\n" {
		t.Errorf("read %q, want hello", got)
	}
	check(t, node.AwaitOK("/"))
	check(t, node.Terminate())
}

func TestArchivesAreReproducibleAndServe(t *testing.T) {
	// The two differ in path, time, time zone and file modes.
	first, second := clone(t, "022"), clone(t, "077")
	shell(t, first, "TZ=UTC0 make dist VERSION="+version)
	shell(t, second, "umask 077; TZ=JST-9 make dist VERSION="+version)
	sums := shell(t, first, "cat dist/SHA256SUMS")
	t.Log("\n" + sums)
	if other := shell(t, second, "cat dist/SHA256SUMS"); other != sums {
		t.Fatalf("a second build gave:\n%s", other)
	}
	verified := shell(t, second, "cd dist; sha256sum --check SHA256SUMS")

	unpacked := t.TempDir()
	binary := func(platform string) string {
		return filepath.Join(unpacked, "highwater-"+version+"-"+platform, "broker")
	}
	for _, platform := range platforms {
		archive := "highwater-" + version + "-" + platform + ".tar.gz"
		if !strings.Contains(verified, archive) {
			t.Errorf("%s has no checksum", archive)
		}
		shell(t, unpacked, `tar -xzf "$1"`, filepath.Join(second, "dist", archive))
		info, err := buildinfo.ReadFile(binary(platform))
		check(t, err)
		system, processor, _ := strings.Cut(platform, "-")
		for key, value := range map[string]string{"GOOS": system, "GOARCH": processor, "CGO_ENABLED": "0"} {
			if !slices.Contains(info.Settings, debug.BuildSetting{Key: key, Value: value}) {
				t.Errorf("the binary for %s was not built with %s=%s", platform, key, value)
			}
		}
	}
	check(t, os.RemoveAll(first))
	check(t, os.RemoveAll(second))
	wantServes(t, binary(runtime.GOOS+"-"+runtime.GOARCH))
}

func TestABinaryInstalledFromACloneServes(t *testing.T) {
	source, installed := clone(t, "022"), t.TempDir()
	shell(t, source, `GOBIN="$1" make install VERSION=`+version, installed)
	check(t, os.RemoveAll(source))
	wantServes(t, filepath.Join(installed, "broker"))
}
