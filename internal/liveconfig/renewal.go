package liveconfig

import (
	"crypto/subtle"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/metadata"
)

var (
	storeKey = regexp.MustCompile(`^listener\.name\..+\.(ssl\.(?:(?:key|trust)store\.(?:location|type|password)|key\.password))$`)
	// A variable may have spelt a listener's separators as dots.
	separatorsToDots = strings.NewReplacer("_", ".", "-", ".")
)

// AsksForRenewal reports whether an edit sets one of this node's key or trust
// stores to what it is already. That is how Kafka is told to read a renewed
// file. We do so unasked, so such an edit is done as soon as it is dropped.
func (n Node) AsksForRenewal(kind kmsg.ConfigResourceType, resource, name string, value *string) bool {
	if kind != kmsg.ConfigResourceTypeBroker || value == nil {
		return false
	}
	parts := storeKey.FindStringSubmatch(strings.ToLower(name))
	if r, err := resolveBroker(resource); err != nil || r != metadata.OneBroker(n.ID) || parts == nil {
		return false
	}
	inForce, _ := n.setting(parts[1])
	for _, s := range n.Settings {
		if separatorsToDots.Replace(s.Name) == separatorsToDots.Replace(parts[0]) {
			inForce = s
		}
	}
	return inForce.Value != "" && subtle.ConstantTimeCompare([]byte(inForce.Value), []byte(strings.TrimSpace(*value))) == 1
}
