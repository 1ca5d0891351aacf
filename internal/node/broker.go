package node

import (
	"fmt"

	"highwater/internal/coordinator/group"
	"highwater/internal/coordinator/txn"
	"highwater/internal/coordinator/txnlink"
	"highwater/internal/fetcher"
	"highwater/internal/lifecycle"
	"highwater/internal/logging"
	"highwater/internal/logstore/cleaner"
	"highwater/internal/logstore/scrubber"
	"highwater/internal/peer"
	"highwater/internal/producerid"
	"highwater/internal/replicamanager"
	"highwater/internal/traffic"
)

// broker is the parts that only a node with the broker role has.
type broker struct {
	lifecycle *lifecycle.Broker
	replicas  *replicamanager.Manager
	cleaner   *cleaner.Cleaner
	scrubber  *scrubber.Scrubber
	groups    *group.Coordinator
	traffic   *traffic.Meter
	isrLine   *peer.ControllerClient
	dirsLine  *peer.ControllerClient
	idsLine   *peer.ControllerClient

	producerIDs  *producerid.Allocator
	transactions *txn.Coordinator
	txnLink      *txnlink.Link
}

func (n *Node) newBroker() *broker {
	membership := lifecycleSettings(n.cfg)
	membership.OfflineDirectories = n.dirs.Offline
	b := &broker{
		lifecycle: lifecycle.New(membership, n.images, n.controllerLine("heartbeat"), n.env.Logger),
		cleaner:   cleaner.Start(cleanerSettings(n.cfg, n.env.Limits), n.dirs.AnsweringLogs, n.logger(logging.Storage), n.env.Registry),
		scrubber:  scrubber.Start(n.cfg.Int64("highwater.log.scrub.bytes.per.second"), n.dirs.Logs, n.logger(logging.Storage), n.env.Registry),
		isrLine:   n.controllerLine("isr"),
		dirsLine:  n.controllerLine("directories"),
		idsLine:   n.controllerLine("producer-ids"),
	}
	b.producerIDs = producerid.New(b.idsLine, n.cfg.NodeID(), b.lifecycle.Epoch)
	b.replicas = replicamanager.New(replicaSettings(n.cfg), replicamanager.Parts{
		Dirs:        n.dirs,
		Images:      n.images.Images(),
		BrokerEpoch: b.lifecycle.Epoch,
		Controller:  b.isrLine,
		Registrar:   b.dirsLine,
		NewFetchers: func(cluster fetcher.Cluster) replicamanager.Fetchers {
			return fetcher.NewManager(fetcherSettings(n.cfg), cluster, n.env.Dial, n.logger(logging.Replication))
		},
		Selector: replicaSelector(n.cfg),
		Logger:   n.logger(logging.Replication),
		Metrics:  n.env.Registry,
	})
	b.traffic = traffic.Start(b.replicas.Traffic)
	b.groups = group.New(n.withTopicAccess(groupSettings(n.cfg, n.allowances)), b.replicas, n.logger(logging.Groups))
	n.startTransactions(b)
	return b
}

// controllerLine returns a connection of its own, so that one kind of request
// never waits behind another.
func (n *Node) controllerLine(purpose string) *peer.ControllerClient {
	return peer.NewControllerClient(n.env.Dial, fmt.Sprintf("broker-%d-%s", n.cfg.NodeID(), purpose), n.quorum.Controller())
}

// close returns the epoch at which the broker stopped.
func (b *broker) close() int64 {
	b.traffic.Close()
	b.scrubber.Close()
	b.cleaner.Close()
	b.lifecycle.Close()
	b.transactions.Close()
	b.txnLink.Close()
	b.groups.Close()
	b.replicas.Close()
	b.isrLine.Close()
	b.dirsLine.Close()
	b.idsLine.Close()
	return b.lifecycle.Epoch()
}
