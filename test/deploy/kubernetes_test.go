package deploy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"highwater/test/cluster"
)

const namespace = "shop"

// object has the fields of a Service and of a StatefulSet that reach a node.
type object struct {
	Kind     string
	Metadata struct{ Name string }
	Spec     struct {
		ClusterIP                string `yaml:"clusterIP"`
		PublishNotReadyAddresses bool   `yaml:"publishNotReadyAddresses"`

		ServiceName         string `yaml:"serviceName"`
		PodManagementPolicy string `yaml:"podManagementPolicy"`
		Replicas            int
		Template            struct {
			Spec struct{ Containers []podContainer }
		}
	}
}

type podContainer struct {
	Env []struct {
		Name, Value string
		ValueFrom   *struct {
			FieldRef struct {
				FieldPath string `yaml:"fieldPath"`
			} `yaml:"fieldRef"`
		} `yaml:"valueFrom"`
	}
	Ports []struct {
		Name string
		Port int `yaml:"containerPort"`
	}
	Mounts []struct {
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
	Liveness  probe `yaml:"livenessProbe"`
	Readiness probe `yaml:"readinessProbe"`
}

type probe struct {
	Get struct{ Path, Port string } `yaml:"httpGet"`
}

func (p podContainer) address(n *cluster.Node, portName string) string {
	for _, port := range p.Ports {
		if port.Name == portName {
			return fmt.Sprint(n.Host, ":", port.Port)
		}
	}
	return "no-port-named-" + portName
}

func (p podContainer) ask(c *cluster.Cluster, n *cluster.Node, probe probe) error {
	_, err := get(neighbour(c), "http://"+p.address(n, probe.Get.Port)+probe.Get.Path)
	return err
}

// pod gives a StatefulSet's pod its name and variables, as Kubernetes does.
func pod(set object, index int) cluster.Container {
	name := fmt.Sprint(set.Metadata.Name, "-", index)
	fields := map[string]string{
		"metadata.name":      name,
		"metadata.namespace": namespace,
		"metadata.labels['apps.kubernetes.io/pod-index']": fmt.Sprint(index),
	}
	container := cluster.Container{Host: strings.Join([]string{name, set.Spec.ServiceName, namespace, "svc"}, ".")}
	var earlier []string // A value may refer only to variables above it.
	for _, variable := range set.Spec.Template.Spec.Containers[0].Env {
		value := strings.NewReplacer(earlier...).Replace(variable.Value)
		if variable.ValueFrom != nil {
			value = fields[variable.ValueFrom.FieldRef.FieldPath]
		}
		earlier = append(earlier, "$("+variable.Name+")", value)
		container.Environ = append(container.Environ, variable.Name+"="+value)
	}
	return container
}

func TestTheStatefulSetFormsAClusterThatAnswersItsProbes(t *testing.T) {
	objects := documents[object](t, "kubernetes/highwater.yaml")
	set := objects[slices.IndexFunc(objects, func(o object) bool { return o.Kind == "StatefulSet" })]
	// The harness starts all nodes at once and resolves every name, as only these make Kubernetes do.
	if set.Spec.PodManagementPolicy != "Parallel" {
		t.Error("the second pod would wait for the first, which waits for it")
	}
	if !slices.ContainsFunc(objects, func(o object) bool {
		return o.Kind == "Service" && o.Metadata.Name == set.Spec.ServiceName && o.Spec.ClusterIP == "None" && o.Spec.PublishNotReadyAddresses
	}) {
		t.Error("no headless Service names the pods before they are ready")
	}
	var pods []cluster.Container
	for index := range set.Spec.Replicas {
		pods = append(pods, pod(set, index))
	}
	container := set.Spec.Template.Spec.Containers[0]

	cluster.Run(t, cluster.Containers(pods...), func(t *testing.T, c *cluster.Cluster) {
		c.AwaitVoters(0, 1, 2)
		for _, n := range c.Nodes() {
			must(t, container.ask(c, n, container.Readiness))
			passRecords(t, c, neighbour(c), container.address(n, "kafka"), fmt.Sprint("through-", n.ID))
			wantDataIn(t, n, container.Mounts[0].Path)
		}
		survivesTheLossOfEachNode(t, c, "through-0")

		// A pod that waits for the others must hold up a drain, but not be restarted.
		for _, n := range c.Nodes() {
			n.Kill()
		}
		first := c.Node(0)
		first.Start()
		must(t, container.ask(c, first, container.Liveness))
		if container.ask(c, first, container.Readiness) == nil {
			t.Error("a pod without a quorum is ready")
		}
	})
}
