// Command write has this build's broker write a small data directory, for
// test/formats to open in every later one:
//
//	go run ./test/formats/write test/formats/testdata/NAME
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/test/formats"
	"highwater/test/proc"
	"highwater/test/secure"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("name the directory to create")
	}
	if err := write(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func write(target string) error {
	if _, err := os.Stat(target); err == nil {
		return fmt.Errorf("%s exists, and what a release wrote is never replaced", target)
	}
	scratch, err := os.MkdirTemp("", "highwater-formats-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	binary, err := proc.BuildIn(scratch)
	if err != nil {
		return err
	}
	c, err := proc.New(binary, scratch, proc.Layout{Combined: 1, Security: formats.Security, Settings: map[string]string{
		"offsets.topic.num.partitions":         "1",
		"transaction.state.log.num.partitions": "1",
		"group.initial.rebalance.delay.ms":     "0",
		"log.cleaner.backoff.ms":               "50",
		"highwater.metadata.snapshot.entries":  "20", // So that the store has a snapshot, and entries after it.
	}})
	if err != nil {
		return err
	}
	defer c.Close()
	if err := c.Start(); err != nil {
		return err
	}
	if err := fill(c.Node(1)); err != nil {
		return fmt.Errorf("%w\n%s", err, c.Logs())
	}
	return keep(c.Node(1).LogDir(), target)
}

// fill stops the node before its clients, which would otherwise tidy up.
func fill(n *proc.Node) error {
	ctx, cancel := context.WithTimeout(context.Background(), proc.Patience)
	defer cancel()
	w := &writer{ctx: ctx, address: n.ClientAddress}
	defer func() {
		for _, client := range w.clients {
			client.Close()
		}
	}()
	if w.client = w.connect(); w.err != nil {
		return w.err
	}
	w.admin = kadm.NewClient(w.client)
	for _, step := range []func(){w.users, w.acls, w.quotas, w.settings, w.orders, w.prices, w.deletedTopic, w.transactions, w.classicGroup, w.consumerGroup} {
		if step(); w.err != nil {
			return w.err
		}
	}
	return n.Terminate()
}

// keep leaves out the ballast, which is megabytes of nothing.
func keep(data, target string) error {
	if err := os.RemoveAll(filepath.Join(data, ".highwater-ballast")); err != nil {
		return err
	}
	return errors.Join(
		os.CopyFS(filepath.Join(target, formats.DataDir), os.DirFS(data)),
		os.WriteFile(filepath.Join(target, formats.TimeFile), []byte(time.Now().UTC().Format(time.RFC3339Nano)+"\n"), 0o644),
	)
}

// writer is an administrator who remembers what went wrong.
type writer struct {
	ctx     context.Context
	address string
	client  *kgo.Client
	admin   *kadm.Client
	clients []*kgo.Client
	err     error
}

func (w *writer) check(errs ...error) { w.err = errors.Join(append(errs, w.err)...) }

func (w *writer) connect(options ...kgo.Opt) *kgo.Client {
	options = append(options, formats.Security.Options(secure.Admin, nil)...)
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(w.address), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	if w.check(err); err == nil {
		w.clients = append(w.clients, client)
	}
	return client
}
