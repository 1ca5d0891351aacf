package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"highwater/internal/auth"
)

// found returns a listener's value of key, and the name that it was set under.
func found(c *Config, listener, key string) []string {
	value, name := c.ForListener(listener)(key)
	return []string{value, name}
}

func TestAListenersOwnSettingWinsOverTheNodes(t *testing.T) {
	c := load(t, `listeners=IN://:1,Out-Side://:2 inter.broker.listener.name=IN listener.security.protocol.map=IN:SSL,OUT-SIDE:SASL_SSL
		ssl.keystore.location=all listener.name.out-side.ssl.keystore.location=outside sasl.enabled.mechanisms=plain,SCRAM-SHA-512
		connections.max.reauth.ms=1 listener.name.out-side.connections.max.reauth.ms=2 listener.name.out-side.scram-sha-512.connections.max.reauth.ms=3`)
	expect(t, "protocols", []auth.Protocol{c.Protocol("in"), c.Protocol("Out-Side"), c.Protocol("CONTROLLER"), c.Protocol("other")},
		[]auth.Protocol{auth.SSL, auth.SASLSSL, auth.Plaintext, ""})
	expect(t, "mechanisms", c.Mechanisms("Out-Side"), []string{auth.Plain, auth.ScramSHA512})
	expect(t, "the node's", found(c, "IN", keyKeyStore), []string{"all", keyKeyStore})
	expect(t, "the listener's", found(c, "Out-Side", keyKeyStore), []string{"outside", "listener.name.out-side.ssl.keystore.location"})
	expect(t, "PLAIN's", found(c, "Out-Side", "PLAIN.connections.max.reauth.ms")[0], "2")
	expect(t, "SCRAM's", found(c, "Out-Side", "SCRAM-SHA-512.connections.max.reauth.ms")[0], "3")
	expect(t, "a default", found(c, "IN", "ssl.principal.mapping.rules")[0], "DEFAULT")
	expect(t, "warnings", c.Warnings(), nil)
}

func TestOnlySSLListenersHeedTheNodesClientAuth(t *testing.T) {
	const three = `listeners=SSL://:1,SASL_SSL://:2,B://:3 security.inter.broker.protocol=SSL listener.security.protocol.map=B:SASL_SSL
		ssl.keystore.location=a sasl.enabled.mechanisms=PLAIN highwater.http.ssl.enable=true `
	c := load(t, three+"ssl.client.auth=REQUIRED listener.name.b.ssl.client.auth=Requested")
	for listener, want := range map[string]string{"SSL": "required", "SASL_SSL": "none", "B": "requested", HTTPListener: "none"} {
		expect(t, listener, found(c, listener, keyClientAuth)[0], want)
	}
	expect(t, "inter-broker listener", c.InterBrokerListener(), "SSL")
}

func TestAListenersVariableWorksWithSingleUnderscores(t *testing.T) {
	for _, name := range []string{"KAFKA_LISTENER_NAME_SASL__SSL_SCRAM___SHA___256", "KAFKA_LISTENER_NAME_SASL_SSL_SCRAM_SHA_256", "KAFKA_CFG_LISTENER_NAME_SASL_SSL_SCRAM-SHA-256"} {
		c := loadVariables(t, "KAFKA_LISTENERS=SASL_SSL://:1 KAFKA_SSL_KEYSTORE_LOCATION=a KAFKA_SASL_ENABLED_MECHANISMS=SCRAM-SHA-256 "+name+"_SASL_JAAS_CONFIG=mine")
		expect(t, name, found(c, "SASL_SSL", "scram-sha-256.sasl.jaas.config")[0], "mine")
		expect(t, "warnings", c.Warnings(), nil)
	}
}

func TestWhoMustAuthenticate(t *testing.T) {
	for words, want := range map[string]bool{
		"": false,
		"listeners=SSL://:1 ssl.keystore.location=a ssl.client.auth=requested": false,
		"listeners=SSL://:1 ssl.keystore.location=a ssl.client.auth=required":  true,
		"listeners=SASL_PLAINTEXT://:1 sasl.enabled.mechanisms=PLAIN":          true,
	} {
		expect(t, words, load(t, words).Authenticates(), want)
	}
}

