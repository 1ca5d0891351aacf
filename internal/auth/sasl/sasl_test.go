package sasl

import (
	"bytes"
	"context"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	franz "github.com/twmb/franz-go/pkg/sasl"
	franzplain "github.com/twmb/franz-go/pkg/sasl/plain"
	franzscram "github.com/twmb/franz-go/pkg/sasl/scram"

	"highwater/internal/auth"
)

func client(mechanism, authzid, name, password string) franz.Mechanism {
	switch mechanism {
	case auth.Plain:
		return franzplain.Auth{Zid: authzid, User: name, Pass: password}.AsMechanism()
	case auth.ScramSHA256:
		return franzscram.Auth{Zid: authzid, User: name, Pass: password}.AsSha256Mechanism()
	}
	return franzscram.Auth{Zid: authzid, User: name, Pass: password}.AsSha512Mechanism()
}

// converse lets franz-go log in, and check the server's signature.
func converse(t *testing.T, s *Session, mechanism franz.Mechanism) (steps int, _ *Failure) {
	t.Helper()
	conversation, token, err := mechanism.Authenticate(t.Context(), "")
	for done := false; !done && err == nil; {
		answer, failure := s.Step(t.Context(), token)
		if steps++; failure != nil {
			return steps, failure
		}
		done, token, err = conversation.Challenge(answer)
	}
	if err != nil {
		t.Fatal(err)
	}
	return steps, nil
}

func TestOnlyTheRightPasswordLogsIn(t *testing.T) {
	d := emptyDirectory().add(t, "alice", "secret", "salt", 4096)
	for _, mechanism := range allMechanisms {
		for attempt, want := range map[[3]string]auth.Principal{
			{"", "alice", "secret"}:      "User:alice",
			{"alice", "alice", "secret"}: "User:alice",
			{"bob", "alice", "secret"}:   "",
			{"", "alice", "secret2"}:     "",
			{"", "Alice", "secret"}:      "",
			{"", "bob", "secret"}:        "",
		} {
			s := begin(t, d, mechanism)
			_, failure := converse(t, s, client(mechanism, attempt[0], attempt[1], attempt[2]))
			if s.Principal() != want || (s.State() == LoggedIn) != (want != "") || want == "" && failure.Code != kerr.SaslAuthenticationFailed {
				t.Errorf("%s %q: logged in as %q, %+v", mechanism, attempt, s.Principal(), failure)
			}
		}
	}
}

func TestAnUnknownUserFailsLikeAWrongPassword(t *testing.T) {
	d := emptyDirectory().add(t, "alice", "secret", "salt", 4096)
	for _, mechanism := range allMechanisms {
		wrongSteps, wrong := converse(t, begin(t, d, mechanism), client(mechanism, "", "alice", "guess"))
		unknownSteps, unknown := converse(t, begin(t, d, mechanism), client(mechanism, "", "secret", "guess"))
		if wrongSteps != unknownSteps || wrong.Code != unknown.Code || wrong.Message != unknown.Message {
			t.Errorf("%s: %+v at step %d, but %+v at step %d", mechanism, wrong, wrongSteps, unknown, unknownSteps)
		}
		if wrong.User != "alice" || unknown.User != "" {
			t.Errorf("%s: the log would name %q and %q", mechanism, wrong.User, unknown.User)
		}
	}
}

