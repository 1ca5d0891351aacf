package commands

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"highwater/test/proc"
	"highwater/test/secure"
)

var plan = secure.Full()

// startSecured returns a shell whose commands are the administrator's.
func startSecured(t *testing.T) shell {
	t.Parallel()
	settings := map[string]string{"offsets.topic.num.partitions": "1", "group.initial.rebalance.delay.ms": "0", "connection.failed.authentication.delay.ms": "0"}
	c := proc.StartCluster(t, proc.Layout{Combined: 1, Security: plan, Settings: settings})
	return shell{T: t, nodes: c, servers: c.Bootstrap()[0]}.as(secure.Admin)
}

func (s shell) as(user string) shell {
	s.flags = []string{"--command-config", plan.CommandConfig(s, user)}
	return s
}

// with changes one of the administrator's properties.
func (s shell) with(key, value string) shell {
	properties, path := plan.Properties(secure.Admin), filepath.Join(s.TempDir(), "changed.properties")
	properties[key] = value
	s.must(os.WriteFile(path, []byte(strings.Join(secure.Lines(properties), "\n")), 0o600))
	s.flags = []string{"--command-config", path}
	return s
}

func TestCommandConfigSecuresEveryKindOfCommand(t *testing.T) {
	s := startSecured(t)
	s.ok("topic create t")
	s.ok("produce t", "a\n")
	s.want(s.ok("consume t --to-end"), "a\n")
	s.ok("status")
	s.ok("explain t")
	s.ok("rebalance")
	s.shows("upgrade status", "at format level 1", "1 broker,controller running 1")
	s.shows("upgrade finalize", "at format level 1 already")
	s.shows("clients --interval 10ms", "PRINCIPAL")
	s.want(s.ok("kafka-tool kafka-topics --list --exclude-internal"), "t\n")
	s.shows("kafka-tool kafka-broker-api-versions", "Produce")
	older := s
	older.flags = []string{"--config", s.flags[1]}
	older.shows("kafka-tool kafka-cluster cluster-id", "Cluster ID")

	bare := s
	bare.flags = nil
	for _, line := range []string{"topic list", "status"} {
		bare.fails(1, "add --command-config", line)
		bare.fails(1, "--command-config: open", line+" --command-config absent")
		s.with("sasl.jaas.config", plan.JAAS(secure.Admin, "wrong")).fails(1, "SASL_AUTHENTICATION_FAILED", line)
		s.with("ssl.truststore.certificates", "").fails(1, "certificate", line)
		s.with("sasl.mechanism", "PLAIN").fails(1, "suits that listener", line)
		s.with("sasl.mechanism", "GSSAPI").fails(1, "sasl.mechanism", line)
		s.with("security.protocol", "SSL").fails(1, "suits that listener", line)
	}
}

func TestUsersAreCreatedChangedAndDeleted(t *testing.T) {
	s := startSecured(t)
	alice, password := s.as("alice"), secure.Password("alice")
	s.fails(1, "password is empty", "user create alice")
	s.fails(1, "one line", "user create alice", "a\nb\n")
	s.fails(1, "there is no user", "user password alice", "x")
	s.fails(2, "only USER", "user create alice "+password)
	s.want(s.ok("user create alice --iterations 5000", password+"\r\n"), "Created user alice for SCRAM-SHA-256 and SCRAM-SHA-512.\n")
	s.fails(1, "exists already", "user create alice", "x")
	s.ok("user create alice --if-not-exists", "x")
	alice.ok("topic list")
	alice.fails(1, "CLUSTER_AUTHORIZATION_FAILED", "user list")
	alice.fails(1, "needs DESCRIBE on the cluster", "upgrade status")

	s.ok("user password alice", "other")
	alice.fails(1, "cannot log in", "topic list")
	file := filepath.Join(t.TempDir(), "password")
	s.must(os.WriteFile(file, []byte(password+"\n"), 0o600))
	s.ok("user password alice --mechanism scram-sha-256 --iterations 4097 --password-file " + file)
	alice.ok("topic list")
	s.shows("user list", "admin SCRAM-SHA-256 4096 alice SCRAM-SHA-256 4097 alice SCRAM-SHA-512 5000 node")

	s.fails(1, "--yes", "user delete alice")
	s.ok("user delete alice --yes")
	s.ok("user delete alice --yes --if-exists")
	alice.fails(1, "cannot log in", "topic list")
	var left []struct{ Name string }
	s.decode("user list", &left)
	s.want(left, []struct{ Name string }{{"admin"}, {"node"}})
}

func TestACLsAreAddedListedAndRemoved(t *testing.T) {
	s := startSecured(t)
	s.ok("topic create a.t")
	s.ok("user create alice", secure.Password("alice"))
	alice := s.as("alice")
	alice.fails(1, "AUTHORIZATION_FAILED", "produce a.t", "no\n")
	alice.fails(1, "CLUSTER_AUTHORIZATION_FAILED", "acl add --principal alice --operation all --cluster")

	s.shows("acl add --principal alice --producer --prefixed --topic a.", "Added 3 ACLs", "User:alice allow write topic a. prefixed *")
	alice.ok("produce a.t", "yes\n")
	alice.fails(1, "AUTHORIZATION_FAILED", "consume a.t --to-end")
	s.ok("acl add --principal User:alice --consumer --topic a.t --group g --host 127.0.0.1")
	s.want(alice.ok("consume a.t --group g --count 1"), "yes\n")
	alice.shows("group describe g", "a.t", "permission describe-configs")
	alice.shows("topic describe a.t", "permission describe-configs")
	s.ok("acl add --principal * --deny --operation write,describe-configs --topic *")
	alice.fails(1, "AUTHORIZATION_FAILED", "produce a.t", "no\n")

	count := func(line string) int {
		var rules []struct{ Principal string }
		s.decode(line, &rules)
		return len(rules)
	}
	s.want(count("acl list"), 8)
	s.want(count("acl list --topic a.t"), 7)
	s.want(count("acl list --topic a.other"), 5)
	s.want(count("acl list --principal bob"), 2)

	s.fails(1, "no ACL is written that way", "acl remove --topic * --yes")
	s.fails(1, "no ACL is written that way", "acl remove --topic a. --yes")
	s.fails(1, "--yes", "acl remove --principal alice")
	s.want(count("acl remove --topic * --deny --operation write --yes"), 1)
	s.want(count("acl remove --principal alice --producer --prefixed --topic a. --yes"), 3)
	s.want(count("acl remove --principal alice --yes"), 3)
	s.want(count("acl remove --principal alice --yes --if-exists"), 0)
	s.shows("acl list", "HOST User:* deny describe-configs topic * literal *")
}

func TestACLCommandsSayWhenThereIsNoAuthorizer(t *testing.T) {
	start(t, 1).fails(1, "authorizer.class.name", "acl list")
}
