package interop

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"highwater/test/proc"
)

const connectGroup = "connect"

// workerSettings leave it to the workers to create their three topics.
const workerSettings = `
group.id=` + connectGroup + `
config.storage.topic=connect-configs
offset.storage.topic=connect-offsets
status.storage.topic=connect-status
exactly.once.source.support=enabled
key.converter=org.apache.kafka.connect.json.JsonConverter
key.converter.schemas.enable=false
value.converter=org.apache.kafka.connect.json.JsonConverter
value.converter.schemas.enable=false

# These only save time.
plugin.discovery=service_load
scheduled.rebalance.max.delay.ms=0
heartbeat.interval.ms=500
`

// connectWorker is a process of Kafka Connect in distributed mode.
type connectWorker struct {
	*proc.Process
	address string // of its REST API, and also its id
}

func startConnectWorker(c *appCluster, name string) connectWorker {
	address := proc.ReserveAddress(c.t)
	settings := workerSettings + fmt.Sprintf("bootstrap.servers=%s\nlisteners=http://%s\nplugin.path=%s\n",
		c.servers(), address, cached(c.t, "debezium"))
	file := filepath.Join(c.t.TempDir(), "worker.properties")
	must(c.t, os.WriteFile(file, []byte(settings), 0o644))
	return connectWorker{c.launch(name, java(c.t, "org.apache.kafka.connect.cli.ConnectDistributed", file)), address}
}

// call sends and receives JSON. Either may be nil.
func (w connectWorker) call(ctx context.Context, method, path string, body, reply any) error {
	var sent bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&sent).Encode(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://"+w.address+path, &sent)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	received, err := io.ReadAll(response.Body)
	switch {
	case response.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, received)
	case err != nil || reply == nil:
		return err
	}
	return json.Unmarshal(received, reply)
}

// awaitTask returns the address of the worker that runs a connector's only task.
// Connect never restarts a task that has failed, so that fails the test.
func (w connectWorker) awaitTask(c *appCluster, connector string) (address string) {
	c.t.Helper()
	ctx := patiently(c.t)
	c.await(func() error {
		var status struct {
			Tasks []struct {
				State, Trace string
				Worker       string `json:"worker_id"`
			}
		}
		if err := w.call(ctx, http.MethodGet, "/connectors/"+connector+"/status", nil, &status); err != nil {
			return err
		}
		for _, task := range status.Tasks {
			switch task.State {
			case "RUNNING":
				address = task.Worker
				return nil
			case "FAILED":
				c.t.Fatalf("the task has failed: %s", task.Trace)
			}
		}
		return fmt.Errorf("the tasks are %+v", status.Tasks)
	})
	return address
}
