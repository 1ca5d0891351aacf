package config

import (
	"errors"
	"fmt"
)

// SettingError is Load's error for settings that were read, and are wrong.
type SettingError struct {
	Key string
	Err error
}

func (e *SettingError) Error() string { return e.Key + ": " + e.Err.Error() }

func (e *SettingError) Unwrap() error { return e.Err }

// invalid returns the error that blames key.
func invalid(key, format string, args ...any) error {
	return &SettingError{key, fmt.Errorf(format, args...)}
}

// withHints adds what the user may have overlooked in the blamed setting, and
// the name that they wrote, if that is a variable's.
func (c *Config) withHints(err error) error {
	blame, ok := errors.AsType[*SettingError](err)
	if !ok {
		return err
	}
	switch value := c.values[blame.Key]; {
	case quotedPattern.MatchString(value):
		err = fmt.Errorf("%w; quotes count as part of the value", err)
	case commentPattern.MatchString(value):
		err = fmt.Errorf("%w; a comment needs a line of its own", err)
	}
	if variable := c.variableOf(blame.Key); variable != "" {
		err = fmt.Errorf("%w (set by %s)", err, printable(variable))
	}
	return err
}

func (c *Config) warn(key, format string, args ...any) {
	c.warnings = append(c.warnings, key+": "+fmt.Sprintf(format, args...))
}
