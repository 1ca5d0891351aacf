package secure_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"highwater/internal/auth"
	"highwater/test/cluster"
	"highwater/test/pki"
	"highwater/test/secure"
)

func showing(own *pki.Identity) []string { return secure.Lines(secure.Stores(secure.Authority(), own)) }

func TestANodeThatCannotProveItselfDoesNotJoin(t *testing.T) {
	stranger, scram := pki.New("Another"), secure.Full()
	for name, test := range map[string]struct {
		plan     secure.Plan
		settings []string
		line     []string
	}{
		"another authority's certificate": {mutualTLS, showing(stranger.Issue("CN=node", "node2")), []string{"node2", complaint, "remote error: tls"}},
		"another host's certificate":      {mutualTLS, showing(secure.Authority().Issue("CN=node", "other")), []string{"node1", complaint, "node2:9092", "other"}},
		"a server of another authority":   {scram, showing(stranger.Issue("CN=node", "node2")), []string{"node1", complaint, "unknown authority"}},
		"a wrong password": {
			scram, []string{"sasl.jaas.config=" + scram.JAAS(secure.Node, "other-s3cret")}, []string{"node2", complaint, "SASL_AUTHENTICATION_FAILED"},
		},
		"another mechanism": {
			scram, []string{"sasl.mechanism.controller.protocol=SCRAM-SHA-512"}, []string{"node2", complaint, "enables only", "SCRAM-SHA-256"},
		},
		"a user without CLUSTER_ACTION": {mutualTLS, showing(secure.Authority().Issue("CN=alice", "node2")), []string{"node1", "User:alice"}},
	} {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, cluster.Combined(1).Secured(test.plan), func(t *testing.T, c *cluster.Cluster) {
				newcomer := c.Add(2, cluster.Broker)
				newcomer.Settings = test.settings
				newcomer.Start()
				awaitLogged(c, test.line...)
				time.Sleep(10 * time.Second)
				if newcomer.Ready() == nil || c.Image().Broker(2).Active() {
					t.Error("it has joined")
				}
				if c.Logged(secure.Secret) {
					t.Error("a password was logged")
				}
				newcomer.Kill()
				newcomer.Settings = nil // The final checks see it join.
			})
		})
	}
}

func TestANodeThatCouldNotLogInToTheOthersDoesNotStart(t *testing.T) {
	const onlyUsers = `=org.apache.kafka.common.security.plain.PlainLoginModule required user_a="s3cret";`
	cluster.Run(t, cluster.Combined(1).Secured(secure.ACLs()), func(t *testing.T, c *cluster.Cluster) {
		for _, key := range []string{"listener.name.controller.plain.sasl.jaas.config", "listener.name.sasl_plaintext.plain.sasl.jaas.config"} {
			n := c.NewNode(2, "node2")
			n.Settings = []string{key + onlyUsers}
			if err := n.TryStart(); err == nil || !strings.HasPrefix(err.Error(), key+": needs username") {
				t.Errorf("got %v, want %s to be blamed", err, key)
			}
		}
	})
}

// asInKafka gives controller 7 only settings for its own listener, and the
// broker's listener a name that says nothing true of it.
func asInKafka(controller, broker secure.Plan, more ...string) cluster.Shape {
	scoped := func(listener string, settings map[string]string) (lines []string) {
		delete(settings, "listener.security.protocol.map")
		for _, line := range secure.Lines(settings) {
			if !strings.HasPrefix(line, "highwater.") {
				line = "listener.name." + listener + "." + line
			}
			lines = append(lines, line)
		}
		return lines
	}
	protocols := "listener.security.protocol.map=CONTROLLER:" + controller.Listener()
	return cluster.Shape{Brokers: []int32{1}, Controllers: []int32{7}, NodeSettings: func(id int32) []string {
		host := cluster.Host(id)
		settings := scoped("controller", controller.Settings(host))
		if id == 7 {
			return slices.Concat(settings, []string{protocols, withHTTP}, more)
		}
		return slices.Concat(settings, scoped("plaintext", broker.Settings(host)), []string{protocols + ",PLAINTEXT:" + broker.Listener()})
	}}
}

func TestADedicatedControllerReachesBrokersWithItsOwnCredentials(t *testing.T) {
	plain, certified := secure.Plan{Protocol: auth.SASLSSL}, secure.Plan{Protocol: auth.SSL}
	ownLogin := []string{"sasl.mechanism.inter.broker.protocol=PLAIN", "listener.name.plaintext.plain.sasl.jaas.config=" + plain.JAAS(secure.Admin, secure.Password(secure.Admin))}
	for name, shape := range map[string]cluster.Shape{
		"its password":                asInKafka(plain, plain),
		"its certificate":             asInKafka(certified, certified),
		"a password for the listener": asInKafka(secure.Plan{}, secure.Plan{Protocol: auth.SASLPlaintext}, ownLogin...),
	} {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, shape, func(t *testing.T, c *cluster.Cluster) { // It is ready, so the broker takes Raft and orders.
				if status, _ := get(t, c, 7, "/page/data/overview"); status == http.StatusOK {
					t.Error("the controller shows strangers what the broker keeps from them")
				}
			})
		})
	}
}

func TestADedicatedControllerSaysWhatItLacks(t *testing.T) {
	brokers := secure.Plan{Protocol: auth.SASLPlaintext}
	for name, test := range map[string]struct {
		controller secure.Plan
		settings   []string
		want       string
	}{
		"a mechanism":                 {want: "sasl.mechanism.inter.broker.protocol: must say"},
		"a password":                  {settings: []string{"sasl.mechanism.inter.broker.protocol=PLAIN"}, want: "listener.name.plaintext.plain.sasl.jaas.config: needs username"},
		"a password that may be seen": {controller: secure.Plan{Protocol: auth.SASLSSL}, want: "not sent without TLS"},
	} {
		t.Run(name, func(t *testing.T) {
			shape := asInKafka(test.controller, brokers, test.settings...)
			shape.Brokers = nil
			cluster.Run(t, shape, func(_ *testing.T, c *cluster.Cluster) {
				c.Add(1, cluster.Broker).Start()
				awaitLogged(c, "node7", complaint, test.want)
				c.Discard(1)
			})
		})
	}
}
