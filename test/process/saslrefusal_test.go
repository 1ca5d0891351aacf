package process

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"highwater/internal/auth"
	"highwater/test/proc"
	"highwater/test/secure"
)

func TestLoginsThatCannotBeHonouredStopTheStart(t *testing.T) {
	t.Parallel()
	const (
		module = "org.apache.kafka.common.security.plain.PlainLoginModule required"
		own    = "listener.name.sasl_plaintext.plain.sasl.jaas.config"
		file   = "highwater.sasl.jaas.file"
	)
	unclosed := filepath.Join(t.TempDir(), "jaas.conf")
	must(t, os.WriteFile(unclosed, []byte("KafkaServer {\n"+module+` user_a="`+secure.Secret+";\n};"), 0o600))
	for want, settings := range map[string]map[string]string{
		own + ": line 1":                    {own: module + ` user_a="` + secure.Secret + `"`},
		own + ": the login module is":       {own: `com.example.LdapLoginModule required bind="` + secure.Secret + `";`},
		own + ": listener SASL_PLAINTEXT":   {own: module + ` username="a" password="` + secure.Secret + `";`},
		file + ": " + unclosed + ": line 2": {file: unclosed},
		file + ": open":                     {file: unclosed + ".missing"},
		"sasl.enabled.mechanisms":           {"sasl.enabled.mechanisms": "PLAIN,OAUTHBEARER"},
	} {
		node := proc.NewCluster(t, proc.Layout{Combined: 1, Security: secure.Plan{Protocol: auth.SASLPlaintext}}).Nodes[0]
		maps.Copy(node.Settings, settings)
		before := describeFiles(t, node.Dir)
		must(t, node.Start())
		err, output := node.Wait(proc.StopLimit), node.Output()
		if err == nil || strings.Count(output, "\n") != 1 || !strings.Contains(output, want) || strings.Contains(output, secure.Secret) {
			t.Errorf("want a failure and one line with %q and no password, got %v and:\n%s", want, err, output)
		}
		if diff := cmp.Diff(before, describeFiles(t, node.Dir)); diff != "" {
			t.Errorf("files changed (-before +after):\n%s", diff)
		}
	}
}
