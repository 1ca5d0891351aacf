package config

import (
	"strings"
	"testing"
)

func TestAMisplacedSecretStopsTheStartAndIsNotShown(t *testing.T) {
	const begin, end = "-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----"
	file := func(text string) Sources { return Sources{File: writeFile(t, text)} }
	for _, test := range []struct {
		src  Sources
		says string
	}{
		{file("ssl.keystore.key=" + begin + "\ns3cret\n" + end), "backslash"},
		{file("ssl.keystore.key=" + begin + " \\\n one\n s3cret \\\n" + end), "backslash"},
		{file("ssl.keystore.location=" + begin + " s3cret " + end), "ssl.keystore.location: would be shown"},
		{file(`highwater.sasl.jaas.file=KafkaServer { a.PlainLoginModule required user_a="s3cret"; };`), "highwater.sasl.jaas.file: would be shown"},
		{mount(t, "KAFKA_LISTENERS=SSL://:1 KAFKA_SSL_KEYSTORE_FILENAME=a KAFKA_SSL_KEY_CREDENTIALS=s3cret", nil), "must name the file"},
		{Sources{Overrides: []string{"ssl.key.password:s3cret"}}, `"ssl.key.password" is not key=value`},
	} {
		if _, err := Load(test.src); err == nil || !strings.Contains(err.Error(), test.says) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("got %v, want %q and no secret", err, test.says)
		}
	}
}

func TestAControllerListenerLeftOpenBesideASecuredOneIsPointedOut(t *testing.T) {
	const secured = "listeners=SASL_PLAINTEXT://node1:9092 sasl.enabled.mechanisms=PLAIN "
	for words, want := range map[string]bool{
		"controller.quorum.voters=1@node1:9093":                                                     true,
		"controller.quorum.voters=1@node1:9093 listener.security.protocol.map=CONTROLLER:PLAINTEXT": false,
		"controller.quorum.voters=1@localhost:9093":                                                 false,
	} {
		warnings := strings.Join(load(t, secured+words).Warnings(), "\n")
		expect(t, words, strings.Contains(warnings, "can act as a node"), want)
	}
}
