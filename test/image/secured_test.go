//go:build packaging

package image

import (
	"os/exec"
	"strings"
	"testing"

	"highwater/test/pki"
)

func TestTakesTheSecretsOfKafkasImages(t *testing.T) {
	const secrets, certs = "/etc/kafka/secrets/", "/opt/bitnami/kafka/config/certs/"
	authority := pki.New("Images")
	keys, trust := string(authority.Issue("CN=broker", "localhost").KeyStore(pki.JKS)), string(authority.TrustStore(pki.JKS))
	for name, style := range map[string]struct {
		variables, mechanism string
		files                map[string]string
	}{
		"apache": {
			`KAFKA_ADVERTISED_LISTENERS=SASL_SSL://localhost:29092 KAFKA_SASL_ENABLED_MECHANISMS=PLAIN KAFKA_SASL_MECHANISM_INTER_BROKER_PROTOCOL=PLAIN
			KAFKA_SSL_KEYSTORE_FILENAME=k.jks KAFKA_SSL_KEYSTORE_CREDENTIALS=creds KAFKA_SSL_KEY_CREDENTIALS=creds
			KAFKA_OPTS=-Djava.security.auth.login.config=` + secrets + "jaas.conf",
			"PLAIN",
			map[string]string{
				secrets + "k.jks": keys, secrets + "creds": pki.Password + "\n",
				secrets + "jaas.conf": "KafkaServer {\n  org.apache.kafka.common.security.plain.PlainLoginModule required\n  user_app=\"right\";\n};\n",
			},
		},
		"bitnami": {
			`KAFKA_CFG_ADVERTISED_LISTENERS=SASL_SSL://localhost:29092 KAFKA_CLIENT_USERS=app KAFKA_CLIENT_PASSWORDS=right
			KAFKA_INTER_BROKER_USER=node KAFKA_INTER_BROKER_PASSWORD=other KAFKA_CERTIFICATE_PASSWORD=` + pki.Password,
			"SCRAM-SHA-512",
			map[string]string{certs + "kafka.keystore.jks": keys, certs + "kafka.truststore.jks": trust},
		},
	} {
		t.Run(name, func(t *testing.T) {
			forBothImages(t, func(t *testing.T, tag string) {
				c := create(t, tag, strings.Fields(style.variables)...)
				for path, content := range style.files {
					c.mountFile(path, content)
				}
				c.start()
				c.awaitHealthy()
				list := func(password string) (string, error) {
					return try(exec.Command("kcat", "-L", "-b", "localhost:29092", "-X", "security.protocol=SASL_SSL",
						"-X", "ssl.ca.pem="+string(authority.ChainPEM()),
						"-X", "sasl.mechanisms="+style.mechanism, "-X", "sasl.username=app", "-X", "sasl.password="+password))
				}
				listing, err := list("right")
				check(t, err)
				wantMatch(t, listing, "broker 1 at localhost:29092")
				if listing, err := list("wrong"); err == nil {
					t.Errorf("a wrong password was shown %s", listing)
				}
				c.stop()
			})
		})
	}
}
