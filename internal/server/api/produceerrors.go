package api

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/record"
)

// firstError closes the connection of a producer that reads no replies, which
// is the only way to make it refresh its metadata.
func (p *produceReply) firstError() error {
	for i := range p.appends {
		if a := &p.appends[i]; a.Err != nil {
			p.router.Replicas.CountFailedWrite(a.Partition, a.Err)
			return fmt.Errorf("a write to %q with acks=0 failed: %w", a.Partition, a.Err)
		}
	}
	for _, topic := range p.response.Topics {
		for i := range topic.Partitions {
			if err := kerr.ErrorForCode(topic.Partitions[i].ErrorCode); err != nil {
				return fmt.Errorf("a write to %.255q with acks=0 failed: %w", topic.Topic, err)
			}
		}
	}
	return nil
}

// refusedByLog picks the failures beside which Kafka gives the log's start. By
// it a producer tells that retention, not loss, removed its earlier batches.
func refusedByLog(code int16) bool {
	switch code {
	case kerr.OutOfOrderSequenceNumber.Code, kerr.InvalidProducerEpoch.Code, kerr.UnknownProducerID.Code,
		kerr.InvalidRecord.Code, kerr.InvalidTimestamp.Code, kerr.NotEnoughReplicas.Code:
		return true
	}
	return false
}

// forProducer gives err a code that a producer of that version acts on rightly.
func forProducer(err error, version int16) error {
	switch code := kafka.ErrorCode(err); {
	case code == kerr.KafkaStorageError.Code && version < 4:
		return kerr.NotLeaderForPartition
	case code == kerr.TransactionAbortable.Code && version < 11:
		return kafka.Errorf(kerr.InvalidTxnState, "the partition is not part of an open transaction")
	case code == kerr.ProducerFenced.Code:
		return kafka.Errorf(kerr.InvalidProducerEpoch, "%s", err)
	case code == kerr.ConcurrentTransactions.Code && version < implicitAddVersion,
		code == kerr.NotCoordinator.Code, code == kerr.CoordinatorNotAvailable.Code, code == kerr.CoordinatorLoadInProgress.Code:
		return kafka.Errorf(kerr.NotEnoughReplicas, "the transaction's coordinator could not confirm the partition: %s", err)
	}
	return err
}

func (p *produceReply) fail(answer *kmsg.ProduceResponseTopicPartition, err error) {
	err = forProducer(err, p.response.Version)
	answer.ErrorCode, answer.ErrorMessage = kafka.ErrorCode(err), kafka.ErrorMessage(err)
	if rejected, ok := errors.AsType[*record.RejectedError](err); ok {
		for _, fault := range rejected.Records {
			answer.ErrorRecords = append(answer.ErrorRecords,
				kmsg.ProduceResponseTopicPartitionErrorRecord{RelativeOffset: fault.Index, ErrorMessage: &fault.Message})
		}
	}
}
