import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Drives Kafka's Java client. driver_test.go describes the protocol. */
public final class Driver {
    private final Map<String, Object> route;
    private final Admin admin;
    private final List<Member> members = new ArrayList<>();
    private Loop loop;

    private Driver(Map<String, Object> route) {
        this.route = route;
        this.admin = Admin.create(settings());
    }

    public static void main(String[] args) throws Exception {
        var json = new ObjectMapper();
        var driver = new Driver(json.readValue(args[0], new TypeReference<Map<String, Object>>() {}));
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = input.readLine()) != null; ) {
            JsonNode call = json.readTree(line);
            var reply = new HashMap<String, Object>();
            try {
                reply.put("result", driver.perform(call.get("op").asText(), call.get("args")));
            } catch (Exception e) {
                reply.put("error", e.toString());
            }
            System.out.write(json.writeValueAsBytes(reply));
            System.out.println();
        }
        driver.admin.close();
    }

    private Object perform(String op, JsonNode args) throws Exception {
        return switch (op) {
            case "produce" -> produce(args);
            case "consume" -> consume(args);
            case "join" -> join(args);
            case "progress" -> members.get(args.asInt()).progress();
            case "leave" -> members.get(args.asInt()).leave();
            case "openLoop" -> openLoop(args);
            case "transform" -> loop.transform(args.asText());
            case "commit" -> loop.commit();
            case "abort" -> loop.abort();
            case "closeLoop" -> loop.close();
            case "describeCluster" -> describeCluster();
            case "listTopics" -> admin.listTopics().names().get();
            case "createTopic" -> createTopic(args);
            case "deleteTopic" -> admin.deleteTopics(List.of(args.asText())).all().get();
            default -> throw new IllegalArgumentException("unknown operation " + op);
        };
    }

    private Map<String, Object> settings() {
        return new HashMap<>(route);
    }

    private Void produce(JsonNode args) throws Exception {
        var settings = settings();
        settings.put("compression.type", args.get("codec").asText());
        settings.put("acks", args.get("acks").asText());
        String topic = args.get("topic").asText();
        int partition = args.get("partition").asInt();
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
            var sends = new ArrayList<Future<?>>();
            for (JsonNode value : args.get("values")) {
                sends.add(producer.send(new ProducerRecord<>(topic, partition, null, value.asText())));
            }
            for (var send : sends) {
                send.get();
            }
        }
        return null;
    }

    record Consumed(long offset, String value) {}

    private List<Consumed> consume(JsonNode args) {
        var settings = settings();
        settings.put("auto.offset.reset", "none");
        settings.put("isolation.level", args.get("committed").asBoolean() ? "read_committed" : "read_uncommitted");
        settings.put("client.rack", args.get("rack").asText());
        settings.put("fetch.max.wait.ms", 10); // closing waits for the last fetch
        var partition = new TopicPartition(args.get("topic").asText(), args.get("partition").asInt());
        int count = args.get("count").asInt();
        try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            consumer.assign(List.of(partition));
            long time = args.get("time").asLong();
            consumer.seek(partition, time == 0
                    ? args.get("offset").asLong()
                    : consumer.offsetsForTimes(Map.of(partition, time)).get(partition).offset());
            var records = new ArrayList<Consumed>();
            while (records.size() < count) {
                for (var record : consumer.poll(Duration.ofSeconds(1))) {
                    records.add(new Consumed(record.offset(), record.value()));
                }
            }
            return records.subList(0, count);
        }
    }

    private int join(JsonNode args) {
        var settings = settings();
        String protocol = args.get("protocol").asText();
        settings.put("group.id", args.get("group").asText());
        settings.put("group.protocol", protocol);
        settings.put("auto.offset.reset", "earliest");
        settings.put("auto.commit.interval.ms", args.get("commitMs").asInt());
        if (protocol.equals("classic")) {
            settings.put("session.timeout.ms", args.get("sessionMs").asInt());
            settings.put("heartbeat.interval.ms", args.get("heartbeatMs").asInt());
        }
        var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
        consumer.subscribe(List.of(args.get("topic").asText()));
        members.add(new Member(consumer));
        return members.size() - 1;
    }

    private Void openLoop(JsonNode spec) {
        loop = new Loop(settings(), spec);
        return null;
    }

    private record Cluster(int controller, Map<Integer, String> brokers) {}

    private Cluster describeCluster() throws Exception {
        var described = admin.describeCluster();
        var brokers = new HashMap<Integer, String>();
        for (var node : described.nodes().get()) {
            brokers.put(node.id(), node.host() + ":" + node.port());
        }
        return new Cluster(described.controller().get().id(), brokers);
    }

    private Void createTopic(JsonNode args) throws Exception {
        var topic = new NewTopic(
                args.get("name").asText(), args.get("partitions").asInt(), args.get("replicas").shortValue());
        return admin.createTopics(List.of(topic)).all().get();
    }
}
