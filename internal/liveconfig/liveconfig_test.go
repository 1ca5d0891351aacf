package liveconfig

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/metadata"
	"highwater/internal/metadata/metadatatest"
	"highwater/internal/topicconfig"
)

func TestASecretIsDescribedWithoutItsValue(t *testing.T) {
	node := Node{ID: 1, Settings: []Setting{
		{Name: "key.password", Domain: topicconfig.Domain{Type: topicconfig.Password}, Value: "hunter2", Given: true},
	}}
	got := node.Describe(metadata.Empty(), metadata.OneBroker(1))[0]
	if !got.Secret() || got.Value != nil || got.Origins[0].Value != nil || got.Source != kmsg.ConfigSourceStaticBrokerConfig {
		t.Errorf("got %+v", got)
	}
}

func TestMinISRIsDescribedAsTheGreatestThatABrokerDeclared(t *testing.T) {
	c := metadatatest.New()
	c.AddBroker(2, func(b *metadata.Broker) { b.DefaultMinISR = 3 })
	node := Node{ID: 1, Settings: []Setting{{Name: topicconfig.MinISRKey, Value: "2", Given: true}}}
	got := node.Describe(c.Image(), metadata.OneBroker(1))[0]
	if *got.Value != "3" || got.Source != kmsg.ConfigSourceStaticBrokerConfig {
		t.Errorf("got %s from %s", *got.Value, got.Source)
	}
}

func TestAGroupsHeartbeatsMustFitInItsSession(t *testing.T) {
	node := Node{Settings: []Setting{
		{Name: sessionTimeout.lowest, Value: "1"}, {Name: sessionTimeout.highest, Value: "9000"}, {Name: heartbeatInterval.fallback, Value: "500"},
	}}
	group := metadata.Resource{Kind: metadata.GroupResource, Name: "g"}
	for timeout, want := range map[string]error{"500": kerr.InvalidConfig, "501": nil} {
		if _, err := node.Alter(metadata.Empty(), group, nil, []Edit{{Name: sessionTimeout.name, Value: &timeout}}); !errors.Is(err, want) {
			t.Errorf("a session of %s ms gives %v", timeout, err)
		}
	}
}
