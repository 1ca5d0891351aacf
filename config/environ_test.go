package config

import (
	"slices"
	"strings"
	"testing"
)

// loadVariables takes NAME=value words.
func loadVariables(t *testing.T, words string) *Config {
	t.Helper()
	return mustLoad(t, Sources{Environ: strings.Fields(words)})
}

func TestVariablesAreSpeltAsInEachImage(t *testing.T) {
	for name, key := range map[string]string{
		"KAFKA_A_B__C___D":                         "a.b_c-d",
		"KAFKA_SASL_KERBEROS_SERVICE_NAME":         "sasl.kerberos.service.name",
		"KAFKA_ADVERTISED_PORT":                    "advertised.port",
		"KAFKA_CFG_NUM_PARTITIONS":                 "num.partitions",
		"KAFKA_CFG_LISTENER_NAME_SASL_SSL_A":       "listener.name.sasl_ssl.a",
		"KAFKA_CFG_LISTENER_NAME_SASL_PLAINTEXT_A": "listener.name.sasl_plaintext.a",
	} {
		var got []string
		for _, a := range parseEnviron([]string{name + "=Kept=1"}) {
			got = append(got, a.key, a.value)
		}
		expect(t, name, got, []string{key, "Kept=1"})
	}
}

func TestVariablesOfTheJVMAndKubernetesAreLeftAlone(t *testing.T) {
	c := loadVariables(t, `PATH=/bin KAFKA_=1 KAFKA_CFG_=1 KAFKA_VERSION=4 KAFKA_OPTS=-Dx KAFKA_HEAP_OPTS=-Xmx1G KAFKA_GC_LOG_OPTS=x KAFKA_JMX_PORT=1
		KAFKA_LOG4J_ROOT_LOGLEVEL=WARN KAFKA_ENABLE_KRAFT=yes ALLOW_PLAINTEXT_LISTENER=yes
		KAFKA_PORT=tcp://a:1 KAFKA_PORT_9092_TCP=tcp://a:1 KAFKA_PORT_9092_TCP_ADDR=a KAFKA_SERVICE_HOST=a KAFKA_SERVICE_PORT_CLIENT=1
		KAFKA_UI_PORT=tcp://a:1 KAFKA_UI_SERVICE_HOST=a KAFKA_0_SERVICE_PORT=1 KAFKA_UI_PORT_80_TCP_PROTO=tcp`)
	expect(t, "settings", c.Effective(), load(t, "").Effective())
	expect(t, "warnings", c.Warnings(), nil)
}

func TestClusterIDComesFromAnyOfItsVariables(t *testing.T) {
	for _, environ := range []string{
		"CLUSTER_ID=right", "KAFKA_CLUSTER_ID=right", "KAFKA_KRAFT_CLUSTER_ID=right", "CLUSTER_ID=right KAFKA_CLUSTER_ID=",
		"CLUSTER_ID=wrong KAFKA_HIGHWATER_CLUSTER_ID=right", "KAFKA_HIGHWATER_CLUSTER_ID=right KAFKA_KRAFT_CLUSTER_ID=wrong",
	} {
		expect(t, environ, loadVariables(t, environ).ClusterID(), "right")
	}
}

func TestOfTwoVariablesForOneKeyTheSameWinsInAnyOrder(t *testing.T) {
	environ := strings.Fields("KAFKA_CFG_NUM_PARTITIONS=2 KAFKA_NUM_PARTITIONS=3 KAFKA_NODE_ID=5 KAFKA_CFG_NODE_ID=5")
	for range 2 {
		c := mustLoad(t, Sources{Environ: environ})
		expect(t, "partitions", c.Int("num.partitions"), 2)
		expect(t, "warnings", c.Warnings(), []string{"num.partitions: KAFKA_NUM_PARTITIONS and KAFKA_CFG_NUM_PARTITIONS differ; KAFKA_CFG_NUM_PARTITIONS wins"})
		slices.Reverse(environ)
	}
}
