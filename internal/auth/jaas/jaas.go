// Package jaas reads Java's login configuration, in which Kafka keeps names and
// passwords. No error of this package quotes the text that it was given.
package jaas

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// maxFileBytes has room for some hundred thousand users.
const maxFileBytes = 8 << 20

var controlFlags = []string{"required", "requisite", "sufficient", "optional"}

// Module is one login module, as in: CLASS required KEY="VALUE";
type Module struct {
	Class   string
	Options Options
}

// Options are a module's keys and values. They hold passwords.
type Options map[string]string

// Login returns the name and the password to log in with, if both are given.
func (o Options) Login() (name, password string, ok bool) {
	name, password = o["username"], o["password"]
	return name, password, name != "" && password != ""
}

// Users returns the passwords that PLAIN accepts, by name.
func (o Options) Users() map[string]string {
	users := make(map[string]string)
	for key, password := range o {
		if name, ok := strings.CutPrefix(key, "user_"); ok {
			users[name] = password
		}
	}
	return users
}

// Parse reads the one or more modules in a value of sasl.jaas.config.
func Parse(text string) ([]Module, error) {
	s := newScanner(text)
	modules := []Module{s.module()}
	for s.more() {
		modules = append(modules, s.module())
	}
	if s.err != nil {
		return nil, s.err
	}
	return modules, nil
}

// ParseFile reads a JAAS file, and returns the modules of each section.
func ParseFile(path string) (map[string][]Module, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is over %d bytes, too large for a JAAS file", path, maxFileBytes)
	}
	sections, err := parseSections(string(data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return sections, nil
}

func parseSections(text string) (map[string][]Module, error) {
	s, sections := newScanner(text), make(map[string][]Module)
	for s.more() {
		start := s.at
		name := s.word("the name of a section")
		if _, twice := sections[name]; twice {
			s.at = start
			s.fail("an earlier section has this name")
		}
		var modules []Module
		for s.expect('{'); s.err == nil && !s.take('}'); {
			modules = append(modules, s.module())
		}
		s.expect(';')
		sections[name] = modules
	}
	if s.err != nil {
		return nil, s.err
	}
	return sections, nil
}

func (s *scanner) module() Module {
	m := Module{Class: s.word("the class of a login module"), Options: make(Options)}
	s.more()
	const flags = "required, requisite, sufficient or optional"
	if start := s.at; !slices.Contains(controlFlags, strings.ToLower(s.word(flags))) {
		s.at = start
		s.fail("expected " + flags)
	}
	for s.err == nil && !s.take(';') {
		key := s.word("an option or ';'")
		s.expect('=')
		m.Options[key] = s.word("a value")
	}
	return m
}
