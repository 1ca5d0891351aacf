package formats

import (
	"context"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"highwater/config"
	"highwater/internal/node"
	"highwater/internal/peer"
	"highwater/internal/quorum"
	"highwater/internal/vfs"
	"highwater/test/memnet"
	"highwater/test/secure"
)

const address = "node1:9092"

// opened is a node on a copy of a release's directory.
type opened struct {
	*testing.T
	ctx    context.Context
	host   *memnet.Host
	client *kgo.Client
	admin  *kadm.Client
	logged *observer.ObservedLogs // warnings and worse
}

// open runs story on real files but a fake clock, which is set to a time after
// the directory was written. So no date makes anything in it expire.
func open(t *testing.T, release string, after time.Duration, lost []string, story func(opened)) {
	t.Parallel()
	text, err := os.ReadFile(filepath.Join("testdata", release, TimeFile))
	must(t, err)
	written, err := time.Parse(time.RFC3339Nano, strings.TrimSpace(string(text)))
	must(t, err)
	dir := copyOf(t, release, written, lost)

	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(written.Add(after)))
		network := memnet.New()
		core, logged := observer.New(zap.WarnLevel)
		n, err := start(t, dir, network.Host("node1"), zap.New(core))
		must(t, err)
		defer func() { must(t, n.Stop()) }()

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := n.AwaitServing(ctx); err != nil && len(n.Failed()) > 0 {
			t.Fatal(<-n.Failed())
		} else if err != nil {
			t.Fatal(err, logged.All())
		}
		o := opened{T: t, ctx: ctx, host: network.Host("client"), logged: logged}
		o.client = o.connect(secure.Admin)
		defer o.client.Close()
		o.admin = kadm.NewClient(o.client)
		story(o)
	})
}

// copyOf leaves out the files whose names match a pattern in lost.
func copyOf(t *testing.T, release string, written time.Time, lost []string) string {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", release, DataDir))))
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		for _, pattern := range lost {
			if matches, _ := filepath.Match(pattern, entry.Name()); matches {
				return os.Remove(path)
			}
		}
		return os.Chtimes(path, written, written)
	}))
	return dir
}

func start(t *testing.T, dir string, host *memnet.Host, logger *zap.Logger) (*node.Node, error) {
	settings := Security.Settings()
	delete(settings, "highwater.sasl.initial.users") // Every login must rest on what is stored.
	cfg, err := config.Load(config.Sources{Overrides: append(secure.Lines(settings),
		"log.dirs="+dir, "highwater.http.address=", "highwater.log.dir.reserve.bytes=0",
		"listeners=SASL_PLAINTEXT://"+address+",CONTROLLER://node1:9093", "controller.quorum.voters=1@node1:9093",
	)})
	must(t, err)
	return node.Start(cfg, node.Env{
		FS: vfs.OS, OpenRaft: quorum.OpenBolt, Listen: host.Listen, Logger: logger, Registry: prometheus.NewRegistry(),
		Dial: func(ctx context.Context, to peer.Endpoint) (net.Conn, error) { return host.Dial(ctx, to.Address) },
	})
}

func (o opened) connect(user string, options ...kgo.Opt) *kgo.Client {
	options = append(options, Security.Options(user, o.host.DialContext)...)
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(address), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	must(o.T, err)
	return client
}

func (o opened) want(what string, got, want any) {
	o.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		o.Errorf("%s (- written, + found):\n%s", what, diff)
	}
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}
