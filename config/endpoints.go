package config

import (
	"regexp"
	"slices"
	"strings"
)

var listenerNamePattern = regexp.MustCompile(`^[\w-]+$`)

// endpoint is one NAME://host:port.
type endpoint struct {
	name string
	address
}

type endpoints []endpoint

// find compares names as Kafka does, without regard to case.
func (es endpoints) find(name string) (endpoint, bool) {
	i := slices.IndexFunc(es, func(e endpoint) bool { return strings.EqualFold(e.name, name) })
	if i < 0 {
		return endpoint{}, false
	}
	return es[i], true
}

func (c *Config) parseEndpoints(key string) (endpoints, error) {
	var parsed endpoints
	for _, item := range c.List(key) {
		name, rest, found := strings.Cut(item, "://")
		if !found || !listenerNamePattern.MatchString(name) {
			return nil, invalid(key, "%q is not NAME://host:port", item)
		}
		addr, err := parseAddress(rest)
		if err != nil {
			return nil, invalid(key, "%w", err)
		}
		if _, twice := parsed.find(name); twice {
			return nil, invalid(key, "the name %s is used twice", name)
		}
		parsed = append(parsed, endpoint{name, addr})
	}
	return parsed, nil
}
