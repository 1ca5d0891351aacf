package interop

import (
	"encoding/json"
	"fmt"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	shopConnector = "shop"
	itemsTopic    = "shop.public.items"
	// The snapshot finds the first rows; the others are inserted in batches.
	snapshotRows, rowsPerInsert = 1000, 10
)

func TestKafkaConnectCarriesEachOfDebeziumsChangesOnceThroughRestarts(t *testing.T) {
	c := startAppCluster(t)
	owner, heir := startConnectWorker(c, "worker 1"), startConnectWorker(c, "worker 2")
	items := &itemTable{postgres: startPostgres(t), changes: map[string][]string{}}
	must(t, items.execute("CREATE TABLE items (id int PRIMARY KEY, stock int NOT NULL)"))
	must(t, items.insert(snapshotRows, "r"))

	c.awaitMembers(connectGroup, 2)
	ctx := patiently(t)
	// A worker answers 404 or 409 until it has settled.
	c.await(func() error {
		return owner.call(ctx, http.MethodPut, "/connectors/"+shopConnector+"/config", debeziumSettings(items.postgres), nil)
	})
	owner.awaitTask(c, shopConnector)
	seen := c.follow(itemsTopic)
	c.awaitCaughtUp(&items.events, seen)

	stopInserting := steadily(t, 200*time.Millisecond, func(int) {
		if err := items.insert(rowsPerInsert, "c"); err != nil {
			t.Error(err)
		}
	})
	c.awaitProgress(&items.events, seen)
	// Each node restarts: the workers' coordinator after a kill, the others in good order.
	coordinator := c.coordinatorOf(connectGroup)
	for _, node := range c.Nodes {
		if node == coordinator {
			node.Kill()
		} else {
			must(t, node.Terminate())
		}
		c.awaitProgress(&items.events, seen)
		c.restart(node)
	}
	stopInserting()
	c.awaitCaughtUp(&items.events, seen)

	// The heir has only Connect's topics to tell it what to run, and from where.
	if owner.awaitTask(c, shopConnector) != owner.address {
		owner, heir = heir, owner
	}
	must(t, syscall.Kill(c.dismiss(owner.Process).PID(), syscall.SIGTERM))
	c.awaitMembers(connectGroup, 1)
	must(t, items.restockAndDelete())
	c.awaitCaughtUp(&items.events, seen)
	if address := heir.awaitTask(c, shopConnector); address != heir.address {
		t.Errorf("the task runs on %s, want %s", address, heir.address)
	}

	c.awaitNoTransaction()
	got := c.valuesByKey(itemsTopic, kgo.ReadCommitted())
	for _, events := range got {
		for i, event := range events {
			events[i] = summarizeChange(t, event)
		}
	}
	if diff := cmp.Diff(items.changes, got); diff != "" {
		t.Errorf("the changes of each row (-want +got):\n%s", diff)
	}
	t.Logf("%s has %d committed changes of %d rows", itemsTopic, countValues(got), len(got))
}

func debeziumSettings(db postgres) map[string]string {
	return map[string]string{
		"connector.class":      "io.debezium.connector.postgresql.PostgresConnector",
		"plugin.name":          "pgoutput",
		"database.hostname":    db.host,
		"database.port":        db.port,
		"database.user":        "postgres",
		"database.password":    db.password,
		"database.dbname":      "postgres",
		"topic.prefix":         "shop",
		"exactly.once.support": "required",
		"poll.interval.ms":     "100",

		"topic.creation.default.partitions":         "-1",
		"topic.creation.default.replication.factor": "-1",
	}
}

// itemTable changes a table, and notes the events that Debezium then owes.
// Apart from events, it is for one goroutine at a time.
type itemTable struct {
	postgres
	rows    int
	changes map[string][]string // by key, as summarizeChange puts them
	events  tally
}

func (items *itemTable) expect(id int, changes ...string) {
	key := fmt.Sprintf(`{"id":%d}`, id)
	for _, change := range changes {
		items.changes[key] = append(items.changes[key], change)
		items.events.add(key)
	}
}

// insert adds rows, which Debezium will report as read ("r") or created ("c").
func (items *itemTable) insert(count int, operation string) error {
	first := items.rows + 1
	items.rows += count
	for id := first; id <= items.rows; id++ {
		items.expect(id, fmt.Sprint(operation, " ", id))
	}
	return items.execute(fmt.Sprintf("INSERT INTO items SELECT n, n FROM generate_series(%d, %d) n", first, items.rows))
}

func (items *itemTable) restockAndDelete() error {
	for id := 1; id <= items.rows; id++ {
		if id%2 == 0 {
			items.expect(id, fmt.Sprint("u ", id+1))
		}
		if id%5 == 0 {
			items.expect(id, "d", "tombstone")
		}
	}
	return items.execute("UPDATE items SET stock = stock + 1 WHERE id % 2 = 0; DELETE FROM items WHERE id % 5 = 0")
}

// summarizeChange returns an event's operation, and the stock after it.
func summarizeChange(t *testing.T, value string) string {
	if value == "" {
		return "tombstone"
	}
	var event struct {
		Op    string
		After *struct{ Stock int }
	}
	must(t, json.Unmarshal([]byte(value), &event))
	if event.After == nil {
		return event.Op
	}
	return fmt.Sprint(event.Op, " ", event.After.Stock)
}