func TestProtectionThatDoesNothingGetsAWarning(t *testing.T) {
	const sasl = "listeners=SASL_SSL://:1 ssl.keystore.location=a sasl.enabled.mechanisms=PLAIN "
	for words, says := range map[string]string{
		"ssl.truststore.location=a":                              "no listener uses TLS",
		"sasl.enabled.mechanisms=GSSAPI":                         "no listener uses SASL",
		"listener.name.plaintext.ssl.client.auth=required":       "the listener PLAINTEXT does not use TLS",
		sasl + "listener.name.sasl.ssl.client.auth=none":         "no such listener",
		sasl + "ssl.client.auth=required":                        "heeds only listener.name.NAME.ssl.client.auth",
		sasl + "listener.name.sasl_ssl.ssl.client.auth=required": "any authority",
		"super.users=User:a":                                     keyAuthorizer + " is not set",
		"highwater.http.username=a":                              keyHTTPPassword + " is not set",
		"highwater.http.password=a highwater.http.address=:1":    "in the clear",
	} {
		if warnings := load(t, words).Warnings(); len(warnings) != 1 || !strings.Contains(warnings[0], says) {
			t.Errorf("%s: got %q, want one that says %q", words, warnings, says)
		}
	}
	c := loadVariables(t, "KAFKA_OPTS=-Djava.security.auth.login.config=/a KAFKA_SSL_KEY_CREDENTIALS=a KAFKA_CLIENT_USERS=a")
	expect(t, "warnings", c.Warnings(), []string{
		"KAFKA_OPTS: has no effect, because no listener uses SASL",
		"KAFKA_CLIENT_USERS: is for TLS or SASL, but no listener needs it, and is ignored",
		"KAFKA_SSL_KEY_CREDENTIALS: is for TLS or SASL, but no listener needs it, and is ignored",
	})
}

