package replicamanager

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/partition"
	"highwater/internal/peer"
	"highwater/internal/wait"
)

const (
	alterPartitionVersion = 3
	alterPartitionTimeout = 5 * time.Second
	maxISRRetryPause      = 500 * time.Millisecond
)

// Controller sends one request to the active controller. See peer.ControllerClient.
type Controller interface {
	Do(ctx context.Context, request kmsg.Request) (kmsg.Response, error)
}

// isrSender takes leaders' ISR changes to the controller: all that are waiting
// in one AlterPartition, and one request at a time.
type isrSender struct {
	self       int32
	epoch      func() int64
	controller Controller
	logger     *zap.Logger
	wake       wait.Signal

	mu      sync.Mutex
	waiting []*partition.Proposal
}

func newISRSender(self int32, parts Parts) *isrSender {
	return &isrSender{self: self, epoch: parts.BrokerEpoch, controller: parts.Controller, logger: parts.Logger, wake: wait.NewSignal()}
}

func (s *isrSender) enqueue(proposal *partition.Proposal) {
	s.mu.Lock()
	s.waiting = append(s.waiting, proposal)
	s.mu.Unlock()
	s.wake.Raise()
}

func (s *isrSender) take() []*partition.Proposal {
	s.mu.Lock()
	proposals := s.waiting
	s.waiting = nil
	s.mu.Unlock()
	return slices.DeleteFunc(proposals, func(p *partition.Proposal) bool { return !p.Pending() })
}

func (s *isrSender) run(ctx context.Context) {
	backoff := peer.Backoff{Max: maxISRRetryPause}
	for s.wake.Await(ctx) {
		proposals := s.take()
		if len(proposals) == 0 {
			continue
		}
		if s.send(ctx, proposals) {
			backoff.Reset()
		} else if backoff.Wait(ctx) != nil {
			return
		}
	}
}

// send reports whether every proposal was accepted.
func (s *isrSender) send(ctx context.Context, proposals []*partition.Proposal) (accepted bool) {
	request, unanswered := s.request(proposals)
	ctx, cancel := context.WithTimeout(ctx, alterPartitionTimeout)
	defer cancel()
	response, err := s.controller.Do(ctx, request)
	if err == nil {
		reply := response.(*kmsg.AlterPartitionResponse)
		if err = kerr.ErrorForCode(reply.ErrorCode); err == nil {
			accepted = s.deliver(reply, unanswered)
		}
	}
	if err != nil {
		s.logger.Debug("ISR changes got no verdict; retrying", zap.Error(err))
	}
	for _, proposal := range unanswered {
		s.enqueue(proposal)
	}
	return accepted && len(unanswered) == 0
}

func (s *isrSender) request(proposals []*partition.Proposal) (*kmsg.AlterPartitionRequest, map[kafka.PartitionID]*partition.Proposal) {
	request := kmsg.NewPtrAlterPartitionRequest()
	request.Version, request.BrokerID, request.BrokerEpoch = alterPartitionVersion, s.self, s.epoch()
	sent := make(map[kafka.PartitionID]*partition.Proposal, len(proposals))
	places := map[kafka.UUID]int{}
	for _, proposal := range proposals {
		key := proposal.Partition.ID()
		if sent[key] != nil {
			// One superseded the other after both were found pending.
			s.enqueue(proposal)
			continue
		}
		sent[key] = proposal

		change := kmsg.NewAlterPartitionRequestTopicPartition()
		change.Partition, change.LeaderEpoch, change.PartitionEpoch = key.Index, int32(proposal.LeaderEpoch), proposal.PartitionEpoch
		for _, member := range proposal.ISR {
			if member.NodeID == s.self {
				member.BrokerEpoch = request.BrokerEpoch
			}
			change.NewEpochISR = append(change.NewEpochISR,
				kmsg.AlterPartitionRequestTopicPartitionNewEpochISR{BrokerID: member.NodeID, BrokerEpoch: member.BrokerEpoch})
		}
		place, ok := places[key.Topic]
		if !ok {
			place, places[key.Topic] = len(request.Topics), len(request.Topics)
			request.Topics = append(request.Topics, kmsg.AlterPartitionRequestTopic{TopicID: key.Topic})
		}
		request.Topics[place].Partitions = append(request.Topics[place].Partitions, change)
	}
	return request, sent
}

// deliver passes on each verdict, and removes its proposal from unanswered.
func (s *isrSender) deliver(reply *kmsg.AlterPartitionResponse, unanswered map[kafka.PartitionID]*partition.Proposal) (allAccepted bool) {
	allAccepted = true
	for _, t := range reply.Topics {
		for _, verdict := range t.Partitions {
			key := kafka.PartitionID{Topic: t.TopidID, Index: verdict.Partition}
			proposal := unanswered[key]
			if proposal == nil {
				continue
			}
			err := kerr.ErrorForCode(verdict.ErrorCode)
			if err == nil {
				proposal.Accepted(kafka.LeaderEpoch(verdict.LeaderEpoch), verdict.PartitionEpoch, verdict.ISR)
			}
			if err == nil || !proposal.Refused(err) {
				delete(unanswered, key)
			}
			allAccepted = allAccepted && err == nil
		}
	}
	return allAccepted
}
