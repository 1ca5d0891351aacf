//go:build packaging

package image

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"highwater/test/proc"
)

type imageConfig struct {
	User                  string
	Entrypoint, Cmd       []string
	Volumes, ExposedPorts map[string]struct{}
	Healthcheck           struct{ Test []string }
}

type container struct {
	t       *testing.T
	name    string
	root    string // Its files, as seen from outside.
	config  imageConfig
	options []string      // For each `buildah run`.
	main    *proc.Process // The buildah above the entry point.
}

// create is `docker create`, with variables as NAME=value.
func create(t *testing.T, tag string, variables ...string) *container {
	t.Helper()
	c := &container{t: t, name: buildah(t, "from", "--pull-never", *images+":"+tag)}
	t.Cleanup(func() { buildah(t, "rm", c.name) })
	c.root = buildah(t, "mount", c.name)
	var inspected struct{ Docker struct{ Config imageConfig } }
	check(t, json.Unmarshal([]byte(buildah(t, "inspect", c.name)), &inspected))
	c.config = inspected.Docker.Config

	c.options = []string{"run", "--isolation", "chroot", "--no-hosts", "--hostname", hostname}
	for _, variable := range variables {
		c.options = append(c.options, "--env", variable)
	}
	c.mountFile("/etc/hosts", "127.0.0.1 localhost\n"+outside+" "+hostname+"\n")
	return c
}

func (c *container) mount(source, path string) {
	// Buildah would mount the image's own volume too, and in either order.
	if _, declared := c.config.Volumes[path]; declared {
		buildah(c.t, "config", "--volume", path+"-", c.name)
	}
	c.options = append(c.options, "--volume", source+":"+path)
}

func (c *container) mountFile(path, content string) {
	source := filepath.Join(c.t.TempDir(), "file")
	check(c.t, os.WriteFile(source, []byte(content), 0o644))
	c.mount(source, path+":ro")
}

// newVolume is a named volume, which takes its owner and mode from the image.
func (c *container) newVolume(path string) (source string) {
	source = c.t.TempDir()
	covered, err := os.Stat(c.root + path)
	check(c.t, err)
	owner := covered.Sys().(*syscall.Stat_t)
	check(c.t, os.Chown(source, int(owner.Uid), int(owner.Gid)))
	check(c.t, os.Chmod(source, covered.Mode()))
	c.mount(source, path)
	return source
}

// copyIn is `docker cp`: the file belongs to root, and appears whole.
func (c *container) copyIn(path, content string, mode os.FileMode) {
	check(c.t, os.WriteFile(c.root+path+".part", []byte(content), mode))
	check(c.t, os.Rename(c.root+path+".part", c.root+path))
}

// exec is `docker exec`.
func (c *container) exec(args ...string) *exec.Cmd {
	return exec.Command("buildah", slices.Concat(c.options, []string{c.name, "--"}, args)...)
}

// tryShell runs a line as a CMD-SHELL health check is run. Its output goes
// through a file, because buildah may drop what a process prints as it ends.
func (c *container) tryShell(line string) (string, error) {
	c.t.Helper()
	_, failure := try(c.exec("/bin/sh", "-c", "exec >/tmp/printed 2>&1; "+line))
	printed, err := os.ReadFile(c.root + "/tmp/printed")
	check(c.t, err)
	check(c.t, os.Remove(c.root+"/tmp/printed"))
	return strings.TrimSpace(string(printed)), failure
}

func (c *container) shell(line string) string {
	c.t.Helper()
	printed, err := c.tryShell(line)
	if err != nil {
		c.t.Fatalf("%s: %v\n%s", line, err, printed)
	}
	return printed
}

func (c *container) wantFailure(line, pattern string) {
	c.t.Helper()
	printed, err := c.tryShell(line)
	if !errors.As(err, new(*exec.ExitError)) {
		c.t.Fatalf("%s ended with %v, want a failure:\n%s", line, err, printed)
	}
	wantMatch(c.t, printed, pattern)
}

// start runs the entry point with a command, or with the image's own.
func (c *container) start(command ...string) {
	if len(command) == 0 {
		command = c.config.Cmd
	}
	main, err := proc.Spawn(c.exec(slices.Concat(c.config.Entrypoint, command)...))
	check(c.t, err)
	c.main = main
	c.t.Cleanup(func() {
		if !main.HasExited() {
			for _, pid := range descendants(main.PID()) {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
			_ = main.Wait(proc.Patience)
		}
		if c.t.Failed() {
			c.t.Log("\n" + main.Output())
		}
	})
}

// descendants lists parents before their children.
func descendants(pid int) (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(children)) {
			child, _ := strconv.Atoi(field)
			pids = append(append(pids, child), descendants(child)...)
		}
	}
	return pids
}

// entryPoint finds what an engine would make process 1: the first below buildah.
func (c *container) entryPoint() (pid int, uid string) {
	c.t.Helper()
	for _, pid := range descendants(c.main.PID()) {
		program, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
		check(c.t, err)
		if !strings.Contains(filepath.Base(program), "buildah") {
			status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
			check(c.t, err)
			return pid, regexp.MustCompile(`Uid:\s+(\d+)`).FindStringSubmatch(string(status))[1]
		}
	}
	c.t.Fatal("nothing runs in the container")
	return 0, ""
}

func (c *container) wantUser(want string) {
	c.t.Helper()
	if _, uid := c.entryPoint(); uid != want {
		c.t.Fatalf("the entry point runs as uid %s, want %s", uid, want)
	}
}

// stop is `docker stop`, and requires the status 0 that only a clean end gives.
func (c *container) stop() {
	c.t.Helper()
	pid, _ := c.entryPoint()
	check(c.t, syscall.Kill(pid, syscall.SIGTERM))
	check(c.t, c.main.Wait(proc.StopLimit))
}

func (c *container) awaitLog(pattern string) {
	c.t.Helper()
	line := regexp.MustCompile(pattern)
	check(c.t, proc.Await(func() error {
		if c.main.HasExited() || line.MatchString(c.main.Output()) {
			return nil
		}
		return fmt.Errorf("no line matches %s", pattern)
	}))
	wantMatch(c.t, c.main.Output(), pattern)
}

// healthCheck is the image's own.
func (c *container) healthCheck() *exec.Cmd {
	c.t.Helper()
	test := c.config.Healthcheck.Test
	if len(test) < 2 || test[0] != "CMD" {
		c.t.Fatalf("the image's health check is %q", test)
	}
	return c.exec(test[1:]...)
}

func (c *container) awaitHealthy() {
	c.t.Helper()
	c.awaitLog("is serving")
	output(c.t, c.healthCheck())
}
