//go:build conformance

package conformance

import (
	"context"
	"regexp"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"highwater/internal/auth/users"
	"highwater/test/secure"
)

func handshakeRequest(mechanism string) *kmsg.SASLHandshakeRequest {
	return &kmsg.SASLHandshakeRequest{Mechanism: mechanism}
}

func tokenRequest(token string) *kmsg.SASLAuthenticateRequest {
	return &kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte(token)}
}

func plainToken(user string) string { return "\x00" + user + "\x00" + secure.Password(user) }

// greeted returns a connection that has chosen a mechanism, and has yet to log in.
func (s *side) greeted(mechanism string) *conn {
	c := s.as("")
	askAt(c, 1, handshakeRequest(mechanism))
	return c
}

// probe compares whether a connection now serves requests.
func probe(c *conn, label string) { try(c, label, &kmsg.DescribeClusterRequest{EndpointType: 1}) }

var scramRandom = regexp.MustCompile(`^[rv]=[^,]+`)

// logInByScram compares each step apart from the nonce and the signature, which
// the client checks. It returns whether the client is satisfied.
func logInByScram(c *conn, mechanism sasl.Mechanism) bool {
	session, token, err := mechanism.Authenticate(context.Background(), c.address)
	for done := false; !done && err == nil; {
		reply := quietly(c, tokenRequest(string(token)))
		challenge := reply.SASLAuthBytes
		reply.SASLAuthBytes = scramRandom.ReplaceAll(challenge, []byte("<random>"))
		if c.record(reply); c.outcome != answered || !succeeded(reply) {
			return false
		}
		done, token, err = session.Challenge(challenge)
	}
	return err == nil
}

func TestSASLHandshake(t *testing.T) {
	cases := api(t, kmsg.SASLHandshake).on(secured)

	cases.until(0).story("bare tokens follow", func(s *side) {
		for _, token := range []string{plainToken("alice"), plainToken("alice") + "x"} {
			c := s.as("")
			ask(c, handshakeRequest("PLAIN"))
			c.writeFrame([]byte(token))
			s.note("the answer", c.readFrame())
			probe(c, "afterwards")
		}
	})

	cases.story("a mechanism that is not enabled", func(s *side) {
		for _, mechanism := range []string{"GSSAPI", "OAUTHBEARER", "plain", ""} {
			c := s.as("")
			ask(c, handshakeRequest(mechanism))
			ask(c, handshakeRequest("PLAIN"))
		}
	})

	cases.from(1).story("out of turn", func(s *side) {
		probe(s.as(""), "before a login")
		try(s.as(""), "a token before a handshake", tokenRequest(plainToken("alice")))
		try(s.greeted("PLAIN"), "a second handshake", handshakeRequest("PLAIN"))
		probe(s.greeted("PLAIN"), "in the middle of a login")
		s.use(kmsg.Metadata, 12) // The last without an error for the whole request.
		s.differs("A request in the middle of a login, whose reply has no error code of its own", "Metadata in the middle of a login", "ILLEGAL_SASL_STATE", "closed")
		try(s.greeted("PLAIN"), "Metadata in the middle of a login", &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: new("x")}}})

		c := s.as("")
		versions := &kmsg.ApiVersionsRequest{ClientSoftwareName: "conformance", ClientSoftwareVersion: "1"}
		try(c, "ApiVersions", versions)
		try(c, "ApiVersions again", versions)
	})

	cases.on(plain).story("without SASL", func(s *side) {
		ask(s, handshakeRequest("PLAIN"))
		ask(s, tokenRequest(plainToken("alice")))
		probe(s.conn, "afterwards")
	})
}

func TestSASLAuthenticate(t *testing.T) {
	cases := api(t, kmsg.SASLAuthenticate).on(secured)

	cases.story("PLAIN", func(s *side) {
		for _, token := range []string{
			plainToken("alice"), "alice" + plainToken("alice"), "bob" + plainToken("alice"), plainToken("alice") + "x", plainToken("alice") + "\x00",
			plainToken("stranger"), "\x00alice\x00", "\x00\x00x", "alice", "",
		} {
			c := s.greeted("PLAIN")
			ask(c, tokenRequest(token))
			probe(c, "afterwards")
		}
	})

	cases.story("SCRAM", func(s *side) {
		s.differs("SCRAM with an unknown name", "an unknown name", "SASL_AUTHENTICATION_FAILED", "NONE")
		ann := s.name("a=n,n")
		for _, m := range users.Mechanisms() {
			atNewest(s, setUsersRequest(s.credential(ann, m)))
		}
		s.catchUp()
		right, wrong := scram.Auth{User: ann, Pass: secure.Password(ann)}, scram.Auth{User: ann, Pass: "wrong"}
		for _, mechanism := range []sasl.Mechanism{right.AsSha256Mechanism(), right.AsSha512Mechanism(), wrong.AsSha256Mechanism()} {
			c := s.greeted(mechanism.Name())
			s.note("logged in", logInByScram(c, mechanism))
			probe(c, "afterwards")
		}
		for label, token := range inOrder(map[string]string{
			"an unknown name": "n,,n=stranger,r=abc", "nonsense": "nonsense", "nothing": "", "no nonce": "n,,n=stranger",
			"another's authority": "n,a=bob,n=stranger,r=abc", "channel binding": "p=tls-unique,,n=stranger,r=abc",
			"a delegation token": "n,,n=stranger,r=abc,tokenauth=true",
		}) {
			try(s.greeted("SCRAM-SHA-256"), label, tokenRequest(token))
		}
	})

	cases.story("renewal", func(s *side) {
		s.differs("Renewing a login with another mechanism", "by another mechanism", "NONE", "SASL_AUTHENTICATION_FAILED")
		for _, user := range []string{"alice", "bob"} {
			c := s.as("alice")
			ask(c, handshakeRequest("PLAIN"))
			ask(c, tokenRequest(plainToken(user)))
			probe(c, "afterwards")
		}
		try(s.as("alice"), "by another mechanism", handshakeRequest("SCRAM-SHA-256"))

		c := s.as("alice")
		ask(c, tokenRequest(plainToken("alice")))
		probe(c, "after a token without a handshake")
	})
}
