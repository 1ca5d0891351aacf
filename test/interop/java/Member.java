import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.common.TopicPartition;

/** Polls a subscribed consumer in the background until it leaves. */
final class Member {
    record Progress(List<Integer> partitions, Map<Integer, List<Driver.Consumed>> records) {}

    private final Map<Integer, List<Driver.Consumed>> records = new HashMap<>();
    private List<Integer> partitions = List.of();
    private volatile boolean leaving;
    private final CompletableFuture<Void> polling;

    Member(Consumer<String, String> consumer) {
        polling = CompletableFuture.runAsync(() -> poll(consumer), task -> new Thread(task).start());
    }

    private void poll(Consumer<String, String> consumer) {
        try (consumer) {
            while (!leaving) {
                var polled = consumer.poll(Duration.ofMillis(100));
                note(polled, consumer.assignment().stream().map(TopicPartition::partition).toList());
            }
        }
    }

    private synchronized void note(ConsumerRecords<String, String> polled, List<Integer> assigned) {
        partitions = assigned;
        for (var record : polled) {
            records.computeIfAbsent(record.partition(), partition -> new ArrayList<>())
                    .add(new Driver.Consumed(record.offset(), record.value()));
        }
    }

    synchronized Progress progress() {
        polling.getNow(null); // throws what ended the polling
        var copy = new HashMap<>(records);
        copy.replaceAll((partition, consumed) -> List.copyOf(consumed));
        return new Progress(partitions, copy);
    }

    Void leave() {
        leaving = true;
        return polling.join();
    }
}
