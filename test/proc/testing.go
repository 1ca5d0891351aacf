package proc

import (
	"fmt"
	"os"
	"testing"
)

// testBinary is the broker of this test process, set by Main.
var testBinary string

// Main is the TestMain of a package that uses NewCluster or StartCluster. It
// builds the broker once.
func Main(m *testing.M) {
	binary, remove, err := Build()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer remove()
	testBinary = binary
	m.Run()
}

// NewCluster is New for a test. The cluster ends with the test, and shows its
// logs if the test fails.
func NewCluster(t testing.TB, layout Layout) *Cluster {
	t.Helper()
	c, err := New(testBinary, t.TempDir(), layout)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		c.Close()
		if t.Failed() {
			t.Log("\n" + c.Logs())
		}
	})
	return c
}

// StartCluster is NewCluster, with every node started and ready.
func StartCluster(t testing.TB, layout Layout) *Cluster {
	t.Helper()
	c := NewCluster(t, layout)
	if err := c.Start(); err != nil {
		t.Fatal(err)
	}
	return c
}

// ReserveAddress returns a free address on loopback, for a server of the test's
// that is no node.
func ReserveAddress(t testing.TB) string {
	t.Helper()
	p, err := reservePort()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.reservation.Close() })
	return p.address
}
