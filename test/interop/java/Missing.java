import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;

/** Asks for each feature that the broker lacks, and prints a line with what came of it. */
public final class Missing {
    private static final String TOPIC = "events";
    private static final Duration MOMENT = Duration.ofMillis(100);
    private static final String MODULES = "org.apache.kafka.common.security.";

    private interface Attempt {
        Object run() throws Exception;
    }

    private final String plaintext;
    private final String sasl;

    private Missing(String plaintext, String sasl) {
        this.plaintext = plaintext;
        this.sasl = sasl;
    }

    /** Takes the addresses of a PLAINTEXT and a SASL_PLAINTEXT listener. */
    public static void main(String[] args) {
        new Missing(args[0], args[1]).attemptAll();
        Runtime.getRuntime().halt(0);
    }

    private void attemptAll() {
        var admin = Admin.create(settings(Map.of()));
        attempt("share consumer", this::consumeShared);
        attempt("describe share group", () -> admin.describeShareGroups(List.of("queue")).all().get());
        attempt("share group setting", () -> set(admin, ConfigResource.Type.GROUP, "share.auto.offset.reset", "earliest"));
        attempt("streams application", this::runStreams);
        attempt("describe streams group", () -> admin.describeStreamsGroups(List.of("copy")).all().get());
        attempt("two-phase commit", this::askForTwoPhaseCommit);
        attempt("tiered topic", () -> admin.createTopics(List.of(
                new NewTopic("tiered", 1, (short) 1).configs(Map.of("remote.storage.enable", "true")))).all().get());
        attempt("metrics subscription", () -> set(admin, ConfigResource.Type.CLIENT_METRICS, "interval.ms", "1000"));
        attempt("client instance id", () -> producer(Map.of()).clientInstanceId(MOMENT));
        attempt("create token", () -> admin.createDelegationToken().delegationToken().get());
        attempt("token login", () -> logIn("SCRAM-SHA-256",
                MODULES + "scram.ScramLoginModule required username=id password=hmac tokenauth=true;"));
        attempt("OAUTHBEARER login", () -> logIn("OAUTHBEARER",
                MODULES + "oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub=alice;"));
        // One who does not initiate needs no ticket, and so no KDC, to get as far as the handshake.
        attempt("GSSAPI login", () -> logIn("GSSAPI", "com.sun.security.auth.module.Krb5LoginModule required"
                + " isInitiator=false useKeyTab=true keyTab=absent storeKey=true principal=\"alice@EXAMPLE.TEST\";"));
    }

    private static void attempt(String name, Attempt attempt) {
        try {
            System.out.println(name + ": returned " + attempt.run());
        } catch (Exception thrown) {
            Throwable cause = thrown;
            while (cause.getCause() != null) {
                cause = cause.getCause();
            }
            System.out.println(name + ": " + cause.getClass().getSimpleName() + ": " + cause.getMessage());
        }
    }

    private Properties settings(Map<String, String> own) {
        var settings = new Properties();
        settings.put("bootstrap.servers", plaintext);
        settings.putAll(own);
        return settings;
    }

    private Object consumeShared() {
        var consumer = new KafkaShareConsumer<>(settings(Map.of("group.id", "queue")), new StringDeserializer(), new StringDeserializer());
        consumer.subscribe(List.of(TOPIC));
        // The client logs the error at once, but throws it only when a poll's time is up.
        while (true) {
            consumer.poll(MOMENT);
        }
    }

    private Object runStreams() throws Exception {
        var builder = new StreamsBuilder();
        builder.stream(TOPIC).to("copies");
        var streams = new KafkaStreams(builder.build(), settings(Map.of("application.id", "copy", "group.protocol", "streams")));
        var failure = new CompletableFuture<>();
        streams.setUncaughtExceptionHandler(thrown -> {
            failure.completeExceptionally(thrown);
            return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
        });
        streams.start();
        return failure.get();
    }

    private KafkaProducer<String, String> producer(Map<String, String> own) {
        return new KafkaProducer<>(settings(own), new StringSerializer(), new StringSerializer());
    }

    private Object askForTwoPhaseCommit() {
        producer(Map.of("transactional.id", "ledger", "transaction.two.phase.commit.enable", "true")).initTransactions();
        return "a producer id";
    }

    private static Object set(Admin admin, ConfigResource.Type type, String key, String value) throws Exception {
        var change = new AlterConfigOp(new ConfigEntry(key, value), AlterConfigOp.OpType.SET);
        return admin.incrementalAlterConfigs(Map.of(new ConfigResource(type, "any"), List.of(change))).all().get();
    }

    private Object logIn(String mechanism, String jaas) throws Exception {
        var admin = Admin.create(settings(Map.of("bootstrap.servers", sasl, "security.protocol", "SASL_PLAINTEXT",
                "sasl.mechanism", mechanism, "sasl.jaas.config", jaas, "sasl.kerberos.service.name", "kafka")));
        try {
            return admin.describeCluster().clusterId().get();
        } finally {
            admin.close(Duration.ZERO);
        }
    }
}
