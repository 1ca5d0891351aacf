package users

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"highwater/internal/auth"
	"highwater/internal/metadata"
)

// proves reports whether c was made from password.
func proves(mechanism string, c auth.Credential, password string) bool {
	made, err := FromPassword(mechanism, password, c.Salt, c.Iterations)
	return err == nil && cmp.Equal(made, c)
}

func parse(t *testing.T, text string) Initial {
	t.Helper()
	initial, err := ParseInitial(text)
	if err != nil {
		t.Fatal(err)
	}
	return initial
}

func TestInitialUsersAreReadAsKafkaAndTheImagesWriteThem(t *testing.T) {
	for written, password := range map[string]string{
		`name=a,password=pw`:                    "pw",
		`password=p=w[1],name=a`:                "p=w[1]",
		`name=a,password=pw]`:                   "pw]",
		`name=a,password=two words\`:            `two words\`,
		`name="a",password="p,\"w]\\\u00e9"`:    `p,"w]\é`,
		` name=a, iterations=8192, password=pw`: "pw",
	} {
		for _, after := range []string{"", ",", " ,\n SCRAM-SHA-512=[name=b,password=c] "} {
			c := parse(t, "SCRAM-SHA-256=["+written+"]"+after)["a"][auth.ScramSHA256]
			if !proves(auth.ScramSHA256, c, password) || (c.Iterations == 8192) != strings.Contains(written, "8192") {
				t.Errorf("%s does not give the password %s", written+"]"+after, password)
			}
		}
	}
}

func TestASaltedPasswordStandsForItsPassword(t *testing.T) {
	secret, err := SHA512.Salt("pw", []byte("salt"), 5000)
	if err != nil {
		t.Fatal(err)
	}
	text := `SCRAM-SHA-512=[name=a,iterations=5000,salt="c2FsdA==",saltedpassword=` + base64.StdEncoding.EncodeToString(secret.SaltedPassword) + "]"
	if c := parse(t, text)["a"][auth.ScramSHA512]; !proves(auth.ScramSHA512, c, "pw") || string(c.Salt) != "salt" {
		t.Errorf("got %+v", c)
	}
}

func TestBadInitialUsersAreNamedByNumberAndNeverQuoted(t *testing.T) {
	for entry, want := range map[string]string{
		`hush`:                                                        "must start with",
		`PLAIN=[name=a,password=hush]`:                                "must start with",
		`SCRAM-SHA-256=[password=hush]`:                               "name must be",
		`SCRAM-SHA-256=[name=a,password=]`:                            "needs a password",
		`SCRAM-SHA-256=[name=a,password=hush`:                         "must end with ]",
		`SCRAM-SHA-256=[name=a,password=x,hush=y]`:                    "quote a value",
		`SCRAM-SHA-256=[name=a,password=hush,name=b]`:                 "each once",
		`SCRAM-SHA-256=[name=a,password="hush\q"]`:                    "backslash",
		`SCRAM-SHA-256=[name=a,password="x"hush]`:                     "must end with ]",
		`SCRAM-SHA-256=[name=a,password=x,iterations=hush]`:           "not a number",
		`SCRAM-SHA-256=[name=a,password=hush,iterations=4095]`:        "from 4096",
		`SCRAM-SHA-256=[name=a,saltedpassword=hush]`:                  "a salt and",
		`SCRAM-SHA-256=[name=a,salt=hush,saltedpassword=hush]`:        "32 bytes",
		`SCRAM-SHA-256=[name=a,salt=hush!,password=x]`:                "base64",
		`SCRAM-SHA-256=[name=first,password=hush]`:                    "an earlier entry",
		`SCRAM-SHA-256=[name=a,password=hush] SCRAM-SHA-512=[name=a]`: "lack of a comma",
	} {
		_, err := ParseInitial("SCRAM-SHA-256=[name=first,password=hush]," + entry)
		if text := fmt.Sprint(err); !strings.HasPrefix(text, "entry 2: ") || !strings.Contains(text, want) || strings.Contains(text, "hush") {
			t.Errorf("%s: got %q, want %q", entry, text, want)
		}
	}
}

func FuzzInitialUsers(f *testing.F) {
	f.Add(`SCRAM-SHA-256=[name=a,password=b],SCRAM-SHA-512=[name="a",password="\x00,"]`)
	f.Add(`SCRAM-SHA-256=[name=a,iterations=4097,salt=c2FsdA==,saltedpassword=` + strings.Repeat("A", 43) + `=]`)
	f.Fuzz(func(t *testing.T, text string) {
		initial, _ := ParseInitial(text)
		for name, credentials := range initial {
			for _, c := range credentials {
				if name == "" || !utf8.ValidString(name) || checkSalting(c.Salt, c.Iterations) != nil || len(c.StoredKey) == 0 {
					t.Errorf("accepted %q with %+v", name, c)
				}
			}
		}
	})
}

func TestADirectoryBelievesTheImageOnceThatHasHadUsers(t *testing.T) {
	im, ready := metadata.Empty(), make(chan struct{})
	d := &Directory{
		Image: func() *metadata.Image { return im }, Ready: ready,
		Initial: parse(t, "SCRAM-SHA-256=[name=admin,password=first]"), Own: &Login{Name: "node", Password: "own", Mechanism: auth.ScramSHA256},
	}
	accepts := func(name, mechanism string, want ...string) {
		t.Helper()
		got, err := d.Credentials(t.Context(), name, mechanism)
		if err != nil || !slices.EqualFunc(got, want, func(c auth.Credential, password string) bool {
			return proves(mechanism, c, password) && bytes.Equal(c.Salt, got[0].Salt) && c.Iterations == got[0].Iterations
		}) {
			t.Errorf("%s has %d credentials (%v), want those of %q under one salt", name, len(got), err, want)
		}
	}
	ended, end := context.WithCancel(t.Context())
	end()
	if _, err := d.Credentials(ended, "admin", auth.ScramSHA256); !errors.Is(err, context.Canceled) {
		t.Errorf("a login did not wait for the image: %v", err)
	}

	close(ready)
	accepts("admin", auth.ScramSHA256, "first")
	accepts("admin", auth.ScramSHA512)
	accepts("node", auth.ScramSHA256, "own")
	accepts("node", auth.ScramSHA512)

	stored := parse(t, "SCRAM-SHA-256=[name=node,password=stored,iterations=5000]")["node"]
	im, err := im.With(metadata.Record{SetDecoyKey: []byte("key")}, metadata.Record{SetUser: &metadata.UserChange{Name: "node", Credentials: stored}})
	if err != nil {
		t.Fatal(err)
	}
	accepts("admin", auth.ScramSHA256)
	accepts("node", auth.ScramSHA256, "stored", "own")
}
