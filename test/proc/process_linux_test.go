package proc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"go.uber.org/goleak"
)

const parentVariable = "PROC_TEST_PARENT"

func TestMain(m *testing.M) {
	if os.Getenv(parentVariable) != "" {
		actAsParent()
	}
	goleak.VerifyTestMain(m)
}

// actAsParent starts a child that shares its output, and exits without ending it.
func actAsParent() {
	child := exec.Command("sleep", "30")
	child.Stdout = os.Stdout
	if _, err := Spawn(child); err != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

func spawn(t *testing.T, cmd *exec.Cmd) *Process {
	t.Helper()
	p, err := Spawn(cmd)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Kill)
	return p
}

func TestAChildDiesWithItsParent(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	parent := exec.Command(os.Args[0])
	parent.Env, parent.Stdout = []string{parentVariable + "=1", "PATH=" + os.Getenv("PATH")}, writer
	err = errors.Join(spawn(t, parent).Wait(Patience), writer.Close(), reader.SetDeadline(time.Now().Add(20*time.Second)))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadAll(reader); err != nil {
		t.Fatalf("the child still holds the pipe: %v", err)
	}
}

func TestABusyProcessIsMeasuredAndPaused(t *testing.T) {
	p := spawn(t, exec.Command("sh", "-c", "while :; do :; done"))
	awaitCPU := func(want time.Duration) error {
		return Await(func() error {
			if used, err := p.CPUTime(); err != nil || used < want {
				return errors.Join(fmt.Errorf("used %v of %v", used, want), err)
			}
			return nil
		})
	}
	err := errors.Join(awaitCPU(20*time.Millisecond), p.Pause(), p.Resume(), awaitCPU(40*time.Millisecond))
	if err != nil {
		t.Fatal(err)
	}
	if resident, err := p.ResidentBytes(); err != nil || resident < 100<<10 || resident > 100<<20 {
		t.Errorf("a shell is said to take %d bytes, with error %v", resident, err)
	}
	if err := p.Terminate(); err == nil {
		t.Error("dying of SIGTERM passed for a clean exit")
	}
}

func TestOnlyCompilerThreadsCountAsCompiling(t *testing.T) {
	const spin = "while :; do :; done"
	other := spawn(t, exec.Command("sh", "-c", spin))
	compiler := spawn(t, exec.Command("sh", "-c", "printf 'C2 CompilerThread0' >/proc/self/comm; "+spin))
	err := Await(func() error {
		if used, err := compiler.CompilerTime(); err != nil || used < 20*time.Millisecond {
			return errors.Join(fmt.Errorf("it has compiled for %v", used), err)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if used, err := other.CompilerTime(); err != nil || used != 0 {
		t.Errorf("a shell has compiled for %v, with error %v", used, err)
	}
}
