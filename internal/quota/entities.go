package quota

import (
	"maps"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

// The types of an entity's parts.
const (
	typeUser     = "user"
	typeClientID = "client-id"
	typeIP       = "ip"
)

// maxNameBytes bounds the user or the client id of an entity.
const maxNameBytes = 1024

func invalid(format string, args ...any) error {
	return kafka.Errorf(kerr.InvalidRequest, format, args...)
}

// part returns nil for a type that entities do not have.
func part(e *metadata.QuotaEntity, entityType string) *metadata.QuotaName {
	switch entityType {
	case typeUser:
		return &e.User
	case typeClientID:
		return &e.ClientID
	}
	return nil
}

// ParseEntity checks the entity that a request wants to alter.
func ParseEntity(parts []kmsg.AlterClientQuotasRequestEntryEntity) (e metadata.QuotaEntity, err error) {
	if len(parts) == 0 {
		return e, invalid("the entity is empty: give a user, a client-id or both")
	}
	for _, p := range parts {
		switch name := part(&e, p.Type); {
		case p.Type == typeIP:
			return e, invalid("quotas for an ip are not supported, and would not be enforced")
		case name == nil:
			return e, invalid("%.255q is no type of entity: there are user and client-id", p.Type)
		case name.Present():
			return e, invalid("the entity has more than one %s", p.Type)
		case p.Name == nil:
			name.Default = true
		case *p.Name == "" || len(*p.Name) > maxNameBytes || !utf8.ValidString(*p.Name):
			return e, invalid("a %s must be 1 to %d bytes of UTF-8", p.Type, maxNameBytes)
		default:
			name.Name = *p.Name
		}
	}
	return e, nil
}

// Alter returns what the operations make of old, if all of them are valid.
func Alter(old metadata.Quotas, ops []kmsg.AlterClientQuotasRequestEntryOp) (metadata.Quotas, error) {
	next, seen := make(metadata.Quotas), make(map[metadata.QuotaKind]bool)
	maps.Copy(next, old)
	for _, op := range ops {
		kind := metadata.QuotaKind(op.Key)
		if seen[kind] {
			return nil, invalid("the quota %.255q is named more than once", kind)
		}
		seen[kind] = true
		if op.Remove {
			delete(next, kind)
			continue
		}
		if err := checkLimit(kind, op.Value); err != nil {
			return nil, err
		}
		next[kind] = op.Value
	}
	return next, nil
}

func checkLimit(kind metadata.QuotaKind, limit float64) error {
	inBytes := kind == metadata.ProducerByteRate || kind == metadata.ConsumerByteRate
	switch {
	case !slices.Contains(metadata.QuotaKinds(), kind):
		return invalid("the quota %.255q is not supported: there are %v", kind, metadata.QuotaKinds())
	case math.IsNaN(limit) || math.IsInf(limit, 0):
		return invalid("%s must be a finite number, not %v", kind, limit)
	case limit <= 0:
		return invalid("%s must be greater than 0, not %v", kind, limit)
	case inBytes && (limit != math.Trunc(limit) || limit > math.MaxInt64):
		return invalid("%s must be a whole number that fits in 63 bits, not %v", kind, limit)
	}
	return nil
}

// Outcome is the answer to one entry of a request.
func Outcome(asked kmsg.AlterClientQuotasRequestEntry, err error) kmsg.AlterClientQuotasResponseEntry {
	answer := kmsg.AlterClientQuotasResponseEntry{ErrorCode: kafka.ErrorCode(err), ErrorMessage: kafka.ErrorMessage(err)}
	for _, p := range asked.Entity {
		answer.Entity = append(answer.Entity, kmsg.AlterClientQuotasResponseEntryEntity{Type: p.Type, Name: p.Name})
	}
	return answer
}
