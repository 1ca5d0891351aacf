//go:build !linux

package cleaner

func preferHugePages([]byte) {}
