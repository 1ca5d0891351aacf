package config

import (
	"net"
	"regexp"
	"slices"
	"strconv"

	"highwater/internal/topicconfig"
)

// clusterIDPattern admits what other tools generate, and nothing that would
// need escaping in meta.properties.
var clusterIDPattern = regexp.MustCompile(`^[\w.+/=-]{0,255}$`)

var (
	quotedPattern  = regexp.MustCompile(`^(".*"|'.*')$`)
	commentPattern = regexp.MustCompile(`(^|[\s,])#`)
)

func (c *Config) checkValues() error {
	for _, s := range c.inForce() {
		if err := s.Check(c.values[s.name]); err != nil {
			return invalid(s.name, "%w", err)
		}
		if quotedPattern.MatchString(c.values[s.name]) {
			c.warn(s.name, "is in quotes, which count as part of the value")
		}
		if s.Type != topicconfig.Password && commentPattern.MatchString(c.values[s.name]) {
			c.warn(s.name, "has a # that counts as part of the value; a comment needs a line of its own")
		}
	}
	if len(c.List(keyAssignors)) == 0 {
		return invalid(keyAssignors, "is empty; give uniform, range or both")
	}
	return nil
}

// checkRelations checks the numbers that only make sense beside each other.
func (c *Config) checkRelations() error {
	for _, r := range []struct {
		lower, upper string
		mayEqual     bool
		otherwise    string
	}{
		{"broker.heartbeat.interval.ms", "broker.session.timeout.ms", false, "a healthy broker would be fenced"},
		{"replica.fetch.wait.max.ms", "replica.lag.time.max.ms", true, "an idle follower would fall out of sync"},
		{"replica.fetch.wait.max.ms", "replica.socket.timeout.ms", true, "an idle follower's fetches would time out"},
		{"socket.request.max.bytes", "queued.max.request.bytes", true, "the largest request would not fit"},
		{"group.min.session.timeout.ms", "group.max.session.timeout.ms", true, "no member could join"},
		{"group.consumer.min.session.timeout.ms", "group.consumer.session.timeout.ms", true, "the default would be out of bounds"},
		{"group.consumer.session.timeout.ms", "group.consumer.max.session.timeout.ms", true, "the default would be out of bounds"},
		{"group.consumer.min.heartbeat.interval.ms", "group.consumer.heartbeat.interval.ms", true, "the default would be out of bounds"},
		{"group.consumer.heartbeat.interval.ms", "group.consumer.max.heartbeat.interval.ms", true, "the default would be out of bounds"},
		{"group.consumer.min.assignment.interval.ms", "group.consumer.assignment.interval.ms", true, "the default would be out of bounds"},
		{"group.consumer.assignment.interval.ms", "group.consumer.max.assignment.interval.ms", true, "the default would be out of bounds"},
		{"group.consumer.heartbeat.interval.ms", "group.consumer.session.timeout.ms", false, "a healthy member would be removed"},
	} {
		lower, upper := c.Int64(r.lower), c.Int64(r.upper)
		unlimited := upper <= 0 && mustFind(r.upper).Min < 0
		if unlimited || lower < upper || lower == upper && r.mayEqual {
			continue
		}
		if c.given[r.lower] {
			return invalid(r.lower, "%d is too high for %s=%d: %s", lower, r.upper, upper, r.otherwise)
		}
		return invalid(r.upper, "%d is too low for %s=%d: %s", upper, r.lower, lower, r.otherwise)
	}
	return nil
}

func (c *Config) resolveIdentity() error {
	id := c.Int(keyNodeID)
	if older := c.Int(keyBrokerID); older >= 0 {
		if c.given[keyNodeID] && older != id {
			return invalid(keyBrokerID, "%d differs from %s=%d; set only %[2]s", older, keyNodeID, id)
		}
		id = older
	}
	c.nodeID = int32(id)
	c.values[keyNodeID] = strconv.Itoa(id)

	if len(c.List(keyRoles)) == 0 {
		return invalid(keyRoles, "is empty; give broker, controller or both")
	}
	if !clusterIDPattern.MatchString(c.ClusterID()) {
		return invalid(keyClusterID, "%q is not up to 255 letters, digits and characters among _-.+/=", c.ClusterID())
	}
	return nil
}

func (c *Config) checkHTTPAddress() error {
	value := c.String(keyHTTPAddress)
	if _, port, _ := net.SplitHostPort(value); value == "" || port == "0" { // Nobody is told this port, so any will do.
		return nil
	}
	http, err := parseAddress(value)
	if err != nil {
		return invalid(keyHTTPAddress, "%w", err)
	}
	taken := slices.IndexFunc(c.listeners, func(l Listener) bool {
		bound, _ := parseAddress(l.BindAddress)
		return bound.collidesWith(http)
	})
	if taken >= 0 && c.given[keyHTTPAddress] {
		return invalid(keyHTTPAddress, "port %d belongs to the listener %s", http.port, c.listeners[taken].Name)
	}
	return nil
}