func TestADecoyIsStableAndLooksLikeARealUser(t *testing.T) {
	ask := func(d *directory, name string) challenge {
		return greet(t, begin(t, d, auth.ScramSHA256), "n,,", "n="+name+",r=abc")
	}
	binary := emptyDirectory().add(t, "alice", "secret", strings.Repeat("\xff", 24), 8192)
	first := ask(binary, "nobody")
	if len(first.salt) != 24 || first.iterations != "8192" {
		t.Errorf("beside a salt of 24 bytes and 8192 iterations, the decoy is %s", first.text)
	}
	if again := ask(binary, "nobody"); !bytes.Equal(again.salt, first.salt) || again.nonce == first.nonce {
		t.Errorf("%s is followed by %s", first.text, again.text)
	}
	other := ask(binary, "noone")
	binary.secret = "another cluster's"
	if bytes.Equal(other.salt, first.salt) || bytes.Equal(ask(binary, "nobody").salt, first.salt) {
		t.Error("the salt does not depend on both the name and the secret")
	}
	java := emptyDirectory().add(t, "alice", "secret", "1k3v0qzt8m2x7c9b4n6a5s0d1f", 4096)
	if salt := ask(java, "nobody").salt; !regexp.MustCompile(`^[0-9a-z]{24,26}$`).Match(salt) {
		t.Errorf("beside a salt from Kafka's tools, the decoy's is %q", salt)
	}
}

func TestTheFinalSCRAMMessage(t *testing.T) {
	d := emptyDirectory().add(t, "a,b=c", "secret", "salt", 4096)
	for _, c := range []struct {
		header, final string // NONCE stands for the one in the challenge
		accepted      bool
	}{
		{"n,,", "c=biws,r=NONCE", true},
		{"n,,", "c=biws,r=NONCE,x=ignored", true},
		{"y,,", "c=eSws,r=NONCE", true},
		{"n,,", "c=biws,r=abcNONCE", true}, // librdkafka before 2.6.1
		{"n,,", "c=biws,r=xyzNONCE", false},
		{"n,,", "c=biws,r=abcabcNONCE", false},
		{"n,,", "c=biws,r=NONCEx", false},
		{"n,,", "c=biws,r=abc", false},
		{"n,,", "c=eSws,r=NONCE", false},
		{"n,,", "r=NONCE", false},
	} {
		s := begin(t, d, auth.ScramSHA256)
		challenge := greet(t, s, c.header, "n=a=2Cb=3Dc,r=abc,x=ignored")
		_, failure := s.Step(t.Context(), challenge.prove("secret", strings.Replace(c.final, "NONCE", challenge.nonce, 1)))
		if (s.Principal() == "User:a,b=c") != c.accepted {
			t.Errorf("%s: logged in as %q, %+v", c.final, s.Principal(), failure)
		}
	}
}

func TestAProofCannotBeReplayed(t *testing.T) {
	d := emptyDirectory().add(t, "alice", "secret", "salt", 4096)
	heard := greet(t, begin(t, d, auth.ScramSHA256), "n,,", "n=alice,r=abc")
	s := begin(t, d, auth.ScramSHA256)
	greet(t, s, "n,,", "n=alice,r=abc")
	if _, failure := s.Step(t.Context(), heard.prove("secret", "c=biws,r="+heard.nonce)); failure == nil {
		t.Error("another login's proof was accepted")
	}
}

var badFirstTokens = map[string][]string{
	auth.Plain: {"", "alice", "\x00alice", "\x00alice\x00", "\x00\x00secret", "\x00alice\x00secret\x00", "\x00nobody\x00"},
	auth.ScramSHA512: {
		"", "n,,", "n,,n=alice", "n,,n=,r=abc", "n,,n=alice,r=", "n,,n=al=ice,r=abc", "n,,n=alice,r=a b", "x,,n=alice,r=abc",
		"n,alice,n=alice,r=abc", "n,,m=must,n=alice,r=abc", "p=tls-unique,,n=alice,r=abc", "n,,n=alice,r=abc,tokenauth=true",
	},
}

func TestAMalformedTokenEndsTheSession(t *testing.T) {
	d := emptyDirectory().add(t, "alice", "secret", "salt", 4096)
	for mechanism, tokens := range badFirstTokens {
		for _, token := range append(tokens, "n,,n=alice,r="+strings.Repeat("a", maxMessageBytes)) {
			s := begin(t, d, mechanism)
			if _, failure := s.Step(t.Context(), []byte(token)); failure == nil || failure.Code != kerr.SaslAuthenticationFailed {
				t.Errorf("%s %.40q: got %+v", mechanism, token, failure)
			}
			if s.Begin(auth.Plain) == nil {
				t.Errorf("%s %.40q: the session allows another try", mechanism, token)
			}
		}
	}
}

