package txn

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/coordinator"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/peer"
	"highwater/internal/replicamanager"
)

// maxParallelVerifications bounds how many transactions of one request wait for
// their commits together.
const maxParallelVerifications = 128

// Verify returns, for each partition, nil if it is in the producer's open
// transaction. If that is Implicit, it first adds them.
func (c *Coordinator) Verify(ctx context.Context, txn replicamanager.Transaction, partitions []kafka.TopicPartition) []error {
	caller, errs := producer{txn.ProducerID, txn.ProducerEpoch}, make([]error, len(partitions))
	err := c.do(ctx, txn.ID, func(sh *shard, s *coordinator.Step, _ int64) error {
		if s.Epoch < txn.CoordinatorEpoch {
			return kerr.NotCoordinator // An answer from memory commits nothing, so nothing else would show it.
		}
		var valid []kafka.TopicPartition
		for i, p := range partitions {
			if errs[i] = checkPartition(s.Image, p); errs[i] == nil {
				valid = append(valid, p)
			}
		}
		switch {
		case len(valid) == 0 && len(partitions) > 0:
			return nil
		case txn.Implicit:
			return sh.add(s, txn.ID, caller, valid, secondProtocol)
		}
		return sh.verify(txn.ID, caller, partitions, errs)
	})
	for i := range errs {
		errs[i] = cmp.Or(err, errs[i])
	}
	return errs
}

// AddPartitionsToTxn serves a client up to version 3, and from version 4 a
// broker, which asks about many transactions at once.
func (c *Coordinator) AddPartitionsToTxn(ctx context.Context, req *kmsg.AddPartitionsToTxnRequest) *kmsg.AddPartitionsToTxnResponse {
	resp := kmsg.NewPtrAddPartitionsToTxnResponse()
	resp.Version = req.Version
	if req.Version < 4 {
		resp.Topics = c.addForClient(ctx, req)
		return resp
	}
	resp.Transactions = make([]kmsg.AddPartitionsToTxnResponseTransaction, len(req.Transactions))
	var running sync.WaitGroup
	slots := make(chan struct{}, maxParallelVerifications)
	for i := range req.Transactions {
		slots <- struct{}{}
		running.Go(func() {
			resp.Transactions[i] = c.verifyForBroker(ctx, &req.Transactions[i])
			<-slots
		})
	}
	running.Wait()
	return resp
}

func (c *Coordinator) verifyForBroker(ctx context.Context, req *kmsg.AddPartitionsToTxnRequestTransaction) kmsg.AddPartitionsToTxnResponseTransaction {
	var partitions []kafka.TopicPartition
	for _, topic := range req.Topics {
		partitions = appendPartitions(partitions, topic.Topic, topic.Partitions)
	}
	txn := replicamanager.Transaction{
		ID: req.TransactionalID, ProducerID: req.ProducerID, ProducerEpoch: req.ProducerEpoch,
		Implicit: !req.VerifyOnly, CoordinatorEpoch: peer.CoordinatorEpoch(req),
	}
	errs := c.Verify(ctx, txn, partitions)

	resp := kmsg.AddPartitionsToTxnResponseTransaction{TransactionalID: req.TransactionalID}
	for _, topic := range req.Topics {
		answer := kmsg.AddPartitionsToTxnResponseTransactionTopic{Topic: topic.Topic}
		for i, index := range topic.Partitions {
			answer.Partitions = append(answer.Partitions, kmsg.AddPartitionsToTxnResponseTransactionTopicPartition{Partition: index, ErrorCode: errorCode(errs[i], true)})
		}
		resp.Topics, errs = append(resp.Topics, answer), errs[len(topic.Partitions):]
	}
	return resp
}

