package capacity

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// unlimited is where version 1's way of writing "none", a huge number, begins.
const unlimited = 1 << 60

// containerMemory returns the tightest limit on the process's control group and
// its parents, or 0 for none. root is the root of the filesystem.
func containerMemory(root fs.FS) (tightest int64) {
	groups, _ := fs.ReadFile(root, "proc/self/cgroup") // Without it there are none.
	for line := range strings.Lines(string(groups)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 {
			continue
		}
		mount, files := "sys/fs/cgroup", []string{"memory.max", "memory.high"}
		if slices.Contains(strings.Split(fields[1], ","), "memory") {
			mount, files = "sys/fs/cgroup/memory", []string{"memory.limit_in_bytes"}
		} else if fields[1] != "" {
			continue
		}
		// A container may know its group by the host's name for it, and yet have it
		// mounted at the top. The walk ends there.
		for group := path.Join("/", fields[2]); ; group = path.Dir(group) {
			for _, file := range files {
				if limit := readLimit(root, path.Join(mount, group, file)); limit > 0 && (tightest == 0 || limit < tightest) {
					tightest = limit
				}
			}
			if group == "/" {
				break
			}
		}
	}
	return tightest
}

// readLimit returns 0 for a file that is missing or says "max".
func readLimit(root fs.FS, name string) int64 {
	text, _ := fs.ReadFile(root, name)
	if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil && limit < unlimited {
		return limit
	}
	return 0
}
