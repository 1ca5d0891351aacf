package metadata

import (
	"fmt"
	"maps"
	"slices"

	"highwater/internal/auth"
)

// Credentials are those of one user, by SCRAM mechanism.
type Credentials map[string]auth.Credential

// UserChange replaces all the credentials of a user. With none, the user is gone.
type UserChange struct {
	Name        string      `json:"name"`
	Credentials Credentials `json:"credentials,omitempty"`
}

// User returns the credentials of that name, or nil.
func (im *Image) User(name string) Credentials { return im.users[name] }

// UserCount returns how many users have credentials.
func (im *Image) UserCount() int { return len(im.users) }

// UserNames returns those that have credentials, in order.
func (im *Image) UserNames() []string { return slices.Sorted(maps.Keys(im.users)) }

// EverHadUsers reports whether the cluster has stored a user, even if none is left.
func (im *Image) EverHadUsers() bool { return im.decoyKey != nil }

// DecoyKey returns the secret from which every node makes up the same salt for
// a name that is no user's. It is nil until the cluster has had a user.
func (im *Image) DecoyKey() []byte { return im.decoyKey }

// WithoutSecrets returns r as it may be shown.
func (r Record) WithoutSecrets() Record {
	if r.SetDecoyKey != nil {
		r.SetDecoyKey = make([]byte, len(r.SetDecoyKey))
	}
	if r.SetUser != nil {
		shown := make(Credentials)
		for mechanism, c := range r.SetUser.Credentials {
			shown[mechanism] = auth.Credential{Iterations: c.Iterations}
		}
		r.SetUser = &UserChange{Name: r.SetUser.Name, Credentials: shown}
	}
	return r
}

func (b *builder) setUser(change *UserChange) error {
	for mechanism := range change.Credentials {
		if mechanism != auth.ScramSHA256 && mechanism != auth.ScramSHA512 {
			return fmt.Errorf("%q is no known SCRAM mechanism", mechanism)
		}
	}
	replace(&b.users, &b.ownsUsers, change.Name, change.Credentials)
	return nil
}

// userRecords returns the users' part of a snapshot.
func (im *Image) userRecords() (records []Record) {
	if im.EverHadUsers() {
		records = append(records, Record{SetDecoyKey: im.decoyKey})
	}
	for _, name := range im.UserNames() {
		records = append(records, Record{SetUser: &UserChange{Name: name, Credentials: im.users[name]}})
	}
	return records
}