// addForClient adds all of the partitions or none.
func (c *Coordinator) addForClient(ctx context.Context, req *kmsg.AddPartitionsToTxnRequest) (topics []kmsg.AddPartitionsToTxnResponseTopic) {
	var partitions []kafka.TopicPartition
	for _, topic := range req.Topics {
		partitions = appendPartitions(partitions, topic.Topic, topic.Partitions)
	}
	errs, image := make([]error, len(partitions)), c.image()
	for i, p := range partitions {
		if errs[i] = checkPartition(image, p); kafka.IsInternalTopic(p.Topic) {
			errs[i] = kerr.TopicAuthorizationFailed
		}
	}
	var err error = kerr.OperationNotAttempted
	if cmp.Or(errs...) == nil {
		err = c.do(ctx, req.TransactionalID, func(sh *shard, s *coordinator.Step, _ int64) error {
			return sh.add(s, req.TransactionalID, producer{req.ProducerID, req.ProducerEpoch}, partitions, firstProtocol)
		})
	}
	for _, topic := range req.Topics {
		answer := kmsg.AddPartitionsToTxnResponseTopic{Topic: topic.Topic}
		for i, index := range topic.Partitions {
			code := errorCode(cmp.Or(errs[i], err), req.Version >= 2)
			answer.Partitions = append(answer.Partitions, kmsg.AddPartitionsToTxnResponseTopicPartition{Partition: index, ErrorCode: code})
		}
		topics, errs = append(topics, answer), errs[len(topic.Partitions):]
	}
	return topics
}

// AddOffsetsToTxn adds the partition that holds a group's offsets. The caller
// sees to it that their topic exists: until then the answer is
// COORDINATOR_NOT_AVAILABLE.
func (c *Coordinator) AddOffsetsToTxn(ctx context.Context, req *kmsg.AddOffsetsToTxnRequest) *kmsg.AddOffsetsToTxnResponse {
	err := c.do(ctx, req.TransactionalID, func(sh *shard, s *coordinator.Step, _ int64) error {
		offsets := s.Image.Topic(kafka.OffsetsTopic)
		if offsets == nil {
			return kerr.CoordinatorNotAvailable
		}
		home := kafka.TopicPartition{Topic: kafka.OffsetsTopic, Partition: coordinator.PartitionFor(req.Group, len(offsets.Partitions))}
		return sh.add(s, req.TransactionalID, producer{req.ProducerID, req.ProducerEpoch}, []kafka.TopicPartition{home}, firstProtocol)
	})
	resp := kmsg.NewPtrAddOffsetsToTxnResponse()
	resp.Version, resp.ErrorCode = req.Version, errorCode(err, req.Version >= 2)
	return resp
}

// checkPartition returns an error unless p can take a marker.
func checkPartition(image *metadata.Image, p kafka.TopicPartition) error {
	switch {
	case p.Topic == kafka.TransactionsTopic:
		return kerr.TopicAuthorizationFailed
	case image.Partition(p) == nil:
		return kerr.UnknownTopicOrPartition
	}
	return nil
}

// add puts partitions in the caller's transaction, which it opens if need be.
func (sh *shard) add(s *coordinator.Step, id string, caller producer, partitions []kafka.TopicPartition, under protocol) error {
	t := sh.transactions[id]
	switch {
	case t == nil:
		return kerr.InvalidProducerIDMapping
	case t.isEnding(): // before admit, since the caller may already have the next id
		return kerr.ConcurrentTransactions
	}
	if err := t.admit(caller); err != nil {
		return err
	}
	if t.state == ongoing && !slices.ContainsFunc(partitions, func(p kafka.TopicPartition) bool { return !t.includes(p) }) {
		return nil
	}
	next := *t
	if t.state != ongoing {
		next.state, next.startedMs = ongoing, s.Now.UnixMilli()
	}
	all := slices.Concat(t.partitions, partitions)
	slices.SortFunc(all, kafka.TopicPartition.Compare)
	next.partitions, next.protocol = slices.Compact(all), under
	return sh.write(s, next)
}

// verify sets the error, unless it has one, of each partition that is not in the
// caller's open transaction.
func (sh *shard) verify(id string, caller producer, partitions []kafka.TopicPartition, errs []error) error {
	t := sh.transactions[id]
	if t == nil {
		return kerr.InvalidProducerIDMapping
	}
	if err := t.admit(caller); err != nil {
		return err
	}
	if t.isEnding() {
		return kerr.ConcurrentTransactions
	}
	for i, p := range partitions {
		if errs[i] == nil && !t.includes(p) {
			errs[i] = kerr.TransactionAbortable
		}
	}
	return nil
}
