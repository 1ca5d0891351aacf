package sasl

import (
	"context"
	"crypto/pbkdf2"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"testing"

	"highwater/internal/auth"
	"highwater/internal/auth/users"
)

const plainModule = "org.apache.kafka.common.security.plain.PlainLoginModule required"

var allMechanisms = []string{auth.Plain, auth.ScramSHA256, auth.ScramSHA512}

// directory has credentials by mechanism and name.
type directory struct {
	known  map[[2]string][]auth.Credential
	secret string
	err    error
}

func (d *directory) Credentials(_ context.Context, name, mechanism string) ([]auth.Credential, error) {
	return d.known[[2]string{mechanism, name}], d.err
}

func (d *directory) Accepts(_ context.Context, name, mechanism string, proved auth.Credential) bool {
	return slices.ContainsFunc(d.known[[2]string{mechanism, name}], func(c auth.Credential) bool { return slices.Equal(c.StoredKey, proved.StoredKey) })
}

func (d *directory) Secret() []byte { return []byte(d.secret) }

func (d *directory) Sample(mechanism string, _ uint32) (auth.Credential, bool) {
	if alice := d.known[[2]string{mechanism, "alice"}]; alice != nil {
		return alice[0], true
	}
	return auth.Credential{}, false
}

func (d *directory) add(t testing.TB, name, password, salt string, iterations int32) *directory {
	for _, mechanism := range allMechanisms[1:] {
		credential, err := users.FromPassword(mechanism, password, []byte(salt), iterations)
		if err != nil {
			t.Fatal(err)
		}
		key := [2]string{mechanism, name}
		d.known[key] = append(d.known[key], credential)
	}
	return d
}

func emptyDirectory() *directory { return &directory{known: map[[2]string][]auth.Credential{}} }

func settings(overrides map[string]string) auth.Lookup {
	values := map[string]string{
		"sasl.server.max.receive.size": "1000", "connection.failed.authentication.delay.ms": "100", "connections.max.reauth.ms": "0",
		"sasl.jaas.config": plainModule + ` user_alice="secret" user_bob="hunter2";`,
	}
	maps.Copy(values, overrides)
	return func(key string) (string, string) {
		if value, ok := values[key]; ok {
			return value, key
		}
		if mechanism, base, _ := strings.Cut(key, "."); slices.Contains(allMechanisms, strings.ToUpper(mechanism)) {
			key = base
		}
		return values[key], key
	}
}

func begin(t testing.TB, d *directory, mechanism string) *Session {
	realm, err := Load(settings(nil), "OUTER", allMechanisms, d)
	if err != nil {
		t.Fatal(err)
	}
	s := realm.NewSession()
	if failure := s.Begin(mechanism); failure != nil {
		t.Fatal(failure)
	}
	return s
}

// challenge is the server's first message of SCRAM-SHA-256, and what led to it.
type challenge struct {
	bare, text, nonce, iterations string
	salt                          []byte
}

func greet(t *testing.T, s *Session, header, bare string) challenge {
	t.Helper()
	answer, failure := s.Step(t.Context(), []byte(header+bare))
	fields := strings.Split(string(answer), ",")
	if failure != nil || len(fields) != 3 {
		t.Fatalf("the challenge is %q, %+v", answer, failure)
	}
	salt, err := base64.StdEncoding.DecodeString(fields[1][2:])
	if err != nil {
		t.Fatal(err)
	}
	return challenge{bare: bare, text: string(answer), nonce: fields[0][2:], salt: salt, iterations: fields[2][2:]}
}

// prove signs any final message, however wrong, with 4096 iterations.
func (c challenge) prove(password, unproved string) []byte {
	salted, _ := pbkdf2.Key(sha256.New, password, c.salt, 4096, sha256.Size)
	proof := sign(sha256.New, salted, "Client Key")
	storedKey := sha256.Sum256(proof)
	subtle.XORBytes(proof, proof, sign(sha256.New, storedKey[:], c.bare+","+c.text+","+unproved))
	return base64.StdEncoding.AppendEncode([]byte(unproved+",p="), proof)
}
