//go:build packaging

// Package image tests the container images that run.sh has built. Buildah's
// chroot isolation stands in for a container engine.
package image

import (
	"crypto/rand"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"highwater/test/proc"
)

var images = flag.String("images", "", "the `name` of the images, whose tags are broker and compat")

// hostname is every container's name. It stands for an address that a listener
// on localhost does not answer at.
const hostname, outside = "kafka", "127.0.0.2"

func TestMain(m *testing.M) {
	flag.Parse()
	interfaces, _ := net.Interfaces()
	if *images == "" || slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&net.FlagUp != 0 }) {
		fmt.Fprintln(os.Stderr, "these tests need their images and a new network namespace; use test/image/run.sh")
		os.Exit(1)
	}
	if output, err := exec.Command("ip", "link", "set", "lo", "up").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "raising loopback: %v: %s", err, output)
		os.Exit(1)
	}
	m.Run()
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	printed, err := try(cmd)
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, printed)
	}
	return printed
}

func try(cmd *exec.Cmd) (string, error) {
	p, err := proc.Spawn(cmd)
	if err != nil {
		return "", err
	}
	err = p.Wait(proc.Patience)
	return strings.TrimSpace(p.Output()), err
}

func buildah(t *testing.T, args ...string) string {
	t.Helper()
	return output(t, exec.Command("buildah", args...))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantMatch(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Fatalf("nothing matches %s in:\n%s", pattern, text)
	}
}

const records = "one\ntwo\nthree"

// passRecords writes and reads with kcat, from outside the container.
func passRecords(t *testing.T, bootstrap string) {
	t.Helper()
	producer := exec.Command("kcat", "-P", "-b", bootstrap, "-t", "greetings")
	producer.Stdin = strings.NewReader(records + "\n")
	output(t, producer)
	wantRecords(t, bootstrap)
}

// wantRecords reads in a new group, so that the coordinator is tried too.
func wantRecords(t *testing.T, bootstrap string) {
	t.Helper()
	got := output(t, exec.Command("kcat", "-b", bootstrap, "-q", "-e", "-X", "auto.offset.reset=earliest", "-G", rand.Text(), "greetings"))
	if got != records {
		t.Fatalf("read %q, want %q", got, records)
	}
}
