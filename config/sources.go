package config

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/viper"
)

// maxFileBytes keeps a wrong path, such as a segment's, from being read whole.
const maxFileBytes = 1 << 20

// read layers the sources over the defaults. It checks no value.
func read(src Sources) (*Config, error) {
	// With viper's own delimiter, the dot, a key would hide those that it is
	// a prefix of.
	v := viper.NewWithOptions(viper.KeyDelimiter("::"), viper.WithDecoderRegistry(propertiesFormat{}))
	if src.File != "" {
		if err := readFile(v, src.File); err != nil {
			return nil, err
		}
	}
	overrides, err := parseOverrides(src.Overrides)
	if err != nil {
		return nil, err
	}
	for _, layer := range []map[string]any{parseEnviron(src.Environ), overrides} {
		if err := v.MergeConfigMap(layer); err != nil {
			return nil, err
		}
	}

	c := &Config{values: make(map[string]string), given: make(map[string]bool)}
	for _, key := range v.AllKeys() { // Before there are defaults, which count as keys.
		c.given[key] = true
	}
	for _, s := range settings {
		v.SetDefault(s.name, s.defaultValue)
		c.values[s.name] = strings.TrimSpace(v.GetString(s.name))
	}
	for _, key := range []string{keyAuthorizer, keyZooKeeper} {
		if strings.TrimSpace(v.GetString(key)) == "" { // Empty is how a layer switches these off.
			delete(c.given, key)
		}
	}
	return c, nil
}

func readFile(v *viper.Viper, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("settings file: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return fmt.Errorf("settings file: %w", err)
	}
	if len(data) > maxFileBytes {
		return fmt.Errorf("settings file: %s is over %d bytes, too large for a properties file", path, maxFileBytes)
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

func parseOverrides(overrides []string) (map[string]any, error) {
	values := make(map[string]any)
	for _, override := range overrides {
		key, value, ok := strings.Cut(override, "=")
		if key = strings.TrimSpace(key); !ok || key == "" {
			return nil, fmt.Errorf("--override: %q is not key=value", override)
		}
		values[strings.ToLower(key)] = value
	}
	return values, nil
}
