package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// containerVariable is true in the image. It changes defaults and nothing else,
// so no setting of the user's has to undo one of the image's.
const containerVariable = "HIGHWATER_CONTAINER"

const (
	volumeDir        = "/var/lib/kafka/data"
	bitnamiVolumeDir = "/bitnami/kafka/data"
)

// mountedFiles are where users of the other images put their server.properties.
var mountedFiles = []string{"/mnt/shared/config/server.properties", "/bitnami/kafka/config/server.properties"}

func inContainer(environ []string) (bool, error) {
	value := lookupVariable(environ, containerVariable)
	yes, err := strconv.ParseBool(strings.ToLower(value))
	if value != "" && err != nil {
		return false, invalid(containerVariable, "%q is not true or false", value)
	}
	return yes, nil
}

// containerDefaults leaves out the listeners, which depend on other settings.
func containerDefaults(root string) map[string]string {
	return map[string]string{keyHTTPAddress: ":9404", keyLogDir: containerDataDir(root)}
}

// containerDataDir follows the data, and then the volume. The style of the
// variables is no guide: adding one would move a node away from its records.
func containerDataDir(root string) string {
	for _, dir := range []string{volumeDir, bitnamiVolumeDir} {
		if mayExist(filepath.Join(root, dir, "meta.properties")) {
			return dir
		}
	}
	mounts, _ := os.ReadFile(filepath.Join(root, "/proc/self/mountinfo")) // Without it, no volume is known of.
	for line := range strings.Lines(string(mounts)) {
		const mountPoint = 4
		if fields := strings.Fields(line); len(fields) > mountPoint &&
			slices.Contains([]string{"/bitnami", "/bitnami/kafka", bitnamiVolumeDir}, fields[mountPoint]) {
			return bitnamiVolumeDir
		}
	}
	return volumeDir
}

// mountedFile returns the path of a mounted settings file, or "".
func mountedFile(root string) string {
	for _, path := range mountedFiles {
		if path = filepath.Join(root, path); mayExist(path) {
			return path
		}
	}
	return ""
}

// mayExist is true of a path that we may not look at, so that using it fails
// and says why.
func mayExist(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
}

// warnOfLoopback points out addresses that lead nowhere from another machine.
func (c *Config) warnOfLoopback() {
	peersAreElsewhere := slices.ContainsFunc(c.seeds, func(s Seed) bool {
		addr, _ := parseAddress(s.Address)
		return s.NodeID != c.nodeID && !addr.isLoopback()
	})
	for _, l := range c.listeners {
		bound, _ := parseAddress(l.BindAddress)
		if c.container && !l.Controller && bound.isLoopback() {
			c.warn(keyListeners, "%s binds %s, which a published port does not reach; write %[1]s://:%[3]d", l.Name, bound, bound.port)
		}
		forPeers := l.Name == c.interBroker || l.Name == c.controllerListener
		if peersAreElsewhere && forPeers && (address{host: l.AdvertisedHost}).isLoopback() {
			c.warn(keyAdvertised, "other nodes are told to reach %s at %s, which in another container or machine is their own address; advertise a name that they can reach",
				l.Name, l.AdvertisedAddress())
		}
	}
}
