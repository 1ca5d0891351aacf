//go:build nextlevel

package format

// Latest is one more than the release's. The build tag nextlevel makes a stand-in
// for the next release, to test upgrades with. It is never shipped.
const Latest Level = 2
