package cluster

import (
	"fmt"
	"os"
	"slices"

	"highwater/config"
)

// Container is a node as a compose file or a pod describes it.
type Container struct {
	Host    string   // its name on the network
	Environ []string // "NAME=value"

	address string // where it advertises its inter-broker listener
}

// Containers is nodes that have the image's defaults, their variables, and no
// other settings. Their ids and roles are what the variables say.
func Containers(containers ...Container) Shape {
	shape := Shape{containers: map[int32]Container{}}
	for _, container := range containers {
		cfg, err := config.Load(container.sources())
		if err != nil {
			return Shape{invalid: fmt.Errorf("%s: %w", container.Host, err)}
		}
		id := cfg.NodeID()
		if other, taken := shape.containers[id]; taken {
			return Shape{invalid: fmt.Errorf("%s and %s are both node %d", other.Host, container.Host, id)}
		}
		for _, l := range cfg.Listeners() {
			if l.Name == cfg.InterBrokerListener() {
				container.address = l.AdvertisedAddress()
			}
		}
		shape.containers[id] = container
		if cfg.IsBroker() {
			shape.Brokers = append(shape.Brokers, id)
		}
		if cfg.IsController() {
			shape.Controllers = append(shape.Controllers, id)
		}
	}
	return shape
}

func (c Container) sources() config.Sources {
	return config.Sources{
		Environ:  append([]string{"HIGHWATER_CONTAINER=true"}, c.Environ...),
		Hostname: c.Host,
		Root:     os.DevNull, // Nothing is mounted.
	}
}

func (n *Node) sources() config.Sources {
	if _, ok := n.c.shape.containers[n.ID]; !ok {
		return config.Sources{Overrides: n.settings()}
	}
	sources := Container{Host: n.Host, Environ: n.Environ}.sources()
	sources.Overrides = slices.Concat(n.c.shape.Settings, n.Settings)
	return sources
}
