import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Consumes, transforms and produces in transactions. loop_test.go describes the steps. */
final class Loop {
    private final JsonNode spec;
    private final Producer<String, String> producer;
    private final Consumer<String, String> consumer;

    Loop(Map<String, Object> common, JsonNode spec) {
        this.spec = spec;
        var producing = new HashMap<>(common);
        producing.put("transactional.id", spec.get("name").asText());
        producer = new KafkaProducer<>(producing, new StringSerializer(), new StringSerializer());
        try {
            producer.initTransactions();
        } catch (RuntimeException e) {
            producer.close(Duration.ZERO);
            throw e;
        }

        var consuming = new HashMap<>(common);
        consuming.put("group.id", spec.get("name").asText());
        consuming.put("group.protocol", "consumer");
        consuming.put("isolation.level", "read_committed");
        consuming.put("enable.auto.commit", false);
        consuming.put("auto.offset.reset", "earliest");
        consuming.put("max.poll.records", spec.get("batch").asInt());
        consumer = new KafkaConsumer<>(consuming, new StringDeserializer(), new StringDeserializer());
        consumer.subscribe(List.of(spec.get("input").asText()));
    }

    int transform(String label) throws Exception {
        var input = consumer.poll(Duration.ofMillis(spec.get("heartbeatMs").asInt()));
        if (input.isEmpty()) {
            return 0;
        }
        producer.beginTransaction();
        var sends = new ArrayList<Future<?>>();
        for (var record : input) {
            String value = record.value().toUpperCase(Locale.ROOT) + " " + label;
            sends.add(producer.send(new ProducerRecord<>(spec.get("output").asText(), record.partition(), null, value)));
        }
        for (var send : sends) {
            send.get();
        }
        producer.sendOffsetsToTransaction(input.nextOffsets(), consumer.groupMetadata());
        return input.count();
    }

    Void commit() {
        producer.commitTransaction();
        return null;
    }

    Void abort() {
        producer.abortTransaction();
        var committed = consumer.committed(consumer.assignment());
        for (var partition : consumer.assignment()) {
            var offset = committed.get(partition);
            consumer.seek(partition, offset == null ? 0 : offset.offset());
        }
        return null;
    }

    Void close() {
        try (consumer) {
            producer.close(Duration.ZERO);
        }
        return null;
    }
}
