package interop

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/auth"
	"highwater/test/secure"
)

func TestKafkasToolsManageUsersAndACLs(t *testing.T) {
	t.Parallel()
	c := startSecured(t, 1)
	sh := shell{t, c.Cluster, c.admin}
	sh.createTopic("orders", 1)
	billing := franz{c.loggingIn(t, auth.ScramSHA256, "billing")}
	expectWrite := func(want error) {
		t.Helper()
		if err := billing.produce(patiently(t), write{"orders", 0, "none", "1", []string{"a"}}); !errors.Is(err, want) {
			t.Errorf("a write gave %v, want %v", err, want)
		}
	}

	sh.run("configs --alter --user billing --add-config SCRAM-SHA-256=[iterations=8192,password=" + secure.Password("billing") + "]")
	sh.run("configs --alter --user billing --add-config producer_byte_rate=1048576")
	sh.run("configs --describe --user billing").has(
		`SCRAM credential configs for user-principal 'billing' are SCRAM-SHA-256=iterations=8192`,
		`Quota configs for user-principal 'billing' are producer_byte_rate=1048576\.0`)
	expectWrite(kerr.TopicAuthorizationFailed)

	const producer = "--allow-principal User:billing --producer --topic ord --resource-pattern-type prefixed"
	sh.run("acls --add " + producer)
	sh.run("acls --list --topic orders --resource-pattern-type match").has(
		"Current ACLs for resource `ResourcePattern\\(resourceType=TOPIC, name=ord, patternType=PREFIXED\\)`:",
		`\(principal=User:billing, host=\*, operation=WRITE, permissionType=ALLOW\)`)
	expectWrite(nil)
	shell{t, c.Cluster, billing}.fail("acls --list").has(`.*ClusterAuthorizationException.*`)

	sh.run("acls --remove --force " + producer)
	sh.run("acls --list").lacks(`.*billing.*`)
	expectWrite(kerr.TopicAuthorizationFailed)

	sh.run("configs --alter --user billing --delete-config SCRAM-SHA-256")
	shell{t, c.Cluster, billing}.fail("topics --list").has(`.*SaslAuthenticationException.*`)
}
