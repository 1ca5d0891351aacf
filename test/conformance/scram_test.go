//go:build conformance

package conformance

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/users"
	"highwater/test/secure"
)

type (
	scramUpsertion = kmsg.AlterUserSCRAMCredentialsRequestUpsertion
	scramDeletion  = kmsg.AlterUserSCRAMCredentialsRequestDeletion
)

// credential returns one for secure.Password(user), which is deleted after the story.
func (s *side) credential(user string, mechanism users.Mechanism) scramUpsertion {
	secret, err := mechanism.Salt(secure.Password(user), []byte("salt"), users.MinIterations)
	s.must(err)
	s.cleanup(func() { atNewest(s, deleteUsersRequest(scramDeletion{Name: user, Mechanism: int8(mechanism)})) })
	return scramUpsertion{Name: user, Mechanism: int8(mechanism), Iterations: secret.Iterations, Salt: secret.Salt, SaltedPassword: secret.SaltedPassword}
}

func setUsersRequest(upsertions ...scramUpsertion) *kmsg.AlterUserSCRAMCredentialsRequest {
	return &kmsg.AlterUserSCRAMCredentialsRequest{Upsertions: upsertions}
}

func deleteUsersRequest(deletions ...scramDeletion) *kmsg.AlterUserSCRAMCredentialsRequest {
	return &kmsg.AlterUserSCRAMCredentialsRequest{Deletions: deletions}
}

func describeUsersRequest(names ...string) *kmsg.DescribeUserSCRAMCredentialsRequest {
	request := &kmsg.DescribeUserSCRAMCredentialsRequest{}
	for _, name := range names {
		request.Users = append(request.Users, kmsg.DescribeUserSCRAMCredentialsRequestUser{Name: name})
	}
	return request
}

func TestUserSCRAMCredentials(t *testing.T) {
	cases := api(t, kmsg.AlterUserSCRAMCredentials)

	cases.story("set, changed, described and deleted", func(s *side) {
		ann, ben := s.name("ann"), s.name("ben")
		for _, request := range []*kmsg.AlterUserSCRAMCredentialsRequest{
			setUsersRequest(s.credential(ann, users.SHA256), s.credential(ben, users.SHA512)),
			setUsersRequest(s.credential(ann, users.SHA512)),
			setUsersRequest(but(s.credential(ann, users.SHA256), func(u *scramUpsertion) { u.Iterations = 8192 })),
			deleteUsersRequest(scramDeletion{Name: ann, Mechanism: 2}, scramDeletion{Name: ben, Mechanism: 1}),
			deleteUsersRequest(scramDeletion{Name: ben, Mechanism: 2}),
		} {
			change(s, request)
			ask(s, describeUsersRequest(ann, ben))
		}
		ask(s, describeUsersRequest())
		ask(s, &kmsg.DescribeUserSCRAMCredentialsRequest{Users: []kmsg.DescribeUserSCRAMCredentialsRequestUser{}})
		ask(s, describeUsersRequest(ann, ann, ben, ben, ""))
	})

	cases.story("bad credentials", func(s *side) {
		const row = "An empty salt or salted password"
		s.differs(row, "no salt", "NONE", "UNACCEPTABLE_CREDENTIAL")
		s.differs(row, "no password", "UNKNOWN_SERVER_ERROR", "UNACCEPTABLE_CREDENTIAL")
		good := s.credential(s.name("ann"), users.SHA256)
		for _, n := range []int32{-1, 4095, 16384, 16385} {
			try(s, fmt.Sprint(n, " iterations"), setUsersRequest(but(good, func(u *scramUpsertion) { u.Iterations = n })))
		}
		for label, spoil := range inOrder(map[string]func(*scramUpsertion){
			"no name":         func(u *scramUpsertion) { u.Name = "" },
			"no mechanism":    func(u *scramUpsertion) { u.Mechanism = 0 },
			"other mechanism": func(u *scramUpsertion) { u.Mechanism = 3 },
			"no salt":         func(u *scramUpsertion) { u.Salt = nil },
			"no password":     func(u *scramUpsertion) { u.SaltedPassword = nil },
			"short password":  func(u *scramUpsertion) { u.SaltedPassword = []byte{1} },
		}) {
			try(s, label, setUsersRequest(but(good, spoil)))
		}
		ask(s, deleteUsersRequest(scramDeletion{Mechanism: 1}, scramDeletion{Name: good.Name}, scramDeletion{Name: s.name("absent"), Mechanism: 1}))
		ask(s, setUsersRequest())
	})

	cases.story("a user named twice", func(s *side) {
		ann := s.name("ann")
		first, second := s.credential(ann, users.SHA256), s.credential(ann, users.SHA512)
		deletion := scramDeletion{Name: ann, Mechanism: first.Mechanism}
		ask(s, setUsersRequest(first, second))
		ask(s, setUsersRequest(first, but(second, func(u *scramUpsertion) { u.Iterations = 1 })))
		ask(s, deleteUsersRequest(deletion, deletion))
		change(s, &kmsg.AlterUserSCRAMCredentialsRequest{Deletions: []scramDeletion{deletion}, Upsertions: []scramUpsertion{second}})
		ask(s, describeUsersRequest(ann))
	})
}
