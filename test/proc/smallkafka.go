package proc

import (
	"os/exec"
	"slices"
	"strings"
)

// smallJVMFlags trade speed under load for a quick start and little memory.
var smallJVMFlags = strings.Fields("-Xmx512M -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xshare:auto")

// NewSmall is New for a Kafka whose speed is not measured.
func (k Kafka) NewSmall(dir string, layout Layout) (*Cluster, error) {
	c, err := k.New(dir, layout)
	if err != nil {
		return nil, err
	}
	for _, n := range c.Nodes {
		n.command = func(n *Node) (*exec.Cmd, error) {
			cmd, err := k.serve(n)
			if err == nil {
				cmd.Args = slices.Replace(cmd.Args, 1, 1+len(kafkaJVMFlags), smallJVMFlags...)
			}
			return cmd, err
		}
	}
	return c, nil
}
