//go:build conformance

package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/proc"
)

// reference says where a Kafka is that outlives a run.
type reference struct {
	Layout string
	Nodes  []node
}

func (p *pair) referenceFile() string { return filepath.Join(*referenceDir, p.name+".json") }

// fingerprint tells whether a Kafka that is being served still suits the pair.
func (p *pair) fingerprint() string {
	l := p.layout
	return fmt.Sprintf("{%v %v %v %v %v %v}", l.Controllers, l.Combined, l.Brokers, l.ExtraDisks, l.Settings, l.Security)
}

// findKafka uses a Kafka that is being served with the pair's settings, or else starts one.
func (p *pair) findKafka() error {
	text, err := os.ReadFile(p.referenceFile())
	if *referenceDir == "" || errors.Is(err, fs.ErrNotExist) {
		return p.startKafka()
	}
	var found reference
	if err := errors.Join(err, json.Unmarshal(text, &found)); err != nil {
		return err
	}
	if found.Layout != p.fingerprint() {
		fmt.Printf("%s has other settings, so this run starts its own Kafka\n", p.referenceFile())
		return p.startKafka()
	}
	p.kafka.nodes = found.Nodes
	return p.kafka.warmUp()
}

func serveReferences(names []string) error {
	if err := os.MkdirAll(*referenceDir, 0o755); err != nil {
		return fmt.Errorf("-serve needs -reference: %w", err)
	}
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	for _, name := range names {
		i := slices.IndexFunc(pairs, func(p *pair) bool { return p.name == name })
		if i < 0 {
			return fmt.Errorf("no pair is named %q", name)
		}
		p := pairs[i]
		if err := p.startKafka(); err != nil {
			return err
		}
		text, err := json.Marshal(reference{p.fingerprint(), p.kafka.nodes})
		if err := errors.Join(err, os.WriteFile(p.referenceFile(), text, 0o644)); err != nil {
			return err
		}
		defer os.Remove(p.referenceFile())
		fmt.Println("serving", name)
	}
	<-interrupted.Done()
	return nil
}

// warmUp waits for every broker, and gets past what happens only once in a
// cluster's life, so that no case depends on being the first or not.
func (c *cluster) warmUp() error {
	// Several JVMs that start at once on a busy machine outlast one wait.
	const waits = 3
	var err error
	for range waits {
		if err = proc.Await(func() error { return newSide(c, "").tell(warmUp) }); err == nil {
			break
		}
	}
	return err
}

func warmUp(s *side) {
	s.versions = map[int16]versionRange{}
	for _, api := range askAt(s, 0, kmsg.NewPtrApiVersionsRequest()).ApiKeys {
		s.versions[api.ApiKey] = versionRange{api.MinVersion, api.MaxVersion}
	}
	for _, n := range s.nodes {
		c := s.dial(n.ID)
		await(c, &kmsg.MetadataRequest{}, func(r *kmsg.MetadataResponse) bool { return len(r.Brokers) == len(s.nodes) })
		await(c, &kmsg.InitProducerIDRequest{ProducerID: -1, ProducerEpoch: -1}, succeeded)
	}
	const name, groupKey, transactionKey = "warm-up", 0, 1
	coordinator := func(kind int8) *conn {
		request := &kmsg.FindCoordinatorRequest{CoordinatorType: kind, CoordinatorKeys: []string{name}}
		return s.dial(await(s, request, succeeded).Coordinators[0].NodeID)
	}
	await(coordinator(groupKey), &kmsg.OffsetFetchRequest{Groups: []kmsg.OffsetFetchRequestGroup{{Group: name, MemberEpoch: -1}}}, succeeded)
	await(coordinator(transactionKey), &kmsg.ListTransactionsRequest{DurationFilterMillis: -1}, succeeded)
}
