package commands

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// terminal returns both ends of a new pseudo-terminal.
func (s shell) terminal() (person, program *os.File) {
	person, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	s.must(err)
	s.must(unix.IoctlSetPointerInt(int(person.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(person.Fd()), unix.TIOCGPTN)
	s.must(err)
	program, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	s.must(err)
	s.Cleanup(func() { _, _ = person.Close(), program.Close() })
	return person, program
}

func TestATerminalIsAskedFirstAndGetsNoEscapes(t *testing.T) {
	s := start(t, 1)
	s.ok("topic create t")
	s.ok("produce t", "é\x1b[2J\xff\u202e\n")
	person, program := s.terminal()
	cmd := s.command("consume t --to-end")
	cmd.Stdout = program
	s.must(cmd.Run())
	line, err := bufio.NewReader(person).ReadString('\n')
	s.must(err)
	s.want(line, `é\x1b[2J\xff\u202e`+"\r\n")

	const endOfInput = "\x04"
	for _, step := range []struct {
		answer, left string
		status       int
	}{{"\n", "t\n", 1}, {"no\n", "t\n", 1}, {endOfInput, "t\n", 1}, {"Y\n", "", 0}} {
		cmd := s.command("topic delete t")
		cmd.Stdin = program
		_, _ = io.WriteString(person, step.answer)
		status, _, _ := s.finish(cmd)
		s.want(status, step.status)
		s.want(s.ok("topic list"), step.left)
	}
}

func TestAPasswordIsAskedForTwiceWithoutEcho(t *testing.T) {
	s := start(t, 1)
	person, program := s.terminal()
	echoes := func() bool {
		state, err := unix.IoctlGetTermios(int(program.Fd()), unix.TCGETS)
		s.must(err)
		return state.Lflag&unix.ECHO != 0
	}
	for _, step := range []struct {
		typed  string // nothing for Ctrl-C
		status int
	}{{"", 1}, {"one\nother\n", 1}, {"same\nsame\n", 0}} {
		cmd := s.command("user create alice")
		cmd.Stdin = program
		s.must(cmd.Start())
		s.await("false", func() string { return fmt.Sprint(echoes()) })
		if _, _ = io.WriteString(person, step.typed); step.typed == "" {
			s.must(cmd.Process.Signal(os.Interrupt))
		}
		_ = cmd.Wait()
		s.want(cmd.ProcessState.ExitCode(), step.status)
		s.want(echoes(), true)
	}
	s.shows("user list", "alice")
}
