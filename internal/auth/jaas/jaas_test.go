package jaas

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"highwater/internal/auth"
)

var wellFormed = map[string]Options{
	"M required\\\n a=\"1\" \\ b=2; \\":                       {"a": "1", "b": "2"},
	`M required;`:                                             {},
	`M REQUIRED a="1" b='2' c=3 d = e-f_g.h ;`:                {"a": "1", "b": "2", "c": "3", "d": "e-f_g.h"},
	`M optional "user_a@b.c"="x y;=}" empty="";`:              {"user_a@b.c": "x y;=}", "empty": ""},
	`M required a="\"\\\n\t\q\101\477\351é";`:                 {"a": "\"\\\n\tqA'7éé"},
	`M required a="// /* */" /* b="2" */ c=d// e="f"` + "\n;": {"a": "// /* */", "c": "d"},
	"\ufeffM required\r\n\ta=\"1\"\r\n\ta=\"2\";\r\n":         {"a": "2"},
}

func TestParse(t *testing.T) {
	for text, want := range wellFormed {
		got, err := Parse(text)
		if err != nil || len(got) != 1 || got[0].Class != "M" || !maps.Equal(got[0].Options, want) {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

var malformed = map[string]string{
	``:                                   "line 1, column 1: expected the class of a login module",
	`M hunter2;`:                         "line 1, column 3: expected required, requisite, sufficient or optional",
	`M required a="hunter2"`:             "line 1, column 23: expected an option or ';'",
	`M required a=hunter 2;`:             "line 1, column 22: expected '='",
	`M required a=;`:                     "line 1, column 14: expected a value",
	"M required\n é=\"hunter2\n b=\"\";": "line 2, column 4: a quotation is not closed on its line",
	`M required a="hunter2\`:             "line 1, column 14: a quotation is not closed on its line",
	`M required; /*/ hunter2`:            "line 1, column 13: a comment is not closed",
}

func TestAnErrorGivesThePositionAndNoText(t *testing.T) {
	for text, want := range malformed {
		if _, err := Parse(text); err == nil || err.Error() != want {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
	for text, want := range map[string]string{
		"A { M required; }":         "line 1, column 18: expected ';'",
		"A { M required;":           "line 1, column 16: expected the class of a login module",
		"A {};\nA { M required; };": "line 2, column 1: an earlier section has this name",
	} {
		if _, err := parseSections(text); err == nil || err.Error() != want {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

const serverFile = `
// Two mechanisms, and a listener with users of its own.
KafkaServer {
	` + scramModule + ` required username="scram" password="s";
	` + plainModule + ` required username="plain" password="p" user_a="1";
	` + plainModule + ` required user_a="2" user_b="3";
};
inner.KafkaServer { ` + plainModule + ` required username="inner" password="i" user_c="4"; };
Client { org.apache.zookeeper.server.auth.DigestLoginModule required; };
`

func writeFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "jaas.conf")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func settings(file, text, textKey string) auth.Lookup {
	return func(key string) (string, string) {
		if key == keyFile {
			return file, key
		}
		return text, textKey
	}
}

func TestForListener(t *testing.T) {
	const ownKey, inline = "listener.name.outer.plain.sasl.jaas.config", plainModule + ` required user_z="9";`
	file, clientsFile := writeFile(t, serverFile), writeFile(t, "KafkaClient { M required; };")
	for name, c := range map[string]struct {
		lookup                   auth.Lookup
		listener, mechanism, key string
		want                     Options
	}{
		"the listener's text": {settings(file, inline, ownKey), "OUTER", auth.Plain, ownKey, Options{"user_z": "9"}},
		"the file, before the node's text": {settings(file, inline, keyConfig), "OUTER", auth.Plain, keyFile,
			Options{"username": "plain", "password": "p", "user_a": "1", "user_b": "3"}},
		"the mechanism's module": {settings(file, "", keyConfig), "OUTER", auth.ScramSHA512, keyFile, Options{"username": "scram", "password": "s"}},
		"the listener's section": {settings(file, "", keyConfig), "INNER", auth.ScramSHA256, keyFile, Options{"username": "inner", "password": "i"}},
		"the node's text":        {settings(clientsFile, inline, keyConfig), "OUTER", auth.Plain, keyConfig, Options{"user_z": "9"}},
		"nothing":                {settings("", "", keyConfig), "OUTER", auth.Plain, ownKey, nil},
	} {
		got, key, err := ForListener(c.lookup, c.listener, c.mechanism)
		if err != nil || key != c.key || !maps.Equal(got, c.want) {
			t.Errorf("%s: got %q from %s, %v", name, got, key, err)
		}
	}
}

func TestARefusalNamesTheKey(t *testing.T) {
	for want, lookup := range map[string]auth.Lookup{
		keyFile + ": open ":                 settings(filepath.Join(t.TempDir(), "missing"), "", keyConfig),
		keyFile + ": /":                     settings(writeFile(t, "KafkaServer { hunter2"), "", keyConfig),
		keyConfig + ": line 1":              settings("", "hunter2", keyConfig),
		keyConfig + ": the login module is": settings("", `com.example.Ldap required password="hunter2";`, keyConfig),
		keyConfig + ": a value has":         settings("", plainModule+` required user_a="${env:hunter2}";`, keyConfig),
	} {
		_, _, err := ForListener(lookup, "OUTER", auth.Plain)
		if err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %s...", err, want)
		}
	}
}

func FuzzJAAS(f *testing.F) {
	for text := range wellFormed {
		f.Add(text)
	}
	for text := range malformed {
		f.Add(text)
	}
	f.Add(serverFile)
	positioned := regexp.MustCompile(`^line \d+, column \d+: `)
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`).Replace
	f.Fuzz(func(t *testing.T, text string) {
		_, inlineErr := Parse(text)
		_, fileErr := parseSections(text)
		for _, err := range []error{inlineErr, fileErr} {
			if err != nil && !positioned.MatchString(err.Error()) {
				t.Errorf("an error without a position: %v", err)
			}
		}
		got, err := Parse(`M required password="` + escape(text) + `";`)
		if err != nil || got[0].Options["password"] != text {
			t.Errorf("as a password it reads back as %q, %v", got, err)
		}
	})
}
