package validators

import (
	"maps"
	"slices"
	"strings"
	"testing"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	policy "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
)

// manifest decodes as the API server does, which refuses unknown and repeated fields.
func manifest(t *testing.T) (objects []runtime.Object) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(apps.AddToScheme, core.AddToScheme, policy.AddToScheme)
	must(t, builder.AddToScheme(scheme))
	decoder := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer()
	for document := range strings.SplitSeq(string(read(t, deploy+"kubernetes/highwater.yaml")), "\n---\n") {
		object, _, err := decoder.Decode([]byte(document), nil, nil)
		must(t, err)
		objects = append(objects, object)
	}
	return objects
}

func only[T runtime.Object](t *testing.T, objects []runtime.Object) (found []T) {
	for _, object := range objects {
		if typed, ok := object.(T); ok {
			found = append(found, typed)
		}
	}
	if len(found) == 0 {
		t.Fatalf("the manifest has no %T", found)
	}
	return found
}

func TestKubernetesDecodesTheManifestAndItsPartsMeet(t *testing.T) {
	objects := manifest(t)
	set, budget := only[*apps.StatefulSet](t, objects)[0].Spec, only[*policy.PodDisruptionBudget](t, objects)[0].Spec
	container := set.Template.Spec.Containers[0]

	selectors := []map[string]string{set.Selector.MatchLabels, budget.Selector.MatchLabels}
	for _, service := range only[*core.Service](t, objects) {
		selectors = append(selectors, service.Spec.Selector)
		for _, port := range service.Spec.Ports {
			if !slices.Contains(container.Ports, core.ContainerPort{Name: port.TargetPort.StrVal, ContainerPort: port.Port}) {
				t.Errorf("port %s of Service %s is none of the container's", port.Name, service.Name)
			}
		}
	}
	for _, selector := range selectors {
		if !maps.Equal(selector, set.Template.Labels) {
			t.Errorf("%v are not the labels of the pods", selector)
		}
	}
	if budget.MaxUnavailable.String() != "1" {
		t.Errorf("a drain may take %s pods at once", budget.MaxUnavailable)
	}
	if container.VolumeMounts[0].Name != set.VolumeClaimTemplates[0].Name {
		t.Error("the claimed volume is not mounted")
	}
}