// mount returns the sources of a container with these variables and files.
func mount(t *testing.T, variables string, files map[string]string) Sources {
	t.Helper()
	root := t.TempDir()
	for path, content := range files {
		path = filepath.Join(root, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Sources{Root: root, Hostname: "kafka", Environ: append(strings.Fields(variables), containerVariable+"=true")}
}

func TestStoresAndJAASAreFoundAsInTheApacheImage(t *testing.T) {
	src := mount(t, `KAFKA_ADVERTISED_LISTENERS=SASL_SSL://kafka:9094 KAFKA_SASL_ENABLED_MECHANISMS=PLAIN
		KAFKA_SSL_KEYSTORE_FILENAME=k.jks KAFKA_SSL_TRUSTSTORE_FILENAME=t.jks
		KAFKA_SSL_KEYSTORE_CREDENTIALS=unix KAFKA_SSL_KEY_CREDENTIALS=notepad KAFKA_SSL_TRUSTSTORE_CREDENTIALS=unix KAFKA_SSL_TRUSTSTORE_PASSWORD=direct`,
		map[string]string{secretsDir + "/unix": "one\n", secretsDir + "/notepad": "\ufefftwo\r\n"})
	src.Environ = append(src.Environ, `KAFKA_OPTS=-Da=b -Djava.security.auth.login.config="/my files/jaas.conf" -Dc=d`)
	c := mustLoad(t, src)
	for key, want := range map[string]string{
		keyKeyStore: src.Root + secretsDir + "/k.jks", keyTrustStore: src.Root + secretsDir + "/t.jks", keyJAASFile: src.Root + "/my files/jaas.conf",
		keyKeyStorePassword: "one", keyKeyPassword: "two", keyTrustStorePassword: "direct",
	} {
		expect(t, key, found(c, "SASL_SSL", key)[0], want)
	}
	expect(t, "warnings", c.Warnings(), nil)
}

func TestStoresAreFoundAsInBitnamisImage(t *testing.T) {
	const certs = "/opt/bitnami/kafka/config/certs/"
	src := mount(t, `KAFKA_CFG_LISTENERS=SSL://:1,OPEN_SSL://:2 KAFKA_CFG_INTER_BROKER_LISTENER_NAME=SSL KAFKA_CFG_LISTENER_SECURITY_PROTOCOL_MAP=OPEN_SSL:SSL
		KAFKA_TLS_OPEN_SSL_CLIENT_AUTH=none KAFKA_CERTIFICATE_PASSWORD_FILE=/run/secrets/p`,
		map[string]string{certs + "kafka.keystore.jks": "", certs + "kafka.truststore.jks": "", "/run/secrets/p": "one\n"})
	c := mustLoad(t, src)
	for key, want := range map[string]string{
		keyKeyStore: src.Root + certs + "kafka.keystore.jks", keyTrustStore: src.Root + certs + "kafka.truststore.jks",
		keyKeyStorePassword: "one", keyClientAuth: "required",
	} {
		expect(t, key, found(c, "SSL", key)[0], want)
	}
	expect(t, "the open listener", found(c, "OPEN_SSL", keyClientAuth)[0], "none")
	expect(t, "warnings", c.Warnings(), nil)

	c = mustLoad(t, mount(t, "KAFKA_CFG_LISTENERS=SSL://:1 KAFKA_TLS_TYPE=PEM",
		map[string]string{certs + "kafka.keystore.pem": "chain", certs + "kafka.keystore.key": "key"}))
	expect(t, "PEM", []string{c.String(keyInlineChain), c.String(keyInlineKey)}, []string{"chain", "key"})
}

func TestUsersAreMadeAsInBitnamisImage(t *testing.T) {
	c := mustLoad(t, mount(t, `KAFKA_CFG_LISTENERS=CLIENT://:1,INTERNAL://:2,CONTROLLER://:3 KAFKA_CFG_INTER_BROKER_LISTENER_NAME=INTERNAL
		KAFKA_CFG_LISTENER_SECURITY_PROTOCOL_MAP=CLIENT:SASL_PLAINTEXT,INTERNAL:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT
		KAFKA_CFG_SASL_ENABLED_MECHANISMS=PLAIN,SCRAM-SHA-512 KAFKA_CFG_SASL_MECHANISM_CONTROLLER_PROTOCOL=PLAIN KAFKA_CLIENT_LISTENER_NAME=CLIENT
		KAFKA_CLIENT_USERS=a,b KAFKA_CLIENT_PASSWORDS=pa,p"b KAFKA_INTER_BROKER_USER=i KAFKA_INTER_BROKER_PASSWORD=p,i KAFKA_CONTROLLER_PASSWORD=pc`, nil))
	const plain, clients = kafkaSecurity + "plain.PlainLoginModule required", ` "user_a"="pa" "user_b"="p\"b"`
	for listener, want := range map[string]string{
		"CLIENT":     plain + clients + ";",
		"INTERNAL":   plain + clients + ` "user_controller_user"="pc" "user_i"="p,i" username="i" password="p,i";`,
		"CONTROLLER": plain + ` "user_controller_user"="pc" username="controller_user" password="pc";`,
	} {
		expect(t, listener, found(c, listener, "plain.sasl.jaas.config")[0], want)
	}
	expect(t, "the controllers' mechanisms", c.Mechanisms("CONTROLLER"), []string{auth.Plain})
	expect(t, "SCRAM users", c.String(keyInitialUsers), `SCRAM-SHA-512=[name="a",password="pa"],SCRAM-SHA-512=[name="b",password="p\"b"],`+
		`SCRAM-SHA-512=[name="controller_user",password="pc"],SCRAM-SHA-512=[name="i",password="p,i"]`)
	expect(t, "warnings", c.Warnings(), nil)
}

func TestVariablesThatCannotGiveTheirProtectionStopTheStart(t *testing.T) {
	const tls, sasl = "KAFKA_LISTENERS=SSL://:1 KAFKA_SSL_KEYSTORE_FILENAME=a ", "KAFKA_CFG_LISTENERS=SASL_PLAINTEXT://:1 "
	for variables, says := range map[string]string{
		tls + "KAFKA_SSL_KEY_CREDENTIALS=missing":                 "(set by KAFKA_SSL_KEY_CREDENTIALS)",
		tls + "KAFKA_TLS_CLIENT_AUTH=always":                      "(set by KAFKA_TLS_CLIENT_AUTH)",
		sasl + "KAFKA_CLIENT_USERS=a":                             "KAFKA_CLIENT_PASSWORDS: needs one password",
		sasl + "KAFKA_CLIENT_USERS=a,b KAFKA_CLIENT_PASSWORDS=pa": "KAFKA_CLIENT_PASSWORDS: needs one password",
		"KAFKA_CFG_AUTHORIZER_CLASS_NAME=A":                       "(set by KAFKA_CFG_AUTHORIZER_CLASS_NAME)",
		"KAFKA_AUTHORISER_CLASS_NAME=A":                           "looks like " + keyAuthorizer,
		"ALLOW_PLAINTEXT_LISTENER=no":                             "forbids PLAINTEXT",
	} {
		if _, err := Load(mount(t, variables, nil)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v, want %q", variables, err, says)
		}
	}
	loadVariables(t, tls+"ALLOW_PLAINTEXT_LISTENER=no")
}
