//go:build conformance

package conformance

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"highwater/test/proc"
)

var (
	referenceDir = flag.String("reference", "", "a directory in which -serve says where Kafka runs; without -serve, use that Kafka")
	served       = flag.String("serve", "", "run no cases, and keep Kafka running for these pairs until interrupted: plain,secured,trio")
	showReplies  = flag.Bool("replies", false, "log every reply that is compared")
)

// Cases mostly wait, so more run at once than there are processors.
const casesAtOnce = "8"

var (
	brokerBinary string
	scratchDir   string
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", casesAtOnce)
	flag.Parse()
	if err := run(m); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	if scratchDir, err = os.MkdirTemp("", "highwater-conformance-"); err != nil {
		return err
	}
	defer os.RemoveAll(scratchDir)
	defer closePairs()
	if *served != "" {
		return serveReferences(strings.Split(*served, ","))
	}
	binary, remove, err := proc.Build()
	if err != nil {
		return err
	}
	defer remove()
	brokerBinary = binary

	m.Run()
	fmt.Println(totals.summary())
	if flag.Lookup("test.run").Value.String()+flag.Lookup("test.skip").Value.String() != "" {
		return nil
	}
	return totals.gaps()
}
