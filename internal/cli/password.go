package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

const maxPasswordBytes = 4096

// readPassword takes a password from a file, from a person at a terminal, or
// from standard input. No flag takes one, since any process can read arguments.
func readPassword(cmd *cobra.Command, path string) (string, error) {
	switch {
	case path != "":
		file, err := os.Open(path)
		if err != nil {
			return "", fmt.Errorf("--password-file: %w", err)
		}
		defer file.Close()
		return awaitInput(cmd, func() (string, error) { return passwordIn(file) })
	case !isTerminal(cmd.InOrStdin()):
		return awaitInput(cmd, func() (string, error) { return passwordIn(cmd.InOrStdin()) })
	}
	password, err := askForPassword(cmd, "New password: ")
	if err != nil {
		return "", err
	}
	again, err := askForPassword(cmd, "Once more: ")
	if err == nil && again != password {
		return "", errors.New("nothing was changed: the two passwords differ")
	}
	return password, err
}

func passwordIn(input io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(input, maxPasswordBytes+1))
	password := strings.TrimSuffix(strings.TrimSuffix(string(data), "\n"), "\r")
	if err == nil && (len(data) > maxPasswordBytes || strings.ContainsAny(password, "\r\n")) {
		return "", fmt.Errorf("nothing was changed: a password is one line, of under %d bytes", maxPasswordBytes)
	}
	return password, err
}

func askForPassword(cmd *cobra.Command, prompt string) (string, error) {
	terminal := int(cmd.InOrStdin().(*os.File).Fd())
	before, err := term.GetState(terminal)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(terminal, before) }() // Ctrl-C would leave the echo off.
	cmd.PrintErr(prompt)
	defer cmd.PrintErrln()
	return awaitInput(cmd, func() (string, error) {
		typed, err := term.ReadPassword(terminal)
		return string(typed), err
	})
}

// awaitInput gives up on Ctrl-C. A read cannot be interrupted, so it then ends
// with the process.
func awaitInput(cmd *cobra.Command, read func() (string, error)) (string, error) {
	var password string
	done := make(chan error, 1)
	go func() {
		var err error
		if password, err = read(); err == nil && password == "" {
			err = errors.New("nothing was changed: the password is empty; type it, pipe it in, or give --password-file")
		}
		done <- err
	}()
	select {
	case err := <-done:
		return password, err
	case <-cmd.Context().Done():
		return "", errInterrupted
	}
}
