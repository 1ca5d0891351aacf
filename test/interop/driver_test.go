package interop

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"

	"highwater/test/proc"
)

// driver is a client in another language: a program that lives as long as its
// test. For each line {"op": NAME, "args": ARGS} on its standard input, it
// prints a line {"result": RESULT} or {"error": MESSAGE}.
type driver struct {
	process *proc.Process

	turn    sync.Mutex // held from a call until its reply
	calls   *json.Encoder
	replies *json.Decoder
}

func startDriver(t *testing.T, cmd *exec.Cmd) *driver {
	stdin, calls, err := os.Pipe()
	must(t, err)
	replies, stdout, err := os.Pipe()
	must(t, err)
	cmd.Stdin, cmd.Stdout = stdin, stdout
	process, err := proc.Spawn(cmd)
	must(t, errors.Join(err, stdin.Close(), stdout.Close()))
	t.Cleanup(func() {
		process.Kill()
		if t.Failed() {
			const shown = 4000
			output := process.Output()
			t.Logf("%s printed last:\n%s", cmd.Path, output[max(0, len(output)-shown):])
		}
		must(t, errors.Join(calls.Close(), replies.Close()))
	})
	return &driver{process: process, calls: json.NewEncoder(calls), replies: json.NewDecoder(replies)}
}

func (d *driver) call(ctx context.Context, op string, args, result any) error {
	d.turn.Lock()
	defer d.turn.Unlock()
	defer context.AfterFunc(ctx, d.process.Kill)()
	reply := struct {
		Result any
		Error  string
	}{Result: result}
	err := d.calls.Encode(map[string]any{"op": op, "args": args})
	if err == nil {
		err = d.replies.Decode(&reply)
	}
	if err != nil {
		return fmt.Errorf("the driver ended during %s: %w", op, errors.Join(err, ctx.Err()))
	}
	if reply.Error != "" {
		return errors.New(reply.Error)
	}
	return nil
}

func (d *driver) produce(ctx context.Context, w write) error { return d.call(ctx, "produce", w, nil) }

func (d *driver) consume(ctx context.Context, r read) (records []record, err error) {
	err = d.call(ctx, "consume", r, &records)
	return records, err
}

func (d *driver) join(ctx context.Context, s subscription) (member, error) {
	m := driverMember{driver: d}
	err := d.call(ctx, "join", s, &m.id)
	return m, err
}

func (d *driver) describeCluster(ctx context.Context) (view clusterView, err error) {
	err = d.call(ctx, "describeCluster", nil, &view)
	return view, err
}

func (d *driver) listTopics(ctx context.Context) (names []string, err error) {
	err = d.call(ctx, "listTopics", nil, &names)
	return names, err
}

func (d *driver) createTopic(ctx context.Context, topic newTopic) error {
	return d.call(ctx, "createTopic", topic, nil)
}

func (d *driver) deleteTopic(ctx context.Context, name string) error {
	return d.call(ctx, "deleteTopic", name, nil)
}

// driverMember is a member inside a driver, which numbers them.
type driverMember struct {
	driver *driver
	id     int
}

func (m driverMember) progress(ctx context.Context) (p progress, err error) {
	err = m.driver.call(ctx, "progress", m.id, &p)
	return p, err
}

func (m driverMember) leave(ctx context.Context) error { return m.driver.call(ctx, "leave", m.id, nil) }

func (d *driver) openLoop(ctx context.Context, spec loopSpec) (loop, error) {
	return driverLoop{d}, d.call(ctx, "openLoop", spec, nil)
}

// driverLoop is the loop inside a driver, which has one at a time.
type driverLoop struct{ driver *driver }

func (l driverLoop) transform(ctx context.Context, label string) (records int, err error) {
	err = l.driver.call(ctx, "transform", label, &records)
	return records, err
}

func (l driverLoop) commit(ctx context.Context) error { return l.driver.call(ctx, "commit", nil, nil) }
func (l driverLoop) abort(ctx context.Context) error  { return l.driver.call(ctx, "abort", nil, nil) }
func (l driverLoop) close(ctx context.Context) error {
	return l.driver.call(ctx, "closeLoop", nil, nil)
}
