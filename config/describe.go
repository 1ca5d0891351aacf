package config

import (
	"strconv"
	"strings"

	"highwater/internal/liveconfig"
)

// Described returns every setting that this node acts on, for DescribeConfigs.
// A key that has no effect is left out, and its value with it.
func (c *Config) Described() liveconfig.Node {
	derived := c.derivedValues()
	node := liveconfig.Node{ID: c.nodeID}
	for _, s := range c.inForce() {
		value, isDerived := derived[s.name]
		if !isDerived {
			value = c.values[s.name]
		}
		node.Settings = append(node.Settings, liveconfig.Setting{
			Name: s.name, Domain: s.Domain, Default: s.defaultValue, Help: s.help, Value: value, Given: c.given[s.name],
		})
	}
	return node
}

// derivedValues returns what is in force where other settings have a say.
func (c *Config) derivedValues() map[string]string {
	var bound, advertised []string
	for _, l := range c.listeners {
		bound = append(bound, l.Name+"://"+l.BindAddress)
		advertised = append(advertised, l.Name+"://"+l.AdvertisedAddress())
	}
	id := strconv.Itoa(int(c.nodeID))
	return map[string]string{
		keyNodeID: id, keyBrokerID: id,
		keyListeners: strings.Join(bound, ","), keyAdvertised: strings.Join(advertised, ","), keyInterBroker: c.interBroker,
		keyLogDirs: strings.Join(c.logDirs, ","), keyMetadataDir: c.metadataDir,
	}
}
