package users

import (
	"maps"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

// Change is what a request asks for one user.
type Change struct {
	Name       string
	Mechanism  Mechanism
	Credential *auth.Credential // nil to delete it
	refusal    error
	repeated   bool
}

// Changes returns one Change for each user in a request. As in Kafka, a user
// may be named only once, even for different mechanisms.
func Changes(req *kmsg.AlterUserSCRAMCredentialsRequest) (changes []Change) {
	positions := make(map[string]int)
	add := func(c Change) {
		if i, repeated := positions[c.Name]; !repeated {
			positions[c.Name], changes = len(changes), append(changes, c)
		} else {
			changes[i].repeated = true
		}
	}
	for _, d := range req.Deletions {
		add(Change{Name: d.Name, Mechanism: Mechanism(d.Mechanism), refusal: Check(d.Name, Mechanism(d.Mechanism))})
	}
	for _, u := range req.Upsertions {
		c := Change{Name: u.Name, Mechanism: Mechanism(u.Mechanism), Credential: new(auth.Credential)}
		if c.refusal = Check(c.Name, c.Mechanism); c.refusal == nil {
			*c.Credential, c.refusal = Secret{c.Mechanism, u.Salt, u.Iterations, u.SaltedPassword}.Credential()
		}
		add(c)
	}
	return changes
}

var errRepeated = kafka.Errorf(kerr.DuplicateResource, "the request names this user more than once")

// Apply returns what c makes of the user's credentials.
func (c Change) Apply(old metadata.Credentials) (metadata.Credentials, error) {
	mechanism := c.Mechanism.String()
	switch _, found := old[mechanism]; {
	case c.refusal != nil:
		return nil, c.refusal
	case c.Credential == nil && !found:
		return nil, kafka.Errorf(kerr.ResourceNotFound, "the user has no credential for %s", mechanism)
	case c.repeated:
		return nil, errRepeated
	}
	next := make(metadata.Credentials)
	maps.Copy(next, old)
	if delete(next, mechanism); c.Credential != nil {
		next[mechanism] = *c.Credential
	}
	return next, nil
}

// Outcome is the answer to c.
func (c Change) Outcome(err error) kmsg.AlterUserSCRAMCredentialsResponseResult {
	return kmsg.AlterUserSCRAMCredentialsResponseResult{User: c.Name, ErrorCode: kafka.ErrorCode(err), ErrorMessage: kafka.ErrorMessage(err)}
}

// Describe returns the mechanisms and iterations of the users asked for, or of
// all if none is.
func Describe(im *metadata.Image, asked []kmsg.DescribeUserSCRAMCredentialsRequestUser) (results []kmsg.DescribeUserSCRAMCredentialsResponseResult) {
	var names []string
	mentions := make(map[string]int)
	for _, user := range asked {
		if mentions[user.Name]++; mentions[user.Name] == 1 {
			names = append(names, user.Name)
		}
	}
	if len(asked) == 0 {
		names = im.UserNames()
	}
	for _, name := range names {
		var err error
		result := kmsg.DescribeUserSCRAMCredentialsResponseResult{User: name}
		switch credentials := im.User(name); {
		case mentions[name] > 1:
			err = errRepeated
		case credentials == nil:
			err = errNoCredentials
		default:
			result.CredentialInfos = describe(credentials)
		}
		result.ErrorCode, result.ErrorMessage = kafka.ErrorCode(err), kafka.ErrorMessage(err)
		results = append(results, result)
	}
	return results
}

var errNoCredentials = kafka.Errorf(kerr.ResourceNotFound, "the user has no SCRAM credentials")

func describe(credentials metadata.Credentials) (infos []kmsg.DescribeUserSCRAMCredentialsResponseResultCredentialInfo) {
	for _, m := range Mechanisms() {
		if c, found := credentials[m.String()]; found {
			infos = append(infos, kmsg.DescribeUserSCRAMCredentialsResponseResultCredentialInfo{Mechanism: int8(m), Iterations: c.Iterations})
		}
	}
	return infos
}
