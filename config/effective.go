package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"highwater/internal/topicconfig"
)

// Where a value comes from, if not from a variable, which goes by its name.
const (
	originDefault  = "default"
	originImage    = "image"   // A default of the container image.
	originDerived  = "derived" // Worked out from other settings.
	originFile     = "file"
	originOverride = "--override"
)

// secretKeys is for keys that have no type here, and errs on the side of hiding.
var secretKeys = regexp.MustCompile(`password|secret|credential|token|jaas|sasl\.|ssl\.|\.key$|^listener\.name\.`)

// Entry is one setting as a person would be shown it.
type Entry struct {
	Name    string `json:"name"`
	Value   string `json:"value"`  // Empty if Hidden.
	Source  string `json:"source"` // default, image, derived, file, --override or a variable's name.
	Hidden  bool   `json:"hidden,omitempty"`
	Ignored bool   `json:"ignored,omitempty"` // It was set, but has no effect.
}

// File returns the path of the properties file that was read, or "".
func (c *Config) File() string { return c.file }

// Effective returns, by name, every setting in force and every key that is
// ignored. It holds no secret, and so no value of a key that nobody knows.
func (c *Config) Effective() []Entry {
	derived := c.derivedValues()
	topicDefaults := c.TopicDefaults()
	for _, topic := range topicconfig.Settings {
		if value, ok := topicDefaults[topic.Name]; ok {
			derived[topic.BrokerName] = value
		}
	}
	var entries []Entry
	for _, s := range c.inForce() {
		e := Entry{Name: s.name, Value: c.values[s.name], Source: cmp.Or(c.origins[s.name], originDefault), Hidden: s.Type == topicconfig.Password && c.values[s.name] != ""}
		if value, ok := derived[s.name]; ok && value != e.Value {
			e.Value = value
			if !c.given[s.name] {
				e.Source = originDerived
			}
		}
		entries = append(entries, e)
	}
	for _, key := range c.ignoredKeys() {
		hidden := !isKafkaKey(key) || secretKeys.MatchString(key)
		entries = append(entries, Entry{Name: key, Value: c.values[key], Source: c.origins[key], Hidden: hidden, Ignored: true})
	}
	for i := range entries {
		if entries[i].Hidden {
			entries[i].Value = ""
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries
}

// variableOf returns the name of the variable that set key, or "".
func (c *Config) variableOf(key string) string {
	if origin := c.origins[key]; origin == jvmOptions || keyOfVariable(origin) != "" {
		return origin
	}
	return ""
}
