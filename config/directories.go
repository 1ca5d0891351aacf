package config

import "path/filepath"

func (c *Config) resolveDirectories() error {
	key := keyLogDir
	if c.given[keyLogDirs] {
		key = keyLogDirs
	}
	dirs := c.List(key)
	if len(dirs) == 0 {
		return invalid(key, "names no directory")
	}
	for i, dir := range dirs {
		dirs[i] = filepath.Clean(dir)
		for _, earlier := range dirs[:i] {
			if absolute(dir) == absolute(earlier) {
				return invalid(key, "%q is listed twice", dir)
			}
			if isWithin(dir, earlier) || isWithin(earlier, dir) {
				return invalid(key, "one of %q and %q is inside the other", earlier, dir)
			}
		}
	}
	if c.IsBroker() {
		c.logDirs = dirs
	}

	c.metadataDir = dirs[0]
	if dir := c.String(keyMetadataDir); dir != "" {
		c.metadataDir = filepath.Clean(dir)
	}
	for _, dir := range c.logDirs {
		if absolute(c.metadataDir) == absolute(dir) {
			c.metadataDir = dir // One spelling, so that it is locked once.
		} else if isWithin(c.metadataDir, dir) {
			return invalid(keyMetadataDir, "%q is inside the log directory %q; name that directory itself, or one outside it", c.metadataDir, dir)
		}
	}
	return nil
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

func isWithin(path, parent string) bool {
	relative, err := filepath.Rel(absolute(parent), absolute(path))
	return err == nil && filepath.IsLocal(relative)
}
