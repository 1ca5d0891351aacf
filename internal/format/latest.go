//go:build !nextlevel

package format

// Latest is the highest level that this build knows.
const Latest Level = 1
