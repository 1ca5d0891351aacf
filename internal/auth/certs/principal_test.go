package certs

import (
	"encoding/hex"
	"os"
	"strings"
	"testing"
)

func TestSubjectsAreSpeltAsJavaSpellsThem(t *testing.T) {
	text, err := os.ReadFile("testdata/subjects.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		fields := strings.Split(line, "|")
		if got, err := spellSubject(must(hex.DecodeString(fields[0]))); err != nil || got != fields[1] {
			t.Errorf("got %q, %v; Java has %q", got, err, fields[1])
		}
	}
}

func TestRulesMapSubjectsToNames(t *testing.T) {
	const several = `RULE:^CN=(.*?),OU=Services.*$/$1/, RULE:^CN=(.*?),OU=(.*?),O=(.*?)$/$1@$2/L ,
		RULE:^.*[Cc][Nn]=([a-zA-Z0-9.]{1,9}).*$/$1/U,DEFAULT`
	for _, c := range []struct{ rules, subject, want string }{
		{"", "CN=a,O=b", "CN=a,O=b"},
		{several, "CN=Billing,OU=Services,O=Acme", "Billing"},
		{several, "CN=Ann,OU=Staff,O=Acme", "ann@staff"},
		{several, "O=Acme,CN=ann", "ANN"},
		{several, "O=Acme", "O=Acme"},
		{`RULE:^CN=(.*)\/(.*)$/$2\/$1/`, "CN=a/b", "b/a"},
		{`RULE:^CN=(.*)$/$1_x$12$2\$1/`, "CN=a", "a_xa2$2$1"},
		{`RULE:^CN=(?<user>.*)$/${user}s/`, "CN=a", "as"},
		{`RULE:CN=a/part/,RULE:CN=a|CN=ab/whole/`, "CN=ab", "wholeb"}, // Java replaces the first match that it finds.
		{`RULE:^CN=(.*),O=Acme$/$1/`, "CN=a,O=Other", ""},
	} {
		all, err := parseRules(setting{value: c.rules})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := all.apply(c.subject); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s made %q of %s (%v), want %q", c.rules, got, c.subject, err, c.want)
		}
	}
}

func FuzzRules(f *testing.F) {
	f.Add(`RULE:^CN=(.*?),O=(.*)$/$1\/${2}$3/L, DEFAULT`, "CN=a,O=b")
	f.Fuzz(func(t *testing.T, text, subject string) {
		all, err := parseRules(setting{value: text})
		if err != nil {
			return
		}
		if _, err := append(all, rule{}).apply(subject); err != nil {
			t.Errorf("DEFAULT did not match: %v", err)
		}
	})
}
