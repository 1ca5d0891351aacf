import java.util.List;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.state.Stores;

/** A Kafka Streams application that reads "lines", and writes each word's running count to "counts". */
public final class WordCount {
    private WordCount() {}

    /** Takes the bootstrap servers and a directory for state. */
    public static void main(String[] args) {
        var builder = new StreamsBuilder();
        builder.<String, String>stream("lines")
                .flatMapValues(line -> List.of(line.split(" ")))
                .groupBy((key, word) -> word)
                .count(Materialized.as(Stores.inMemoryKeyValueStore("tally")))
                .toStream()
                .mapValues(count -> Long.toString(count))
                .to("counts");

        var streams = new KafkaStreams(builder.build(), settings(args[0], args[1]));
        // Replacing a failed thread would hide the broker's answer that failed it.
        streams.setStateListener((state, previous) -> {
            if (state == KafkaStreams.State.ERROR) {
                Runtime.getRuntime().halt(1);
            }
        });
        streams.start();
    }

    private static Properties settings(String bootstrap, String stateDir) {
        var settings = new Properties();
        settings.put("application.id", "wordcount");
        settings.put("bootstrap.servers", bootstrap);
        settings.put("state.dir", stateDir);
        settings.put("processing.guarantee", "exactly_once_v2");
        settings.put("replication.factor", "3");
        settings.put("default.key.serde", Serdes.StringSerde.class);
        settings.put("default.value.serde", Serdes.StringSerde.class);
        // Without a cache, every step of every count is written.
        settings.put("statestore.cache.max.bytes", "0");

        // A killed instance holds up its successor until these run out.
        settings.put("transaction.timeout.ms", "5000");
        settings.put("session.timeout.ms", "4000");

        settings.put("heartbeat.interval.ms", "300");
        settings.put("commit.interval.ms", "300");
        settings.put("repartition.purge.interval.ms", "1000");
        settings.put("linger.ms", "5");
        return settings;
    }
}
