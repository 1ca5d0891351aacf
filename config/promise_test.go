package config

import (
	"testing"

	"highwater/internal/topicconfig"
	"highwater/test/promise"
)

func TestPromisedSettings(t *testing.T) {
	var lines []string
	add := func(scope, name string, d topicconfig.Domain) {
		lines = append(lines, scope+" "+name+" "+d.Type.String())
		for _, choice := range d.Choices {
			lines = append(lines, scope+" "+name+"="+choice)
		}
	}
	for _, section := range table {
		for _, s := range section.settings {
			add("node", s.name, s.Domain)
		}
	}
	for _, s := range topicconfig.Settings {
		add("topic", s.Name, s.Domain)
		if s.BrokerName != "" {
			add("node", s.BrokerName, s.Domain)
		}
		for _, synonym := range s.Fallbacks {
			add("node", synonym.Name, synonym.Domain)
		}
	}
	promise.Keep(t, "settings", lines)
}
