package rig

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// clockTick is the unit of CPU time in /proc, which Linux fixes for user space.
const clockTick = 10 * time.Millisecond

// PeakMemory is the most that a process has had resident, in bytes.
func PeakMemory(process *os.Process) (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid))
	if err != nil {
		return 0, err
	}
	var kilobytes int64
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(rest, &kilobytes)
	return kilobytes << 10, err
}

// CPU is the user and system time of a process and its children, whether they live or have ended.
func CPU(process *os.Process) (time.Duration, error) {
	total, _, err := readStat(process.Pid)
	if err != nil {
		return 0, err
	}
	entries, err := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if used, parent, err := readStat(pid); err == nil && parent == process.Pid {
				total += used
			}
		}
	}
	return total, err
}

func readStat(pid int) (cpu time.Duration, parent int, err error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, 0, err
	}
	// The fields are counted from the end of the program's name, which may hold spaces.
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) < 15 {
		return 0, 0, fmt.Errorf("process %d has gone", pid)
	}
	var user, system, reapedUser, reapedSystem int64
	_, err = fmt.Sscan(fields[1]+" "+strings.Join(fields[11:15], " "), &parent, &user, &system,
		&reapedUser, &reapedSystem)
	return time.Duration(user+system+reapedUser+reapedSystem) * clockTick, parent, err
}
