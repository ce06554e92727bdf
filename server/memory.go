package server

import (
	"fmt"
	"io/fs"
	"math"
	"path"
	"strconv"
	"strings"
)

// assumedMemory is the default of --memory on a system that does not tell what it has.
const assumedMemory Size = 4 << 30

// availableMemory is all that a container is allowed, or half of a machine, which has other work.
// root is the root of the file system.
func availableMemory(root fs.FS) Size {
	available := assumedMemory
	info, _ := fs.ReadFile(root, "proc/meminfo")
	var machine Size
	if _, err := fmt.Sscanf(string(info), "MemTotal: %d kB", &machine); err == nil {
		machine <<= 10
		available = machine / 2
	}
	if limit := containerLimit(root); limit < machine {
		return limit
	}
	return available
}

// containerLimit is the lowest limit on the process's control group, of either version, and on
// the groups above it.
func containerLimit(root fs.FS) Size {
	lowest := Size(math.MaxInt64)
	groups, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		file, known := map[string]string{"": "memory.max", "memory": "memory.limit_in_bytes"}[controllers]
		for group, top := path.Join("/", group), false; known && !top; group, top = path.Dir(group), group == "/" {
			text, _ := fs.ReadFile(root, path.Join("sys/fs/cgroup", controllers, group, file))
			if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
				lowest = min(lowest, Size(limit))
			}
		}
	}
	return lowest
}
