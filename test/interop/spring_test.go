package interop

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// orderKinds take turns, and each visits every partition. OrderService.java
// says what goes wrong with them.
var orderKinds = []string{"plain", "late", "plain", "fragile", "unpayable"}

// orderRoutes has the topics that hold an order of each kind in the end, once.
var orderRoutes = map[string][]string{
	"plain":     {"paid", "shipped"},
	"fragile":   {"paid", "shipped"},
	"late":      {"orders-retry-0", "paid", "shipped"},
	"unpayable": {"orders-retry-0", "orders-retry-1", "orders-dlt"},
}

func TestASpringBootServiceRetriesAndShipsEachOrderOnce(t *testing.T) {
	c := startAppCluster(t)
	classPath := cached(t, "spring/classes") + ":spring:" + jars(t, "spring")
	c.launch("the service", jvm(t, classPath, "orders.OrderService", "--spring.kafka.bootstrap-servers="+c.servers()))
	c.awaitMembers("payments", 1)
	c.awaitMembers("shipping", 1)
	described, err := c.admin.DescribeConsumerGroups(patiently(t), "shipping")
	must(t, errors.Join(err, described.Error())) // or it has the classic protocol, like "payments"

	want := map[string]map[string][]string{} // by topic and key; the writer's until it stops
	payable, unpayable, shipped := &tally{}, &tally{}, c.follow("shipped")
	stopOrdering := c.writeSteadily("orders", 150*time.Millisecond, func(n int) *kgo.Record {
		key, kind := strconv.Itoa(n), orderKinds[n%len(orderKinds)]
		for _, topic := range orderRoutes[kind] {
			if want[topic] == nil {
				want[topic] = map[string][]string{}
			}
			want[topic][key] = []string{kind}
		}
		if kind == "unpayable" {
			unpayable.add(key)
		} else {
			payable.add(key)
		}
		return kgo.KeyStringRecord(key, kind)
	})
	c.awaitProgress(payable, shipped)

	coordinator := c.coordinatorOf("payments")
	coordinator.Kill()
	c.awaitProgress(payable, shipped)
	c.restart(coordinator)
	c.awaitProgress(payable, shipped)

	stopOrdering()
	c.awaitCaughtUp(payable, shipped)
	c.awaitDrained("payments", "orders")
	c.awaitCaughtUp(unpayable, c.follow("orders-dlt"))
	c.awaitNoTransaction()
	for _, topic := range slices.Sorted(maps.Keys(want)) {
		c.expectCommitted(topic, want[topic])
	}
	for key, writes := range c.valuesByKey("shipped", kgo.ReadUncommitted()) {
		if writes[0] == "fragile" && len(writes) < 2 {
			t.Errorf("the fragile order %s was never rolled back", key)
		}
	}
}
