package metadata

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// QuotaKind is what a client quota limits, by its Kafka name.
type QuotaKind string

// The kinds of client quota.
const (
	ProducerByteRate       QuotaKind = "producer_byte_rate"
	ConsumerByteRate       QuotaKind = "consumer_byte_rate"
	RequestPercentage      QuotaKind = "request_percentage"       // of one core
	ControllerMutationRate QuotaKind = "controller_mutation_rate" // partitions a second
)

// QuotaKinds returns every kind.
func QuotaKinds() []QuotaKind {
	return []QuotaKind{ProducerByteRate, ConsumerByteRate, RequestPercentage, ControllerMutationRate}
}

// Quotas are the limits set on one entity. Each is positive and finite.
type Quotas map[QuotaKind]float64

// QuotaEntity says whom quotas are for: a user, a client id, or both together.
type QuotaEntity struct {
	User     QuotaName `json:"user,omitzero"`
	ClientID QuotaName `json:"clientID,omitzero"`
}

// QuotaName is one part of an entity: a name, the default, or, if zero, absent.
type QuotaName struct {
	Name    string `json:"name,omitempty"`
	Default bool   `json:"default,omitempty"`
}

// Present reports whether the entity has this part.
func (n QuotaName) Present() bool { return n != QuotaName{} }

func (n QuotaName) compare(other QuotaName) int {
	switch {
	case n.Default == other.Default:
		return cmp.Compare(n.Name, other.Name)
	case n.Default:
		return 1
	}
	return -1
}

// QuotaChange replaces all the quotas of an entity.
type QuotaChange struct {
	Entity QuotaEntity `json:"entity"`
	Values Quotas      `json:"values,omitempty"`
}

// QuotaCount returns how many entities have quotas.
func (im *Image) QuotaCount() int { return len(im.quotas) }

// Quotas returns what is set on exactly that entity, or nil.
func (im *Image) Quotas(e QuotaEntity) Quotas { return im.quotas[e] }

// QuotaEntities returns those that have quotas, by user and then client id.
func (im *Image) QuotaEntities() []QuotaEntity {
	return slices.SortedFunc(maps.Keys(im.quotas), func(a, b QuotaEntity) int {
		return cmp.Or(a.User.compare(b.User), a.ClientID.compare(b.ClientID))
	})
}

// QuotaFor returns the limit of that kind for a client, or 0 for none, and the
// entity that sets it. The user decides before the client id, and in each a name
// comes before the default, and that before an entity that lacks the part.
func (im *Image) QuotaFor(kind QuotaKind, user, clientID string) (float64, QuotaEntity) {
	for i, u := range [...]QuotaName{{Name: user}, {Default: true}, {}} {
		for j, c := range [...]QuotaName{{Name: clientID}, {Default: true}, {}} {
			if i == 0 && user == "" || j == 0 && clientID == "" {
				continue // It would read as absent, and overtake the default.
			}
			entity := QuotaEntity{User: u, ClientID: c}
			if limit, set := im.quotas[entity][kind]; set {
				return limit, entity
			}
		}
	}
	return 0, QuotaEntity{}
}

func (b *builder) setQuotas(change *QuotaChange) error {
	for kind := range change.Values {
		if !slices.Contains(QuotaKinds(), kind) {
			return fmt.Errorf("%q is no known kind of quota", kind)
		}
	}
	replace(&b.quotas, &b.ownsQuotas, change.Entity, change.Values)
	return nil
}
