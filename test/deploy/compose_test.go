package deploy

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"

	"highwater/test/cluster"
)

type composeFile struct {
	Services map[string]struct {
		Environment    map[string]string
		Ports, Volumes []string
	}
}

func (f composeFile) shape() cluster.Shape {
	var containers []cluster.Container
	for name, service := range f.Services {
		container := cluster.Container{Host: name}
		for variable, value := range service.Environment {
			container.Environ = append(container.Environ, variable+"="+value)
		}
		containers = append(containers, container)
	}
	return cluster.Containers(containers...)
}

// host dials as a program outside Docker does: it reaches only published ports.
func (f composeFile) host(c *cluster.Cluster) dialer {
	return func(ctx context.Context, _, address string) (net.Conn, error) {
		for name, service := range f.Services {
			for _, mapping := range service.Ports {
				if port, ok := strings.CutPrefix(mapping, address+":"); ok {
					return c.Dial(ctx, net.JoinHostPort(name, port))
				}
			}
		}
		return nil, fmt.Errorf("%s is not published", address)
	}
}

func TestTheComposeFilesServeTheHostAndOtherContainers(t *testing.T) {
	// The addresses are those that the files and the manual promise.
	for name, promised := range map[string]struct{ kafka, http []string }{
		"single.yaml": {[]string{"127.0.0.1:9092"}, []string{"127.0.0.1:9404"}},
		"cluster.yaml": {
			[]string{"127.0.0.1:9092", "127.0.0.1:9192", "127.0.0.1:9292"},
			[]string{"127.0.0.1:9404", "127.0.0.1:9405", "127.0.0.1:9406"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			file := documents[composeFile](t, "compose/"+name)[0]
			cluster.Run(t, file.shape(), func(t *testing.T, c *cluster.Cluster) {
				if len(c.Nodes()) != len(promised.kafka) {
					t.Fatalf("there are %d nodes", len(c.Nodes()))
				}
				for i, n := range c.Nodes() {
					passRecords(t, c, file.host(c), promised.kafka[i], fmt.Sprint("host-", i))
					passRecords(t, c, neighbour(c), n.Host+":9092", fmt.Sprint("container-", i))
					_, err := get(file.host(c), "http://"+promised.http[i]+"/readyz")
					must(t, err)
					_, volume, _ := strings.Cut(file.Services[n.Host].Volumes[0], ":")
					wantDataIn(t, n, volume)
				}
				survivesTheLossOfEachNode(t, c, "host-0")
			})
		})
	}
}
