package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/peer"
	"highwater/test/proc"
)

// server is a process under measurement: the broker or the bare loop.
type server struct {
	*proc.Process
	address string
	// prepare returns once the topic takes writes.
	prepare func(context.Context) error
	stop    func()
}

type starter func(dir string) (*server, error)

func runTrial(ctx context.Context, t trial, start starter) (figure float64, err error) {
	err = withServer(ctx, start, func(ctx context.Context, s *server) error {
		figure, err = t(ctx, s)
		return err
	})
	return figure, err
}

// withServer runs work on a server that has just been started on an empty directory.
func withServer(ctx context.Context, start starter, work func(context.Context, *server) error) error {
	ctx, cancel := context.WithTimeout(ctx, proc.Patience)
	defer cancel()
	dir, err := os.MkdirTemp("", "highwater-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	s, err := start(dir)
	if err != nil {
		return err
	}
	defer s.stop()
	defer context.AfterFunc(ctx, s.Kill)() // which ends any read or write

	if err := work(ctx, s); err != nil {
		return fmt.Errorf("%w\n%s", errors.Join(ctx.Err(), err), s.Output())
	}
	return nil
}

func (l lab) startBroker(dir string) (*server, error) {
	cluster, err := proc.New(l.binary, dir, proc.Layout{Combined: 1})
	if err != nil {
		return nil, err
	}
	node := cluster.Nodes[0]
	if err := node.Start(); err != nil {
		cluster.Close()
		return nil, err
	}
	prepare := func(ctx context.Context) error { return createTopic(ctx, node) }
	return &server{node.Process, node.ClientAddress, prepare, cluster.Close}, nil
}

// createTopic asks as soon as the node listens.
func createTopic(ctx context.Context, node *proc.Node) error {
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Version = request.MaxVersion()
	request.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: topic, NumPartitions: 1, ReplicationFactor: 1}}
	broker := dial(node.ClientAddress)
	defer broker.Close()
	backoff := peer.Backoff{Max: time.Millisecond}
	for {
		reply, err := call[*kmsg.CreateTopicsResponse](ctx, broker, request)
		if err == nil {
			return kerr.ErrorForCode(reply.Topics[0].ErrorCode)
		}
		if !errors.Is(err, syscall.ECONNREFUSED) || node.HasExited() || backoff.Wait(ctx) != nil {
			return err
		}
	}
}

// startBareLoop runs this program again, so that the loop's CPU time is apart
// from the load's.
func startBareLoop(dir string) (*server, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	socket, err := listener.File()
	if err != nil {
		return nil, err
	}
	defer socket.Close()

	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), bareVariable+"="+filepath.Join(dir, "log"))
	cmd.ExtraFiles = []*os.File{socket}
	process, err := proc.Spawn(cmd)
	if err != nil {
		return nil, err
	}
	return &server{process, listener.Addr().String(), func(context.Context) error { return nil }, process.Kill}, nil
}
