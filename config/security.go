package config

import (
	"highwater/internal/auth"
	"highwater/internal/topicconfig"
)

// The keys of security that this package itself interprets.
const (
	keyKeyStore           = "ssl.keystore.location"
	keyKeyStorePassword   = "ssl.keystore.password"
	keyKeyPassword        = "ssl.key.password"
	keyInlineKey          = "ssl.keystore.key"
	keyInlineChain        = "ssl.keystore.certificate.chain"
	keyTrustStore         = "ssl.truststore.location"
	keyTrustStorePassword = "ssl.truststore.password"
	keyInlineTrust        = "ssl.truststore.certificates"
	keyClientAuth         = "ssl.client.auth"

	keyMechanisms           = "sasl.enabled.mechanisms"
	keyJAAS                 = "sasl.jaas.config"
	keyJAASFile             = "highwater.sasl.jaas.file"
	keyInitialUsers         = "highwater.sasl.initial.users"
	keyInterBrokerMechanism = "sasl.mechanism.inter.broker.protocol"
	keyControllerMechanism  = "sasl.mechanism.controller.protocol"

	keyAuthorizer = "authorizer.class.name"

	keyHTTPTLS       = "highwater.http.ssl.enable"
	keyHTTPUser      = "highwater.http.username"
	keyHTTPPassword  = "highwater.http.password"
	keyHTTPAnonymous = "highwater.http.anonymous.enable"
)

// HTTPListener is the name under which the HTTP address has TLS settings of its own.
const HTTPListener = "HTTP"

const (
	kafkaSecurity      = "org.apache.kafka.common.security."
	standardAuthorizer = "org.apache.kafka.metadata.authorizer.StandardAuthorizer"
)

var (
	secret     = topicconfig.Domain{Type: topicconfig.Password}
	storeType  = topicconfig.OneOf("JKS", "PKCS12", "PEM")
	mechanisms = []string{auth.Plain, auth.ScramSHA256, auth.ScramSHA512}
)

var tlsSettings = []setting{
	{keyKeyStore, text, "",
		"The file with this node's private key and certificate chain. It is read again when it changes."},
	{"ssl.keystore.type", storeType, "JKS",
		"The key store's format. The file's content decides if it says otherwise."},
	{keyKeyStorePassword, secret, "",
		"The key store's password."},
	{keyKeyPassword, secret, "",
		"The private key's password. Unset: the key store's."},
	{keyInlineKey, secret, "",
		"The private key as PEM text, in place of a key store."},
	{keyInlineChain, secret, "",
		"Its certificate chain as PEM text."},
	{keyTrustStore, text, "",
		"The file with the authorities that vouch for clients and for other nodes. It is read again when it changes. Unset: the system's."},
	{"ssl.truststore.type", storeType, "JKS",
		"The trust store's format. The file's content decides if it says otherwise."},
	{keyTrustStorePassword, secret, "",
		"The trust store's password."},
	{keyInlineTrust, secret, "",
		"The authorities as PEM text, in place of a trust store."},
	{keyClientAuth, topicconfig.OneOf("none", "requested", "required"), "none",
		"Whether clients show a certificate. As in Kafka, a SASL_SSL listener heeds this only under its own prefix."},
	{"ssl.principal.mapping.rules", text, "DEFAULT",
		"How a certificate's subject becomes a user's name. DEFAULT keeps it whole."},
	{"ssl.enabled.protocols", list, "TLSv1.2,TLSv1.3",
		"The versions of TLS that are spoken. Those before 1.2 never are."},
	{"ssl.cipher.suites", list, "",
		"The cipher suites, by their standard names. Unset: all that Go holds to be safe."},
	{"ssl.endpoint.identification.algorithm", topicconfig.OneOf("https", ""), "https",
		"Empty lets another node's certificate lack the name that was dialled. Its authority is checked in any case."},
	{"ssl.engine.factory.class", topicconfig.OneOf("", kafkaSecurity+"ssl.DefaultSslEngineFactory"), "",
		"Java classes cannot be loaded, so any other than Kafka's own stops the start."},
}

var saslSettings = []setting{
	{keyMechanisms, list, "",
		"What clients may log in with: any of PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512. A SASL listener needs it, as Kafka's default, GSSAPI, is not supported."},
	{keyJAAS, secret, "",
		"A login module and its options: the users of PLAIN, and the name and password that this node gives to others."},
	{keyJAASFile, text, "",
		"A JAAS file with a KafkaServer section, for listeners with no sasl.jaas.config. Unset: the one that KAFKA_OPTS names."},
	{keyInitialUsers, secret, "",
		"The SCRAM users of a new cluster, each as SCRAM-SHA-512=[name=admin,password=secret], with commas between."},
	{keyInterBrokerMechanism, text, "",
		"What this node logs in to brokers with. Unset: the first that their listener enables."},
	{keyControllerMechanism, text, "",
		"What this node logs in to controllers with. Unset: the first that their listener enables."},
	{"connections.max.reauth.ms", longFrom(0), "0",
		"How long a login lasts. A connection that has not logged in again by then is closed at its next request. 0: for ever."},
	{"connection.failed.authentication.delay.ms", intFrom(0), "100",
		"How long a failed login waits for its answer."},
	{"sasl.server.max.receive.size", intFrom(1), "524288",
		"The largest request before a client has logged in."},
	{"sasl.server.callback.handler.class", topicconfig.OneOf("",
		kafkaSecurity+"plain.internals.PlainServerCallbackHandler", kafkaSecurity+"scram.internals.ScramServerCallbackHandler"), "",
		"Java classes cannot be loaded, so any other than Kafka's own stops the start."},
}

// aclSettings have no effect without the first.
var aclSettings = []setting{
	{keyAuthorizer, topicconfig.OneOf("", standardAuthorizer), "",
		"Turns access control on. Set it on every node."},
	{"super.users", text, "",
		"The principals that may do everything, with semicolons between, as in User:admin;User:node."},
	{"allow.everyone.if.no.acl.found", boolean, "false",
		"Whether a resource that no ACL names is open to all, rather than to super users alone."},
}

var principalSettings = []setting{
	{"principal.builder.class", topicconfig.OneOf("", kafkaSecurity+"authenticator.DefaultKafkaPrincipalBuilder"), "",
		"Java classes cannot be loaded, so any other than Kafka's own stops the start."},
}

var httpSettings = []setting{
	{keyHTTPTLS, boolean, "false",
		"Whether the HTTP address speaks TLS. It takes the settings of a listener named HTTP, and asks for a certificate only under that prefix."},
	{keyHTTPUser, text, "admin",
		"The name that goes with highwater.http.password."},
	{keyHTTPPassword, secret, "",
		"If set, all but /healthz and /readyz asks for it, by basic authentication."},
	{keyHTTPAnonymous, boolean, "false",
		"Whether the HTTP address shows topics and groups without a password, though Kafka clients must authenticate."},
}
