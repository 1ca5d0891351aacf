package quota

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

// filter holds a request's components by their entity type.
type filter map[string]kmsg.DescribeClientQuotasRequestComponent

// Describe returns the entities that match every component, with their quotas.
// If strict, an entity must also have no part beyond those.
func Describe(
	im *metadata.Image, components []kmsg.DescribeClientQuotasRequestComponent, strict bool,
) ([]kmsg.DescribeClientQuotasResponseEntry, error) {
	f, err := parseFilter(components)
	if err != nil {
		return nil, err
	}
	entries := []kmsg.DescribeClientQuotasResponseEntry{} // Null is for errors.
	if _, byIP := f[typeIP]; byIP {
		return entries, nil
	}
	for _, e := range im.QuotaEntities() {
		if f.matches(typeUser, e.User, strict) && f.matches(typeClientID, e.ClientID, strict) {
			entries = append(entries, describe(e, im.Quotas(e)))
		}
	}
	return entries, nil
}

func parseFilter(components []kmsg.DescribeClientQuotasRequestComponent) (filter, error) {
	f := make(filter)
	for _, c := range components {
		switch _, repeated := f[c.EntityType]; {
		case c.EntityType == "":
			return nil, invalid("a component of the filter has no entity type")
		case repeated:
			return nil, invalid("the filter has more than one %s", c.EntityType)
		case c.EntityType != typeUser && c.EntityType != typeClientID && c.EntityType != typeIP:
			return nil, kafka.Errorf(kerr.UnsupportedVersion, "%.255q is no type of entity", c.EntityType)
		case c.MatchType < kmsg.QuotasMatchTypeExact || c.MatchType > kmsg.QuotasMatchTypeAny:
			return nil, invalid("%d is no type of match", c.MatchType)
		case (c.MatchType == kmsg.QuotasMatchTypeExact) != (c.Match != nil):
			return nil, invalid("an exact match needs a name, and no other takes one")
		}
		f[c.EntityType] = c
	}
	if _, byIP := f[typeIP]; byIP && len(f) > 1 {
		return nil, invalid("a filter cannot combine an ip with a user or a client-id")
	}
	return f, nil
}

func (f filter) matches(entityType string, name metadata.QuotaName, strict bool) bool {
	switch c, filtered := f[entityType]; {
	case !filtered:
		return !strict || !name.Present()
	case c.MatchType == kmsg.QuotasMatchTypeExact:
		return name.Name != "" && name.Name == *c.Match
	case c.MatchType == kmsg.QuotasMatchTypeDefault:
		return name.Default
	}
	return name.Present()
}

func describe(e metadata.QuotaEntity, quotas metadata.Quotas) (entry kmsg.DescribeClientQuotasResponseEntry) {
	for _, entityType := range []string{typeUser, typeClientID} {
		if name := part(&e, entityType); name.Default {
			entry.Entity = append(entry.Entity, kmsg.DescribeClientQuotasResponseEntryEntity{Type: entityType})
		} else if name.Present() {
			entry.Entity = append(entry.Entity, kmsg.DescribeClientQuotasResponseEntryEntity{Type: entityType, Name: &name.Name})
		}
	}
	for _, kind := range metadata.QuotaKinds() {
		if limit, set := quotas[kind]; set {
			entry.Values = append(entry.Values, kmsg.DescribeClientQuotasResponseEntryValue{Key: string(kind), Value: limit})
		}
	}
	return entry
}
