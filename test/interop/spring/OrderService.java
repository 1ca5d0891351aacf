package orders;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.kafka.annotation.BackOff;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.annotation.RetryableTopic;
import org.springframework.kafka.config.TopicBuilder;
import org.springframework.kafka.core.KafkaAdmin;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.retrytopic.TopicSuffixingStrategy;
import org.springframework.stereotype.Component;

/**
 * A Spring Boot service that takes "orders" through "paid" to "shipped", each step in a transaction. An order's value
 * says what goes wrong with it.
 */
@SpringBootApplication
public class OrderService {
    public static void main(String[] args) {
        SpringApplication.run(OrderService.class, args);
    }

    @Bean
    KafkaAdmin.NewTopics topics() {
        return new KafkaAdmin.NewTopics(
                TopicBuilder.name("orders").build(),
                TopicBuilder.name("paid").build(),
                TopicBuilder.name("shipped").build());
    }

    /** An order that fails here moves on through two retry topics to "orders-dlt". */
    @Component
    record Payments(KafkaTemplate<String, String> kafka) {
        @RetryableTopic(
                attempts = "3",
                backOff = @BackOff(delay = 100, multiplier = 2),
                numPartitions = "3",
                topicSuffixingStrategy = TopicSuffixingStrategy.SUFFIX_WITH_INDEX_VALUE)
        @KafkaListener(topics = "orders", groupId = "payments")
        void pay(ConsumerRecord<String, String> order) {
            boolean firstTry = order.topic().equals("orders");
            if (order.value().equals("unpayable") || order.value().equals("late") && firstTry) {
                throw new IllegalStateException("declined");
            }
            kafka.send("paid", order.key(), order.value());
        }
    }

    /** An order that fails here has been written already, so its transaction is rolled back. */
    @Component
    static class Shipping {
        private final KafkaTemplate<String, String> kafka;
        private final Set<String> dropped = ConcurrentHashMap.newKeySet();

        Shipping(KafkaTemplate<String, String> kafka) {
            this.kafka = kafka;
        }

        @KafkaListener(topics = "paid", groupId = "shipping", properties = "group.protocol=consumer")
        void ship(ConsumerRecord<String, String> order) {
            kafka.send("shipped", order.key(), order.value()).join();
            if (order.value().equals("fragile") && dropped.add(order.key())) {
                throw new IllegalStateException("dropped");
            }
        }
    }
}