func TestEitherOfTwoCredentialsLogsInWhileItLasts(t *testing.T) {
	d := emptyDirectory().add(t, "alice", "stored", "salt", 4096).add(t, "alice", "own", "salt", 4096)
	sessions := map[string]*Session{"stored": begin(t, d, auth.ScramSHA256), "own": begin(t, d, auth.ScramSHA256)}
	for password, s := range sessions {
		if _, failure := converse(t, s, client(auth.ScramSHA256, "", "alice", password)); failure != nil {
			t.Fatal(password, failure)
		}
	}
	clear(d.known)
	d.add(t, "alice", "own", "salt", 4096)
	if sessions["stored"].Current(t.Context()) || !sessions["own"].Current(t.Context()) {
		t.Error("only the remaining password should be current")
	}
}

func TestUsersThatAreNotLoadedGiveNoVerdict(t *testing.T) {
	_, failure := begin(t, &directory{err: context.Canceled}, auth.ScramSHA256).Step(t.Context(), []byte("n,,n=alice,r=abc"))
	if failure == nil || failure.Code != nil {
		t.Errorf("got %+v", failure)
	}
}

func TestEachMechanismHasItsOwnLifetime(t *testing.T) {
	lookup := settings(map[string]string{"connections.max.reauth.ms": "9223372036854775807", "plain.connections.max.reauth.ms": "5"})
	realm, err := Load(lookup, "OUTER", allMechanisms, emptyDirectory())
	if err != nil {
		t.Fatal(err)
	}
	if plain, scram := realm.offers[auth.Plain].lifetime, realm.offers[auth.ScramSHA256].lifetime; plain != 5*time.Millisecond || scram < 1e5*time.Hour {
		t.Errorf("the lifetimes are %s and %s", plain, scram)
	}
}

func TestAListenerThatCouldAdmitNobodyIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                "listener.name.outer.plain.sasl.jaas.config: listener OUTER enables PLAIN, but",
		plainModule + ";": "sasl.jaas.config: listener OUTER enables PLAIN, but",
		plainModule:       "sasl.jaas.config: line 1",
	} {
		_, err := Load(settings(map[string]string{"sasl.jaas.config": text}), "OUTER", []string{auth.Plain}, nil)
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

// FuzzTokens holds that nothing logs in but PLAIN's password: a SCRAM proof
// depends on a nonce that the input cannot know.
func FuzzTokens(f *testing.F) {
	for _, tokens := range badFirstTokens {
		for _, token := range tokens {
			f.Add(token, "")
		}
	}
	f.Add("\x00alice\x00secret", "")
	f.Add("n,a=alice,n=alice,r=abc", "c=biws,r=NONCE,p="+strings.Repeat("A", 43)+"=")
	f.Add("y,,n=nobody,r=abc", "c=eSws,r=abcNONCE,p="+strings.Repeat("A", 86)+"==")
	d := emptyDirectory().add(f, "alice", "secret", "salt", 4096)
	f.Fuzz(func(t *testing.T, first, final string) {
		for _, mechanism := range allMechanisms {
			s := begin(t, d, mechanism)
			answer, _ := s.Step(t.Context(), []byte(first))
			if nonce, _, ok := strings.Cut(strings.TrimPrefix(string(answer), "r="), ","); ok {
				_, _ = s.Step(t.Context(), []byte(strings.Replace(final, "NONCE", nonce, 1)))
			}
			knows := strings.HasSuffix(first, "\x00alice\x00secret") || strings.HasSuffix(first, "\x00bob\x00hunter2")
			if s.State() != Failed && (mechanism != auth.Plain || !knows) {
				t.Errorf("%s ends in state %d as %q", mechanism, s.State(), s.Principal())
			}
		}
	})
}
