package node

import (
	"highwater/config"
	"highwater/internal/coordinator/txn"
	"highwater/internal/coordinator/txnlink"
	"highwater/internal/logging"
)

// startTransactions gives b its transaction coordinator, and the way to the others'.
func (n *Node) startTransactions(b *broker) {
	link := txnlink.Settings{NodeID: n.cfg.NodeID(), InterBrokerListener: n.cfg.InterBrokerListener()}
	b.txnLink = txnlink.New(link, b.replicas, n.env.Dial)
	b.transactions = txn.New(transactionSettings(n.cfg, n.allowances), b.replicas, b.producerIDs, b.txnLink, n.logger(logging.Transactions))
	b.txnLink.Local = b.transactions
	b.replicas.SetVerifier(b.txnLink)
}

func transactionSettings(cfg *config.Config, limits allowances) txn.Settings {
	return txn.Settings{
		MaxTimeout:          cfg.Duration("transaction.max.timeout.ms"),
		IDExpiration:        cfg.Duration("transactional.id.expiration.ms"),
		ExpiryCheckInterval: cfg.Duration("transaction.remove.expired.transaction.cleanup.interval.ms"),
		CommitTimeout:       cfg.Duration("offsets.commit.timeout.ms"),
		Bytes:               limits.transactionBytes,
	}
}
