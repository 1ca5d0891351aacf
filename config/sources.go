package config

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/viper"

	"highwater/internal/topicconfig"
)

// maxFileBytes keeps a wrong path, such as a segment's, from being read whole.
const maxFileBytes = 1 << 20

// assignment is one source's value for a key.
type assignment struct{ key, value, origin string }

// read layers the sources over the defaults. It checks no value.
func read(src Sources) (*Config, error) {
	c := &Config{
		values: make(map[string]string), given: make(map[string]bool), origins: make(map[string]string),
		file: src.File, root: src.Root, environ: src.Environ, hostname: src.Hostname,
	}
	var err error
	if c.container, err = inContainer(src.Environ); err != nil {
		return nil, err
	}
	if c.container && c.file == "" {
		c.file = mountedFile(src.Root)
	}

	// With viper's own delimiter, the dot, a key would hide those that it is
	// a prefix of.
	v := viper.NewWithOptions(viper.KeyDelimiter("::"), viper.WithDecoderRegistry(propertiesFormat{}))
	if c.file != "" {
		if err := readFile(v, c.file); err != nil {
			return nil, err
		}
	}
	for _, key := range v.AllKeys() { // Before there are defaults, which count as keys.
		c.given[key], c.origins[key] = true, originFile
	}
	overrides, err := parseOverrides(src.Overrides)
	if err != nil {
		return nil, err
	}
	for _, a := range append(parseEnviron(src.Environ), overrides...) {
		if rival := c.variableOf(a.key); rival != "" && a.origin != originOverride && a.value != v.GetString(a.key) {
			c.warn(printable(a.key), "%s and %s differ; %[2]s wins", printable(rival), printable(a.origin))
		}
		if err := v.MergeConfigMap(map[string]any{a.key: a.value}); err != nil {
			return nil, err
		}
		c.given[a.key], c.origins[a.key] = true, a.origin
	}

	for key := range c.given {
		c.values[key] = strings.TrimSpace(v.GetString(key))
	}
	for _, s := range c.inForce() {
		v.SetDefault(s.name, s.defaultValue)
		c.values[s.name] = s.canonical(v.GetString(s.name))
	}
	if c.container {
		for key, value := range containerDefaults(src.Root) {
			if !c.given[key] {
				c.values[key], c.origins[key] = value, originImage
			}
		}
	}
	for _, key := range []string{keyAuthorizer, keyZooKeeper} {
		if c.values[key] == "" { // Empty is how a layer switches these off.
			delete(c.given, key)
		}
	}
	return c, nil
}

// canonical gives one spelling to values that mean the same.
func (s setting) canonical(value string) string {
	value = strings.TrimSpace(value)
	switch s.Type {
	case topicconfig.Boolean:
		return strings.ToLower(value)
	case topicconfig.List:
		return strings.Join(topicconfig.SplitList(value), ",")
	default:
		if i := slices.IndexFunc(s.Choices, func(choice string) bool { return strings.EqualFold(choice, value) }); i >= 0 {
			return s.Choices[i]
		}
		return value
	}
}

func readSmallFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is over %d bytes, too large to hold settings", path, maxFileBytes)
	}
	return data, err
}

func readFile(v *viper.Viper, path string) error {
	data, err := readSmallFile(path)
	if err != nil {
		return fmt.Errorf("settings file: %w", err)
	}
	v.SetConfigType("properties")
	if err := v.ReadConfig(bytes.NewReader(data)); err != nil {
		return fmt.Errorf("settings file: %s: %w", path, withoutViperPrefix(err))
	}
	return nil
}

func withoutViperPrefix(err error) error {
	if wrapper, ok := err.(viper.ConfigParseError); ok { //nolint:errorlint // Only the outermost layer is viper's.
		return wrapper.Unwrap()
	}
	return err
}

func parseOverrides(overrides []string) ([]assignment, error) {
	var parsed []assignment
	for _, override := range overrides {
		key, value, ok := strings.Cut(override, "=")
		if key = strings.TrimSpace(key); !ok || key == "" {
			if end := strings.IndexAny(override, ": \t"); end >= 0 {
				override = override[:end] // What follows may be a secret.
			}
			return nil, fmt.Errorf("--override: %q is not key=value", override)
		}
		parsed = append(parsed, assignment{strings.ToLower(key), value, originOverride})
	}
	return parsed, nil
}
