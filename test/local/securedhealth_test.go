package local

import (
	"maps"
	"testing"

	"highwater/internal/auth"
	"highwater/test/pki"
	"highwater/test/proc"
	"highwater/test/secure"
)

func TestHealthLogsInAndVerifiesTheAdvertisedName(t *testing.T) {
	t.Parallel()
	plan := secure.Full()
	c := proc.NewCluster(t, proc.Layout{Controllers: 1, Brokers: 1, Security: plan})
	controller, broker := c.Node(1), c.Node(2)
	// The command dials 127.0.0.1, which this certificate does not name.
	broker.Settings["advertised.listeners"] = "SASL_SSL://localhost" + broker.ClientAddress[len("127.0.0.1"):]
	maps.Copy(broker.Settings, secure.Stores(secure.Authority(), secure.Authority().Issue("CN=node", "localhost")))

	must(t, broker.Start())
	must(t, broker.AwaitOutput("listening"))
	run(t, broker, health(broker, "--check", "alive"), 0)
	must(t, controller.Start())
	must(t, c.AwaitReady())
	run(t, broker, health(broker), 0, "Node 2 is serving.")
	run(t, controller, health(controller), 0, "Node 1 is serving.")

	run(t, broker, health(broker, "--override", "sasl.jaas.config="+plan.JAAS(secure.Node, "wrong")), 1, "cannot be asked", "SASL_AUTHENTICATION_FAILED")
	maps.Copy(broker.Settings, secure.Stores(pki.New("Another"), nil))
	run(t, broker, health(broker), 1, "cannot be asked", "unknown authority")
}

func TestASingleNodesCertificateNeedNotNameItsController(t *testing.T) {
	t.Parallel()
	c := proc.NewCluster(t, proc.Layout{Combined: 1, Security: secure.Plan{Protocol: auth.SSL}})
	n := c.Node(1)
	maps.Copy(n.Settings, secure.Stores(secure.Authority(), secure.Authority().Issue("CN=node", "kafka.example")))
	must(t, c.Start())
	run(t, n, health(n), 0, "Node 1 is serving.")
}
