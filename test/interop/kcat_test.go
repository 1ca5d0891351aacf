package interop

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"highwater/test/proc"
)

// kcat runs the tool once for each operation.
type kcat struct{ route }

func connectKcat(_ *testing.T, r route) client { return kcat{r} }

func (k kcat) command(ctx context.Context, args ...any) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "kcat", "-b", k.servers())
	for _, pair := range k.forLibrdkafka().pairs() {
		cmd.Args = append(cmd.Args, "-X", pair)
	}
	for _, arg := range args {
		cmd.Args = append(cmd.Args, fmt.Sprint(arg))
	}
	return cmd
}

func (k kcat) run(ctx context.Context, input string, args ...any) ([]byte, error) {
	cmd := k.command(ctx, args...)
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
	output, err := k.run(ctx, "", "-C", "-q", "-J", "-t", r.Topic, "-p", r.Partition, "-o", from, "-c", r.Count,
		"-X", "client.rack="+r.Rack, "-X", "check.crcs=true", "-X", "fetch.wait.max.ms=10") // exiting waits for the last fetch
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

func (k kcat) join(ctx context.Context, s subscription) (member, error) {
	p, err := proc.Spawn(k.command(ctx, "-G", s.Group, "-u", "-f", "record %p %o %s\n",
		"-E", // a broker's death is no reason to exit
		"-X", "auto.offset.reset=earliest",
		"-X", fmt.Sprint("session.timeout.ms=", s.SessionMs),
		"-X", fmt.Sprint("heartbeat.interval.ms=", s.HeartbeatMs),
		"-X", fmt.Sprint("auto.commit.interval.ms=", s.CommitMs),
		s.Topic))
	return kcatMember{p}, err
}

// kcatMember is a running kcat, whose progress is read from what it prints.
type kcatMember struct{ process *proc.Process }

var (
	kcatRebalance = regexp.MustCompile(`rebalanced \(memberid .*\): (assigned|revoked): (.*)\n`)
	kcatPartition = regexp.MustCompile(`\[(\d+)\]`)
	kcatRecord    = regexp.MustCompile(`record (\d+) (\d+) (.*)\n`)
)

func (m kcatMember) progress(context.Context) (progress, error) {
	p, output := progress{Records: map[int32][]record{}}, m.process.Output()
	if m.process.HasExited() {
		return p, fmt.Errorf("kcat has ended:\n%s", output)
	}
	for _, rebalance := range kcatRebalance.FindAllStringSubmatch(output, -1) {
		p.Partitions = nil
		if rebalance[1] == "assigned" {
			for _, partition := range kcatPartition.FindAllStringSubmatch(rebalance[2], -1) {
				p.Partitions = append(p.Partitions, int32(number(partition[1])))
			}
		}
	}
	for _, got := range kcatRecord.FindAllStringSubmatch(output, -1) {
		partition := int32(number(got[1]))
		p.Records[partition] = append(p.Records[partition], record{number(got[2]), got[3]})
	}
	return p, nil
}

func (m kcatMember) leave(context.Context) error { return m.process.Terminate() }

// number converts what a pattern has matched as digits.
func number(digits string) int64 {
	n, _ := strconv.ParseInt(digits, 10, 64)
	return n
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
