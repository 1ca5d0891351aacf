package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"highwater/test/proc"
)

// turnPatience bounds one turn of a server, which should take seconds.
const turnPatience = 3 * time.Minute

// topicsMade numbers the topics, since a cluster outlives a row.
var topicsMade atomic.Int64

func newTopicName() string { return fmt.Sprint(topic, topicsMade.Add(1)) }

// subject is an empty partition, and the process that serves it.
type subject struct {
	*proc.Process
	address, topic string
	tls            *tls.Config // nil for plaintext
}

// host lends a subject for the time of work.
//
// No work fills a segment or lasts a minute, so neither broker has cause to sync
// it, and the bare loop does not sync either.
type host func(ctx context.Context, work func(context.Context, subject) error) error

// bareHost starts a bare loop for each piece of work.
func bareHost(ctx context.Context, work func(context.Context, subject) error) error {
	return withServer(ctx, startBareLoop, func(ctx context.Context, s *server) error {
		return work(ctx, subject{Process: s.Process, address: s.address, topic: topic})
	})
}

// host makes a topic for each piece of work on the rig's only node.
func (r rig) host() host {
	node := r.Nodes[0]
	return func(ctx context.Context, work func(context.Context, subject) error) error {
		ctx, cancel := context.WithTimeout(ctx, turnPatience)
		defer cancel()
		s := subject{Process: node.Process, address: node.ClientAddress, topic: newTopicName()}
		s.preferTLS(node)
		if err := r.admin.CreateTopic(s.topic, nil, []int32{node.ID}); err != nil {
			return err
		}
		if err := proc.Await(func() error { return r.wantEnd(ctx, s.topic, 0) }); err != nil {
			return err
		}
		if err := work(ctx, s); err != nil {
			return err
		}
		return r.discard(ctx, s.topic)
	}
}

// wantEnd fails unless the topic's first partition is served, and ends there.
func (r rig) wantEnd(ctx context.Context, name string, want int64) error {
	ends, err := kadm.NewClient(r.admin.Client).ListEndOffsets(ctx, name)
	if err := errors.Join(err, ends.Error()); err != nil {
		return err
	}
	if end, found := ends.Lookup(name, 0); !found || end.Offset != want {
		return fmt.Errorf("%s ends at %d (found: %t), want %d", name, end.Offset, found, want)
	}
	return nil
}

// discard deletes the topic, and waits until that is done, so that the next
// turn does not pay for it.
func (r rig) discard(ctx context.Context, name string) error {
	if _, err := kadm.NewClient(r.admin.Client).DeleteTopic(ctx, name); err != nil {
		return err
	}
	for _, n := range r.Nodes {
		err := proc.Await(func() error {
			left, err := filepath.Glob(filepath.Join(n.LogDir(), name+"-*"))
			if len(left) > 0 {
				return fmt.Errorf("%s is still there", left[0])
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return r.awaitLull(ctx)
}

// awaitLull waits, two seconds at most, until each node uses under a tenth of a core.
func (r rig) awaitLull(ctx context.Context) error {
	const glance, glances = 50 * time.Millisecond, 40
	for range glances {
		spent, err := r.spentOn(func() error { return stayIdle(ctx, glance) })
		if err != nil || spent < time.Duration(len(r.Nodes))*glance/10 {
			return err
		}
	}
	return nil
}

// cost is what some work took of a server.
type cost struct {
	cpu, elapsed time.Duration
	resident     int64 // at its end
}

func (s subject) spend(work func() error) (c cost, err error) {
	before, err := servingTime(s.Process)
	if err != nil {
		return c, err
	}
	began := time.Now()
	if err := work(); err != nil {
		return c, err
	}
	c.elapsed = time.Since(began)
	after, err := servingTime(s.Process)
	if err != nil {
		return c, err
	}
	c.cpu = after - before
	c.resident, err = s.ResidentBytes()
	return c, err
}

// dialLoad connects a load of that batch. The end of ctx ends its reads and writes.
func (s subject) dialLoad(ctx context.Context, batch []byte) (l *load, hangUp func(), err error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.address)
	if err != nil {
		return nil, nil, err
	}
	if s.tls != nil {
		conn = tls.Client(conn, s.tls)
	}
	l = newLoad(conn, 0)
	l.topic, l.batch = s.topic, batch
	hangUp = sync.OnceFunc(l.close)
	context.AfterFunc(ctx, hangUp)
	return l, hangUp, nil
}
