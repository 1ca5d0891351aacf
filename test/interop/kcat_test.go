package interop

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"highwater/test/proc"
)

// kcat runs the tool once for each operation.
type kcat struct{ bootstrap string }

func connectKcat(_ *testing.T, bootstrap []string) client { return kcat{strings.Join(bootstrap, ",")} }

func (k kcat) run(ctx context.Context, input string, args ...any) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "kcat", "-q", "-b", k.bootstrap)
	for _, arg := range args {
		cmd.Args = append(cmd.Args, fmt.Sprint(arg))
	}
	var output bytes.Buffer
	cmd.Stdin, cmd.Stdout = strings.NewReader(input), &output
	p, err := proc.Spawn(cmd)
	if err != nil {
		return nil, err
	}
	if err := p.Wait(proc.Patience); err != nil {
		return nil, fmt.Errorf("%v: %w\n%s", cmd, err, p.Output())
	}
	return output.Bytes(), nil
}

func (k kcat) produce(ctx context.Context, w write) error {
	_, err := k.run(ctx, strings.Join(w.Values, "\n")+"\n",
		"-P", "-t", w.Topic, "-p", w.Partition, "-z", w.Codec, "-X", "acks="+w.Acks)
	return err
}

func (k kcat) consume(ctx context.Context, r read) ([]record, error) {
	from := fmt.Sprint(r.Offset)
	if r.Time != 0 {
		from = fmt.Sprint("s@", r.Time)
	}
	output, err := k.run(ctx, "", "-C", "-J", "-t", r.Topic, "-p", r.Partition, "-o", from, "-c", r.Count,
		"-X", "check.crcs=true", "-X", "fetch.wait.max.ms=10") // exiting waits for the last fetch
	if err != nil {
		return nil, err
	}
	var records []record
	for line := range bytes.Lines(output) {
		var message struct {
			Offset  int64
			Payload string
		}
		if err := json.Unmarshal(line, &message); err != nil {
			return nil, err
		}
		records = append(records, record{message.Offset, message.Payload})
	}
	return records, nil
}

type kcatListing struct {
	ControllerID int32
	Brokers      []struct {
		ID   int32
		Name string
	}
	Topics []struct{ Topic string }
}

func (k kcat) list(ctx context.Context) (listing kcatListing, err error) {
	output, err := k.run(ctx, "", "-L", "-J")
	if err == nil {
		err = json.Unmarshal(output, &listing)
	}
	return listing, err
}

func (k kcat) describeCluster(ctx context.Context) (clusterView, error) {
	listing, err := k.list(ctx)
	view := clusterView{listing.ControllerID, map[int32]string{}}
	for _, broker := range listing.Brokers {
		view.Brokers[broker.ID] = broker.Name
	}
	return view, err
}

func (k kcat) listTopics(ctx context.Context) (names []string, err error) {
	listing, err := k.list(ctx)
	for _, topic := range listing.Topics {
		names = append(names, topic.Topic)
	}
	return names, err
}
