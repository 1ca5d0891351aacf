package quorum

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"go.uber.org/zap"

	"highwater/internal/peer"
)

// Handle serves another node's request: KeyRaftMessages, which has no reply,
// or KeyQuorum. After an error the connection should be closed.
func (q *Quorum) Handle(ctx context.Context, request *peer.Private) (*peer.Private, error) {
	switch {
	case q.ctx.Err() != nil:
		return nil, errStopped
	case request.Version != wireVersion:
		return nil, fmt.Errorf("version %d of the quorum's protocol is unknown to this build", request.Version)
	case request.APIKey == peer.KeyRaftMessages:
		if err := q.handlePart(ctx, request.Body); err != nil {
			return nil, fmt.Errorf("a Raft message: %w", err)
		}
		return nil, nil
	case request.APIKey == peer.KeyQuorum:
		reply, err := q.handleQuestion(ctx, request.Body)
		if err != nil {
			return nil, fmt.Errorf("a question to the quorum: %w", err)
		}
		return &peer.Private{APIKey: peer.KeyQuorum, Version: wireVersion, Body: marshalJSON(reply)}, nil
	default:
		return nil, fmt.Errorf("API key %d is not the quorum's", request.APIKey)
	}
}

func (q *Quorum) handlePart(ctx context.Context, body []byte) error {
	p, err := decodePart(body)
	if err != nil {
		return err
	}
	// Addresses outlive stores and clusters, so misdirected messages are normal.
	clusterID, raftID := q.status.Load().ClusterID, q.standing.Load().self.RaftID
	if clusterID == "" || p.from.ClusterID != clusterID || p.to != raftID || p.from.RaftID == raftID {
		return nil
	}
	whole := q.assembler.add(p)
	if whole == nil {
		return nil
	}
	message, err := decodeMessage(p, whole)
	if err != nil {
		return err
	}
	return q.post(ctx, func(d *driver) { d.receive(p, message) })
}

func (q *Quorum) handleQuestion(ctx context.Context, body []byte) (answer, error) {
	var asked question
	if err := json.Unmarshal(body, &asked); err != nil {
		return answer{}, err
	}
	if !validRaftID(asked.From.RaftID) || asked.From.NodeID < 0 || asked.From.Endpoint.Address == "" {
		return answer{}, errors.New("it does not say who asks")
	}
	if asked.Survey {
		if err := q.awaitReplay(ctx); err != nil {
			return answer{}, err
		}
	}
	reply := q.answer(asked.Survey)
	if !asked.Join {
		// A node whose disk is slow must still be seen to be alive.
		select {
		case q.calls <- func(d *driver) { d.greet(asked.From, asked.Seen) }:
		default:
		}
		return reply, nil
	}
	var err error
	if asked.From.ClusterID == reply.From.ClusterID && asked.From.Instance != q.self.Instance {
		reply.Admitted, reply.Refusal, err = q.examine(ctx, asked.From)
	}
	return reply, err
}

func (q *Quorum) answer(survey bool) answer {
	status, standing := q.status.Load(), q.standing.Load()
	a := answer{
		From:            q.introduce(),
		WantedClusterID: q.settings.ClusterID,
		Level:           status.Level,
		Leads:           status.Leader == q.self.NodeID,
		Leader:          q.controller.Load(),
	}
	if survey {
		a.Active, a.Members = status.Active, status.Members
		a.Outdated, a.End, a.Seen = standing.outdated, standing.end, q.witness.all()
	}
	return a
}

// examine admits an applicant, unless another process holds its node id.
// Neither admitted nor refused means that it should ask again.
func (q *Quorum) examine(ctx context.Context, applicant sender) (admitted bool, refusal string, err error) {
	var rivals []Member
	for {
		gone := rivals
		type verdict struct {
			admitted bool
			rivals   []Member
		}
		v, err := call(ctx, q, func(d *driver) (v verdict) {
			v.admitted, v.rivals = d.admit(applicant, gone)
			return v
		})
		if rivals = v.rivals; len(rivals) == 0 {
			return v.admitted, "", err
		}
		for _, rival := range rivals {
			if q.answersAsItself(ctx, rival, applicant) {
				q.logger.Warn("refused a second node with the id of a live one",
					zap.Int32("node", rival.NodeID), zap.String("address", applicant.Endpoint.Address))
				return false, fmt.Sprintf("node.id %d is in use by the live node at %s", rival.NodeID, rival.Endpoint.Address), nil
			}
		}
		if err := ctx.Err(); err != nil {
			return false, "", err // The rivals' silence proves nothing.
		}
	}
}

// answersAsItself reports whether rival runs, as a process other than applicant.
func (q *Quorum) answersAsItself(ctx context.Context, rival Member, applicant sender) bool {
	if rival.RaftID == q.standing.Load().self.RaftID {
		return true
	}
	reply, err := q.ask(ctx, rival.Endpoint, question{From: q.introduce()})
	return err == nil && reply.From.RaftID == rival.RaftID && reply.From.Instance != applicant.Instance
}
